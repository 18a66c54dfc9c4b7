/* A table whose rows and columns are two ways of grouping the same results. */
#ifndef REPORTS_HTML_TABLE_H
#define REPORTS_HTML_TABLE_H

#include "reports/html/parts.h"

typedef struct cross_table {
    const char *class;
    group_key *row_key, *column_key;
    size_t most_rows, most_columns;
    /* Writes a whole td. `row` has all the results of the cell's row. */
    void (*put_cell)(markup page, const result_group *cell, const result_group *row);
} cross_table;

/* Says so where it leaves rows or columns out. */
void put_cross_table(markup page, const result_group *results, const cross_table *table);

#endif
