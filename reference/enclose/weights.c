/*
 * However a kernel tiles, orders and splits its keys, its output is sum(a v) / sum(b), where a and
 * b are what each key's weight has become in the two sums. Dividing both by the exponential of the
 * top key's computed logit changes nothing, so that logit's error moves into the other weights. It
 * remains to bound a and b. One range holds both, so the denominator may see a rounding or not.
 * The sums' own errors are those of the product and the sum that take these ranges.
 *
 * With u for a roundoff, s for the key's logit and m for the largest:
 *
 * 1. Its exponents add up to s - m, through any number of running maxima. Each is formed as
 *    x c - y c with c = log2(e), whose constant, products and difference cost 4u (|s| + |m|), and
 *    __expf costs 2.4u |s - m| more. The steps between running maxima cancel in both sums but for
 *    their own differences, which add up to no more. A split's log-sum-exp is rounded three times,
 *    at a size of |m| + log n. That is under 12u (|s| + |m|) + 4u log n in all.
 * 2. Its own exponential, the split's logarithm, reciprocal, exponential and two products have
 *    5 + 7 + 5 + 5 + 2 roundoffs. 32 cover them and a factor of 256.
 * 3. It is rescaled, by an exponential and a product of 7u together, only when a later key is
 *    larger. For the top key only its rivals can be.
 * 4. It is rounded as p = exp(s - r), with r a running maximum from s to m, and then multiplied by
 *    f = exp(r - m), which is at most 1. Rounding loses half an ULP of p, or half of the least
 *    subnormal, and no more than p's distance from 0 or from 1, since the format has both. Times f,
 *    the distance from 1 is f - exp(s - m), which is under m - s. So a key that shares the maximum
 *    keeps its weight.
 *
 * A kernel that rounds normalized weights, or keeps a stale maximum, has no such 1, and its least
 * subnormal counts as much more as the sum of the weights.
 */
#include "reference/enclose/weights.h"

/* Cubics in place of ex2, as in FlashAttention 4, are off by 8.8e-5. */
#define FAST_EXP_ERROR 0x1p-13

logit_row survey_logits(const weight_rules *rules, const double *low, const double *high,
                        const double *centre, int64_t count) {
    logit_row row = {.top = only(-UNBOUNDED), .runner_up = -UNBOUNDED};
    bool has_nan = false;
    for (int64_t i = 0; i < count; i++) {
        has_nan |= isnan(low[i]);
        row.keys += high[i] > -UNBOUNDED;
        if (centre[i] > row.top.centre) {
            row.top = (value_range){low[i], high[i], centre[i]};
            row.top_index = i;
        }
    }
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        row.runner_up = i == row.top_index ? row.runner_up : greater(high[i], row.runner_up);
        row.rivals += i != row.top_index && high[i] > row.top.low;
        sum += rules->top ? 0 : exp(high[i] - row.top.low);
    }
    const double most = greater(row.top.high, row.runner_up);
    row.slack = (12 * greater(fabs(most), fabs(row.top.low)) + 4 * log(row.keys) + 32) * ROUNDOFF +
                (rules->is_fast ? FAST_EXP_ERROR : 0);
    /* The last factor is for the errors of the largest weight, or of the sum. */
    const double least = rules->grid.min_normal * rules->grid.epsilon / 2;
    row.underflow = (rules->top ? greater(least / rules->top, FLT_MIN) * exp(most - row.top.low)
                                : greater(least, FLT_MIN) * sum) *
                    exp(2 * row.slack + 8 * row.keys * ROUNDOFF);
    if (has_nan || !isfinite(row.slack))
        row.top = has_nan ? only(NAN) : anything(0);
    return row;
}

/* Of x + change, from e = exp(x). Most changes are small, and need no second exponential. */
static double moved(double e, double x, double change) {
    if (!(fabs(change) <= 0x1p-6))
        return exp(x + change);
    return e * (1 + change + (change > 0 ? change * change : 0));
}

value_range weight_range(const weight_rules *rules, const logit_row *row, value_range logit,
                         bool is_top) {
    if (must_be_nan(row->top) || is_anything(row->top))
        return row->top;
    if (logit.high == -UNBOUNDED)
        return only(0);
    const double slack = row->slack + 12 * finite_magnitude(logit) * ROUNDOFF;
    const double above = is_top ? row->runner_up : greater(row->top.high, row->runner_up);
    const double rises = above <= logit.low ? 0 : is_top ? row->rivals : row->keys;
    const double error = slack + 7 * rises * ROUNDOFF;
    const double x = greater(logit.centre - row->top.centre, -1000);
    const double e = exp(x);
    const double low = moved(e, x, (is_top ? 0 : logit.low - row->top.high - x) - error);
    const double high = moved(e, x, (is_top ? 0 : logit.high - row->top.low - x) + error);
    if (rules->grid.epsilon <= ULP)
        return (value_range){greater(low - FLT_MIN, 0), greater(high, FLT_MIN), e};
    const double gap = greater(above - logit.low, 0) + slack;
    const double from_one = rules->top && gap < 1 ? high * expm1(gap) : UNBOUNDED;
    const double lost =
        lesser(greater(high * rules->grid.epsilon / 2, row->underflow), lesser(high, from_one));
    return (value_range){greater(low - lost, 0), greater(high + lost, FLT_MIN), e};
}
