/* The CUDA kernels behind the two matrix products. */
#ifndef KERNELS_GEMM_PATHS_H
#define KERNELS_GEMM_PATHS_H

#include "kernels/gemm/mixed_plan.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The rows that bf16 cannot hold. */
typedef struct spoiled_rows {
    uint32_t *any;
    uint8_t *a, *b;
    size_t bytes;
} spoiled_rows;

static inline spoiled_rows take_spoiled_rows(arena *workspace, int64_t a_rows, int64_t b_rows) {
    const size_t before = workspace->used;
    spoiled_rows spoiled;
    spoiled.any = (uint32_t *)arena_take(workspace, sizeof *spoiled.any);
    spoiled.a = (uint8_t *)arena_take(workspace, a_rows);
    spoiled.b = (uint8_t *)arena_take(workspace, b_rows);
    spoiled.bytes = workspace->used - before;
    return spoiled;
}

mxc_status mxc_clear_spoiled_rows(const spoiled_rows *spoiled, void *stream);

/* On the fp64 units. With `only`, just the elements in those rows. */
mxc_status mxc_launch_general_gemm(const gemm_job *job, const spoiled_rows *only, void *stream);

/* `wide` is bf16. `spoiled` and `any_spoiled` may be NULL. */
mxc_status mxc_launch_widen(const scaled_matrix *from, const mxc_tensor *wide, uint8_t *spoiled,
                            uint32_t *any_spoiled, void *stream);

/* Whether either mixed-input kernel takes the plan on the current GPU. */
bool mxc_mixed_fits(const mixed_plan *plan);
/* It makes the plan's copies, and then launches the kernel. */
mxc_status mxc_run_mixed(const mixed_plan *plan, void *stream);
/* Such as "mixed, 64 tokens, K in 2". Good until the thread's next call. */
const char *mxc_mixed_path(const mixed_plan *plan);

bool mxc_few_rows_fits(const mixed_plan *plan);
mxc_status mxc_launch_few_rows(const mixed_plan *plan, void *stream);
const char *mxc_few_rows_path(const mixed_plan *plan);

/* Only for compute capability 9.0. */
mxc_status mxc_launch_wgmma(const mixed_plan *plan, void *stream);
const char *mxc_wgmma_path(const mixed_plan *plan);

/* Makes a block-scaled d from the job's fp32 result; does nothing for any other. */
mxc_status mxc_cast_result(const gemm_job *job, const mxc_gemm *gemm, void *stream);

/* cuBLASLt on a planned job. With an arena that has no memory, this only takes its buffers. */
mxc_status mxc_run_cublaslt(void *cublaslt, const gemm_job *job, mxc_cublaslt_options options,
                            arena *workspace, void *stream);

#ifdef __cplusplus
}
#endif

#endif
