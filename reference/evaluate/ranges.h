/* Arrays of ranges, and the functions of enclose/range.h over them. */
#ifndef REFERENCE_EVALUATE_RANGES_H
#define REFERENCE_EVALUATE_RANGES_H

#include "reference/enclose/sum_range.h"

typedef struct ranges {
    double *low, *high, *centre;
} ranges;

ALWAYS_INLINE value_range range_at(ranges x, int64_t index) {
    return (value_range){x.low[index], x.high[index], x.centre[index]};
}

ALWAYS_INLINE void set_range(ranges x, int64_t index, value_range value) {
    x.low[index] = value.low;
    x.high[index] = value.high;
    x.centre[index] = value.centre;
}

ALWAYS_INLINE ranges ranges_from(ranges x, int64_t index) {
    return (ranges){x.low + index, x.high + index, x.centre + index};
}

typedef struct pointwise {
    function_id function;
    bool is_integer, is_fast;
    rounding_target to;
} pointwise;

/* `y` is none of the three operands, of which it reads only those that the function has. */
void apply_pointwise(const pointwise *f, const ranges *x, int count, ranges y);

/* Of each element's terms, or factors, as reordered_sum and reordered_product take them. */
enum { RANGE_RUN = 256 };
typedef struct link_totals {
    double first[RANGE_RUN], second[RANGE_RUN]; /* error and weight, or least and most */
} link_totals;

void start_links(link_totals *totals, bool is_product, int count);
void add_term(link_totals *totals, ranges term, double share, int count);
void add_factor(link_totals *totals, ranges factor, bool divides, int count);
void reorder(const link_totals *totals, bool is_product, double share, int count, ranges y);

/* The first `cols` elements of each row of x, densely. */
void load_ranges(const mxc_tensor *x, int64_t cols, ranges y);

/* A dense matrix, and the magnitude below which a tensor core aligns its elements as no smaller. */
typedef struct range_matrix {
    ranges values;
    int64_t rows, cols;
    double least_weight;
} range_matrix;

/* a times b. `bound` is NULL for integers, and `extra_share` is what the factors themselves lose.
 */
void multiply_ranges(const range_matrix *a, const range_matrix *b, const error_bound *bound,
                     double extra_share, ranges y);

#endif
