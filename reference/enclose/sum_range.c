#include "reference/enclose/sum_range.h"

/*
 * In any order, a term meets at most count - 1 additions, each to nearest. A mean may instead be
 * kept as it goes (Welford), or merged from partial means. That takes a division and three
 * roundings more, 8 roundoffs, at each level of a tree of merges; along a chain the weights 1/k add
 * up to less. A factor that is applied to each term, and not to the sum, is paid for by the last
 * level. A zero rounds nothing in a sum, but it does in a running mean. No kernel keeps one of
 * squares or of exponentials, so among those only the terms that are not zero are active.
 *
 * Online softmax multiplies its running sum by another exponential whenever the maximum rises,
 * which it may at each term. That is 5 roundoffs for the exponential and one for the product; the
 * part of its error that grows with the argument adds up to what the term's own exponential is
 * charged.
 */
double sum_share(int64_t count, int64_t active, bool is_of_exponentials) {
    const double terms = (double)max64(count, 1);
    const double roundings =
        (double)active * (is_of_exponentials ? 7 : 1) + 8 * (ceil(log2(terms)) + 1);
    return expm1(roundings * ROUNDOFF);
}

enum { LOWS, HIGHS, CENTRES, LOW_WEIGHTS, HIGH_WEIGHTS, NONZERO, TOTALS };

ALWAYS_INLINE void add_to_lane(double (*totals)[SUM_LANES], int64_t lane, double low, double high,
                               double centre) {
    totals[LOWS][lane] += low;
    totals[HIGHS][lane] += high;
    totals[CENTRES][lane] += centre;
    totals[LOW_WEIGHTS][lane] += fabs(low);
    totals[HIGH_WEIGHTS][lane] += fabs(high);
    totals[NONZERO][lane] += (low != 0) | (high != 0) ? 1 : 0;
}

WIDEST_VECTORS term_totals add_up(const double *low, const double *high, const double *centre,
                                  int64_t count, int64_t stride) {
    double lanes[TOTALS][SUM_LANES] = {0};
    if (stride == 1)
        IN_LANES(count, add_to_lane(lanes, lane, low[i], high[i], centre[i]));
    else
        IN_LANES(count,
                 add_to_lane(lanes, lane, low[i * stride], high[i * stride], centre[i * stride]));
    double all[TOTALS] = {0};
    for (int which = 0; which < TOTALS; which++)
        for (int lane = 0; lane < SUM_LANES; lane++)
            all[which] += lanes[which][lane];
    return (term_totals){{all[LOWS], all[HIGHS], all[CENTRES]},
                         all[LOW_WEIGHTS],
                         all[HIGH_WEIGHTS],
                         (int64_t)all[NONZERO]};
}

/* The sum less a share of its magnitudes rises with each term, so the terms' ends decide. */
value_range range_sum(const term_totals *terms, double share, double overflow) {
    const value_range sum = terms->sum;
    const double low_weight = terms->low_weight;
    const double high_weight = terms->high_weight;
    if (isnan(low_weight))
        return only(NAN);
    if (isnan(sum.low) || isnan(sum.high) || share >= 1)
        return anything(sum.centre);
    /* The negative terms alone, or the positive, may overflow before the others come. */
    const bool may_fall = low_weight * (1 + 2 * share) - sum.low > 2 * overflow;
    const bool may_rise = high_weight * (1 + 2 * share) + sum.high > 2 * overflow;
    const double least = isinf(sum.low) ? sum.low : sum.low - share * low_weight;
    const double most = isinf(sum.high) ? sum.high : sum.high + share * high_weight;
    return in_fp32_range(
        (value_range){may_fall ? -UNBOUNDED : least, may_rise ? UNBOUNDED : most, sum.centre});
}
