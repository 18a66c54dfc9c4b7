/*
 * The patterns that cover every value, computed alike on the CPU and the GPU.
 *
 * They are made of square tiles with the maxima on a shifted diagonal, so that every row and every
 * column of a tile is a block with its intended maximum.
 */
#ifndef SUITES_DATA_EXHAUSTIVE_H
#define SUITES_DATA_EXHAUSTIVE_H

#include "reference/fast/lookup.h"

typedef enum exhaustive_kind { ALL_PAIRS, ALL_ELEMENTS, ALL_MAXIMA } exhaustive_kind;

typedef struct exhaustive_sweep {
    exhaustive_kind kind;
    uint32_t side_bits, tiles_across;
    uint32_t max_fraction; /* the fp32 fraction of the element format's largest value */
    uint32_t seed;
} exhaustive_sweep;

/* Every 36 binades share a maximum, so they pass through an element format's whole range. */
SHARED_FN uint32_t maximum_above(const exhaustive_sweep *sweep, uint32_t element) {
    const uint32_t exponent = (element >> 23 & 0xFF) / 36 * 36 + 35;
    return (exponent < 254 ? exponent : 254) << 23 | sweep->max_fraction;
}

SHARED_FN uint32_t exhaustive_element(const exhaustive_sweep *sweep, uint32_t tile_row,
                                      uint32_t tile_col, uint32_t i, uint32_t j) {
    const uint32_t last = (1U << sweep->side_bits) - 1;
    const uint32_t tile = tile_row * sweep->tiles_across + tile_col;
    const uint32_t lane = (j - i - tile_row - tile_col) & last;
    const uint32_t per_tile = last << sweep->side_bits;
    const uint32_t in_tile = i * last + lane - 1;

    if (sweep->kind == ALL_PAIRS) {
        const uint32_t maximum = tile_row & 0x7FFF;
        const uint32_t index = tile_col * per_tile + in_tile;
        return lane == 0 ? maximum | (i & 1) << 15
                         : (index / 2 % (maximum + 1)) | (index & 1) << 15;
    }
    if (sweep->kind == ALL_ELEMENTS)
        return lane == 0 ? maximum_above(sweep, tile * per_tile) : tile * per_tile + in_tile;

    const uint32_t first = tile << sweep->side_bits;
    const uint32_t word = scramble(first + (in_tile << 20) + sweep->seed);
    const uint32_t drop = word >> 5;
    const uint32_t magnitude = first & F32_ALL_BUT_SIGN;
    return lane == 0 ? first + i : (magnitude > drop ? magnitude - drop : 0) | word << 31;
}

#endif
