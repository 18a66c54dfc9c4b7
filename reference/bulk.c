#include "reference/bulk.h"

#include "common/plane.h"
#include "common/util.h"

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A thread takes a tile at a time, which stays in cache whichever way its blocks run. */
enum { TILE_LINES = 64, TILE_LENGTH = 1024, BLOCK = MXC_MX_BLOCK };

typedef struct cast_work {
    const cast_tables *tables;
    const uint32_t *from_f16;
    mxc_tensor x, data, scale;
    int block_lines, block_length;
} cast_work;

ALWAYS_INLINE void load_block(const cast_work *work, int64_t line, int64_t start, int length,
                              int64_t stride, uint32_t x[BLOCK]) {
    const int64_t first = line * work->x.row_stride + start * stride;
    const uint32_t *words = (const uint32_t *)work->x.data;
    const uint16_t *halves = (const uint16_t *)work->x.data;
    if (work->x.format == MXC_F32)
        for (int i = 0; i < length; i++)
            x[i] = words[first + i * stride];
    else if (work->x.format == MXC_BF16)
        for (int i = 0; i < length; i++)
            x[i] = widen(MXC_BF16, halves[first + i * stride], NULL);
    else
        for (int i = 0; i < length; i++)
            x[i] = widen(MXC_F16, halves[first + i * stride], work->from_f16);
}

ALWAYS_INLINE uint32_t largest_magnitude(const uint32_t *x, int length) {
    uint32_t largest = 0;
    for (int i = 0; i < length; i++) {
        const uint32_t magnitude = x[i] & F32_ALL_BUT_SIGN;
        largest = magnitude > largest ? magnitude : largest;
    }
    return largest;
}

ALWAYS_INLINE void store_codes(const cast_work *work, int64_t line, int64_t start, int length,
                               int64_t stride, const uint32_t *x, uint32_t scale,
                               uint32_t largest) {
    const cast_tables *tables = work->tables;
    const bool packed = work->data.format == MXC_E2M1;
    uint8_t *target = (uint8_t *)work->data.data + line * work->data.row_stride +
                      (packed ? start / 2 : start) * stride;
    uint8_t codes[BLOCK] = {0};
    if (is_ordinary_block(tables, scale, largest)) {
        int32_t keys[BLOCK];
        for (int i = 0; i < length; i++)
            keys[i] = mx_key(x[i], (int32_t)scale);
        for (int i = 0; i < length; i++)
            codes[i] = tables->mx_code[keys[i]];
    } else {
        for (int i = 0; i < length; i++)
            codes[i] = (uint8_t)lookup_code(tables, x[i], scale);
    }
    if (packed)
        for (int i = 0; i < length; i += 2)
            target[i / 2 * stride] = (uint8_t)(codes[i] | codes[i + 1] << 4);
    else
        for (int i = 0; i < length; i++)
            target[i * stride] = codes[i];
}

/* Inlined so that the usual case, with constant lengths and strides, becomes vector code. */
ALWAYS_INLINE void cast_block(const cast_work *work, int64_t line, int64_t block, int lines,
                              int length, int64_t x_stride, int64_t data_stride) {
    const int64_t start = block * work->block_length;
    uint32_t x[MXC_NVFP4_BLOCK][BLOCK];
    uint32_t largest = 0;
    for (int i = 0; i < lines; i++) {
        load_block(work, line + i, start, length, x_stride, x[i]);
        largest = (uint32_t)max64(largest, largest_magnitude(x[i], length));
    }
    uint32_t amax = largest;
    if (largest > F32_INFINITY) {
        amax = 0;
        for (int i = 0; i < lines * length; i++)
            amax = lookup_amax(work->tables, amax, x[i / length][i % length]);
    }
    const uint32_t scale = lookup_scale(work->tables, amax);
    for (int i = 0; i < lines; i++) {
        store_codes(work, line + i, start, length, data_stride, x[i], scale, largest);
        plane_set(&work->scale, line + i, block, scale);
    }
}

VECTORISED static void cast_tile(const cast_work *shared, region tile) {
    const cast_work work = *shared;
    const int64_t end = tile.col + tile.cols;
    const int64_t first_block = tile.col / work.block_length;
    const int64_t end_block = ceil_div(end, work.block_length);
    if (work.x.col_stride == 1 && work.data.col_stride == 1 && work.block_length == BLOCK &&
        tile.cols % BLOCK == 0) {
        for (int64_t line = tile.row; line < tile.row + tile.rows; line++)
            for (int64_t block = first_block; block < end_block; block++)
                cast_block(&work, line, block, 1, BLOCK, 1, 1);
        return;
    }
    for (int64_t block = first_block; block < end_block; block++)
        for (int64_t line = tile.row; line < tile.row + tile.rows; line += work.block_lines)
            cast_block(&work, line, block, (int)min64(work.block_lines, work.x.rows - line),
                       (int)min64(work.block_length, end - block * work.block_length),
                       work.x.col_stride, work.data.col_stride);
}

static int64_t tile_count(const mxc_tensor *t) {
    return ceil_div(t->rows, TILE_LINES) * ceil_div(t->cols, TILE_LENGTH);
}

static region tile_at(const mxc_tensor *t, int64_t index) {
    const int64_t across = ceil_div(t->cols, TILE_LENGTH);
    const int64_t row = index / across * TILE_LINES;
    const int64_t col = index % across * TILE_LENGTH;
    return (region){row, col, min64(TILE_LINES, t->rows - row), min64(TILE_LENGTH, t->cols - col)};
}

static const uint32_t *widening_for(const mxc_tensor *x) {
    return x->format == MXC_F16 ? f16_widening() : NULL;
}

void bulk_cast(const quantizer *q, const mxc_tensor *x, const mxc_tensor *data,
               const mxc_tensor *scale) {
    const cast_work work = {tables_for(q), widening_for(x), *x,
                            *data,         *scale,          q->block_lines,
                            q->block_length};
#pragma omp parallel for if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(x); i++)
        cast_tile(&work, tile_at(x, i));
}

void bulk_dequantize(const quantizer *q, const mxc_tensor *data, const mxc_tensor *scale,
                     const mxc_tensor *y) {
    const decode_table *table = decode_table_for(q, y->format);
#pragma omp parallel for if (y->rows * y->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(y); i++) {
        const region tile = tile_at(y, i);
        for (int64_t start = tile.col; start < tile.col + tile.cols; start += q->block_length)
            for (int64_t line = tile.row; line < tile.row + tile.rows; line++) {
                const uint32_t *values =
                    table->value[plane_get(scale, line, start / q->block_length)];
                for (int64_t at = start; at < min64(start + q->block_length, y->cols); at++)
                    plane_set(y, line, at, values[plane_element(data, line, at)]);
            }
    }
}

uint32_t bulk_amax(const mxc_tensor *x, convention_id id, uint32_t amax) {
    const uint32_t *from_f16 = widening_for(x);
    const uint32_t limit = conventions[id].nvfp4.amax_limit;
#pragma omp parallel for reduction(max : amax) if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(x); i++) {
        const region tile = tile_at(x, i);
        for (int64_t row = tile.row; row < tile.row + tile.rows; row++)
            for (int64_t col = tile.col; col < tile.col + tile.cols; col++) {
                const uint32_t magnitude =
                    widen(x->format, plane_get(x, row, col), from_f16) & F32_ALL_BUT_SIGN;
                if (magnitude > amax && magnitude <= limit)
                    amax = magnitude;
            }
    }
    return amax > F32_INFINITY ? format_nan_code(MXC_F32) : amax;
}
