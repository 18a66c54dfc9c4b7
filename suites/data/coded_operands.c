/*
 * Factors whose codes and scales are chosen one by one, so that their sums are known to be exact.
 */
#include <math.h>

#include "common/util.h"
#include "reference/fast/operand.h"
#include "suites/data/operands.h"

enum { ROW_REACH = 2, BLOCK_REACH = 3, TABLE_REACH = ROW_REACH + BLOCK_REACH + 1 };

typedef struct writer {
    const operand_part *f;
    pattern_id pattern;
    dice dice;
    scatter scatter;
    int block_shift;          /* of the blocks whose size varies */
    bool blocks_cancel;       /* both sides can carry a block's exponent, with opposite signs */
    bool elements_carry_size; /* having no scales to do it */
    int row_reach;
    int64_t period, a_phases, b_phases; /* of the products that are not zero */
    const double *values;
    uint32_t codes[2 * TABLE_REACH + 1][2][2]; /* of 1 and 1.5 times 2^e, with either sign */
} writer;

bool is_written_directly(int id) {
    return (id >= PATTERN_BITS && id <= PATTERN_IDENTITY) || id == PATTERN_SUBNORMALS ||
           (id >= PATTERN_ONE_BLOCK && id <= PATTERN_RANGE) || id == PATTERN_SCATTERED ||
           id == PATTERN_FULL_WIDTH;
}

static bool is_plain(int id) {
    return id == PATTERN_ONES || id == PATTERN_IDENTITY || id == PATTERN_ONE_BLOCK ||
           id == PATTERN_ONE_SCALE;
}

uint32_t operand_alpha(int id) {
    if (id == PATTERN_FULL_WIDTH)
        return format_from_double(MXC_F32, M_SQRT1_2, SATURATE);
    const bool scaled = is_written_directly(id) && !is_plain(id);
    return format_from_double(MXC_F32, scaled ? 0.25 : 1, SATURATE);
}

/* Products are q, 2q or 4q. Their sum must stay below 2^13 q, and be exact in the output format. */
static void thin_out(writer *w) {
    const product_data *c = w->f->product;
    const int bits = (int)min64(format_of(c->out->element)->fraction_bits + 1, 13);
    const int64_t most = ((int64_t)1 << bits) / 4 - (bits == 13);
    /* An odd period keeps clear of any power of two that a kernel works in. */
    w->period = ceil_div(max64(c->k, 1), most) | 1;
    w->a_phases = min64(w->period, max64(c->rows, 1));
    w->b_phases = ceil_div(w->period, w->a_phases);
}

/*
 * As many products as leave a sum exact in the output, to 7.5 standard deviations, and in 13 bits.
 * A scale is the unit or twice that, and so multiplies the variance by 2.5.
 */
scatter operand_scatter(const operand_part *f, uint64_t seed) {
    enum { MOST_PRODUCTS = 1500 };
    const product_data *product = f->product;
    const int64_t reach = (int64_t)2 << max64(format_of(product->out->element)->fraction_bits, 7);
    double products = (double)reach * (double)reach / (7.5 * 7.5);
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++)
        products /= product->types[which]->scaling == SCALING_NONE ? 1 : 2.5;
    const double share =
        (fmin(products, MOST_PRODUCTS) - DENSE_HEAD - DENSE_TAIL) / (double)max64(product->k, 1);
    const dice d = operand_dice(f, seed);
    return (scatter){d.salt[FOR_ELEMENT], d.salt[FOR_BLOCK], (uint32_t)(sqrt(share) * 0x1p16),
                     product->k};
}

static writer open_writer(const operand_part *f, uint64_t seed) {
    const quant_type *const *types = f->product->types;
    const quant_type *shared =
        types[types[OPERAND_B]->scaling == SCALING_NONE ? OPERAND_A : OPERAND_B];
    const bool both_wide =
        format_is_wide(types[OPERAND_A]->element) && format_is_wide(types[OPERAND_B]->element);
    const bool shares_a_scale = f->which == OPERAND_B && f->product->out->scaling != SCALING_NONE;
    writer w = {.f = f,
                .pattern = (pattern_id)f->product->pattern,
                .dice = operand_dice(f, seed),
                .scatter = operand_scatter(f, seed),
                .block_shift = scales_change_along_rows(shared) ? shared->col_shift : 5,
                .blocks_cancel = both_wide || scales_change_along_rows(shared),
                .elements_carry_size = format_is_wide(f->codes.format),
                .row_reach = shares_a_scale ? 0 : ROW_REACH,
                .values = format_values(f->codes.format)};
    thin_out(&w);
    for (int i = 0; i < 4 * COUNT_OF(w.codes); i++)
        w.codes[i / 4][i / 2 % 2][i % 2] = format_from_double(
            f->codes.format,
            power_of_two(i / 4 - TABLE_REACH) * (i / 2 % 2 ? 1.5 : 1) * (i % 2 ? -1 : 1), SATURATE);
    return w;
}

static bool spans_all_exponents(const writer *w) {
    return w->pattern == PATTERN_RANGE && both_have_full_range(w->f->product);
}

/* The part of a block's exponent that its row and its place along K give it. */
static int size_exponent(const writer *w, int64_t band, int64_t block) {
    static const int far[] = {120, -120, 127, -127, 0, -124, 112, 124, -110, 64, -100};
    const int sign = w->f->which == OPERAND_A ? 1 : -1;
    if (spans_all_exponents(w))
        return sign * far[block % COUNT_OF(far)];
    const int shared = within(roll(&w->dice, FOR_BOTH_OPERANDS, 0, block), BLOCK_REACH);
    return within(roll(&w->dice, FOR_ROW, band, 0), w->row_reach) +
           (w->blocks_cancel ? sign * shared : 0);
}

/* Halves one block in two, at random, which no exponent of its row or its place can undo. */
static int jitter(const writer *w, int64_t band, int64_t block) {
    return spans_all_exponents(w) ? 0 : -(int)(roll(&w->dice, FOR_BLOCK, band, block) >> 31);
}

static bool is_changed(const writer *w, int64_t band, int64_t block, int64_t bands,
                       int64_t blocks) {
    if (w->f->which == OPERAND_A)
        return band == min64(1, bands - 1) && block == 0;
    return band == bands - 1 && block == blocks - 1;
}

static uint32_t scale_code(const writer *w, int64_t band, int64_t block) {
    const quant_type *s = w->f->type;
    const region all = scale_window(s, (region){0, 0, operand_row_count(w->f), w->f->product->k});
    const int fraction_bits = format_of(s->scale)->fraction_bits;
    int exponent =
        w->pattern == PATTERN_ONE_SCALE && is_changed(w, band, block, all.rows, all.cols);
    if (w->pattern == PATTERN_SCATTERED)
        exponent = scattered_exponent(&w->scatter, band, block);
    else if (!is_plain((int)w->pattern))
        exponent = size_exponent(w, band, block) +
                   (scales_change_along_rows(s) ? jitter(w, band, block) : 0);
    const uint32_t code = (uint32_t)(exponent + format_of(s->scale)->bias) << fraction_bits;
    const uint32_t bits = roll(&w->dice, FOR_BLOCK, band, block);
    if (w->pattern == PATTERN_SUBNORMALS && s->scale == MXC_UE4M3)
        return bits % 16;
    if (s->power_of_two || (w->pattern != PATTERN_RANGE && w->pattern != PATTERN_BITS &&
                            w->pattern != PATTERN_FULL_WIDTH))
        return code;
    return code | (bits & ((1U << fraction_bits) - 1)) |
           (s->scale == MXC_F32 ? bits >> 30 << 31 : 0);
}

static uint32_t finite_code(const writer *w, uint32_t bits) {
    const uint32_t code = bits & (2 * format_sign_bit(w->f->codes.format) - 1);
    return isfinite(code_value(w->values, code)) ? code : code >> 2;
}

static uint32_t with_exponent_field(const writer *w, uint32_t bits, int64_t field) {
    const mxc_format format = w->f->codes.format;
    const int fraction_bits = format_of(format)->fraction_bits;
    return (bits & (format_sign_bit(format) | ((1U << fraction_bits) - 1))) |
           (uint32_t)min64(max64(field, 0), 254) << fraction_bits;
}

/* Any code, but in bf16 and f32 of a size whose products do not overflow. */
static uint32_t full_mantissa(const writer *w, int64_t row, int64_t k, uint32_t bits) {
    if (!has_fp32_range(w->f->codes.format))
        return finite_code(w, bits);
    return with_exponent_field(
        w, bits, 127 + size_exponent(w, row, k >> w->block_shift) + within(scramble(bits), 7));
}

static uint32_t summable_code(const writer *w, int64_t row, int64_t k, int half, int negative) {
    const int64_t block = k >> w->block_shift;
    const int exponent = (w->elements_carry_size ? size_exponent(w, row, block) : 0) +
                         (scales_change_along_rows(w->f->type) ? 0 : jitter(w, row, block));
    return w->codes[TABLE_REACH + exponent][half][negative];
}

/* Each k has its turn in some pair of a row of a and a row of b. */
static bool has_turn(const writer *w, int64_t row, int64_t k) {
    const int64_t phase = (k + w->dice.salt[FOR_BOTH_OPERANDS]) % w->period;
    return w->f->which == OPERAND_A ? phase % w->a_phases == row % w->a_phases
                                    : phase / w->a_phases == row % w->b_phases;
}

static uint32_t element_code(const writer *w, int64_t row, int64_t k) {
    const operand_part *f = w->f;
    const uint32_t bits = roll(&w->dice, FOR_ELEMENT, row, k);
    const int64_t length = f->product->k;
    switch (w->pattern) {
    case PATTERN_IDENTITY:
        return row == k ? w->codes[TABLE_REACH][0][0] : 0;
    case PATTERN_ONE_BLOCK:
        return w->codes[TABLE_REACH][is_changed(w, row, k >> w->block_shift, operand_row_count(f),
                                                ceil_div(length, 1 << w->block_shift))][0];
    case PATTERN_EXACT:
        return has_turn(w, row, k) ? summable_code(w, row, k, 0, bits >> 31 != 0) : 0;
    case PATTERN_CANCEL:
        return summable_code(w, row, k, bits >> 31 != 0, f->which == OPERAND_B && 2 * k >= length);
    case PATTERN_SCATTERED: {
        const int sign = scattered_sign(&w->scatter, row, k);
        return sign ? w->codes[TABLE_REACH][0][sign < 0] : 0;
    }
    case PATTERN_SINGLE:
    case PATTERN_FULL_WIDTH:
    case PATTERN_RANGE:
        return f->which == OPERAND_B || k == roll(&w->dice, FOR_ROW, row, 1) % length
                   ? full_mantissa(w, row, k, bits)
                   : 0;
    case PATTERN_SUBNORMALS:
        return finite_code(
            w, with_exponent_field(w, bits,
                                   f->which == OPERAND_B && has_fp32_range(f->codes.format)
                                       ? 119 + row % 32
                                       : scramble(bits) >> 31));
    case PATTERN_BITS:
        return finite_code(w, bits);
    default:
        return w->codes[TABLE_REACH][0][0];
    }
}

void operand_write(const operand_part *f, uint64_t seed) {
    const writer w = open_writer(f, seed);
    const bool parallel = f->window.rows * f->window.cols > PARALLEL_ELEMENTS / 4;
#pragma omp parallel for if (parallel)
    for (int64_t row = 0; row < f->window.rows; row++)
        for (int64_t k = 0; k < f->window.cols; k++)
            matrix_set_element(&f->codes, row, k, element_code(&w, f->window.row + row, k));
    const int64_t first_band = f->window.row >> f->type->row_shift;
#pragma omp parallel for if (parallel)
    for (int64_t band = 0; band < f->scales.rows; band++)
        for (int64_t block = 0; block < f->scales.cols; block++)
            matrix_set(&f->scales, band, block, scale_code(&w, first_band + band, block));
}
