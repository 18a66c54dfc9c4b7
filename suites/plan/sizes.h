/* The sizes that a case's operation takes, and the work that a case is. */
#ifndef SUITES_PLAN_SIZES_H
#define SUITES_PLAN_SIZES_H

#include "suites/graph/operation.h"

/* The case's shape does not matter. */
size_rules operation_sizes(const test_case *c);

/*
 * Completes a case that has no text yet, at the sizes nearest to its own that its operation has,
 * and with rows for some group. A whole shape is left to case_complete.
 */
bool case_settle(test_case *c);

/* Roughly how long a case takes to judge, in elements of a cast. */
double case_work(const test_case *c);

#endif
