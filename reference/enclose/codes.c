#include "reference/enclose/codes.h"

#include <float.h>

#include "reference/enclose/sound.h"
#include "reference/fast/grid_code.h"

block_encoding plain_encoding(mxc_format format) {
    return (block_encoding){.format = format,
                            .block_length = LONGEST_BLOCK,
                            .grid = format_grid(format),
                            .values = format_values(format),
                            .tensor_scale = 1};
}

block_encoding scaled_encoding(const quantizer *q) {
    block_encoding encoding = plain_encoding(q->element);
    encoding.block_length = q->block_length;
    encoding.scale_values = format_values(q->scale);
    encoding.tables = tables_for(q);
    encoding.scale = q->scale;
    encoding.accepts_any = q->rules->accepts_any;
    encoding.keeps_specials = quantizer_skips_nan(q) || q->rules->inf_by_formula;
    if (q->two_level)
        encoding.tensor_scale = f32_from_bits(q->tensor_amax) / 2688;
    return encoding;
}

static uint32_t f32_bits_of(double value) {
    const float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

static uint32_t centre_code(const block_encoding *encoding, const enclosure *result) {
    if (!isfinite(result->centre))
        return format_from_double(encoding->format, result->centre,
                                  format_overflow(encoding->format));
    return grid_code(encoding->format, grid_nearest(&encoding->grid, result->centre));
}

stored_block block_of_centres(const block_encoding *encoding, const enclosure *results, int count) {
    const cast_tables *tables = encoding->tables;
    stored_block stored = {0};
    if (!tables) {
        for (int i = 0; i < count; i++)
            stored.codes[i] = centre_code(encoding, &results[i]);
        return stored;
    }
    uint32_t amax = 0;
    for (int i = 0; i < count; i++)
        amax = lookup_amax(tables, amax, f32_bits_of(results[i].centre));
    stored.scale = lookup_scale(tables, amax);
    for (int i = 0; i < count; i++)
        stored.codes[i] = lookup_code(tables, f32_bits_of(results[i].centre), stored.scale);
    return stored;
}

/* Rounding is monotonic, so an interval's ends decide. */
static bool can_round_to(const float_grid *g, const enclosure *result, double value) {
    const interval *range = &result->range;
    if (isnan(value))
        return isnan(range->low) || range->may_be_nan;
    if (value == 0 && result->signed_zero && !signbit(value) != !signbit(result->centre))
        return false;
    /* The usual case, which the next test would pass too, at more cost. */
    if (value >= range->low && value <= range->high && fabs(value) <= g->largest)
        return true;
    if (value >= grid_nearest(g, range->low) && value <= grid_nearest(g, range->high))
        return true;
    if (value == g->overflow)
        return range->may_reach_plus_inf;
    if (value == -g->overflow)
        return range->may_reach_minus_inf;
    return false;
}

static bool clamp_plain(const block_encoding *encoding, const enclosure *results, int count,
                        stored_block *stored) {
    bool right = true;
    for (int i = 0; i < count; i++) {
        const double value = element_value(encoding->format, encoding->values, stored->codes[i]);
        if (can_round_to(&encoding->grid, &results[i], value))
            continue;
        stored->codes[i] = centre_code(encoding, &results[i]);
        right = false;
    }
    return right;
}

/* What a block's fp32 values can be. The ranges are for when all of them are finite. */
typedef struct block_limits {
    bool must_have_nan_scale, may_have_nan_scale;
    double low[LONGEST_BLOCK], high[LONGEST_BLOCK];
    double least_amax, most_amax;
} block_limits;

static block_limits limits_of(const enclosure *results, int count) {
    block_limits limits = {0};
    for (int i = 0; i < count; i++) {
        const interval *range = &results[i].range;
        const double low = (float)range->low;
        const double high = (float)range->high;
        limits.must_have_nan_scale |= isnan(low) || (isinf(low) && low == high);
        limits.may_have_nan_scale |= !isfinite(low) || !isfinite(high) ||
                                     range->may_reach_plus_inf || range->may_reach_minus_inf;
        limits.low[i] = greater(low, -FLT_MAX);
        limits.high[i] = lesser(high, FLT_MAX);
        limits.least_amax = greater(greater(limits.low[i], -limits.high[i]), limits.least_amax);
        limits.most_amax = greater(greater(-limits.low[i], limits.high[i]), limits.most_amax);
    }
    return limits;
}

/*
 * Orders codes by value: magnitude m has rank m, or -1 - m if it is negative, so -0 is just below
 * +0. A NaN, or a code with stray high bits, is beyond them all.
 */
static int64_t rank_of(const format_info *format, uint32_t code) {
    const int64_t sign_bit = (int64_t)1 << (format->exponent_bits + format->fraction_bits);
    if (code < sign_bit || code >= 2 * sign_bit)
        return code;
    if (format->sign == TWOS_COMPLEMENT_SIGN)
        return code - 2 * sign_bit - 1;
    if (code == sign_bit && format->specials == MINUS_ZERO_IS_NAN)
        return code;
    return sign_bit - 1 - code;
}

/* Moves each code into its range under the stored scale. Returns whether none had to move. */
static bool clamp_codes(const block_encoding *encoding, const enclosure *results,
                        const block_limits *limits, int count, stored_block *stored,
                        answer_counts *counts) {
    const format_info *format = format_of(encoding->format);
    const cast_tables *tables = encoding->tables;
    /* A larger value would have given the block a larger scale. */
    const double most = f32_from_bits(tables->first_amax[stored->scale + 1] - 1);
    bool right = true;
    for (int i = 0; i < count; i++) {
        const bool free_zero = !results[i].signed_zero;
        const double low = free_zero && limits->low[i] == 0 ? -0.0 : greater(limits->low[i], -most);
        const double high = free_zero && limits->high[i] == 0 ? 0.0 : lesser(limits->high[i], most);
        const uint32_t first = lookup_code(tables, f32_bits_of(low), stored->scale);
        const uint32_t last = lookup_code(tables, f32_bits_of(high), stored->scale);
        const int64_t rank = rank_of(format, stored->codes[i]);
        counts->ambiguous += encoding->values[first] != encoding->values[last];
        if (rank >= rank_of(format, first) && rank <= rank_of(format, last))
            continue;
        stored->codes[i] = rank < rank_of(format, first) ? first : last;
        right = false;
    }
    return right;
}

/* Some element has to be large enough for this very scale, and its code has to show it. */
static bool codes_explain_scale(const block_encoding *encoding, const block_limits *limits,
                                int count, const stored_block *stored) {
    const uint32_t least_bits = stored->scale ? encoding->tables->first_amax[stored->scale] : 0;
    if (least_bits == 0)
        return true;
    const double least = f32_from_bits(least_bits);
    const int64_t least_rank = lookup_code(encoding->tables, least_bits, stored->scale);
    for (int i = 0; i < count; i++) {
        const int64_t rank = rank_of(format_of(encoding->format), stored->codes[i]);
        if (rank >= least_rank && limits->high[i] >= least)
            return true;
        if (-1 - rank >= least_rank && -limits->low[i] >= least)
            return true;
    }
    return false;
}

/* With a wrong scale, no code can be mended on its own. */
static bool reject_block(const block_encoding *encoding, const enclosure *results, int count,
                         stored_block *stored) {
    *stored = block_of_centres(encoding, results, count);
    return false;
}

/* Each code is graded against the nearest value that its result may have. */
static bool is_sound(const block_encoding *encoding, const enclosure *results,
                     const block_limits *limits, int count, const stored_block *stored) {
    const scale_terms kind = {encoding->grid, encoding->scale,
                              encoding->tensor_scale ? encoding->tensor_scale : 1, false};
    block_terms terms = terms_for(&kind, limits->least_amax, limits->most_amax);
    const double scale = stored_scale(encoding, stored);
    for (int i = 0; i < count; i++) {
        terms.has_nan |= isnan(results[i].centre);
        terms.has_inf |= isinf((float)results[i].centre) != 0;
    }
    for (int i = 0; i < count; i++) {
        const double code = encoding->values[stored->codes[i]];
        const double centre = (float)results[i].centre;
        const double x = isfinite(centre)
                             ? lesser(greater(code * scale, limits->low[i]), limits->high[i])
                             : centre;
        if (!is_harmless(grade_code(&terms, x, code, scale)))
            return false;
    }
    return true;
}

static bool is_zero_block(const block_encoding *encoding, const block_limits *limits, int count,
                          const stored_block *stored) {
    const cast_tables *tables = encoding->tables;
    bool is_zero =
        f32_bits_of(limits->least_amax) < tables->least_amax && stored->scale == tables->zero_scale;
    for (int i = 0; is_zero && i < count; i++)
        is_zero = encoding->values[stored->codes[i]] == 0;
    return is_zero;
}

/* The table of scales ends at Inf, whose own scale is settled apart. */
static uint32_t finite_scale(const block_encoding *encoding, double amax) {
    return lookup_rising_scale(encoding->tables, f32_bits_of(lesser(amax, FLT_MAX)));
}

static bool clamp_scaled(const block_encoding *encoding, const enclosure *results, int count,
                         stored_block *stored, answer_counts *counts) {
    const block_limits limits = limits_of(results, count);
    const uint32_t least = finite_scale(encoding, limits.least_amax);
    const uint32_t most = finite_scale(encoding, limits.most_amax);
    const bool has_nan_scale = isnan(stored_scale(encoding, stored));
    counts->judged += 1 + (has_nan_scale ? 0 : count);
    counts->ambiguous += !limits.must_have_nan_scale && (least < most || limits.may_have_nan_scale);
    if (has_nan_scale && limits.may_have_nan_scale)
        return true;
    const bool is_free =
        encoding->accepts_any || (encoding->keeps_specials && limits.must_have_nan_scale);
    if (is_free && is_sound(encoding, results, &limits, count, stored))
        return true;
    if (encoding->tables->zero_scale != least && !limits.must_have_nan_scale &&
        is_zero_block(encoding, &limits, count, stored))
        return true;
    if (limits.must_have_nan_scale || stored->scale < least || stored->scale > most)
        return reject_block(encoding, results, count, stored);
    if (!codes_matter(encoding->tables, stored->scale))
        return true;
    const bool right = clamp_codes(encoding, results, &limits, count, stored, counts);
    if (!codes_explain_scale(encoding, &limits, count, stored))
        return reject_block(encoding, results, count, stored);
    return right;
}

bool clamp_to_allowed(const block_encoding *encoding, const enclosure *results, int count,
                      stored_block *stored, answer_counts *counts) {
    if (!encoding->tables)
        return clamp_plain(encoding, results, count, stored);
    return clamp_scaled(encoding, results, count, stored, counts ? counts : &(answer_counts){0});
}
