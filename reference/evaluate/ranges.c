#include "reference/evaluate/ranges.h"

#include "reference/evaluate/bit_views.h"

#define EACH(result)                                                                               \
    _Pragma("omp simd") for (int i = 0; i < count; i++) set_range(y, i, result);                   \
    return
#define A range_at(a, i)
#define B range_at(b, i)
#define UNARY(result) EACH(inherit(result, A))
#define BINARY(result) EACH(inherit(inherit(result, A), B))

/* These call the C library for each element. */
static void apply_elementary(function_id function, bool is_fast, ranges a, int count, ranges y) {
    switch (function) {
    case FN_EXP2:
        UNARY(range_exp2(A));
    case FN_LOG:
    case FN_LOG2:
        UNARY(range_log(A, function == FN_LOG2, is_fast));
    case FN_TANH:
        UNARY(range_tanh(A, is_fast));
    case FN_ERF:
        UNARY(range_erf(A));
    case FN_SIN:
        UNARY(range_wave(sin, A, is_fast));
    default:
        UNARY(range_wave(cos, A, is_fast));
    }
}

WIDEST_VECTORS static void apply_unary(const pointwise *f, ranges a, int count, ranges y) {
    const rounding_target to = f->to;
    const bool is_integer = f->is_integer;
    const bool is_fast = f->is_fast;
    switch (f->function) {
    case FN_COPY:
        EACH(A);
    case FN_NEGATE:
        EACH(negated(A));
    case FN_ABS:
        UNARY(range_abs(A));
    case FN_SQUARE:
        UNARY(range_multiply(range_abs(A), range_abs(A), is_integer));
    case FN_SQRT:
        UNARY(range_sqrt(A));
    case FN_RSQRT:
        UNARY(range_rsqrt(A));
    case FN_EXP:
        UNARY(range_exp(A));
    case FN_SIGMOID:
        UNARY(range_sigmoid(A, is_fast));
    case FN_FLOOR:
        EACH(through(floor, A));
    case FN_RINT:
        EACH(through(rint, A));
    case FN_CENTRE:
        UNARY(only(a.centre[i]));
    case FN_ROUND:
        EACH(range_round(A, &to, false));
    case FN_MAYBE_ROUND:
        EACH(hull(range_round(A, &to, false), A));
    case FN_CHOP:
        EACH(range_round(A, &to, true));
    case FN_ENCODE:
        EACH(range_encode(A, &to));
    case FN_DECODE:
        EACH(range_decode(A, to.format));
    default:
        apply_elementary(f->function, is_fast, a, count, y);
    }
}

WIDEST_VECTORS static void apply_arithmetic(function_id function, ranges a, ranges b, int count,
                                            ranges y) {
    switch (function) {
    case FN_ADD:
        BINARY(range_add(A, B, false));
    case FN_SUBTRACT:
        BINARY(range_add(A, negated(B), false));
    case FN_MULTIPLY:
        BINARY(range_multiply(A, B, false));
    default:
        BINARY(range_divide(A, B, false));
    }
}

WIDEST_VECTORS static void apply_exactly(function_id function, const ranges *x, int count,
                                         ranges y) {
    const ranges a = x[0];
    const ranges b = x[1];
    const ranges c = x[2];
    switch (function) {
    case FN_ADD:
        BINARY(range_add(A, B, true));
    case FN_SUBTRACT:
        BINARY(range_add(A, negated(B), true));
    case FN_MULTIPLY:
        BINARY(range_multiply(A, B, true));
    case FN_DIVIDE:
        BINARY(range_divide(A, B, true));
    case FN_MIN:
        BINARY(negated(range_max(negated(A), negated(B))));
    case FN_MAX:
        BINARY(range_max(A, B));
    case FN_LESS:
        EACH(of_truths(A.high < B.low, A.low < B.high, A.centre < B.centre));
    case FN_LESS_EQUAL:
        EACH(of_truths((A.high <= B.low) & !is_anything(A) & !is_anything(B), A.low <= B.high,
                       A.centre <= B.centre));
    case FN_EQUAL:
        EACH(of_truths((A.high == B.low) & (A.low == B.high), (A.low <= B.high) & (B.low <= A.high),
                       A.centre == B.centre));
    case FN_WHERE:
        EACH(range_where(A, B, range_at(c, i)));
    default:
        BINARY(range_bits(function, A, B));
    }
}

/* With nothing to overflow or underflow, and often with ends that are known to be equal. */
WIDEST_VECTORS static void multiply_tame(bool squares, ranges a, ranges b, int count, ranges y) {
    if (are_points(a) && are_points(b)) {
        EACH(rounded_product(only(a.low[i]), only(b.low[i])));
    }
    if (squares) {
        EACH(rounded_product(range_abs(A), range_abs(A)));
    }
    if (are_points(a)) {
        EACH(rounded_product(only(a.low[i]), B));
    }
    if (are_points(b)) {
        EACH(rounded_product(A, only(b.low[i])));
    }
    EACH(rounded_product(A, B));
}

WIDEST_VECTORS static bool are_truths(ranges x, int count) {
    int64_t others = 0;
#pragma omp simd reduction(+ : others)
    for (int i = 0; i < count; i++)
        others += !(((x.low[i] == 0) | (x.low[i] == 1)) & ((x.high[i] == 0) | (x.high[i] == 1)));
    return others == 0;
}

WIDEST_VECTORS static void combine_truths(bool needs_both, ranges a, ranges b, int count,
                                          ranges y) {
    if (needs_both) {
        EACH(negated(range_max(negated(A), negated(B))));
    }
    EACH(range_max(A, B));
}

void apply_pointwise(const pointwise *f, const ranges *x, int count, ranges y) {
    const bool is_logic = f->function == FN_AND || f->function == FN_OR;
    if (f->is_tame)
        multiply_tame(f->function == FN_SQUARE, x[0], x[f->function != FN_SQUARE], count, y);
    else if (is_logic && are_truths(x[0], count) && are_truths(x[1], count))
        combine_truths(f->function == FN_AND, x[0], x[1], count, y);
    else if (functions[f->function].operands == 1)
        apply_unary(f, x[0], count, y);
    else if (f->function <= FN_DIVIDE && !f->is_integer)
        apply_arithmetic(f->function, x[0], x[1], count, y);
    else
        apply_exactly(f->function, x, count, y);
}

void start_links(link_totals *totals, bool is_product, int count) {
    for (int i = 0; i < count; i++)
        totals->first[i] = totals->second[i] = is_product;
}

WIDEST_VECTORS void add_term(link_totals *totals, ranges term, double share, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const double magnitude = finite_magnitude(range_at(term, i));
        totals->first[i] += share * magnitude;
        totals->second[i] += magnitude;
    }
}

WIDEST_VECTORS void add_factor(link_totals *totals, ranges factor, bool divides, int count) {
    if (divides) {
#pragma omp simd
        for (int i = 0; i < count; i++) {
            totals->first[i] *= lesser(1 / most_magnitude(range_at(factor, i)), 1);
            totals->second[i] *= greater(1 / least_magnitude(range_at(factor, i)), 1);
        }
        return;
    }
#pragma omp simd
    for (int i = 0; i < count; i++) {
        totals->first[i] *= lesser(least_magnitude(range_at(factor, i)), 1);
        totals->second[i] *= greater(finite_magnitude(range_at(factor, i)), 1);
    }
}

WIDEST_VECTORS void reorder(const link_totals *totals, bool is_product, double share, int count,
                            ranges y) {
    if (is_product) {
        EACH(reordered_product(range_at(y, i), share, totals->first[i], totals->second[i]));
    }
    EACH(reordered_sum(range_at(y, i), totals->first[i], totals->second[i]));
}

WIDEST_VECTORS void widen_ranges(ranges y, double share, int count) {
    EACH(widened(range_at(y, i), share, 0));
}

ALWAYS_INLINE void include_magnitudes(double *least, double *most, double own_least,
                                      double own_most) {
    *least = lesser(own_most == 0 ? UNBOUNDED : own_least, *least);
    *most = greater(lesser(own_most, UNBOUNDED), *most);
}

WIDEST_VECTORS magnitudes magnitudes_of(ranges x, int count) {
    double least[SUM_LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
    double most[SUM_LANES] = {0};
    if (are_points(x))
        IN_LANES(count,
                 include_magnitudes(&least[lane], &most[lane], fabs(x.low[i]), fabs(x.low[i])));
    else
        IN_LANES(count,
                 include_magnitudes(&least[lane], &most[lane], least_magnitude(range_at(x, i)),
                                    most_magnitude(range_at(x, i))));
    magnitudes all = {1, 0};
    for (int lane = 0; lane < SUM_LANES; lane++)
        all = (magnitudes){lesser(least[lane], all.least), greater(most[lane], all.most)};
    return all;
}

typedef struct maximum_lanes {
    double low[SUM_LANES], high[SUM_LANES], centre[SUM_LANES];
    double doubt[SUM_LANES]; /* 1 after an element that may be anything, and 2 after a NaN */
} maximum_lanes;

ALWAYS_INLINE void include_in_lane(maximum_lanes *most, int64_t lane, value_range x) {
    const ranges own = {most->low, most->high, most->centre};
    set_range(own, lane, range_max(x, range_at(own, lane)));
    most->doubt[lane] = greater(must_be_nan(x) ? 2 : is_anything(x) ? 1 : 0, most->doubt[lane]);
}

WIDEST_VECTORS value_range largest_of(ranges x, int64_t count, int64_t stride) {
    maximum_lanes lanes = {0};
    const ranges own = {lanes.low, lanes.high, lanes.centre};
    for (int lane = 0; lane < SUM_LANES; lane++)
        set_range(own, lane, only(-UNBOUNDED));
    if (stride == 1)
        IN_LANES(count, include_in_lane(&lanes, lane, range_at(x, i)));
    else
        IN_LANES(count, include_in_lane(&lanes, lane, range_at(x, i * stride)));
    value_range most = only(-UNBOUNDED);
    double doubt = 0;
    for (int lane = 0; lane < SUM_LANES; lane++) {
        most = range_max(range_at(own, lane), most);
        doubt = greater(lanes.doubt[lane], doubt);
    }
    return doubt == 2 ? only(NAN) : anything_if(doubt == 1, most);
}

ALWAYS_INLINE void copy_values(double *to, int64_t to_stride, const double *from, int64_t stride,
                               int64_t count) {
    const double first = *from;
    if (to_stride == 1 && stride == 1)
        memcpy(to, from, (size_t)count * sizeof *to);
    else if (to_stride == 1 && stride == 0)
        for (int64_t i = 0; i < count; i++)
            to[i] = first;
    else
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride] = from[i * stride];
}

WIDEST_VECTORS void copy_ranges(ranges to, int64_t to_stride, ranges from, int64_t stride,
                                int64_t count) {
    copy_values(to.centre, to_stride, from.centre, stride, count);
    if (are_points(to))
        return;
    copy_values(to.low, to_stride, from.low, stride, count);
    copy_values(to.high, to_stride, from.high, stride, count);
}

WIDEST_VECTORS bool load_values(const mxc_tensor *x, int64_t row, int64_t col, int64_t count,
                                double *values) {
    const double *table = format_values(x->format);
    const mxc_tensor in = *x;
    if (in.format == MXC_BF16 && in.col_stride == 1) {
        const uint16_t *codes = (const uint16_t *)in.data + row * in.row_stride + col;
        for (int64_t i = 0; i < count; i++)
            values[i] = f32_from_bits((uint32_t)codes[i] << 16);
    } else {
        for (int64_t i = 0; i < count; i++)
            values[i] = element_value(in.format, table, matrix_element(&in, row, col + i));
    }
    int64_t subnormal = 0;
#pragma omp simd reduction(+ : subnormal)
    for (int64_t i = 0; i < count; i++)
        subnormal += (fabs(values[i]) < FLT_MIN) & (values[i] != 0);
    return subnormal > 0;
}

WIDEST_VECTORS void allow_flushing(ranges x, int64_t count, ranges y) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        set_range(y, i, in_fp32_range(range_at(x, i)));
}
