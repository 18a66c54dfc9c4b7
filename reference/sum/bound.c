#include "reference/sum/bound.h"

#include "common/util.h"
#include "reference/format.h"

/* Multiplying by scales and alpha, or rounding a product, takes at most this many roundings. */
enum { SCALING_ROUNDINGS = 4, SHORTEST_STEP = 4, TF32_BITS = 10 };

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

static void limit_to(error_bound *bound, mxc_format format, int fraction_bits) {
    const float_grid values = format_grid(format);
    bound->exact_bits = (int)min64(bound->exact_bits, fraction_bits);
    bound->lowest_exact_exponent =
        (int)max64(bound->lowest_exact_exponent, exponent_of(values.min_normal));
    bound->overflow = lesser(bound->overflow, values.largest);
}

static void add_partials(error_bound *bound, mxc_format format, int roundings, int64_t partials) {
    if (format == MXC_F32)
        return;
    const float_grid values = format_grid(format);
    bound->fixed += roundings * values.epsilon;
    bound->absolute += (double)(partials + roundings) * values.min_normal * values.epsilon;
    enlarge(bound, compounded(values.epsilon, roundings));
    limit_to(bound, format, format_of(format)->fraction_bits);
}

/* A step over m products cuts m + 1 terms, and then its result. */
static error_bound bound_for_steps(int alignment_bits, int result_bits, mxc_format range,
                                   int64_t depth) {
    const double cut = power_of_two(-alignment_bits);
    const double rounded = power_of_two(-result_bits);
    error_bound bound = {.per_product = cut,
                         .per_step = cut + rounded,
                         .fixed = SCALING_ROUNDINGS * 0x1p-23,
                         .absolute = (double)(depth + SCALING_ROUNDINGS) * (2 * cut + rounded) *
                                     format_grid(range).min_normal,
                         .exact_bits = alignment_bits,
                         .lowest_exact_exponent = -126,
                         .overflow = (double)INFINITY};
    limit_to(&bound, range, result_bits);
    return bound;
}

/* Covers the rounding of the bound's own arithmetic. */
#define UPWARD (1 + 0x1p-20)

error_bound bound_for_any_order(int fraction_bits, mxc_format partial_format, int partial_roundings,
                                int64_t depth) {
    error_bound bound = bound_for_steps(fraction_bits, fraction_bits, MXC_F32, depth);
    bound.products = depth;
    bound.steps = ceil_div(depth, SHORTEST_STEP);
    enlarge(&bound, UPWARD * compounded(power_of_two(-fraction_bits), depth + SCALING_ROUNDINGS));
    add_partials(&bound, partial_format, partial_roundings, depth);
    return bound;
}

error_bound bound_for_model(const model *m, int64_t depth) {
    const tensor_unit *unit = &m->unit;
    const int *option = m->schedule.option;
    error_bound bound = bound_for_steps(unit->alignment_bits, unit->result_bits,
                                        unit->f16_accumulator ? MXC_F16 : MXC_F32, depth);
    const int64_t chain =
        max64(option[SPLIT_LENGTH], depth - (int64_t)(option[SPLITS] - 1) * option[SPLIT_LENGTH]);
    bound.products = option[PROMOTION] ? min64(chain, option[PROMOTION]) : chain;
    bound.steps = ceil_div(bound.products, unit->products) + (option[RESIDUE_TILE] > 0);
    const bool adds_c_apart = unit->rule == STEP_VIA_F16 || unit->rule == STEP_THEN_C;
    if (adds_c_apart)
        bound.per_step *= 3;
    const int64_t additions = option[SPLITS] + ceil_div(chain, bound.products);
    bound.fixed += (double)additions * 0x1p-24;
    double growth = UPWARD * compounded(0x1p-24, additions + SCALING_ROUNDINGS);
    if (adds_c_apart || unit->rounding != TOWARD_ZERO)
        growth *= compounded(power_of_two(-unit->result_bits - (unit->rounding <= TO_NEAREST)),
                             3 * bound.steps);
    if (unit->cutting != TOWARD_ZERO)
        growth *= compounded(power_of_two(-unit->alignment_bits), bound.products + 2 * bound.steps);
    enlarge(&bound, growth);
    if (unit->inputs == INPUT_TF32) {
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

/* If all products are multiples of q, and their weight is below 2^bits * q, nothing is ever cut. */
static bool is_exactly_summable(const error_bound *bound, const product_sums *sums, int64_t row,
                                int64_t col, double weight) {
    const int quantum = exponent_of(weight) + 1 - bound->exact_bits;
    return weight < bound->overflow &&
           products_are_multiples(sums, row, col,
                                  (int)max64(quantum, bound->lowest_exact_exponent));
}

interval bound_interval(const error_bound *bound, const product_sums *sums, int64_t row,
                        int64_t col) {
    const double exact = sums->exact[row * sums->cols + col];
    const double weight = sums->weight[row * sums->cols + col];
    if (isnan(exact) || weight == 0 ||
        (isfinite(exact) && is_exactly_summable(bound, sums, row, col, weight)))
        return (interval){.low = exact, .high = exact};

    const int64_t nonzero = min64(sums->a.lines[row].count, sums->b.lines[col].count);
    const double relative = (double)min64(nonzero, bound->products) * bound->per_product +
                            (double)min64(nonzero, bound->steps) * bound->per_step + bound->fixed;
    const double radius = relative * weight + bound->absolute;
    if (isinf(exact))
        return (interval){
            .low = exact, .high = exact, .may_be_nan = weight + radius >= bound->overflow};
    /* The positive products add up to at most half of weight + exact, and likewise the negative. */
    const bool up = (weight + exact) / 2 + radius >= bound->overflow;
    const bool down = (weight - exact) / 2 + radius >= bound->overflow;
    return (interval){exact - radius, exact + radius, radius, up, down, up && down};
}
