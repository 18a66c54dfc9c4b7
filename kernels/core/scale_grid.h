/* Where the scale of each block lies, in each layout. */
#ifndef KERNELS_CORE_SCALE_GRID_H
#define KERNELS_CORE_SCALE_GRID_H

#include "kernels/core/indexing.h"

enum { SCALE_TILE_ROWS = 128, SCALE_TILE_BLOCKS = 4, SCALE_TILE_BYTES = 512 };

typedef struct scale_grid {
    mxc_tensor tensor;
    mxc_scale_layout layout;
    int64_t rows, blocks; /* with the padding of a blocked layout */
} scale_grid;

KERNEL_HOST_FN bool is_layout(mxc_scale_layout layout) {
    return (unsigned)layout <= MXC_BLOCKED_CDNA4;
}

KERNEL_HOST_FN int tile_rows(mxc_scale_layout layout) {
    if (layout == MXC_PLAIN || layout == MXC_BLOCKED)
        return layout == MXC_PLAIN ? 1 : SCALE_TILE_ROWS;
    return layout == MXC_BLOCKED_8X4 ? 8 : 32;
}

/* In every layout, a scale's offset is the sum of one for its row and one for its block. */
KERNEL_HOST_FN int64_t row_offset(const scale_grid *grid, int64_t row) {
    if (grid->layout == MXC_PLAIN)
        return row * grid->tensor.row_stride;
    if (grid->layout == MXC_BLOCKED)
        return (row & ~(int64_t)127) * grid->blocks + ((row & 31) << 4 | (row & 96) >> 3);
    if (grid->layout == MXC_BLOCKED_8X4)
        return (row & ~(int64_t)7) * grid->blocks + ((row & 7) << 2);
    return (row & ~(int64_t)31) * grid->blocks + ((row & 15) << 2 | (row & 16) >> 4);
}

KERNEL_HOST_FN int64_t block_offset(const scale_grid *grid, int64_t block) {
    if (grid->layout == MXC_PLAIN)
        return block * grid->tensor.col_stride;
    if (grid->layout == MXC_BLOCKED_CDNA4)
        return (block >> 3) << 8 | (block & 3) << 6 | (block & 4) >> 1;
    return (block >> 2) << (grid->layout == MXC_BLOCKED ? 9 : 5) | (block & 3);
}

/* Whether each even block's byte and the next make an aligned pair. */
static inline bool pairs_are_aligned(const scale_grid *grid) {
    return block_offset(grid, 1) == 1 &&
           ((uintptr_t)grid->tensor.data | (uintptr_t)row_offset(grid, 1)) % 2 == 0;
}

KERNEL_FN uint8_t *scale_at(const scale_grid *grid, int64_t row, int64_t block) {
    return (uint8_t *)grid->tensor.data + row_offset(grid, row) + block_offset(grid, block);
}

#endif
