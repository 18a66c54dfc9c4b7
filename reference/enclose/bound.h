/* How far from the exact sum a declared accumulator can land. bound.c has the derivation. */
#ifndef REFERENCE_ENCLOSE_BOUND_H
#define REFERENCE_ENCLOSE_BOUND_H

#include "reference/define/schedule.h"
#include "reference/enclose/interval.h"
#include "reference/fast/sums.h"

/*
 * No known tensor core takes fewer products in a step (see mma_models), so a path has at most K/4
 * steps, rounded up. An ordinary addition takes one product and rounds once, and per_product pays
 * for that.
 */
enum { SHORTEST_STEP = 4 };

/* Relative errors along the longest path from a product to the result. */
typedef struct error_bound {
    double per_product, per_step, fixed;
    int64_t products, steps;
    double absolute; /* from underflow */
    int exact_bits;  /* no sum with at most this many bits is ever rounded */
    int lowest_exact_exponent;
    double overflow; /* the least magnitude that can become Inf */
} error_bound;

/* In any order, on any mixture of tensor cores and ordinary additions that round either way. */
error_bound bound_for_any_order(int fraction_bits, mxc_format partial_format, int partial_roundings,
                                int64_t k);

error_bound bound_for_model(const model *m, int64_t k);

/* Holds for both. */
error_bound bound_union(const error_bound *a, const error_bound *b);

/* The share of its weight that a sum can lose, if that many of its products are not zero. */
static inline double accumulated_share(const error_bound *bound, double nonzero) {
    return lesser(nonzero, (double)bound->products) * bound->per_product +
           lesser(nonzero, (double)bound->steps) * bound->per_step + bound->fixed;
}

interval bound_interval(const error_bound *bound, const product_sums *sums, int64_t row,
                        int64_t col);

#endif
