/* For each operation, a grid of formats against kernels and rules. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reports/baseline.h"
#include "reports/html/table.h"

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
