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

/* What the weights of a row depend on, beside each one's own logit. */
typedef struct logit_row {
    value_range top; /* the first logit with the largest centre */
    int64_t top_index;
    double runner_up;    /* the most that any other can be */
    double keys, rivals; /* how many are not masked, and how many others may pass the top */
    double slack, underflow;
} logit_row;

static double total_of(const double lanes[SUM_LANES]) {
    double total = 0;
    for (int lane = 0; lane < SUM_LANES; lane++)
        total += lanes[lane];
    return total;
}

static double most_of(const double lanes[SUM_LANES]) {
    double most = -UNBOUNDED;
    for (int lane = 0; lane < SUM_LANES; lane++)
        most = greater(lanes[lane], most);
    return most;
}

#define NO_LOGITS                                                                                  \
    {-UNBOUNDED, -UNBOUNDED, -UNBOUNDED, -UNBOUNDED, -UNBOUNDED, -UNBOUNDED, -UNBOUNDED, -UNBOUNDED}

/* `keys` is NaN if a logit is. */
WIDEST_VECTORS static logit_row find_top(ranges x, int64_t count) {
    double centres[SUM_LANES] = NO_LOGITS;
    double keys[SUM_LANES] = {0};
    IN_LANES(count, centres[lane] = greater(x.centre[i], centres[lane]);
             keys[lane] += x.high[i] > -UNBOUNDED    ? 1
                           : x.high[i] == -UNBOUNDED ? 0
                                                     : NAN);
    logit_row row = {.top = only(most_of(centres)), .keys = total_of(keys)};
    if (row.top.centre == -UNBOUNDED)
        return row;
    while (x.centre[row.top_index] != row.top.centre)
        row.top_index++;
    row.top = range_at(x, row.top_index);
    return row;
}

WIDEST_VECTORS static void find_rivals(ranges x, int64_t count, logit_row *row) {
    const double bar = row->top.low;
    double highs[SUM_LANES] = NO_LOGITS;
    double rivals[SUM_LANES] = {0};
    for (int side = 0; side < 2; side++) {
        const double *high = side ? x.high + row->top_index + 1 : x.high;
        const int64_t length = side ? count - row->top_index - 1 : row->top_index;
        IN_LANES(length, highs[lane] = greater(high[i], highs[lane]);
                 rivals[lane] += high[i] > bar ? 1 : 0);
    }
    row->runner_up = most_of(highs);
    row->rivals = total_of(rivals);
}

WIDEST_VECTORS static double most_weight(ranges x, int64_t count, double top) {
    double sums[SUM_LANES] = {0};
    IN_LANES(count, sums[lane] += vector_exp(x.high[i] - top));
    return total_of(sums);
}

static logit_row survey_logits(const weight_rules *rules, ranges x, int64_t count) {
    logit_row row = find_top(x, count);
    find_rivals(x, count, &row);
    const double most = greater(row.top.high, row.runner_up);
    row.slack = (12 * greater(fabs(most), fabs(row.top.low)) + 4 * log(row.keys) + 32) * ROUNDOFF +
                (rules->is_fast ? FAST_EXP_ERROR : 0);
    /* The last factor is for the errors of the largest weight, or of the sum. */
    const double least = rules->grid.min_normal * rules->grid.epsilon / 2;
    row.underflow = (rules->top ? greater(least / rules->top, FLT_MIN) * exp(most - row.top.low)
                                : greater(least, FLT_MIN) * most_weight(x, count, row.top.low)) *
                    exp(2 * row.slack + 8 * row.keys * ROUNDOFF);
    if (!isfinite(row.slack))
        row.top = isnan(row.keys) ? only(NAN) : anything(0);
    return row;
}

ALWAYS_INLINE value_range weight_range(const weight_rules *rules, const logit_row *row,
                                       value_range logit, bool is_top) {
    const double slack = row->slack + 12 * finite_magnitude(logit) * ROUNDOFF;
    const double above = is_top ? row->runner_up : greater(row->top.high, row->runner_up);
    const double rises = above <= logit.low ? 0 : is_top ? row->rivals : row->keys;
    const double error = slack + 7 * rises * ROUNDOFF;
    const double low = vector_exp((is_top ? 0 : logit.low - row->top.high) - error);
    const double high = vector_exp((is_top ? 0 : logit.high - row->top.low) + error);
    /* Below 1, e^gap - 1 is at most gap + gap^2. */
    const double gap = greater(above - logit.low, 0) + slack;
    const double from_one = (rules->top != 0) & (gap < 1) ? high * (gap + gap * gap) : UNBOUNDED;
    const double rounded =
        lesser(greater(high * rules->grid.epsilon / 2, row->underflow), lesser(high, from_one));
    const bool is_rounded = rules->grid.epsilon > ULP;
    const value_range weight = {greater(low - (is_rounded ? rounded : FLT_MIN), 0),
                                greater(high + (is_rounded ? rounded : 0), FLT_MIN),
                                vector_exp(logit.centre - row->top.centre)};
    return choose(logit.high == -UNBOUNDED, only(0), weight);
}

WIDEST_VECTORS static void weigh_others(const weight_rules rules, const logit_row row,
                                        ranges logits, int64_t count, ranges weights) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        set_range(weights, i, weight_range(&rules, &row, range_at(logits, i), false));
}

void weigh_row(const weight_rules *rules, ranges logits, int64_t count, ranges weights) {
    const logit_row row = survey_logits(rules, logits, count);
    const bool is_undefined = must_be_nan(row.top) || is_anything(row.top);
    int64_t end = is_undefined ? 0 : count;
    while (end > 0 && logits.high[end - 1] == -UNBOUNDED)
        end--;
    weigh_others(*rules, row, logits, end, weights);
    for (int64_t i = end; i < count; i++)
        set_range(weights, i, is_undefined ? row.top : only(0));
    if (!is_undefined)
        set_range(weights, row.top_index, weight_range(rules, &row, row.top, true));
}
