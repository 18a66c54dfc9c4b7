/* How the error of a product grows with K. */
#ifndef REPORTS_GROWTH_H
#define REPORTS_GROWTH_H

#include "reports/run.h"

/* Results of one kernel on cases that differ in K alone, in ascending K. */
typedef struct growth_series {
    const case_result *const *points;
    size_t count;
} growth_series;

typedef void series_visitor(growth_series series, void *context);

/* Visits each series of three or more points that has any error at all. */
void visit_growth(const run_results *results, series_visitor *visit, void *context);

#endif
