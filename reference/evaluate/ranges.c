#include "reference/evaluate/ranges.h"

#include "reference/evaluate/bit_views.h"
#include "reference/fast/simd_tile.h"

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
    case FN_EXP:
        UNARY(range_exp(A));
    case FN_EXP2:
        UNARY(range_exp2(A));
    case FN_LOG:
    case FN_LOG2:
        UNARY(range_log(A, function == FN_LOG2, is_fast));
    case FN_TANH:
        UNARY(range_tanh(A, is_fast));
    case FN_ERF:
        UNARY(range_erf(A));
    case FN_SIGMOID:
        UNARY(range_sigmoid(A, is_fast));
    case FN_SIN:
        UNARY(range_wave(sin, A, is_fast));
    default:
        UNARY(range_wave(cos, A, is_fast));
    }
}

WIDEST_VECTORS static void apply_unary(const pointwise *f, ranges a, int count, ranges y) {
    const rounding_target to = f->to;
    const bool is_integer = f->is_integer;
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
        apply_elementary(f->function, f->is_fast, a, count, y);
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

void apply_pointwise(const pointwise *f, const ranges *x, int count, ranges y) {
    if (functions[f->function].operands == 1)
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

WIDEST_VECTORS static void spread_centres(int64_t count, ranges y) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        set_range(y, i, in_fp32_range(only(y.centre[i])));
}

void load_ranges(const mxc_tensor *x, int64_t cols, ranges y) {
    const double *values = format_values(x->format);
    const mxc_tensor in = *x;
    for (int64_t row = 0; row < in.rows; row++) {
        double *centres = y.centre + row * cols;
        for (int64_t col = 0; col < cols; col++)
            centres[col] = element_value(in.format, values, matrix_element(&in, row, col));
    }
    spread_centres(in.rows * cols, y);
}
