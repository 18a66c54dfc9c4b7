#include "reference/enclose/codes.h"

#include <float.h>

#include "common/util.h"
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

result_block results_from(const enclosure *results, int count, int64_t stride) {
    result_block block = {.count = count};
    for (int i = 0; i < count; i++, results += stride) {
        block.low[i] = results->range.low;
        block.high[i] = results->range.high;
        block.centre[i] = results->centre;
        block.radius[i] = results->range.radius;
        block.may_reach_plus_inf |= (uint32_t)results->range.may_reach_plus_inf << i;
        block.may_reach_minus_inf |= (uint32_t)results->range.may_reach_minus_inf << i;
        block.may_be_nan |= (uint32_t)results->range.may_be_nan << i;
        block.signed_zero |= (uint32_t)results->signed_zero << i;
    }
    return block;
}

static uint32_t f32_bits_of(double value) {
    return single_bits((float)value);
}

static uint32_t centre_code(const block_encoding *encoding, double centre) {
    if (!isfinite(centre))
        return format_from_double(encoding->format, centre, format_overflow(encoding->format));
    return grid_code(encoding->format, grid_nearest(&encoding->grid, centre));
}

stored_block block_of_centres(const block_encoding *encoding, const result_block *results) {
    const cast_tables *tables = encoding->tables;
    stored_block stored = {0};
    if (!tables) {
        for (int i = 0; i < results->count; i++)
            stored.codes[i] = centre_code(encoding, results->centre[i]);
        return stored;
    }
    uint32_t amax = 0;
    for (int i = 0; i < results->count; i++)
        amax = lookup_amax(tables, amax, f32_bits_of(results->centre[i]));
    stored.scale = lookup_scale(tables, amax);
    for (int i = 0; i < results->count; i++)
        stored.codes[i] = lookup_code(tables, f32_bits_of(results->centre[i]), stored.scale);
    return stored;
}

void decode_block(const block_encoding *encoding, const stored_block *stored,
                  double values[LONGEST_BLOCK]) {
    const double *table = encoding->values;
    const mxc_format format = encoding->format;
#pragma GCC unroll 8
    for (int i = 0; table && i < LONGEST_BLOCK; i++)
        values[i] = table[stored->codes[i]];
    for (int i = 0; !table && i < LONGEST_BLOCK; i++)
        values[i] = element_value(format, NULL, stored->codes[i]);
}

/* For a value that lies between the rounded ends, or does not. */
static bool can_round_to(const block_encoding *encoding, const result_block *results, int i,
                         double value, bool is_between) {
    const float_grid *g = &encoding->grid;
    const bool may_be_nan = isnan(results->low[i]) || results->may_be_nan >> i & 1;
    /* No code of such a format is right for NaN, and converters differ in the one they give. */
    if (may_be_nan && !format_has_nan(encoding->format))
        return true;
    if (isnan(value))
        return may_be_nan;
    if (value == 0 && results->signed_zero >> i & 1 &&
        !signbit(value) != !signbit(results->centre[i]))
        return false;
    return is_between || (value == g->overflow && results->may_reach_plus_inf >> i & 1) ||
           (value == -g->overflow && results->may_reach_minus_inf >> i & 1);
}

/* Rounding is monotonic, so an interval's ends decide. */
WIDEST_VECTORS static bool clamp_plain(const block_encoding *encoding, const result_block *results,
                                       stored_block *stored, answer_counts *counts) {
    const float_grid grid = encoding->grid;
    double values[LONGEST_BLOCK];
    int64_t is_between[LONGEST_BLOCK];
    int64_t between = 0;
    int64_t ambiguous = 0;
    decode_block(encoding, stored, values);
#pragma omp simd reduction(+ : between, ambiguous)
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        const double first = grid_nearest(&grid, results->low[i]);
        const double last = grid_nearest(&grid, results->high[i]);
        is_between[i] = (values[i] >= first) & (values[i] <= last);
        between += is_between[i];
        ambiguous += first < last;
    }
    counts->judged += results->count;
    counts->ambiguous += ambiguous;
    if (between == LONGEST_BLOCK && !results->signed_zero)
        return true;
    bool right = true;
    for (int i = 0; i < results->count; i++) {
        if (can_round_to(encoding, results, i, values[i], is_between[i]))
            continue;
        stored->codes[i] = centre_code(encoding, results->centre[i]);
        right = false;
    }
    return right;
}

/* What a block's fp32 values can be. The ranges are for when all of them are finite. */
typedef struct block_limits {
    float low[LONGEST_BLOCK], high[LONGEST_BLOCK];
    double least_amax, most_amax;
    bool must_have_nan_scale, may_have_nan_scale;
} block_limits;

ALWAYS_INLINE float larger(float a, float b) {
    return a > b ? a : b;
}

ALWAYS_INLINE float smaller(float a, float b) {
    return a < b ? a : b;
}

ALWAYS_INLINE void find_limits(const result_block *results, block_limits *limits) {
    uint32_t must = 0;
    uint32_t may = 0;
    uint32_t least = 0; /* the bits of magnitudes are in their order */
    uint32_t most = 0;
#pragma omp simd reduction(| : must, may) reduction(max : least, most)
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        const float low = (float)results->low[i];
        const float high = (float)results->high[i];
        must |= (low != low) | (low == INFINITY) | (high == -INFINITY);
        may |= !((low >= -FLT_MAX) & (high <= FLT_MAX));
        limits->low[i] = larger(low, -FLT_MAX);
        limits->high[i] = smaller(high, FLT_MAX);
        const uint32_t own_least = single_bits(larger(larger(limits->low[i], -limits->high[i]), 0));
        const uint32_t own_most = single_bits(larger(larger(-limits->low[i], limits->high[i]), 0));
        least = own_least > least ? own_least : least;
        most = own_most > most ? own_most : most;
    }
    limits->least_amax = f32_from_bits(least);
    limits->most_amax = f32_from_bits(most);
    limits->must_have_nan_scale = must;
    limits->may_have_nan_scale = may || results->may_reach_plus_inf || results->may_reach_minus_inf;
}

/*
 * Orders codes by value: magnitude m has rank m, or -1 - m if it is negative, so -0 is just below
 * +0. A NaN, or a code with stray high bits, is beyond them all.
 */
typedef struct code_order {
    int32_t sign_bit, first_negative, flip;
} code_order;

static code_order order_of(mxc_format format) {
    const format_info *info = format_of(format);
    const int32_t sign_bit = 1 << (info->exponent_bits + info->fraction_bits);
    return (code_order){sign_bit, sign_bit + (info->specials == MINUS_ZERO_IS_NAN),
                        info->sign != TWOS_COMPLEMENT_SIGN};
}

ALWAYS_INLINE int32_t rank_of(code_order order, uint32_t bits) {
    const int32_t code = (int32_t)bits;
    const int32_t negative = order.flip ? order.sign_bit - 1 - code : code - 2 * order.sign_bit - 1;
    return (code >= order.first_negative) & (code < 2 * order.sign_bit) ? negative : code;
}

/* Replaces the finite ends of each range by their codes. Most share their key. */
ALWAYS_INLINE void lookup_codes(const cast_tables *tables, uint32_t scale, uint32_t *restrict first,
                                uint32_t *restrict last) {
    if (!is_ordinary_block(tables, scale, 0)) {
        for (int i = 0; i < LONGEST_BLOCK; i++) {
            first[i] = lookup_code(tables, first[i], scale);
            last[i] = lookup_code(tables, last[i], scale);
        }
        return;
    }
    uint32_t first_keys[LONGEST_BLOCK];
    uint32_t last_keys[LONGEST_BLOCK];
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        first_keys[i] = (uint32_t)mx_key(first[i], (int32_t)scale);
        last_keys[i] = (uint32_t)mx_key(last[i], (int32_t)scale);
    }
    for (int i = 0; i < LONGEST_BLOCK; i++)
        first[i] = tables->mx_code[first_keys[i]];
    const bool share_keys = same_words(first_keys, last_keys);
    for (int i = 0; i < LONGEST_BLOCK; i++)
        last[i] = share_keys ? first[i] : tables->mx_code[last_keys[i]];
}

/* Moves each code into its range under the stored scale. Returns whether none had to move. */
ALWAYS_INLINE bool clamp_codes(const block_encoding *encoding, const result_block *results,
                               const block_limits *limits, code_order order, stored_block *stored,
                               answer_counts *counts) {
    /* A larger value would have given the block a larger scale. */
    const float most = (float)f32_from_bits(encoding->tables->first_amax[stored->scale + 1] - 1);
    uint32_t first[LONGEST_BLOCK];
    uint32_t last[LONGEST_BLOCK];
#pragma omp simd
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        first[i] = single_bits(limits->low[i] == 0 ? -0.0F : larger(limits->low[i], -most));
        last[i] = single_bits(limits->high[i] == 0 ? 0.0F : smaller(limits->high[i], most));
    }
    for (uint32_t set = results->signed_zero; set; set &= set - 1) {
        const int i = __builtin_ctz(set);
        first[i] = limits->low[i] == 0 ? single_bits(limits->low[i]) : first[i];
        last[i] = limits->high[i] == 0 ? single_bits(limits->high[i]) : last[i];
    }
    lookup_codes(encoding->tables, stored->scale, first, last);
    const bool is_only_answer = same_words(first, stored->codes) && same_words(last, stored->codes);
    bool right = true;
    for (int i = 0; !is_only_answer && i < results->count; i++) {
        if (first[i] == stored->codes[i] && last[i] == stored->codes[i])
            continue;
        const int32_t rank = rank_of(order, stored->codes[i]);
        counts->ambiguous += encoding->values[first[i]] != encoding->values[last[i]];
        if (rank >= rank_of(order, first[i]) && rank <= rank_of(order, last[i]))
            continue;
        stored->codes[i] = rank < rank_of(order, first[i]) ? first[i] : last[i];
        right = false;
    }
    return right;
}

/* Some element has to be large enough for this very scale, and its code has to show it. */
ALWAYS_INLINE bool codes_explain_scale(const block_encoding *encoding, const block_limits *limits,
                                       code_order order, const stored_block *stored) {
    const uint32_t least_bits = stored->scale ? encoding->tables->first_amax[stored->scale] : 0;
    if (least_bits == 0)
        return true;
    const float least = (float)f32_from_bits(least_bits);
    const int32_t least_rank = (int32_t)lookup_code(encoding->tables, least_bits, stored->scale);
    uint32_t explains = 0;
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        const int32_t rank = rank_of(order, stored->codes[i]);
        explains |= ((rank >= least_rank) & (limits->high[i] >= least)) |
                    ((-1 - rank >= least_rank) & (-limits->low[i] >= least));
    }
    return explains;
}

/* With a wrong scale, no code can be mended on its own. */
static bool reject_block(const block_encoding *encoding, const result_block *results,
                         stored_block *stored) {
    *stored = block_of_centres(encoding, results);
    return false;
}

/* Each code is graded against the nearest value that its result may have. */
static bool is_sound(const block_encoding *encoding, const result_block *results,
                     const block_limits *limits, const stored_block *stored) {
    const int count = results->count;
    const scale_terms kind = {encoding->grid, encoding->scale,
                              encoding->tensor_scale ? encoding->tensor_scale : 1, false};
    block_terms terms = terms_for(&kind, limits->least_amax, limits->most_amax);
    const double scale = stored_scale(encoding, stored);
    for (int i = 0; i < count; i++) {
        terms.has_nan |= isnan(results->centre[i]);
        terms.has_inf |= isinf((float)results->centre[i]) != 0;
    }
    for (int i = 0; i < count; i++) {
        const double code = encoding->values[stored->codes[i]];
        const double centre = (float)results->centre[i];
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

WIDEST_VECTORS static bool clamp_scaled(const block_encoding *encoding, const result_block *results,
                                        stored_block *stored, answer_counts *counts) {
    const int count = results->count;
    const code_order order = order_of(encoding->format);
    block_limits limits;
    find_limits(results, &limits);
    const uint32_t least = finite_scale(encoding, limits.least_amax);
    const uint32_t most = finite_scale(encoding, limits.most_amax);
    const bool has_nan_scale = isnan(stored_scale(encoding, stored));
    counts->judged += 1 + (has_nan_scale ? 0 : count);
    counts->ambiguous += !limits.must_have_nan_scale && (least < most || limits.may_have_nan_scale);
    if (has_nan_scale && limits.may_have_nan_scale)
        return true;
    const bool is_free =
        encoding->accepts_any || (encoding->keeps_specials && limits.must_have_nan_scale);
    if (is_free && is_sound(encoding, results, &limits, stored))
        return true;
    if (encoding->tables->zero_scale != least && !limits.must_have_nan_scale &&
        is_zero_block(encoding, &limits, count, stored))
        return true;
    if (limits.must_have_nan_scale || stored->scale < least || stored->scale > most)
        return reject_block(encoding, results, stored);
    if (!codes_matter(encoding->tables, stored->scale))
        return true;
    const bool right = clamp_codes(encoding, results, &limits, order, stored, counts);
    if (!codes_explain_scale(encoding, &limits, order, stored))
        return reject_block(encoding, results, stored);
    return right;
}

bool clamp_to_allowed(const block_encoding *encoding, const result_block *results,
                      stored_block *stored, answer_counts *counts) {
    answer_counts unused = {0};
    counts = counts ? counts : &unused;
    return encoding->tables ? clamp_scaled(encoding, results, stored, counts)
                            : clamp_plain(encoding, results, stored, counts);
}
