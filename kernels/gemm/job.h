/* A checked matrix product. */
#ifndef KERNELS_GEMM_JOB_H
#define KERNELS_GEMM_JOB_H

#include "kernels/core/scaled.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gemm_job {
    scaled_matrix a, b;
    mxc_tensor d; /* for a block-scaled result, its fp32 form in the workspace */
    element_type d_type;
    int64_t k;
    const float *alpha;
    bool rounds_weights; /* of an int4 b, whose wide scales are in b.scales */
} gemm_job;

/* Hands out 256-byte aligned buffers. With no memory, it only adds up their sizes. */
typedef struct arena {
    char *memory;
    size_t used;
} arena;

static inline void *arena_take(arena *from, int64_t bytes) {
    const size_t start = from->used;
    from->used += (size_t)divide_up(bytes, 256) * 256;
    return from->memory ? from->memory + start : NULL;
}

/* Its rows are whole sectors. */
static inline mxc_tensor take_matrix(arena *workspace, mxc_format format, int64_t rows,
                                     int64_t cols) {
    const int unit = mxc_unit_bytes(format);
    const int64_t pitch = divide_up(cols * unit, 32) * 32;
    const mxc_tensor taken = {
        arena_take(workspace, rows * pitch), format, rows, cols, pitch / unit, 1};
    return taken;
}

mxc_status mxc_plan_gemm(gemm_job *job, const mxc_gemm *gemm, arena *workspace);

void mxc_cpu_gemm_job(const gemm_job *job, bool exact);

static inline mxc_quantized quantized_result(const mxc_gemm *gemm) {
    const mxc_quantized result = {gemm->d.data, gemm->d.scale, gemm->d.layout};
    return result;
}

KERNEL_FN void store_result(const gemm_job *job, int64_t row, int64_t col, float value) {
    if (is_wide(job->d.format))
        store_wide(&job->d, row, col, value);
    else
        *byte_at(&job->d, row, col) = (uint8_t)encode_element(value, &job->d_type);
}

KERNEL_FN float alpha_of(const gemm_job *job) {
    return job->alpha ? *job->alpha : 1.0F;
}

#ifdef __cplusplus
}
#endif

#endif
