#include "common/plane.h"

#include <stdlib.h>
#include <string.h>

#include "common/util.h"

mxc_tensor plane_new(mxc_format format, int64_t rows, int64_t cols) {
    void *data = zeroed((size_t)(rows * cols), (size_t)mxc_unit_bytes(format));
    return (mxc_tensor){data, format, rows, cols, cols, 1};
}

void plane_free(mxc_tensor *plane) {
    free(plane->data);
    plane->data = NULL;
}

void plane_copy(const mxc_tensor *to, const mxc_tensor *from) {
    /* Small tiles keep both sides of a transposition in cache. */
    enum { TILE = 32 };
    const mxc_tensor target = *to;
    const mxc_tensor source = *from;
    const int64_t across = ceil_div(target.cols, TILE);
    const int64_t tiles = across * ceil_div(target.rows, TILE);
#pragma omp parallel for firstprivate(target, source) if (target.rows * target.cols >              \
                                                              PARALLEL_ELEMENTS)
    for (int64_t tile = 0; tile < tiles; tile++) {
        const int64_t top = tile / across * TILE;
        const int64_t left = tile % across * TILE;
        for (int64_t row = top; row < min64(top + TILE, target.rows); row++)
            for (int64_t col = left; col < min64(left + TILE, target.cols); col++)
                plane_set(&target, row, col, plane_get(&source, row, col));
    }
}

bool plane_equal(const mxc_tensor *a, const mxc_tensor *b) {
    return memcmp(a->data, b->data, plane_bytes(a)) == 0;
}
