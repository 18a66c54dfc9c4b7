/*
 * Where the codes and scales of repacked weights lie. Each offset is the sum of one for the row and
 * one for the place along K.
 *
 * Codes are in panels of 128 rows by 128 elements, so that a step's loads are neighbours. Within 16
 * bytes, word q has every fourth pair of elements from pair q, which is what a tensor core wants of
 * one lane, and 4-bit codes lie where they are cheapest to decode. Scales are in strips of 16 rows,
 * with those of rows g and g + 8 side by side.
 */
#ifndef KERNELS_CORE_REPACKED_H
#define KERNELS_CORE_REPACKED_H

#include "kernels/core/indexing.h"

enum { PANEL_ROWS = 128, PANEL_K = 128, STRIP_ROWS = 16, PANEL_MOST_BLOCKS = 8 };

KERNEL_HOST_FN bool has_nibbles(mxc_format format) {
    return format == MXC_E2M1 || format == MXC_S4 || format == MXC_U4;
}

/* In bytes. */
KERNEL_HOST_FN int panel_cols(mxc_format format) {
    return has_nibbles(format) ? PANEL_K / 2 : PANEL_K;
}

KERNEL_HOST_FN int64_t panel_row_offset(const mxc_tensor *data, int64_t row) {
    return (row & -PANEL_ROWS) * data->cols + (row & (PANEL_ROWS - 1)) * panel_cols(data->format);
}

/* `col` is a multiple of 16. */
KERNEL_HOST_FN int64_t panel_col_offset(mxc_format format, int64_t col) {
    const int cols = panel_cols(format);
    return (col & -cols) * PANEL_ROWS + (col & (cols - 1));
}

/* In each half of a word: where bf16 has its sign, and the three bits of E2M1 times 2^-126. */
#define E2M1_IN_BF16 0x81C081C0U

KERNEL_FN uint32_t rotated_right(uint32_t word, int bits) {
    return word >> bits | word << (32 - bits) % 32;
}

/* Three pairs are a rotation apart. The fourth has the bits that are left, which a product sorts.
 */
KERNEL_FN uint32_t e2m1_pair_in(uint32_t word, int index) {
    return (index < 3 ? rotated_right(word, 3 * index) : (word & 0x001B001B) * 0x4108) &
           E2M1_IN_BF16;
}

/* The bits of a word that hold pair `index`, whose two codes are in the halves of `codes`. */
KERNEL_FN uint32_t pack_pair(mxc_format format, uint32_t codes, int index) {
    if (format != MXC_E2M1)
        return has_nibbles(format) ? codes << 4 * index
                                   : ((codes | codes >> 8) & 0xFFFF) << 16 * index;
    const uint32_t wide = (codes << 12 & 0x80008000) | (codes << 6 & 0x01C001C0);
    if (index < 3)
        return rotated_right(wide, (32 - 3 * index) % 32);
    return (wide >> 3 & 0x00180018) | (wide >> 8 & 0x00010001) | (wide >> 14 & 0x00020002);
}

/* Of FP8, FP6 or FP4. */
KERNEL_FN uint32_t repacked_code_at(const mxc_tensor *data, int64_t row, int64_t k) {
    const int shift = has_nibbles(data->format);
    const int pair = (int)(k & ((16 << shift) - 1)) / 2;
    const int64_t vector =
        panel_row_offset(data, row) + panel_col_offset(data->format, k >> shift & -16);
    const uint32_t word = ((const uint32_t *)data->data)[vector / 4 + pair % 4];
    if (data->format != MXC_E2M1)
        return word >> (16 * (pair / 4) + 8 * (k & 1)) & 0xFF;
    const uint32_t wide = e2m1_pair_in(word, pair / 4) >> 16 * (k & 1);
    return (wide >> 12 & 8) | (wide >> 6 & 7);
}

/* In scales, of which each row has `blocks`. */
KERNEL_HOST_FN int64_t strip_offset(int64_t blocks, int64_t row, int64_t block) {
    return (row & -STRIP_ROWS) * blocks + block * STRIP_ROWS + ((row & 7) << 1 | (row & 8) >> 3);
}

/* A matrix of `rows` by `cols` bytes, with its padding and no memory. */
static inline mxc_tensor repacked_codes(mxc_format format, int64_t rows, int64_t cols) {
    const int64_t pitch = divide_up(cols, panel_cols(format)) * panel_cols(format);
    const mxc_tensor t = {NULL, format, divide_up(rows, PANEL_ROWS) * PANEL_ROWS, pitch, pitch, 1};
    return t;
}

static inline mxc_tensor repacked_scales(mxc_format format, int64_t rows, int64_t blocks) {
    const int64_t pitch = divide_up(blocks, PANEL_MOST_BLOCKS) * PANEL_MOST_BLOCKS;
    const mxc_tensor t = {NULL, format, divide_up(rows, PANEL_ROWS) * PANEL_ROWS, pitch, pitch, 1};
    return t;
}

#endif
