/* Arrays of ranges, and the functions of enclose/range.h over them. */
#ifndef REFERENCE_EVALUATE_RANGES_H
#define REFERENCE_EVALUATE_RANGES_H

#include "reference/enclose/range_array.h"
#include "reference/enclose/sum_range.h"

typedef struct pointwise {
    function_id function;
    bool is_integer, is_fast;
    rounding_target to;
    bool is_tame; /* a product whose every end is zero, or a normal fp32 magnitude */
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

void widen_ranges(ranges y, double share, int count);

/* Of all values within some ranges, but for ranges of zero alone. A NaN makes `most` infinite. */
typedef struct magnitudes {
    double least, most;
} magnitudes;

magnitudes magnitudes_of(ranges x, int count);

value_range largest_of(ranges x, int64_t count, int64_t stride);

/* `to` may hold points only if `from` does. */
void copy_ranges(ranges to, int64_t to_stride, ranges from, int64_t stride, int64_t count);

/* Of part of a row of x. Returns whether one is subnormal in fp32, which a kernel may flush. */
bool load_values(const mxc_tensor *x, int64_t row, int64_t col, int64_t count, double *values);
void allow_flushing(ranges x, int64_t count, ranges y);

/* The rows of a product's first factor, or the columns of its second. */
typedef struct range_lines {
    ranges values;
    int64_t count, length, line_stride, stride;
    double least_weight; /* below which a tensor core aligns an element as no smaller */
} range_lines;

/* `bound` is NULL for integers, and `extra_share` is what the factors themselves lose. */
void multiply_ranges(const range_lines *a, const range_lines *b, const error_bound *bound,
                     double extra_share, ranges y);

#endif
