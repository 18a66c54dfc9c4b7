/* A checked mxc_scaled matrix, and its elements. */
#ifndef KERNELS_CORE_SCALED_H
#define KERNELS_CORE_SCALED_H

#include "kernels/core/repacked.h"
#include "kernels/core/scale_grid.h"
#include "kernels/core/scaling.h"
#include "mxcheck/gemm.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As a block's height or length: all of them. */
enum { ALL_SHIFT = 50 };

typedef struct scaled_matrix {
    mxc_tensor data;
    scale_grid scales;
    element_type type;
    mxc_scaling scaling;
    int row_shift, block_shift; /* a scale covers 2^row_shift by 2^block_shift elements */
} scaled_matrix;

/* On failure, `in_scale` tells which of the two tensors is at fault. */
mxc_status mxc_plan_scaled(scaled_matrix *matrix, const mxc_scaled *given, int64_t rows,
                           int64_t cols, bool *in_scale);

/* The same for a product's b, which may also be repacked. Its rows then include their padding. */
mxc_status mxc_plan_weights(scaled_matrix *matrix, const mxc_scaled *given, int64_t rows,
                            int64_t cols, bool *in_scale);

KERNEL_HOST_FN bool is_repacked(const scaled_matrix *m) {
    return m->scales.layout == MXC_REPACKED;
}

KERNEL_HOST_FN bool is_wide(mxc_format format) {
    return format <= MXC_F16;
}

KERNEL_HOST_FN bool is_int4(mxc_format format) {
    return format == MXC_S4 || format == MXC_U4;
}

KERNEL_HOST_FN bool has_fp32_scales(mxc_scaling scaling) {
    return scaling >= MXC_SCALAR && scaling <= MXC_BLOCK128;
}

KERNEL_FN float *fp32_scale_at(const scaled_matrix *m, int64_t block_row, int64_t block) {
    const mxc_tensor *scales = &m->scales.tensor;
    return (float *)scales->data + block_row * scales->row_stride + block * scales->col_stride;
}

/* `block_row` is a row of the scales. */
KERNEL_FN float scale_in_row(const scaled_matrix *m, int64_t block_row, int64_t k) {
    if (m->scaling == MXC_UNSCALED)
        return 1.0F;
    if (has_fp32_scales(m->scaling))
        return *fp32_scale_at(m, block_row, k >> m->block_shift);
    const int64_t block = k >> m->block_shift;
    const uint32_t byte =
        is_repacked(m)
            ? ((uint8_t *)m->scales.tensor.data)[strip_offset(m->scales.blocks, block_row, block)]
            : *scale_at(&m->scales, block_row, block);
    return m->scaling == MXC_MX ? decode_e8m0(byte) : decode_ue4m3(byte);
}

KERNEL_FN float scale_of(const scaled_matrix *m, int64_t row, int64_t k) {
    return scale_in_row(m, row >> m->row_shift, k);
}

KERNEL_FN uint32_t code_of(const scaled_matrix *m, int64_t row, int64_t k) {
    return is_repacked(m) ? repacked_code_at(&m->data, row, k) : code_at(&m->data, row, k);
}

KERNEL_FN float element_of(const scaled_matrix *m, int64_t row, int64_t k) {
    if (is_wide(m->data.format))
        return load_wide(&m->data, row, k);
    return decode_element(code_of(m, row, k), &m->type);
}

/* Exact, whatever the scale. */
KERNEL_FN double value_of(const scaled_matrix *m, int64_t row, int64_t k) {
    return (double)element_of(m, row, k) * (double)scale_of(m, row, k);
}

#ifdef __cplusplus
}
#endif

#endif
