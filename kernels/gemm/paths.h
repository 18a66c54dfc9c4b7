/* The CUDA kernels behind the two matrix products. */
#ifndef KERNELS_GEMM_PATHS_H
#define KERNELS_GEMM_PATHS_H

#include "kernels/gemm/job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The lines that bf16 cannot hold. All zero to start with. */
typedef struct spoiled_lines {
    uint32_t *any;
    uint8_t *a, *b;
} spoiled_lines;

/* On the fp64 units. With `only`, just the elements in those lines. */
mxc_status mxc_launch_general_gemm(const gemm_job *job, const spoiled_lines *only, void *stream);

bool mxc_few_rows_fits(const gemm_job *job);
mxc_status mxc_launch_few_rows(const gemm_job *job, void *stream);

/* `wide` is bf16, dense, and a multiple of 8 long; what lies past `k` becomes zero. */
mxc_status mxc_launch_widen(const scaled_matrix *from, int64_t k, const mxc_tensor *wide,
                            uint8_t *spoiled, uint32_t *any_spoiled, void *stream);

/* Copies fp32 scales to other strides, with zeros where `to` is the larger. */
mxc_status mxc_launch_scale_copy(const mxc_tensor *from, const mxc_tensor *to, void *stream);

/* Makes a block-scaled d from the job's fp32 result; does nothing for any other. */
mxc_status mxc_cast_result(const gemm_job *job, const mxc_gemm *gemm, void *stream);

/* cuBLASLt on a planned job. With an arena that has no memory, this only takes its pieces. */
mxc_status mxc_run_cublaslt(void *cublaslt, const gemm_job *job, mxc_cublaslt_options options,
                            arena *workspace, void *stream);

#ifdef __cplusplus
}
#endif

#endif
