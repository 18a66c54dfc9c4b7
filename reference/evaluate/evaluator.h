/* Gives every element of an expression its range. Each thread has an evaluator of its own. */
#ifndef REFERENCE_EVALUATE_EVALUATOR_H
#define REFERENCE_EVALUATE_EVALUATOR_H

#include "reference/enclose/chains.h"
#include "reference/evaluate/ranges.h"

typedef struct range_store {
    double *memory;
    int64_t capacity;
    int holder; /* a step, or NO_STEP */
} range_store;

typedef struct evaluator {
    const expression *e;
    arithmetic how;
    bool has_matmul; /* so that the accumulator is its, and not that of sums along an axis */
    chain_links *chains;
    rounding_target *targets;
    int *last_use;                 /* NO_STEP for a step that no output needs */
    int64_t starts[MAX_VARIABLES]; /* where the part that is run lies in each variable's range */
    tensor_shape *shapes;
    ranges *values; /* dense and row-major; the outputs' last until the next run */
    range_store *stores;
    int store_count;
} evaluator;

/* Open all of them from one thread. */
void evaluator_open(evaluator *v, const expression *e, const arithmetic *how);
void evaluator_close(evaluator *v);

/*
 * The sizes must fit the expression, and each input be a matrix of its stored size. With a salt
 * that is not 0, one element of each step is compared with MPFR's; false if one differs.
 */
bool evaluator_run(evaluator *v, const int64_t *variables, const mxc_tensor *inputs, uint32_t salt);

#endif
