/*
 * W is a sum's weight. It is at least the sum of the products' magnitudes, and so at least any
 * partial sum, and any power of two that a step aligns to. Each rounding therefore loses at most a
 * fixed share of the weight beneath it. The roundings at one height of the tree of additions have
 * different products beneath them, so the total is at most W times the shares along the longest
 * path from a product to the result.
 */
#include "reference/enclose/bound.h"

#include <float.h>

#include "common/util.h"
#include "reference/define/format.h"

/*
 * A product meets at most four fp32 multiplications that round. With scales a and b applied first,
 * they are each element by its scale, the product itself, and alpha. With scales applied last, they
 * are two for (xa)b or x(ab), the product itself, and alpha. Each may round either way: by 2^-23.
 */
enum { SCALING_ROUNDINGS = 4 };

/* STEP_VIA_F16 has the most: two fused steps and an addition. */
enum { MOST_STEP_PARTS = 3 };

/* tf32's fraction bits. */
enum { TF32_BITS = 10 };

/* (1 + rate)^times. */
static double compounded(double rate, int64_t times) {
    double total = 1;
    for (double factor = 1 + rate; times; times /= 2, factor *= factor)
        total *= times % 2 ? factor : 1;
    return total;
}

/* Rounding away from zero enlarges what later roundings act on. */
static void enlarge(error_bound *bound, double factor) {
    bound->per_product *= factor;
    bound->per_step *= factor;
    bound->fixed *= factor;
    bound->absolute *= factor;
}

/* A sum stays exact only while it fits this format too. */
static void limit_to(error_bound *bound, mxc_format format, int fraction_bits) {
    const float_grid values = format_grid(format);
    bound->exact_bits = (int)min64(bound->exact_bits, fraction_bits);
    bound->lowest_exact_exponent =
        (int)max64(bound->lowest_exact_exponent, exponent_of(values.min_normal));
    bound->overflow = lesser(bound->overflow, values.largest);
}

/*
 * Partial sums are rounded to a narrow format, `roundings` times along a path. Each time loses at
 * most an ulp, whichever way it rounds. Below the normal range an ulp is min_normal * epsilon and
 * no share of the weight, so it counts for every rounding off the path too: one for each partial.
 */
static void add_partials(error_bound *bound, mxc_format format, int roundings, int64_t partials) {
    if (format == MXC_F32)
        return;
    const float_grid values = format_grid(format);
    bound->fixed += roundings * values.epsilon;
    bound->absolute += (double)(partials + roundings) * values.min_normal * values.epsilon;
    enlarge(bound, compounded(values.epsilon, roundings));
    limit_to(bound, format, format_of(format)->fraction_bits);
}

/*
 * A step over m products cuts m + 1 terms, each by under 2^-F of the largest, and then rounds its
 * result by under 2^-P. So a product pays for its own cut, and a step for c's cut and the rounding.
 *
 * A subnormal c or result, or the floor E0, is aligned as at most min_normal, which the weight may
 * not reach. At worst each of the K products has a step of its own, with two cuts and a rounding at
 * that size. A scaling that underflows loses less than such a step.
 */
static error_bound bound_for_steps(int alignment_bits, int result_bits, mxc_format range,
                                   int64_t k) {
    const double cut = power_of_two(-alignment_bits);
    const double rounded = power_of_two(-result_bits);
    error_bound bound = {.per_product = cut,
                         .per_step = cut + rounded,
                         .fixed = SCALING_ROUNDINGS * 0x1p-23,
                         .absolute = (double)(k + SCALING_ROUNDINGS) * (2 * cut + rounded) *
                                     format_grid(range).min_normal,
                         .exact_bits = alignment_bits,
                         .lowest_exact_exponent = -126,
                         .overflow = (double)INFINITY};
    limit_to(&bound, range, result_bits);
    return bound;
}

/*
 * Covers the bound's own arithmetic in doubles. compounded() is the worst: its exponent, up to
 * 3 * MAX_K, magnifies a rounding of 2^-53 to under 2^-30. The exact sum and the interval's ends
 * are each within 2^-52 W, and since a radius is at least 2^-21 W, this leaves 2^-41 W for them.
 */
#define OWN_ROUNDING (1 + 0x1p-20)

error_bound bound_for_any_order(int fraction_bits, mxc_format partial_format, int partial_roundings,
                                int64_t k) {
    error_bound bound = bound_for_steps(fraction_bits, fraction_bits, MXC_F32, k);
    bound.products = k;
    bound.steps = ceil_div(k, SHORTEST_STEP);
    /* Steps cut their terms toward zero, so only results can grow: at most one for each product. */
    enlarge(&bound, OWN_ROUNDING * compounded(power_of_two(-fraction_bits), k + SCALING_ROUNDINGS));
    add_partials(&bound, partial_format, partial_roundings, k);
    return bound;
}

error_bound bound_for_model(const model *m, int64_t k) {
    const mma_model *mma = &m->mma;
    const int *option = m->schedule.option;
    error_bound bound = bound_for_steps(mma->alignment_bits, mma->result_bits,
                                        mma->f16_accumulator ? MXC_F16 : MXC_F32, k);
    /* The longest path runs through the longest split, and one stretch between promotions. */
    const int64_t chain =
        max64(option[SPLIT_LENGTH], k - (int64_t)(option[SPLITS] - 1) * option[SPLIT_LENGTH]);
    bound.products = option[PROMOTION] ? min64(chain, option[PROMOTION]) : chain;
    /* A residue that goes first ends in a short step of its own. */
    bound.steps = ceil_div(bound.products, mma->products) + (option[RESIDUE_TILE] > 0);
    const bool adds_c_apart = mma_adds_c_apart(mma);
    /*
     * Such a step has up to three parts: two fused steps, each of which costs per_step, and the
     * addition of c. That rounds to nearest with at least P bits, and so costs less than per_step
     * too.
     */
    const int parts = adds_c_apart ? MOST_STEP_PARTS : 1;
    bound.per_step *= parts;
    /* Promotions and splits are added in fp32, to nearest. */
    const int64_t additions = option[SPLITS] + ceil_div(chain, bound.products);
    bound.fixed += (double)additions * 0x1p-24;
    double growth = OWN_ROUNDING * compounded(0x1p-24, additions + SCALING_ROUNDINGS);
    /* Each part's result can grow: by half an ulp to nearest, and by a whole one up or down. */
    const bool is_directed = mma->rounding == DOWNWARD || mma->rounding == UPWARD;
    if (adds_c_apart || mma->rounding != TOWARD_ZERO)
        growth *= compounded(power_of_two(-mma->result_bits - !is_directed),
                             MOST_STEP_PARTS * bound.steps);
    /* Each cut term can grow too: every product, and the c of up to two fused steps in a step. */
    if (mma->cutting != TOWARD_ZERO)
        growth *= compounded(power_of_two(-mma->alignment_bits), bound.products + 2 * bound.steps);
    enlarge(&bound, growth);
    /* Each of a product's two elements loses under 2^-10 of its weight. */
    if (mma->inputs == INPUT_TF32) {
        bound.fixed += 2 * power_of_two(-TF32_BITS);
        limit_to(&bound, MXC_F32, TF32_BITS);
    }
    add_partials(&bound, m->schedule.partial_format, 1, option[SPLITS]);
    return bound;
}

error_bound bound_union(const error_bound *a, const error_bound *b) {
    return (error_bound){greater(a->per_product, b->per_product),
                         greater(a->per_step, b->per_step),
                         greater(a->fixed, b->fixed),
                         max64(a->products, b->products),
                         max64(a->steps, b->steps),
                         greater(a->absolute, b->absolute),
                         (int)min64(a->exact_bits, b->exact_bits),
                         (int)max64(a->lowest_exact_exponent, b->lowest_exact_exponent),
                         lesser(a->overflow, b->overflow)};
}

/* A zero product is not cut, and a step with no other adds nothing to the error. */
/*
 * A sum x of products may be multiplied by fp32 scales a and b as (xa)b, (xb)a or x(ab), and by
 * alpha last. An intermediate can then leave fp32's range though the result does not.
 */
typedef struct late_scaling {
    double gain;      /* the most that multiplies the running sum, and at least 1 */
    double reach;     /* the most that multiplies any other intermediate, likewise */
    double underflow; /* the error from those other intermediates */
    bool may_overflow;
} late_scaling;

/* Half of fp32's smallest subnormal: what one product, rounded to nearest, loses to underflow. */
#define UNDERFLOW 0x1p-150

static late_scaling late_scaling_of(const product_sums *sums, int64_t row, int64_t col,
                                    double nonzero, double weight) {
    const scale_range a = sums->a.late_scales[row];
    const scale_range b = sums->b.late_scales[col];
    const double largest_product = sums->a.largest_code * sums->b.largest_code;
    const double least = a.least * b.least;
    late_scaling late = {.gain = greater(a.most * b.most, 1), .reach = 1};
    double unscaled_weight = least < 1 ? weight / least : weight;
    if (largest_product > 0) {
        unscaled_weight = lesser(weight / least, nonzero * largest_product);
        late.reach = greater(greater(a.most, b.most), largest_product);
        /*
         * Each xa is then multiplied by b, or each xb by a; there is at most one x for each nonzero
         * product. Or each ab, if it can underflow, is multiplied by x, and the |x| add up to at
         * most the unscaled weight.
         */
        late.underflow = OWN_ROUNDING * UNDERFLOW *
                         (nonzero * greater(a.most, b.most) + (least < FLT_MIN) * unscaled_weight);
        const double scaled_once = greater(lesser(unscaled_weight * a.most, weight / b.least),
                                           lesser(unscaled_weight * b.most, weight / a.least));
        late.may_overflow = greater(a.most * b.most, scaled_once) >= FLT_MAX;
    }
    late.may_overflow |= least < 1 && unscaled_weight >= FLT_MAX;
    return late;
}

/*
 * If all products are multiples of q, and their weight is below 2^bits * q, nothing is ever cut.
 * An intermediate that is still to be multiplied by s is a multiple of q / s, and must be in range.
 */
static bool is_exactly_summable(const error_bound *bound, const product_sums *sums, int64_t row,
                                int64_t col, double weight, const late_scaling *late) {
    enum { LOWEST_FP32_BIT = -149 };
    if (weight >= bound->overflow || late->may_overflow)
        return false;
    const int quantum = exponent_of(weight) + 1 - bound->exact_bits;
    const int64_t in_range = max64(bound->lowest_exact_exponent + exponent_of(late->gain),
                                   LOWEST_FP32_BIT + exponent_of(late->reach));
    return products_are_multiples(sums, row, col, (int)max64(quantum, in_range));
}

interval bound_interval(const error_bound *bound, const product_sums *sums, int64_t row,
                        int64_t col) {
    const double exact = sums->exact[row * sums->cols + col];
    const double weight = sums->weight[row * sums->cols + col];
    /* An infinite alpha makes NaN of products of both signs, but an Inf of their finished sum. */
    const bool by_inf = isinf(operand_alpha_at(sums->a.x, row)) || isinf(sums->b.x->alpha);
    if (isnan(exact))
        return (interval){exact, exact, .may_reach_plus_inf = by_inf,
                          .may_reach_minus_inf = by_inf};
    const int64_t nonzero = min64(sums->a.rows[row].count, sums->b.rows[col].count);
    const late_scaling late = late_scaling_of(sums, row, col, (double)nonzero, weight);
    if (weight == 0)
        return (interval){.low = exact, .high = exact, .may_be_nan = late.may_overflow};
    if (isfinite(exact) && is_exactly_summable(bound, sums, row, col, weight, &late))
        return (interval){.low = exact, .high = exact};

    const double relative = accumulated_share(bound, (double)nonzero);
    /* What underflow loses early is scaled, and rounded, along with the sum. */
    const double radius =
        relative * weight + bound->absolute * late.gain + late.underflow * (1 + relative);
    if (isinf(exact))
        return (interval){.low = exact,
                          .high = exact,
                          .may_be_nan = late.may_overflow || weight + radius >= bound->overflow};
    /* The positive products add up to at most half of weight + exact, and likewise the negative. */
    const bool up = late.may_overflow || (weight + exact) / 2 + radius >= bound->overflow;
    const bool down = late.may_overflow || (weight - exact) / 2 + radius >= bound->overflow;
    return (interval){exact - radius, exact + radius, radius, up, down, up && down};
}
