/* The cast to FP8 with fp32 scales, as the CPU and the GPU share it. */
#ifndef KERNELS_CAST_FP8_JOB_H
#define KERNELS_CAST_FP8_JOB_H

#include "kernels/core/scaled.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fp8_job {
    mxc_tensor x;
    scaled_matrix out;
    bool power_of_two;
} fp8_job;

mxc_status mxc_plan_fp8_cast(fp8_job *job, const mxc_tensor *x, bool power_of_two,
                             const mxc_scaled *out);

/* The stored scale is the reciprocal of this. */
KERNEL_FN float fp8_multiplier(const element_type *type, bool power_of_two, uint32_t amax) {
    if (amax >= F32_INF)
        return float_of(F32_NAN);
    if (amax == 0)
        return 1.0F;
    const uint32_t bits = smaller(bits_of(float_of(type->max) / float_of(amax)), F32_MAX);
    return float_of(power_of_two ? bits & F32_INF : bits);
}

/* The elements that one scale covers. */
typedef struct fp8_block {
    int64_t row, col, rows, cols;
    float *scale;
} fp8_block;

KERNEL_FN fp8_block fp8_block_at(const fp8_job *job, int64_t index) {
    const scaled_matrix *out = &job->out;
    const int64_t block_row = index / out->scales.blocks;
    const int64_t along = index % out->scales.blocks;
    const int64_t height = (int64_t)1 << out->row_shift;
    const int64_t length = (int64_t)1 << out->block_shift;
    const int64_t rows = job->x.rows - block_row * height;
    const int64_t cols = job->x.cols - along * length;
    const fp8_block block = {block_row * height, along * length, rows < height ? rows : height,
                             cols < length ? cols : length, fp32_scale_at(out, block_row, along)};
    return block;
}

#ifdef __cplusplus
}
#endif

#endif
