/* The steps that fold a function along axes: sums, maxima, weights and matrix products. */
#ifndef REFERENCE_EVALUATE_FOLDS_H
#define REFERENCE_EVALUATE_FOLDS_H

#include "reference/evaluate/evaluator.h"

void fold_ranges(const evaluator *v, int place);

/* The share of a term that is lost if it is what a sum or a matmul starts from. */
double starting_share(const evaluator *v, int place);

/* One element by MPFR, from its operands' centres. */
void fold_define(const evaluator *v, int place, int64_t index, mpfr_ptr result);

#endif
