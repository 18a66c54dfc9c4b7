/*
 * How a hunt makes a case's inputs in a device's memory, and checks the outputs there. Each step is
 * many independent items, and the same code on the CPU and the GPU. It uses integers alone.
 *
 * A product is checked as Freivalds did: with a random weight on each row of a and of b, the
 * weighted sum of all results equals the dot product of the operands' weighted sums of rows. Every
 * check adds what it finds wrong to one total, modulo 2^32, which is 0 for a right output.
 */
#ifndef SUITES_DEVICE_SIEVE_STEPS_H
#define SUITES_DEVICE_SIEVE_STEPS_H

#include "reference/define/layout.h"
#include "suites/data/hashed.h"

/* An item is a byte, a scale, a block or a result; or for an operand, one unit in each of some
 * rows. */
typedef enum sieve_action {
    SET_BYTES,
    SET_OPERAND,
    SET_SCALES,
    SET_HASHED,
    CHECK_BYTES,
    CHECK_RESULTS,
    CHECK_OPERAND_SUMS,
    CHECK_CAST
} sieve_action;

enum { ROWS_IN_AN_ITEM = 16 };

typedef struct sieve_step {
    sieve_action action;
    int64_t count, across; /* of items, and of those in one row */
    /* A matrix with its blocks along rows. For bytes, `codes.data` alone is used. */
    mxc_tensor codes, scales;
    int64_t rows, cols;          /* in elements */
    int unit_bytes, scale_bytes; /* the second is 0 with no scales */
    int fraction_bits, row_shift, col_shift;
    scale_layout layout;
    bool is_packed, is_columnwise;
    uint32_t word;        /* the bytes, over and over; or the exponent of 1/alpha */
    uint32_t salts[2];    /* of the weights of rows and of columns; or of data=hashed */
    uint32_t codes_of[2]; /* 1 and -1, or the scales 2 and 4 */
    scatter scattered;
    uint32_t *sums[2]; /* an operand's weighted sum of rows, or those of both */
    const cast_tables *tables;
} sieve_step;

enum { MAX_SIEVE_STEPS = 14 };

typedef struct sieve_job {
    int count;
    sieve_step steps[MAX_SIEVE_STEPS];
} sieve_job;

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it */
SHARED_FN void add_to(uint32_t *sum, uint32_t term) {
#ifdef __CUDA_ARCH__
    atomicAdd(sum, term);
#else
    __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
#endif
}

SHARED_FN uint32_t unit_at(const mxc_tensor *t, int bytes, int64_t row, int64_t col) {
    const int64_t at = row * t->row_stride + col * t->col_stride;
    if (bytes == 1)
        return ((const uint8_t *)t->data)[at];
    return bytes == 2 ? ((const uint16_t *)t->data)[at] : ((const uint32_t *)t->data)[at];
}

SHARED_FN void set_unit(const mxc_tensor *t, int bytes, int64_t row, int64_t col, uint32_t code) {
    const int64_t at = row * t->row_stride + col * t->col_stride;
    if (bytes == 1)
        ((uint8_t *)t->data)[at] = (uint8_t)code;
    else if (bytes == 2)
        ((uint16_t *)t->data)[at] = (uint16_t)code;
    else
        ((uint32_t *)t->data)[at] = code;
}

/* Odd, so that no error vanishes under it. It is also what a wrong item adds to the total. */
SHARED_FN uint32_t weight_at(uint32_t salt, int64_t index) {
    return hash_at(salt, index, 0) | 1;
}

SHARED_FN void set_operand(const sieve_step *s, int64_t first_row, int64_t unit) {
    const int64_t end =
        first_row + ROWS_IN_AN_ITEM < s->rows ? first_row + ROWS_IN_AN_ITEM : s->rows;
    const int64_t first = s->is_packed ? 2 * unit : unit;
    const int count = s->is_packed && first + 1 < s->cols ? 2 : 1;
    uint32_t sums[2] = {0, 0};
    for (int64_t row = first_row; row < end; row++) {
        uint32_t code = 0;
        for (int i = 0; i < 2; i++) {
            const int sign = i < count ? scattered_sign(&s->scattered, row, first + i) : 0;
            if (sign == 0)
                continue;
            const int exponent =
                s->scale_bytes
                    ? scattered_exponent(&s->scattered, row >> s->row_shift, first >> s->col_shift)
                    : 0;
            sums[i] += (uint32_t)sign * weight_at(s->salts[0], row) << exponent;
            code |= (sign < 0 ? s->codes_of[1] : s->codes_of[0]) << 4 * i;
        }
        set_unit(&s->codes, s->unit_bytes, row, unit, code);
    }
    for (int i = 0; i < 2; i++)
        if (sums[i])
            add_to(&s->sums[0][first + i], sums[i]);
}

/* Items also cover the padding of tiled scales, which is zero. */
SHARED_FN bool pads_scales(const sieve_step *s, int64_t band, int64_t block) {
    return band << s->row_shift >= s->rows || block << s->col_shift >= s->cols;
}

SHARED_FN void set_scale(const sieve_step *s, int64_t band, int64_t block) {
    const position at = blocked_position(s->layout, band, block);
    const uint32_t code =
        scattered_exponent(&s->scattered, band, block) == 1 ? s->codes_of[0] : s->codes_of[1];
    set_unit(&s->scales, s->scale_bytes, at.row, at.col, pads_scales(s, band, block) ? 0 : code);
}

/* A result of f32, bf16 or f16 times 2^word, if that is a small whole number. */
SHARED_FN bool read_whole_number(const sieve_step *s, uint32_t code, uint32_t *number) {
    const int sign_place = 8 * s->unit_bytes - 1;
    const uint32_t magnitude = code & ((1U << sign_place) - 1);
    const int bias = (1 << (sign_place - s->fraction_bits - 1)) - 1;
    const int exponent = (int)(magnitude >> s->fraction_bits) - bias + (int)s->word;
    *number = 0;
    if (magnitude == 0)
        return true;
    if (exponent < 0 || exponent > 23 || exponent - (int)s->word > bias)
        return false;
    const uint32_t significand = (magnitude << (23 - s->fraction_bits) & 0x7FFFFF) | 0x800000;
    const uint32_t whole = significand >> (23 - exponent);
    *number = code >> sign_place ? 0 - whole : whole;
    return whole << (23 - exponent) == significand;
}

SHARED_FN uint32_t weigh_result(const sieve_step *s, int64_t row, int64_t col) {
    uint32_t number = 0;
    if (!read_whole_number(s, unit_at(&s->codes, s->unit_bytes, row, col), &number))
        return hash_at(s->salts[0], row, col) | 1;
    return number * weight_at(s->salts[0], row) * weight_at(s->salts[1], col);
}

SHARED_FN uint32_t cast_input(const sieve_step *s, int64_t line, int64_t index) {
    return hashed_value(s->salts[0], s->fraction_bits, s->is_columnwise ? index : line,
                        s->is_columnwise ? line : index);
}

SHARED_FN bool block_is_right(const sieve_step *s, int64_t line, int64_t block) {
    const position at = blocked_position(s->layout, line, block);
    const uint32_t stored = unit_at(&s->scales, 1, at.row, at.col);
    if (pads_scales(s, line, block))
        return stored == 0;
    const int64_t first = block << s->col_shift;
    const int64_t end =
        (block + 1) << s->col_shift < s->cols ? (block + 1) << s->col_shift : s->cols;
    uint32_t amax = 0;
    for (int64_t i = first; i < end; i++)
        amax = lookup_amax(s->tables, amax, cast_input(s, line, i));
    const uint32_t scale = lookup_scale(s->tables, amax);
    bool is_right = stored == scale;
    for (int64_t i = first; i < end && codes_matter(s->tables, scale); i++) {
        const uint32_t unit = unit_at(&s->codes, 1, line, s->is_packed ? i / 2 : i);
        is_right &= (s->is_packed ? unit >> i % 2 * 4 & 0xF : unit) ==
                    lookup_code(s->tables, cast_input(s, line, i), scale);
    }
    return is_right;
}

/* Returns what the item adds to the total. */
SHARED_FN uint32_t sieve_item(const sieve_step *s, int64_t item) {
    const uint8_t byte = (uint8_t)(s->word >> item % 4 * 8);
    if (s->action == SET_BYTES) {
        ((uint8_t *)s->codes.data)[item] = byte;
        return 0;
    }
    if (s->action == CHECK_BYTES)
        return ((const uint8_t *)s->codes.data)[item] == byte ? 0 : 1;
    if (s->action == CHECK_OPERAND_SUMS)
        return 0 - s->sums[0][item] * s->sums[1][item];
    const int64_t row = item / s->across;
    const int64_t col = item - row * s->across;
    switch (s->action) {
    case SET_OPERAND:
        set_operand(s, row * ROWS_IN_AN_ITEM, col);
        return 0;
    case SET_SCALES:
        set_scale(s, row, col);
        return 0;
    case SET_HASHED:
        set_unit(&s->codes, s->unit_bytes, row, col,
                 hashed_code(cast_input(s, row, col), s->fraction_bits));
        return 0;
    case CHECK_RESULTS:
        return weigh_result(s, row, col);
    default:
        return block_is_right(s, row, col) ? 0 : weight_at(s->salts[0], item);
    }
}

#endif
