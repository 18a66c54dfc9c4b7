/* What a sum along an axis, or a matrix product, can give. */
#ifndef REFERENCE_ENCLOSE_SUM_RANGE_H
#define REFERENCE_ENCLOSE_SUM_RANGE_H

#include "reference/enclose/bound.h"
#include "reference/enclose/range.h"

/* What a kernel may do, beyond fp32 with nvcc's and Triton's default instructions. */
typedef struct arithmetic {
    bool is_fast;
    int fraction_bits; /* the rest are as in an mxc_accumulator, with no zeros for defaults */
    mxc_format partial_format;
    int partial_roundings;
} arithmetic;

/* The share of the sum of magnitudes that `count` terms can lose, if only `active` of them round.
 */
double sum_share(int64_t count, int64_t active, bool is_of_exponentials);

static inline error_bound accumulator_bound(const arithmetic *how, int64_t count) {
    return bound_for_any_order(how->fraction_bits, how->partial_format, how->partial_roundings,
                               count);
}

/* With fast math, each fp32 factor of a product may be cut to tf32's 10 fraction bits. */
#define TF32_SHARE 0x1p-10

typedef struct term_totals {
    value_range sum;
    double low_weight, high_weight; /* the sums of each end's magnitudes */
    int64_t nonzero;
} term_totals;

/* Of terms that lie `stride` apart in the three arrays. */
term_totals add_up(const double *low, const double *high, const double *centre, int64_t count,
                   int64_t stride);

value_range range_sum(const term_totals *terms, double share, double overflow);

#endif
