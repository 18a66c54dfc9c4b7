/* Tensors in host memory, as bit patterns. */
#ifndef COMMON_MATRIX_H
#define COMMON_MATRIX_H

#include <stdbool.h>
#include <stddef.h>

#include "mxcheck/tensor.h"

/* Below this many elements, starting threads costs more than it saves. */
enum { PARALLEL_ELEMENTS = 1 << 16 };

typedef struct region {
    int64_t row, col, rows, cols;
} region;

/* Dense, row-major and zeroed. */
mxc_tensor matrix_new(mxc_format format, int64_t rows, int64_t cols);
void matrix_free(mxc_tensor *matrix);

/* The same, in place of one that may have no data. At the same size it needs no fresh pages. */
void matrix_renew(mxc_tensor *matrix, mxc_format format, int64_t rows, int64_t cols);

/* Between equal shapes, at any strides. */
void matrix_copy(const mxc_tensor *to, const mxc_tensor *from);

/* The same on one thread, for a tile that fits in cache. */
void matrix_copy_tile(const mxc_tensor *to, const mxc_tensor *from);

/* memcpy on all threads. */
void copy_bytes(void *to, const void *from, size_t bytes);

/* For dense matrices of one shape and order. */
bool matrix_equal(const mxc_tensor *a, const mxc_tensor *b);

static inline size_t matrix_bytes(const mxc_tensor *matrix) {
    return (size_t)(matrix->rows * matrix->cols * mxc_unit_bytes(matrix->format));
}

static inline mxc_tensor matrix_transposed(const mxc_tensor *t) {
    const mxc_tensor view = {t->data, t->format, t->cols, t->rows, t->col_stride, t->row_stride};
    return view;
}

static inline mxc_tensor matrix_window(const mxc_tensor *t, region window) {
    const int64_t first = window.row * t->row_stride + window.col * t->col_stride;
    mxc_tensor view = *t;
    view.data = (char *)t->data + first * mxc_unit_bytes(t->format);
    view.rows = window.rows;
    view.cols = window.cols;
    return view;
}

/* Tiles of at most `rows` by `cols` that cover a matrix, numbered row by row. */
int64_t tile_count(const mxc_tensor *t, int64_t rows, int64_t cols);
region tile_at(const mxc_tensor *t, int64_t rows, int64_t cols, int64_t index);

/* Unit `index` of a dense matrix of any format. matrix_get and matrix_set stop at 32 bits. */
uint64_t matrix_unit(const mxc_tensor *matrix, int64_t index);
void matrix_set_unit(const mxc_tensor *matrix, int64_t index, uint64_t bits);

static inline uint32_t matrix_get(const mxc_tensor *matrix, int64_t row, int64_t col) {
    const int64_t at = row * matrix->row_stride + col * matrix->col_stride;
    switch (mxc_unit_bytes(matrix->format)) {
    case 4:
        return ((const uint32_t *)matrix->data)[at];
    case 2:
        return ((const uint16_t *)matrix->data)[at];
    default:
        return ((const uint8_t *)matrix->data)[at];
    }
}

static inline void matrix_set(const mxc_tensor *matrix, int64_t row, int64_t col, uint32_t bits) {
    const int64_t at = row * matrix->row_stride + col * matrix->col_stride;
    switch (mxc_unit_bytes(matrix->format)) {
    case 4:
        ((uint32_t *)matrix->data)[at] = bits;
        break;
    case 2:
        ((uint16_t *)matrix->data)[at] = (uint16_t)bits;
        break;
    default:
        ((uint8_t *)matrix->data)[at] = (uint8_t)bits;
    }
}

#endif
