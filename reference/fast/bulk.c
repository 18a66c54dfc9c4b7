#include "reference/fast/bulk.h"

#include <string.h>

#include "common/matrix.h"
#include "common/util.h"

/* A thread takes a tile at a time, which stays in cache whichever way its blocks run. */
enum { TILE_ROWS = 64, TILE_LENGTH = 256, TILE_BLOCKS = TILE_LENGTH / MXC_NVFP4_BLOCK };

typedef struct cast_work {
    const cast_tables *tables;
    const uint32_t *from_f16;
    mxc_tensor x, data, scale;
    int block_rows;
} cast_work;

/*
 * The rows of a tile that share scales. Each step runs over all of their blocks, so that one
 * block's chain of look-ups overlaps the next one's.
 */
typedef struct block_row {
    region area;
    int blocks;
    uint32_t x[MXC_NVFP4_BLOCK][TILE_LENGTH]; /* zero-filled to whole blocks */
    uint32_t largest[TILE_BLOCKS];            /* with NaN counted */
    uint32_t scale[TILE_BLOCKS];
} block_row;

ALWAYS_INLINE void load_block_row(const cast_work *work, block_row *b, int64_t block_length) {
    const mxc_tensor x = {work->x.data, work->x.format, 0, 0, work->x.row_stride, 1};
    for (int row = 0; row < b->area.rows; row++) {
        /* Rows of a tile are too far apart for the hardware to see the next one coming. */
        const int64_t ahead = min64(b->area.row + row + 2, work->x.rows - 1) * x.row_stride;
        for (int64_t i = 0; i < b->area.cols; i += 32)
            __builtin_prefetch((char *)x.data + (ahead + i) * mxc_unit_bytes(x.format));
        for (int64_t i = 0; i < b->area.cols; i++)
            b->x[row][i] = widen(x.format, matrix_get(&x, b->area.row + row, i), work->from_f16);
        for (int64_t i = b->area.cols; i < b->blocks * block_length; i++)
            b->x[row][i] = 0;
    }
}

ALWAYS_INLINE void find_scales(const cast_tables *tables, block_row *b, int64_t block_length) {
    for (int block = 0; block < b->blocks; block++) {
        uint32_t largest = 0;
        for (int row = 0; row < b->area.rows; row++)

            for (int i = 0; i < block_length; i++) {
                const uint32_t magnitude = b->x[row][block * block_length + i] & F32_ALL_BUT_SIGN;
                largest = magnitude > largest ? magnitude : largest;
            }
        b->largest[block] = largest;
    }
    for (int block = 0; block < b->blocks; block++) {
        const bool has_nan = b->largest[block] > F32_INFINITY;
        uint32_t amax = has_nan ? 0 : b->largest[block];
        for (int row = 0; has_nan && row < b->area.rows; row++)
            for (int i = 0; i < block_length; i++)
                amax = lookup_amax(tables, amax, b->x[row][block * block_length + i]);
        b->scale[block] = lookup_scale(tables, amax);
    }
}

ALWAYS_INLINE void find_codes(const cast_tables *tables, const block_row *b, int row,
                              int64_t block_length, uint8_t *restrict codes) {
    uint32_t keys[TILE_LENGTH];
    for (int block = 0; block < b->blocks; block++)
        for (int64_t i = block * block_length; i < (block + 1) * block_length; i++)
            keys[i] = (uint32_t)mx_key(b->x[row][i], (int32_t)b->scale[block]);
    for (int block = 0; block < b->blocks; block++) {
        const int64_t start = block * block_length;
        if (is_ordinary_block(tables, b->scale[block], b->largest[block]))
#pragma GCC unroll 32
            for (int i = 0; i < block_length; i++)
                codes[start + i] = tables->mx_code[keys[start + i]];
        else
            for (int64_t i = start; i < start + block_length; i++)
                codes[i] = (uint8_t)lookup_code(tables, b->x[row][i], b->scale[block]);
    }
}

ALWAYS_INLINE void store_row(const cast_work *work, const block_row *b, int row, uint8_t *codes) {
    const int64_t tile_row = b->area.row + row;
    const int64_t pairs = format_per_unit(work->data.format) == 2 ? work->data.cols : 0;
    for (int64_t i = 0; i < pairs; i++)
        codes[i] = (uint8_t)(codes[2 * i] | codes[2 * i + 1] << 4);
    memcpy((uint8_t *)work->data.data + tile_row * work->data.row_stride, codes,
           (size_t)work->data.cols);
    for (int block = 0; block < b->blocks; block++)
        matrix_set(&work->scale, tile_row, block, b->scale[block]);
}

/* Inlined once for each block length, which lets the compiler use vectors. */
ALWAYS_INLINE void cast_block_rows(const cast_work work, int64_t block_length) {
    block_row b;
    uint8_t codes[TILE_LENGTH] = {0};
    b.blocks = (int)work.scale.cols;
    for (int64_t top = 0; top < work.x.rows; top += work.block_rows) {
        b.area = (region){top, 0, min64(work.block_rows, work.x.rows - top), work.x.cols};
        load_block_row(&work, &b, block_length);
        find_scales(work.tables, &b, block_length);
        for (int row = 0; row < b.area.rows; row++) {
            find_codes(work.tables, &b, row, block_length, codes);
            store_row(&work, &b, row, codes);
        }
    }
}

/* For a tile whose rows are contiguous. */
VECTORISED static void cast_rows(const cast_work *work) {
    if (work->tables->nvfp4)
        cast_block_rows(*work, MXC_NVFP4_BLOCK);
    else
        cast_block_rows(*work, MXC_MX_BLOCK);
}

/* The part of `t` that has one unit for every `group` elements of the tile. */
static mxc_tensor tile_of(const mxc_tensor *t, region tile, int64_t group) {
    return matrix_window(
        t, (region){tile.row, tile.col / group, tile.rows, ceil_div(tile.cols, group)});
}

static void cast_tile(const cast_work *whole, region tile, int block_length) {
    enum {
        PITCH = TILE_LENGTH + 32
    }; /* no power of two, so that a column spreads over the cache */
    cast_work work = *whole;
    work.x = tile_of(&whole->x, tile, 1);
    work.data = tile_of(&whole->data, tile, format_per_unit(work.data.format));
    work.scale = tile_of(&whole->scale, tile, block_length);
    if (work.x.col_stride == 1 && work.data.col_stride == 1) {
        cast_rows(&work);
        return;
    }
    union {
        uint32_t words[TILE_ROWS * PITCH];
        uint16_t halves[TILE_ROWS * PITCH];
    } x;
    uint8_t data[TILE_ROWS * PITCH];
    cast_work staged = work;
    staged.x = (mxc_tensor){&x, work.x.format, work.x.rows, work.x.cols, PITCH, 1};
    staged.data = (mxc_tensor){data, work.data.format, work.data.rows, work.data.cols, PITCH, 1};
    matrix_copy_tile(&staged.x, &work.x);
    cast_rows(&staged);
    matrix_copy_tile(&work.data, &staged.data);
}

static const uint32_t *widening_for(const mxc_tensor *x) {
    return x->format == MXC_F16 ? f16_widening() : NULL;
}

void bulk_cast(const quantizer *q, const mxc_tensor *x, const mxc_tensor *data,
               const mxc_tensor *scale) {
    const cast_work work = {tables_for(q), widening_for(x), *x, *data, *scale, q->block_rows};
#pragma omp parallel for if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(x, TILE_ROWS, TILE_LENGTH); i++)
        cast_tile(&work, tile_at(x, TILE_ROWS, TILE_LENGTH, i), q->block_length);
}

void bulk_dequantize(const quantizer *q, const mxc_tensor *data, const mxc_tensor *scale,
                     const mxc_tensor *y) {
    const decode_table *table = decode_table_for(q, y->format);
#pragma omp parallel for if (y->rows * y->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(y, TILE_ROWS, TILE_LENGTH); i++) {
        const region tile = tile_at(y, TILE_ROWS, TILE_LENGTH, i);
        /* No store can change these copies, so their formats are looked up only once. */
        const mxc_tensor codes = *data;
        const mxc_tensor out = *y;
        for (int64_t start = tile.col; start < tile.col + tile.cols; start += q->block_length)
            for (int64_t row = tile.row; row < tile.row + tile.rows; row++) {
                const uint32_t *values =
                    table->value[matrix_get(scale, row, start / q->block_length)];
                for (int64_t at = start; at < min64(start + q->block_length, out.cols); at++)
                    matrix_set(&out, row, at, values[matrix_element(&codes, row, at)]);
            }
    }
}

uint32_t bulk_amax(const mxc_tensor *x, uint32_t limit, uint32_t amax) {
    const uint32_t *from_f16 = widening_for(x);
#pragma omp parallel for reduction(max : amax) if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tile_count(x, TILE_ROWS, TILE_LENGTH); i++) {
        const region tile = tile_at(x, TILE_ROWS, TILE_LENGTH, i);
        for (int64_t row = tile.row; row < tile.row + tile.rows; row++)
            for (int64_t col = tile.col; col < tile.col + tile.cols; col++) {
                const uint32_t magnitude =
                    widen(x->format, matrix_get(x, row, col), from_f16) & F32_ALL_BUT_SIGN;
                if (magnitude > amax && magnitude <= limit)
                    amax = magnitude;
            }
    }
    return amax > F32_INFINITY ? format_nan_code(MXC_F32) : amax;
}
