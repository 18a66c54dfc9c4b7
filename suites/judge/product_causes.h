/* The known faults of a product, each as what it would make of some of the results. */
#ifndef SUITES_JUDGE_PRODUCT_CAUSES_H
#define SUITES_JUDGE_PRODUCT_CAUSES_H

#include "suites/graph/evaluation.h"

/*
 * For a tile with differences, once it has been judged: the one cause that explains them, for the
 * caller to free. NULL if none does, or several, or if the results are not the sums themselves.
 */
char *product_cause(const evaluation *e, const mxc_tensor *actual);

#endif
