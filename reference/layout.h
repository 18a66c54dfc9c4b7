/* The blocked scale layout, held as one row of bytes for each band of 128 lines. */
#ifndef REFERENCE_LAYOUT_H
#define REFERENCE_LAYOUT_H

#include "common/plane.h"

typedef struct position {
    int64_t row, col;
} position;

/* The part of a blocked plane that holds a region of plain scales starting on a tile's corner. */
region blocked_region(region plain);

position blocked_position(int64_t line, int64_t block);
position plain_position(position blocked);

/* `blocked` must start out zeroed, which is its padding. */
void layout_swizzle(const mxc_tensor *plain, const mxc_tensor *blocked);
void layout_unswizzle(const mxc_tensor *blocked, const mxc_tensor *plain);

#endif
