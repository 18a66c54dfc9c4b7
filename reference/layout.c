#include "reference/layout.h"

#include "common/util.h"

region blocked_region(region plain) {
    return (region){plain.row / 128, plain.col / 4 * 512, ceil_div(plain.rows, 128),
                    ceil_div(plain.cols, 4) * 512};
}

position blocked_position(int64_t line, int64_t block) {
    return (position){line / 128,
                      512 * (block / 4) + 16 * (line % 32) + 4 * (line % 128 / 32) + block % 4};
}

position plain_position(position blocked) {
    const int64_t in_tile = blocked.col % 512;
    return (position){128 * blocked.row + 32 * (in_tile % 16 / 4) + in_tile / 16,
                      4 * (blocked.col / 512) + in_tile % 4};
}

static void reorder(const mxc_tensor *plain, const mxc_tensor *blocked, bool to_blocked) {
#pragma omp parallel for if (plain->rows * plain->cols > PARALLEL_ELEMENTS)
    for (int64_t line = 0; line < plain->rows; line++)
        for (int64_t block = 0; block < plain->cols; block++) {
            const position at = blocked_position(line, block);
            if (to_blocked)
                plane_set(blocked, at.row, at.col, plane_get(plain, line, block));
            else
                plane_set(plain, line, block, plane_get(blocked, at.row, at.col));
        }
}

void layout_swizzle(const mxc_tensor *plain, const mxc_tensor *blocked) {
    reorder(plain, blocked, true);
}

void layout_unswizzle(const mxc_tensor *blocked, const mxc_tensor *plain) {
    reorder(plain, blocked, false);
}
