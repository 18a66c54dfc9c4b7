/* What the tables of the HTML report share. */
#ifndef REPORTS_HTML_PARTS_H
#define REPORTS_HTML_PARTS_H

#include "reports/markup.h"
#include "reports/result.h"

typedef struct case_table {
    bool of_products;
    const char *head; /* trusted markup, up to the first row */
    int figure_columns;
    void (*put_figures)(markup page, const case_result *result);
} case_table;

/* Failures first. Writes nothing if the run has no such case. */
void put_case_table(markup page, const run_results *results, const case_table *table);

void put_histogram(markup page, const int64_t *bins, const char *const *names, int count,
                   bool wrong);

void put_growth(markup page, const run_results *results);
extern const case_table product_table;

#endif
