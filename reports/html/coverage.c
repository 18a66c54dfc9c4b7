/* For each operation, a grid of formats against kernels and rules; and the classes of size. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reports/baseline.h"
#include "reports/html/table.h"
#include "reports/size_coverage.h"

static char *kernel_and_rule(const case_result *result) {
    char *rule = value_in_case(result, "rule");
    char *label = text_format("%s\n%s", result->kernel, rule);
    free(rule);
    return label;
}

/* Pairs of formats are too many to have a row each. */
static char *format_row(const case_result *result) {
    char *label = format_label(result);
    if (!strstr(label, " x "))
        return label;
    char *mixed = text_format("mixed%s", label + strcspn(label, ","));
    free(label);
    return mixed;
}

static void put_verdicts(markup page, const result_group *cell, const result_group *row) {
    (void)row;
    size_t counts[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < cell->count; i++)
        counts[regresses(cell->members[i]) ? VERDICT_FAIL : cell->members[i]->verdict]++;
    const size_t failed = counts[VERDICT_FAIL] + counts[VERDICT_ERROR];
    const char *class = counts[VERDICT_PASS] == cell->count ? "pass" : "partly";
    if (failed || counts[VERDICT_UNSUPPORTED] == cell->count)
        class = failed ? "fail" : "unsupported";
    char *title = NULL;
    for (int i = 0; i < VERDICT_COUNT; i++)
        if (counts[i])
            text_append(&title, "%s%s: %zu", title ? ", " : "", verdict_names[i], counts[i]);
    open_with_class(page, "td", class);
    put_attribute(page, "title", "%s", title);
    if (counts[VERDICT_PASS] < cell->count)
        put_text(page, "%zu/", counts[VERDICT_PASS]);
    put_text(page, "%zu%s", cell->count, failed ? " \u2717" : "");
    tag_close(page);
    free(title);
}

void put_coverage(markup page, const run_results *results) {
    static const cross_table grid = {"grid", format_row, kernel_and_rule, 100, 120, put_verdicts};
    group_list operations = group_results(results, operation_name);
    if (operations.count)
        put_heading(
            page, "coverage", "Coverage",
            "Cases that passed, by format, kernel and rule. Red has failures or regressions, "
            "yellow has declined cases or expected failures, grey was all declined, and an empty "
            "cell has no case.");
    open_with_class(page, "div", "tiles");
    for (size_t i = 0; i < operations.count; i++) {
        tag_open(page, "div");
        put_tag(page, "h3", "%s", operations.items[i].key);
        put_cross_table(page, &operations.items[i], &grid);
        tag_close(page);
    }
    tag_close(page);
    groups_free(&operations);
}

typedef struct size_table {
    markup page;
    int rows;
} size_table;

static void open_size_table(markup page) {
    put_heading(page, "sizes", "Sizes",
                "Cases that were judged, by the class of each dimension. Grey had none: the kernel "
                "or the operation "
                "takes no such size, or the run has no such case.");
    open_with_class(page, "div", "wide");
    open_with_class(page, "table", "grid");
    put_raw(page, "<thead><tr><th></th>");
    for (size_class class = 0; class < SIZE_CLASSES; class ++)
        put_tag(page, "th", "%s", size_class_names[class]);
    put_raw(page, "</tr></thead><tbody>\n");
}

static void put_size_rows(const size_coverage *own, void *context) {
    enum { MOST_ROWS = 150 };
    size_table *table = context;
    markup page = table->page;
    for (int i = 0; i < own->dimensions && table->rows < MOST_ROWS; i++) {
        if (table->rows++ == 0)
            open_size_table(page);
        tag_open(page, "tr");
        put_tag(page, "th", "%s [%s], %s", own->op, own->kernel, dimension_names[i]);
        for (size_class class = 0; class < SIZE_CLASSES; class ++) {
            open_with_class(page, "td", own->judged[i][class] ? "judged" : "unsupported");
            put_text(page, "%" PRId64, own->judged[i][class]);
            tag_close(page);
        }
        tag_close(page);
    }
}

void put_sizes(markup page, const run_results *results) {
    size_table table = {page, 0};
    visit_size_coverage(results, put_size_rows, &table);
    if (table.rows == 0)
        return;
    put_raw(page, "</tbody>");
    tag_close(page);
    tag_close(page);
}
