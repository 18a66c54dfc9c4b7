#include "reports/html_parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"

/* Any count above zero is visible, since one wrong element in a billion matters. */
void put_histogram(markup page, const int64_t *bins, const char *const *names, int count,
                   bool wrong) {
    int64_t tallest = 1;
    for (int i = 0; i < count; i++)
        tallest = max64(tallest, bins[i]);
    char *bars = text_copy("");
    char *counts = text_copy("");
    for (int i = 0; i < count; i++) {
        if (!bins[i])
            continue;
        text_append(&bars, "M%d 20v-%.0f", 10 * i + 5, 2 + 18 * (double)bins[i] / (double)tallest);
        text_append(&counts, "%s ULP: %" PRId64 "\n", names[i], bins[i]);
    }
    tag_open(page, "svg");
    if (wrong)
        put_attribute(page, "class", "%s", "wrong");
    put_tag(page, "title", "%s", counts);
    tag_open(page, "path");
    put_attribute(page, "d", "%s", bars);
    tag_close(page);
    tag_close(page);
    free(counts);
    free(bars);
}

static void put_row(markup page, const case_result *result, const case_table *table) {
    tag_open(page, "tr");
    tag_open(page, "td");
    put_attribute(page, "class", "%s", verdict_names[result->verdict]);
    put_text(page, "%s", verdict_names[result->verdict]);
    tag_close(page);
    tag_open(page, "td");
    if (result->tensor) {
        put_tag(page, "b", "%s", result->tensor);
        put_raw(page, "<br>");
    }
    put_text(page, "%s", result->text);
    tag_close(page);
    put_tag(page, "td", "%s%s%s", result->kernel, result->path ? ", " : "",
            result->path ? result->path : "");
    if (result->verdict == VERDICT_UNSUPPORTED || result->verdict == VERDICT_ERROR) {
        tag_open(page, "td");
        put_attribute(page, "colspan", "%d", table->figure_columns);
        put_attribute(page, "class", "%s", "words");
        put_text(page, "%s", result->reason);
        tag_close(page);
    } else {
        table->put_figures(page, result);
    }
    tag_close(page);
    put_raw(page, "\n");
}

void put_case_table(markup page, const run_results *results, const case_table *table) {
    static const verdict order[] = {VERDICT_FAIL, VERDICT_ERROR, VERDICT_UNSUPPORTED, VERDICT_PASS};
    size_t rows = 0;
    for (int rank = 0; rank < COUNT_OF(order); rank++)
        for (size_t i = 0; i < results->count; i++) {
            const case_result *result = &results->cases[i];
            if (result->verdict != order[rank] || (result->series != NULL) != table->of_products)
                continue;
            if (rows++ == 0)
                put_raw(page, table->head);
            put_row(page, result, table);
        }
    if (rows)
        put_raw(page, "</table>\n");
}
