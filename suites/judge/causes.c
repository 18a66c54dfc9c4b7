#include "suites/judge/causes.h"

#include <threads.h>

#include "common/text.h"
#include "common/util.h"

void cast_facts_open(cast_facts *facts, const quant_type *type, uint32_t tensor_amax) {
    const quantizer own = quantizer_of(type, tensor_amax);
    const quantizer *q = &own;
    facts->q = *q;
    for (int i = 0; i < RULE_COUNT; i++) {
        quantizer other = *q;
        other.rule = q->scale == MXC_E8M0 ? (scale_rule)i : q->rule;
        facts->by_rule[i] = *tables_for(&other);
    }
    for (int i = 0; i < TRIED_CONVENTIONS; i++) {
        quant_type other = *type;
        other.convention = (convention_id)i;
        const quantizer theirs = quantizer_of(&other, tensor_amax);
        facts->by_convention[i] = *tables_for(&theirs);
    }
    facts->own = &facts->by_rule[q->scale == MXC_E8M0 ? q->rule : 0];
    facts->values = format_values(q->element);
    facts->grid = format_grid(q->element);
    for (uint32_t scale = 0; scale < 256; scale++)
        facts->factors[scale] = f32_from_bits(quantizer_factor(q, scale, NULL));
}

bool blocks_agree(const cast_facts *facts, int count, const stored_block *a,
                  const stored_block *b) {
    bool agree = a->scale == b->scale;
    for (int i = 0; agree && codes_matter(facts->own, a->scale) && i < count; i++)
        agree = a->codes[i] == b->codes[i] ||
                (isnan(facts->values[a->codes[i]]) && isnan(facts->values[b->codes[i]]));
    return agree;
}

static bool is_cast_by(const cast_facts *facts, const cast_tables *tables, const seen_block *block,
                       const uint32_t *x) {
    uint32_t amax = 0;
    for (int i = 0; i < block->count; i++)
        amax = lookup_amax(tables, amax, x[i]);
    stored_block cast = {.scale = lookup_scale(tables, amax)};
    for (int i = 0; cast.scale == block->actual.scale && i < block->count; i++)
        cast.codes[i] = lookup_code(tables, x[i], cast.scale);
    return blocks_agree(facts, block->count, &cast, &block->actual);
}

static bool follows_rule(const cast_facts *facts, const seen_block *block, int rule) {
    return is_cast_by(facts, &facts->by_rule[rule], block, block->x);
}

static bool follows_convention(const cast_facts *facts, const seen_block *block, int id) {
    return is_cast_by(facts, &facts->by_convention[id], block, block->x);
}

static bool flushes_subnormals(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    uint32_t x[MXC_MX_BLOCK];
    for (int i = 0; i < block->count; i++)
        x[i] = block->x[i] & F32_INFINITY ? block->x[i] : block->x[i] & ~F32_ALL_BUT_SIGN;
    return is_cast_by(facts, facts->own, block, x);
}

typedef enum rounding {
    TO_EVEN,
    TIES_OUTWARD,
    TIES_INWARD,
    TRUNCATES,
    OVERFLOWS,
    ZEROS_LOSE_SIGN,
    MINUS_ZERO_INPUTS_LOSE_SIGN
} rounding;

static bool rounds_to(const cast_facts *facts, rounding mode, double scaled, double actual) {
    const double spacing = grid_spacing(&facts->grid, scaled);
    const double steps = scaled / spacing;
    const double rounded =
        spacing * (mode == TIES_OUTWARD  ? round(steps)
                   : mode == TIES_INWARD ? copysign(ceil(fabs(steps) - 0.5), steps)
                   : mode == TRUNCATES   ? trunc(steps)
                                         : rint(steps));
    if (isnan(scaled) || (mode == OVERFLOWS && fabs(rounded) > facts->grid.largest))
        return !isfinite(actual);
    const double minus_zero = facts->values[format_sign_bit(facts->q.element)];
    const bool keeps_sign = minus_zero == 0 && mode != ZEROS_LOSE_SIGN &&
                            (mode != MINUS_ZERO_INPUTS_LOSE_SIGN || scaled != 0);
    return actual == grid_limit(&facts->grid, rounded) &&
           (actual != 0 || !signbit(actual) == !(keeps_sign && signbit(rounded)));
}

static bool codes_follow(const cast_facts *facts, const seen_block *block, double multiplier,
                         rounding mode) {
    bool follow = true;
    for (int i = 0; follow && i < block->count; i++)
        follow =
            rounds_to(facts, mode, scaled_value(&facts->q, f32_from_bits(block->x[i]), multiplier),
                      facts->values[block->actual.codes[i]]);
    return follow;
}

static bool rounds_otherwise(const cast_facts *facts, const seen_block *block, int mode) {
    const uint32_t scale = block->expected.scale;
    return block->actual.scale == scale &&
           (scale == facts->own->nan_scale ||
            codes_follow(facts, block, facts->factors[scale], (rounding)mode));
}

static bool swaps_nibbles(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    stored_block swapped = block->expected;
    for (int i = 0; format_per_unit(facts->q.element) > 1 && i < block->count; i++)
        swapped.codes[i] = block->expected.codes[i ^ 1];
    return blocks_agree(facts, block->count, &swapped, &block->actual);
}

static bool transposes_scales(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    stored_block moved = block->actual;
    moved.scale = block->expected.scale;
    return block->actual.scale == block->transposed_scale &&
           blocks_agree(facts, block->count, &moved, &block->expected);
}

/* As shifting the byte into an exponent, or clamping the scale to a normal number, gives. */
static bool has_wrong_multiplier_at_0(const cast_facts *facts, const seen_block *block) {
    static const double multipliers[] = {1, 0x1p126, 0, (double)INFINITY};
    bool found = false;
    for (int i = 0;
         facts->q.scale == MXC_E8M0 && block->actual.scale == 0 && i < COUNT_OF(multipliers); i++)
        found = found || codes_follow(facts, block, multipliers[i], TO_EVEN);
    return found;
}

static bool misses_byte_0(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    return block->expected.scale == 0 && has_wrong_multiplier_at_0(facts, block);
}

/* A maximum held in bf16 blurs a boundary by 2^15 ulps, and a floating log2 by less. */
static bool steps_within(const cast_facts *facts, const seen_block *block, int step,
                         uint32_t ulps) {
    const uint32_t scale = block->actual.scale;
    if (block->amax >= F32_INFINITY || scale >= facts->own->nan_scale ||
        (int)(scale - block->expected.scale) != step)
        return false;
    const uint32_t distance = step < 0 ? block->amax - facts->own->first_amax[scale + 1]
                                       : facts->own->first_amax[scale] - block->amax;
    return distance <= ulps && (codes_follow(facts, block, facts->factors[scale], TO_EVEN) ||
                                has_wrong_multiplier_at_0(facts, block));
}

static bool blurs_boundary(const cast_facts *facts, const seen_block *block, int step) {
    return steps_within(facts, block, step, 1U << 15);
}

/* NVFP4's scale has no logarithm in it, but several roundings to fp32. */
static bool reorders_formula(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    enum { ULPS = 8 };
    return facts->own->nvfp4 &&
           (steps_within(facts, block, -1, ULPS) || steps_within(facts, block, 1, ULPS));
}

static bool drops_nan(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    bool dropped = false;
    for (int i = 0; i < block->count; i++)
        dropped |=
            isnan(f32_from_bits(block->x[i])) && !isnan(facts->values[block->actual.codes[i]]);
    return dropped && block->actual.scale != facts->own->nan_scale;
}

static bool leaves_inf_unmarked(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    return block->amax == F32_INFINITY && block->expected.scale == facts->own->nan_scale &&
           block->actual.scale != facts->own->nan_scale;
}

static bool marks_finite_block(const cast_facts *facts, const seen_block *block, int unused) {
    (void)unused;
    return (block->amax == 0 || (block->amax >= 0x7F000000 && block->amax < F32_INFINITY)) &&
           block->actual.scale == facts->own->nan_scale;
}

static const cause faults[] = {
    {"ties go away from zero", rounds_otherwise, TIES_OUTWARD, true},
    {"ties go toward zero", rounds_otherwise, TIES_INWARD, true},
    {"elements are truncated, not rounded", rounds_otherwise, TRUNCATES, true},
    {"overflow does not saturate", rounds_otherwise, OVERFLOWS, true},
    {"zeros lose their sign", rounds_otherwise, ZEROS_LOSE_SIGN, true},
    {"an input of -0 becomes +0", rounds_otherwise, MINUS_ZERO_INPUTS_LOSE_SIGN, true},
    {"nibbles swapped", swaps_nibbles, 0, true},
    {"scales transposed", transposes_scales, 0, true},
    {"subnormal inputs are flushed to zero", flushes_subnormals, 0, true},
    {"multiplier wrong at scale byte 0", misses_byte_0, 0, false},
    {"the scale's formula rounds in another order", reorders_formula, 0, false},
    {"scale one too low just above a boundary, as from a floating log2 or a narrowed maximum",
     blurs_boundary, -1, false},
    {"scale one too high just below a boundary, as from a floating log2 or a narrowed maximum",
     blurs_boundary, 1, false},
    {"NaN dropped", drops_nan, 0, false},
    {"a block with Inf gets a finite scale", leaves_inf_unmarked, 0, false},
    {"a zero or huge block is marked NaN", marks_finite_block, 0, false},
};

static cause causes[RULE_COUNT + TRIED_CONVENTIONS + COUNT_OF(faults) + 1];
_Static_assert(COUNT_OF(causes) <= 32, "a set of causes is 32 bits");

static void list_causes(void) {
    /* Of those that fit equally well, the earlier is named. */
    static const scale_rule likeliest[RULE_COUNT] = {RULE_FLOOR, RULE_RCEIL, RULE_CEIL, RULE_EVEN};
    cause *next = causes;
    for (int i = 0; i < RULE_COUNT; i++)
        *next++ =
            (cause){text_intern(text_format("matches rule=%s", scale_rule_name((int)likeliest[i]))),
                    follows_rule, (int)likeliest[i], true};
    for (int i = 0; i < TRIED_CONVENTIONS; i++)
        *next++ = (cause){text_intern(text_format("matches convention=%s", convention_name(i))),
                          follows_convention, i, true};
    for (int i = 0; i < COUNT_OF(faults); i++)
        *next++ = faults[i];
}

const cause *all_causes(void) {
    static once_flag listed = ONCE_FLAG_INIT;
    call_once(&listed, list_causes);
    return causes;
}
