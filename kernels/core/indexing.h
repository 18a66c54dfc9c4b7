/* Views of a strided tensor, and ways through it. */
#ifndef KERNELS_CORE_INDEXING_H
#define KERNELS_CORE_INDEXING_H

#include "kernels/core/scalar.h"

/* Whether every row is contiguous and starts on a multiple of `bytes`. */
static inline bool rows_are_aligned(const mxc_tensor *t, int bytes) {
    return t->col_stride == 1 && (uintptr_t)t->data % (uintptr_t)bytes == 0 &&
           (t->rows == 1 || t->row_stride * mxc_unit_bytes(t->format) % bytes == 0);
}

static inline bool suits_tma(const mxc_tensor *t) {
    return rows_are_aligned(t, 16) &&
           (t->rows == 1 || (t->row_stride >= t->cols && t->row_stride < (int64_t)1 << 38));
}

static inline mxc_tensor transposed(const mxc_tensor *t) {
    const mxc_tensor view = {t->data, t->format, t->cols, t->rows, t->col_stride, t->row_stride};
    return view;
}

KERNEL_HOST_FN int64_t divide_up(int64_t count, int64_t step) {
    return (count + step - 1) / step;
}

/* How many of `step` places from `start` lie before `end`. */
KERNEL_FN int count_within(int64_t start, int step, int64_t end) {
    if (start >= end)
        return 0;
    return end - start < step ? (int)(end - start) : step;
}

KERNEL_HOST_FN int64_t stride_size(int64_t stride) {
    return stride < 0 ? -stride : stride;
}

/* Whether neighbouring rows lie closer in memory than neighbouring elements of a row. */
KERNEL_HOST_FN bool rows_interleave(const mxc_tensor *t) {
    return t->rows > 1 && stride_size(t->row_stride) < stride_size(t->col_stride);
}

typedef struct grid_place {
    int64_t row, offset;
} grid_place;

/* Numbers a grid so that consecutive indices touch neighbouring memory of `t`. */
KERNEL_FN grid_place place_of(int64_t index, int64_t rows, int64_t length, const mxc_tensor *t) {
    const grid_place across = {index % rows, index / rows};
    const grid_place along = {index / length, index % length};
    return rows_interleave(t) ? across : along;
}

#endif
