/*
 * What each pointwise function can give in fp32 or better, for operands that lie in ranges. Errors
 * are those that the PTX ISA (9.7.3) and the CUDA Programming Guide document. The guide counts ULPs
 * from the correctly rounded result, so each of its figures is half an ULP more here.
 */
#ifndef REFERENCE_ENCLOSE_RANGE_H
#define REFERENCE_ENCLOSE_RANGE_H

#include <float.h>
#include <math.h>

#include "common/util.h"
#include "reference/define/function.h"
#include "reference/fast/vector_exp.h"

/*
 * The ends may be infinite, and are then possible values. NaN ends mean that it must be NaN. From
 * -Inf to Inf means anything, NaN too: that is what 0/0 and the like give, which define no answer.
 */
typedef struct value_range {
    double low, high;
    double centre; /* with no error but the stated roundings */
} value_range;

/* The most that rounding to nearest loses, and that an ULP is, as shares of an fp32 value. */
#define ROUNDOFF 0x1p-24
#define ULP 0x1p-23

/* Covers a few roundings of the doubles themselves, and the error of the C library's functions. */
#define OWN_ERROR 0x1p-48

#define UNBOUNDED ((double)INFINITY)

/* div.full and div.approx, the coarsest, have 2 ULPs. A reciprocal and a product have 1.5. */
#define DIVISION_ERROR (2.5 * ULP)

ALWAYS_INLINE value_range only(double value) {
    return (value_range){value, value, value};
}

ALWAYS_INLINE value_range anything(double centre) {
    return (value_range){-UNBOUNDED, UNBOUNDED, centre};
}

ALWAYS_INLINE bool must_be_nan(value_range x) {
    return x.low != x.low;
}

ALWAYS_INLINE bool is_anything(value_range x) {
    return (x.low == -UNBOUNDED) & (x.high == UNBOUNDED);
}

ALWAYS_INLINE bool may_be_zero(value_range x) {
    return (x.low <= 0) & (x.high >= 0);
}

ALWAYS_INLINE double most_magnitude(value_range x) {
    return greater(-x.low, x.high);
}

ALWAYS_INLINE double least_magnitude(value_range x) {
    return greater(greater(x.low, -x.high), 0);
}

/* Of its finite ends. */
ALWAYS_INLINE double finite_magnitude(value_range x) {
    return greater(fabs(x.low) < UNBOUNDED ? fabs(x.low) : 0,
                   fabs(x.high) < UNBOUNDED ? fabs(x.high) : 0);
}

/* Member by member, which vectorises. */
ALWAYS_INLINE value_range choose(bool first, value_range a, value_range b) {
    return (value_range){first ? a.low : b.low, first ? a.high : b.high,
                         first ? a.centre : b.centre};
}

ALWAYS_INLINE value_range anything_if(bool condition, value_range x) {
    return choose(condition, anything(x.centre), x);
}

/* With the first one's centre. */
ALWAYS_INLINE value_range hull(value_range a, value_range b) {
    const value_range both = {lesser(a.low, b.low), greater(a.high, b.high), a.centre};
    return choose(must_be_nan(a) & must_be_nan(b), a,
                  anything_if(must_be_nan(a) | must_be_nan(b), both));
}

/* What a result becomes, given one of its operands. */
ALWAYS_INLINE value_range inherit(value_range result, value_range x) {
    return choose(must_be_nan(x), x, anything_if(is_anything(x) & !must_be_nan(result), result));
}

ALWAYS_INLINE double lowered(double value, double share) {
    return value * (value > 0 ? 1 - share : 1 + share);
}

ALWAYS_INLINE value_range widened(value_range x, double share, double absolute) {
    return (value_range){lowered(x.low, share) - absolute, -lowered(-x.high, share) + absolute,
                         x.centre};
}

/*
 * Past fp32's range a value may become Inf, or stay as it is in a wider type. A subnormal one may
 * be flushed. The cap keeps the doubles themselves from overflowing.
 */
ALWAYS_INLINE double low_end(double low) {
    const double capped = (low > 0x1p200) & (low < UNBOUNDED) ? 0x1p200 : low;
    const double tiny = low < 0 ? -FLT_MIN : 0;
    return low < -FLT_MAX ? -UNBOUNDED : fabs(low) < FLT_MIN ? tiny : capped;
}

ALWAYS_INLINE value_range in_fp32_range(value_range x) {
    return (value_range){low_end(x.low), -low_end(-x.high), x.centre};
}

/* Either rounded to nearest, or fused with the next operation and so not rounded at all. */
ALWAYS_INLINE double low_if_rounded(double low, bool is_exact) {
    const double rounded = (float)low;
    return lesser(is_exact & (rounded == low) ? low : lowered(low, OWN_ERROR), rounded);
}

ALWAYS_INLINE bool adds_exactly(double a, double b) {
    return (a + b - a == b) & (a + b - b == a);
}

ALWAYS_INLINE value_range negated(value_range x) {
    return (value_range){-x.high, -x.low, -x.centre};
}

ALWAYS_INLINE value_range range_abs(value_range x) {
    return (value_range){least_magnitude(x), most_magnitude(x), fabs(x.centre)};
}

ALWAYS_INLINE value_range range_add(value_range a, value_range b, bool is_integer) {
    const value_range exact = {a.low + b.low, a.high + b.high, a.centre + b.centre};
    const value_range rounded = {low_if_rounded(exact.low, adds_exactly(a.low, b.low)),
                                 -low_if_rounded(-exact.high, adds_exactly(a.high, b.high)),
                                 exact.centre};
    const bool cancels = ((a.high == UNBOUNDED) & (b.low == -UNBOUNDED)) |
                         ((b.high == UNBOUNDED) & (a.low == -UNBOUNDED));
    return anything_if(cancels, in_fp32_range(choose(is_integer, exact, rounded)));
}

ALWAYS_INLINE value_range of_corners(double a, double b, double c, double d, double centre) {
    return (value_range){lesser(lesser(a, b), lesser(c, d)), greater(greater(a, b), greater(c, d)),
                         centre};
}

ALWAYS_INLINE value_range exact_product(value_range a, value_range b) {
    return of_corners(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high,
                      a.centre * b.centre);
}

/* Within fp32's normal range. */
ALWAYS_INLINE value_range rounded_product(value_range a, value_range b) {
    const value_range exact = exact_product(a, b);
    return (value_range){low_if_rounded(exact.low, true), -low_if_rounded(-exact.high, true),
                         exact.centre};
}

ALWAYS_INLINE value_range range_multiply(value_range a, value_range b, bool is_integer) {
    const value_range y = choose(is_integer, exact_product(a, b), rounded_product(a, b));
    const bool is_undefined = (may_be_zero(a) & (most_magnitude(b) == UNBOUNDED)) |
                              (may_be_zero(b) & (most_magnitude(a) == UNBOUNDED));
    return anything_if(is_undefined, in_fp32_range(y));
}

ALWAYS_INLINE value_range range_divide(value_range a, value_range b, bool is_integer) {
    const value_range exact = of_corners(a.low / b.low, a.low / b.high, a.high / b.low,
                                         a.high / b.high, a.centre / b.centre);
    const bool is_undefined =
        may_be_zero(b) | ((most_magnitude(a) == UNBOUNDED) & (most_magnitude(b) == UNBOUNDED));
    return anything_if(is_undefined,
                       in_fp32_range(widened(exact, is_integer ? 0 : DIVISION_ERROR, 0)));
}

ALWAYS_INLINE value_range range_max(value_range a, value_range b) {
    return (value_range){greater(a.low, b.low), greater(a.high, b.high),
                         greater(a.centre, b.centre)};
}

/* For a function that rises. */
ALWAYS_INLINE value_range through(double (*f)(double), value_range x) {
    const double centre = f(x.centre);
    return (value_range){x.low == x.centre ? centre : f(x.low),
                         x.high == x.centre ? centre : f(x.high), centre};
}

/* __expf, the coarsest form, has 2 + 1.173|x| ULPs. Past 200 the result has left fp32 anyway. */
ALWAYS_INLINE double exp_error(double x) {
    return (2.5 + 1.173 * lesser(fabs(x), 200)) * ULP;
}

/* Where doubles overflow or underflow, the true value is still finite, and still above zero. */
ALWAYS_INLINE value_range of_exponential(value_range x, value_range y, double low_error,
                                         double high_error) {
    const double high = y.high * (1 + high_error);
    return in_fp32_range((value_range){lesser(y.low, DBL_MAX) * (1 - low_error),
                                       x.high > -UNBOUNDED ? greater(high, DBL_MIN) : high,
                                       y.centre});
}

ALWAYS_INLINE value_range range_exp(value_range x) {
    return of_exponential(
        x, (value_range){vector_exp(x.low), vector_exp(x.high), vector_exp(x.centre)},
        exp_error(x.low), exp_error(x.high));
}

ALWAYS_INLINE bool is_whole(value_range x) {
    return (x.low == x.high) & (floor(x.low) == x.low);
}

/* Scales are made with exp2 and log2, which are exact where the exponent is whole. */
ALWAYS_INLINE value_range range_exp2(value_range x) {
    return of_exponential(x, through(exp2, x), is_whole(x) ? 0 : exp_error(x.low),
                          is_whole(x) ? 0 : exp_error(x.high));
}

/*
 * __logf has 3 ULPs, but near 1 an absolute error of 2^-21.41, for which only fast math pays. Nor
 * is its lg2.approx exact at powers of two.
 */
ALWAYS_INLINE value_range range_log(value_range x, bool is_binary, bool is_fast) {
    const value_range y = is_binary ? through(log2, x) : through(log, x);
    const value_range inexact = widened(y, 3.5 * ULP, is_fast ? 6.1 * ROUNDOFF : 0);
    const bool is_exact = is_binary & !is_fast & is_whole(y) & (binade(x.low) == x.low);
    return anything_if(x.low < 0, in_fp32_range(choose(is_exact, y, inexact)));
}

/* sqrt.approx has 1 ULP, and x * rsqrt(x) has 3. */
ALWAYS_INLINE value_range range_sqrt(value_range x) {
    return anything_if(x.low < 0, widened(through(sqrt, x), 3 * ULP, 0));
}

/* rsqrtf has 2.5 ULPs. A kernel may instead divide by a root, with 1 + 2.5, in a product. */
ALWAYS_INLINE value_range range_rsqrt(value_range x) {
    const value_range root = through(sqrt, x);
    const value_range y = {1 / root.high, 1 / root.low, 1 / root.centre};
    return anything_if(x.low <= 0, widened(y, 4 * ULP, 0));
}

ALWAYS_INLINE double logistic(double x) {
    return 1 / (1 + vector_exp(-x));
}

/* tanh.approx has this relative error. */
#define FAST_TANH_ERROR 0x1p-11

/*
 * As 1 / (1 + e): e's error counts by its share of the sum, which is rounded and then divided by.
 * With fast math it may be (1 + tanh(x/2)) / 2.
 */
ALWAYS_INLINE value_range range_sigmoid(value_range x, bool is_fast) {
    const value_range y = {logistic(x.low), logistic(x.high), logistic(x.centre)};
    const double rest = ROUNDOFF + DIVISION_ERROR;
    return widened(of_exponential(x, y, exp_error(x.low) * (1 - y.low) + rest,
                                  exp_error(x.high) * (1 - y.high) + rest),
                   0, is_fast ? FAST_TANH_ERROR / 2 + 2 * ROUNDOFF : 0);
}

/*
 * tanhf has 2.5 ULPs. Triton has no tanh of its own, so kernels also form it as 2 sigmoid(2x) - 1,
 * in which the sigmoid's errors above come to 2 (1.8 + 6) + 1 roundoffs of 1.
 */
ALWAYS_INLINE value_range range_tanh(value_range x, bool is_fast) {
    return widened(through(tanh, x), is_fast ? FAST_TANH_ERROR : 0, 17 * ROUNDOFF);
}

/*
 * erff has 2.5 ULPs. PyTorch on a CPU uses formula 7.1.26 of Abramowitz and Stegun, which is off by
 * 1.5e-7, or 2.5 roundoffs of 1. Its exp has 5 more, and its other operations 11, at sizes up to 1.
 */
ALWAYS_INLINE value_range range_erf(value_range x) {
    return widened(through(erf, x), 0, 19 * ROUNDOFF);
}

/*
 * Neither changes faster than its argument. sinf has 2.5 ULPs, and SLEEF's 3.5. sin.approx is off
 * by 2^-20.5 within 2 pi and by 2^-14.7 within 100 pi, and promises nothing beyond.
 */
ALWAYS_INLINE value_range range_wave(double (*f)(double), value_range x, bool is_fast) {
    const double reach = most_magnitude(x);
    const double approximation = reach <= 6.28  ? 11.4 * ROUNDOFF
                                 : reach <= 314 ? 631 * ROUNDOFF
                                                : 2;
    const double radius = greater(x.high - x.centre, x.centre - x.low);
    const value_range y =
        widened(widened(only(f(x.centre)), 0, radius), 3.5 * ULP, is_fast ? approximation : 0);
    return anything_if(reach == UNBOUNDED, in_fp32_range(y));
}

/* A format to round to. An integer's limits are not symmetric, as a grid's are. */
typedef struct rounding_target {
    float_grid grid;
    double lowest, highest;
    bool has_nan;
    mxc_format format;
} rounding_target;

static inline rounding_target rounding_target_of(mxc_format format) {
    const bool is_wide = format_is_wide(format);
    return (rounding_target){format_grid(format), is_wide ? -UNBOUNDED : format_lowest(format),
                             is_wide ? UNBOUNDED : format_largest(format), format_has_nan(format),
                             format};
}

ALWAYS_INLINE double rounded_to(const rounding_target *to, double value, bool toward_zero) {
    const double spacing = grid_spacing(&to->grid, value);
    const double chopped = lesser(floor(fabs(value) / spacing) * spacing, to->grid.largest);
    const double kept = toward_zero & (fabs(value) < UNBOUNDED) ? copysign(chopped, value) : value;
    return lesser(to->highest, greater(to->lowest, grid_nearest(&to->grid, kept)));
}

/* Rounding is monotonic, so the ends go to the ends. */
ALWAYS_INLINE value_range range_round(value_range x, const rounding_target *to, bool toward_zero) {
    const value_range y = {rounded_to(to, x.low, toward_zero), rounded_to(to, x.high, toward_zero),
                           rounded_to(to, x.centre, toward_zero)};
    return anything_if(must_be_nan(x) & !to->has_nan, inherit(y, x));
}

ALWAYS_INLINE value_range of_truths(bool must, bool may, bool centre) {
    return (value_range){must ? 1.0 : 0.0, may ? 1.0 : 0.0, centre ? 1.0 : 0.0};
}

ALWAYS_INLINE value_range range_where(value_range condition, value_range a, value_range b) {
    const value_range either = choose(condition.centre != 0, hull(a, b), hull(b, a));
    return choose(!may_be_zero(condition), a, choose(condition.low == condition.high, b, either));
}

ALWAYS_INLINE int64_t bits_in(double value) {
    return fabs(value) < 0x1p62 ? (int64_t)value : 0;
}

ALWAYS_INLINE int64_t combined_bits(function_id id, int64_t a, int64_t b) {
    return id == FN_AND ? a & b : id == FN_OR ? a | b : a ^ b;
}

/* The highest bit in which its ends differ, and all below it. */
ALWAYS_INLINE int64_t open_bits(value_range x) {
    const uint64_t differing = (uint64_t)(bits_in(x.low) ^ bits_in(x.high));
    return differing ? (int64_t)(UINT64_MAX >> __builtin_clzll(differing)) : 0;
}

/* AND and OR rise with each bit of their operands. XOR leaves open what either does. */
ALWAYS_INLINE value_range range_bits(function_id id, value_range a, value_range b) {
    const int64_t a_open = open_bits(a);
    const int64_t b_open = open_bits(b);
    const int64_t open = id == FN_XOR ? a_open | b_open : 0;
    const int64_t x = bits_in(a.low);
    const int64_t y = bits_in(b.low);
    const value_range result = {(double)(combined_bits(id, x & ~a_open, y & ~b_open) & ~open),
                                (double)(combined_bits(id, x | a_open, y | b_open) | open),
                                (double)combined_bits(id, bits_in(a.centre), bits_in(b.centre))};
    const bool is_huge = greater(most_magnitude(a), most_magnitude(b)) >= 0x1p53;
    return anything_if((a_open < 0) | (b_open < 0) | is_huge, result);
}

/*
 * A sum of terms in another order. `lost` is each term's magnitude times the share that it can
 * lose on its way, and `weight` their sum without that, which bounds every partial sum.
 */
ALWAYS_INLINE value_range reordered_sum(value_range sum, double lost, double weight) {
    return inherit(anything_if(weight > FLT_MAX, in_fp32_range(widened(sum, 0, lost))), sum);
}

/*
 * A product of factors in another order, with `share` for its roundings. `most` is the product of
 * the magnitudes above 1, and `least` of those below: no partial product is beyond them. One that
 * underflows loses up to FLT_MIN, which the remaining factors magnify.
 */
ALWAYS_INLINE value_range reordered_product(value_range product, double share, double least,
                                            double most) {
    const bool may_underflow = (least < FLT_MIN) & (most_magnitude(product) > 0);
    const value_range y =
        in_fp32_range(widened(product, share, may_underflow ? FLT_MIN * most : 0));
    return inherit(anything_if(most > FLT_MAX, y), product);
}

#endif
