#include "common/matrix.h"

#include <stdlib.h>
#include <string.h>

#include "common/util.h"

/* One thread cannot use all of the memory's bandwidth. */
enum { PIECE_BYTES = 1 << 18 };

static size_t piece_at(size_t offset, size_t bytes) {
    return bytes - offset < PIECE_BYTES ? bytes - offset : PIECE_BYTES;
}

mxc_tensor matrix_new(mxc_format format, int64_t rows, int64_t cols) {
    mxc_tensor matrix = {0};
    matrix_renew(&matrix, format, rows, cols);
    return matrix;
}

void matrix_renew(mxc_tensor *matrix, mxc_format format, int64_t rows, int64_t cols) {
    const size_t old_bytes = matrix_bytes(matrix);
    *matrix = (mxc_tensor){matrix->data, format, rows, cols, cols, 1};
    const size_t bytes = matrix_bytes(matrix);
    if (!matrix->data || bytes != old_bytes) {
        free(matrix->data);
        matrix->data = check_alloc(malloc(bytes ? bytes : 1));
    }
#pragma omp parallel for if (bytes > PIECE_BYTES)
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        memset((char *)matrix->data + at, 0, piece_at(at, bytes));
}

void copy_bytes(void *to, const void *from, size_t bytes) {
#pragma omp parallel for if (bytes > PIECE_BYTES)
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        memcpy((char *)to + at, (const char *)from + at, piece_at(at, bytes));
}

void matrix_free(mxc_tensor *matrix) {
    free(matrix->data);
    matrix->data = NULL;
}

uint64_t matrix_unit(const mxc_tensor *matrix, int64_t index) {
    const int unit = mxc_unit_bytes(matrix->format);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)matrix->data + index * unit, (size_t)unit);
    return bits;
}

void matrix_set_unit(const mxc_tensor *matrix, int64_t index, uint64_t bits) {
    const int unit = mxc_unit_bytes(matrix->format);
    memcpy((char *)matrix->data + index * unit, &bits, (size_t)unit);
}

int64_t tile_count(const mxc_tensor *t, int64_t rows, int64_t cols) {
    return ceil_div(t->rows, rows) * ceil_div(t->cols, cols);
}

region tile_at(const mxc_tensor *t, int64_t rows, int64_t cols, int64_t index) {
    const int64_t across = ceil_div(t->cols, cols);
    const int64_t row = index / across * rows;
    const int64_t col = index % across * cols;
    return (region){row, col, min64(rows, t->rows - row), min64(cols, t->cols - col)};
}

/* The inner loop avoids the longest stride, which would hit the same few cache sets. */
void matrix_copy_tile(const mxc_tensor *to, const mxc_tensor *from) {
    const bool turn =
        max64(to->col_stride, from->col_stride) > max64(to->row_stride, from->row_stride);
    const mxc_tensor target = turn ? matrix_transposed(to) : *to;
    mxc_tensor source = turn ? matrix_transposed(from) : *from;
    source.format = target.format;
    for (int64_t row = 0; row < target.rows; row++)
        for (int64_t col = 0; col < target.cols; col++)
            matrix_set(&target, row, col, matrix_get(&source, row, col));
}

void matrix_copy(const mxc_tensor *to, const mxc_tensor *from) {
    enum { TILE = 64 };
#pragma omp parallel for if (to->rows * to->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(to, TILE, TILE); i++) {
        const mxc_tensor target = matrix_window(to, tile_at(to, TILE, TILE, i));
        const mxc_tensor source = matrix_window(from, tile_at(to, TILE, TILE, i));
        matrix_copy_tile(&target, &source);
    }
}

bool matrix_equal(const mxc_tensor *a, const mxc_tensor *b) {
    const size_t bytes = matrix_bytes(a);
    int differ = 0;
#pragma omp parallel for reduction(| : differ) if (bytes > PIECE_BYTES)
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        differ |= memcmp((char *)a->data + at, (char *)b->data + at, piece_at(at, bytes)) != 0;
    return !differ;
}
