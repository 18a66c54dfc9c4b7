/* Tiled scale layouts, held as one row of bytes for each row of tiles. */
#ifndef REFERENCE_DEFINE_LAYOUT_H
#define REFERENCE_DEFINE_LAYOUT_H

#include "common/matrix.h"
#include "reference/define/bits.h"

/* Each but the first is tiled, and "blocked" below means stored in any of those. */
typedef enum scale_layout {
    LAYOUT_PLAIN,
    LAYOUT_128X4,
    LAYOUT_8X4,
    LAYOUT_CDNA4,
    LAYOUT_COUNT
} scale_layout;

typedef struct position {
    int64_t row, col;
} position;

/* NULL past the last. */
const char *layout_name(int layout);

/* Rows by blocks. */
position layout_tile(scale_layout layout);

/* The part of a blocked matrix that holds a region of plain scales starting on a tile's corner. */
region blocked_region(scale_layout layout, region plain);

SHARED_FN position blocked_position(scale_layout layout, int64_t row, int64_t block) {
    switch (layout) {
    case LAYOUT_128X4:
        return (position){row / 128,
                          512 * (block / 4) + 16 * (row % 32) + 4 * (row % 128 / 32) + block % 4};
    case LAYOUT_8X4:
        return (position){row / 8, 32 * (block / 4) + 4 * (row % 8) + block % 4};
    case LAYOUT_CDNA4:
        return (position){row / 32, 256 * (block / 8) + 64 * (block % 4) + 4 * (row % 16) +
                                        2 * (block / 4 % 2) + row / 16 % 2};
    default:
        return (position){row, block};
    }
}

position plain_position(scale_layout layout, position blocked);

#endif
