#include "reference/fast/bulk.h"

#include <string.h>

#include "common/util.h"

typedef struct rounding {
    const quantizer *q;
    const cast_tables *tables;
    const uint32_t *from_f16;
    float_grid input;
} rounding;

static rounding rounding_of(const quantizer *q) {
    return (rounding){q, tables_for(q), f16_widening(), format_grid(q->input)};
}

ALWAYS_INLINE uint32_t code_of(const rounding *r, uint32_t x, double factor) {
    if ((x & F32_ALL_BUT_SIGN) < r->tables->least_input)
        return r->tables->zero_code[x >> 31];
    double scaled = scaled_value(r->q, f32_from_bits(x), factor);
    if (r->q->rules->rounds_to_input)
        scaled = grid_nearest(&r->input, scaled);
    const uint32_t bits = single_bits((float)scaled);
    /* What has underflowed was no zero of the input. */
    return lookup_code(r->tables, bits & F32_INFINITY ? bits : bits | F32_SMALLEST_NORMAL,
                       UNIT_SCALE);
}

static uint32_t block_amax(const rounding *r, const mxc_tensor *x, region block) {
    uint32_t amax = 0;
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++)
            amax = lookup_amax(r->tables, amax,
                               widen(x->format, matrix_get(x, row, col), r->from_f16));
    return amax;
}

void bulk_fp8_cast(const quantizer *q, position block, const uint32_t *tensor_amax,
                   const mxc_tensor *x, const mxc_tensor *data, const mxc_tensor *scale) {
    const rounding r = rounding_of(q);
    const bool parallel = x->rows * x->cols > PARALLEL_ELEMENTS;
    mxc_tensor factors = matrix_new(MXC_F32, scale->rows, scale->cols);
#pragma omp parallel for if (parallel)
    for (int64_t i = 0; i < scale->rows * scale->cols; i++) {
        const position at = {i / scale->cols, i % scale->cols};
        const position first = {at.row * block.row, at.col * block.col};
        const region area = {first.row, first.col, min64(block.row, x->rows - first.row),
                             min64(block.col, x->cols - first.col)};
        const uint32_t amax = tensor_amax ? *tensor_amax : block_amax(&r, x, area);
        const uint32_t code = quantizer_scale(q, amax);
        matrix_set(scale, at.row, at.col, code);
        matrix_set(&factors, at.row, at.col, quantizer_factor(q, code, &amax));
    }
#pragma omp parallel for if (parallel)
    for (int64_t row = 0; row < x->rows; row++)
        for (int64_t first = 0; first < x->cols; first += block.col) {
            /* No store can change these copies, so their formats are looked up only once. */
            const mxc_tensor in = *x;
            const mxc_tensor codes = *data;
            const position at = {row / block.row, first / block.col};
            const double factor = f32_from_bits(matrix_get(&factors, at.row, at.col));
            const bool is_nan = is_f32_nan(matrix_get(scale, at.row, at.col));
            for (int64_t col = first; col < min64(first + block.col, in.cols); col++) {
                const uint32_t bits = widen(in.format, matrix_get(&in, row, col), r.from_f16);
                matrix_set(&codes, row, col, is_nan ? 0 : code_of(&r, bits, factor));
            }
        }
    matrix_free(&factors);
}

/* A block has fewer different codes than elements, or not many more. */
void bulk_fp8_dequantize(const quantizer *q, position block, const mxc_tensor *data,
                         const mxc_tensor *scale, const mxc_tensor *y) {
#pragma omp parallel for if (y->rows * y->cols > PARALLEL_ELEMENTS / 16)
    for (int64_t i = 0; i < scale->rows * scale->cols; i++) {
        const position first = {i / scale->cols * block.row, i % scale->cols * block.col};
        const uint32_t decoded =
            quantizer_decoded_scale(q, matrix_get(scale, i / scale->cols, i % scale->cols));
        uint32_t values[256] = {0};
        for (int64_t row = first.row; row < min64(first.row + block.row, y->rows); row++)
            for (int64_t col = first.col; col < min64(first.col + block.col, y->cols); col++) {
                const uint32_t code = matrix_get(data, row, col);
                if (!values[code])
                    values[code] = quantizer_decode(q, code, decoded, y->format);
                matrix_set(y, row, col, values[code]);
            }
    }
}

void bulk_encode(const quantizer *q, uint32_t scale, const mxc_tensor *x, const mxc_tensor *data) {
    const rounding r = rounding_of(q);
    const double factor = f32_from_bits(quantizer_factor(q, scale, NULL));
#pragma omp parallel for if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < x->rows; row++) {
        const mxc_tensor in = *x;
        const mxc_tensor codes = *data;
        for (int64_t col = 0; col < in.cols; col++) {
            const uint32_t bits = widen(in.format, matrix_get(&in, row, col), r.from_f16);
            matrix_set_element(&codes, row, col, code_of(&r, bits, factor));
        }
    }
}
