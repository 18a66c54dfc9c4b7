/* Sixteen rows of an operand side by side, the form in which vector instructions take them. */
#ifndef REFERENCE_FAST_SIMD_TILE_H
#define REFERENCE_FAST_SIMD_TILE_H

#include "reference/fast/operand.h"

enum { LANES = 16, SIMD_TILE_K = 128 };

typedef struct simd_tile {
    _Alignas(64) double value[SIMD_TILE_K][LANES];
    uint64_t used[SIMD_TILE_K / 64]; /* the k at which some lane is not zero */
} simd_tile;

/* Zeroed by the caller if need be, and released with free. */
simd_tile *simd_tiles_new(int64_t count);

/* Reads `count` elements from `first`, and the scale of each. Lanes past the last row are zero. */
void simd_tile_read(const operand *x, int64_t row, int64_t first, int count, simd_tile *elements,
                    simd_tile *scales);

typedef struct sum_tile {
    _Alignas(64) double value[LANES][LANES];
} sum_tile;

/* Adds a * b over the k that both use, in ascending order. The products must be exact. */
void tile_multiply(sum_tile *sum, const simd_tile *a, const simd_tile *b);

#endif
