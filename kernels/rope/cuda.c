/* Chooses between the fused kernel and the chain, and prepares their inputs. */
#include "kernels/core/device.h"
#include "kernels/rope/paths.h"

bool mxc_cuda_proj_rope_can_fuse(const mxc_proj_rope *call) {
    /* TMA's coordinates and the tile numbers have 32 bits. */
    const int64_t longest = 1 << 30;
    return !mxc_proj_rope_problem(call) && !call->keeps_fp32 && device_capability() == 90 &&
           call->data.rows <= longest && call->data.cols <= longest && call->x.cols <= longest &&
           call->data.rows * call->data.cols <= longest << 12;
}

/* Returns the operand itself if TMA can read it, and else a place for its bf16 copy. */
static mxc_tensor wide_form(const scaled_matrix *m, bool may_run_down, arena *workspace) {
    const mxc_tensor *t = &m->data;
    const mxc_tensor transpose = transposed(t);
    if (t->format == MXC_BF16 && (suits_tma(t) || (may_run_down && suits_tma(&transpose))))
        return *t;
    const bool down = may_run_down && rows_interleave(t) && t->rows % 8 == 0;
    return (mxc_tensor){arena_take(workspace, 2 * t->rows * t->cols),
                        MXC_BF16,
                        t->rows,
                        t->cols,
                        down ? 1 : t->cols,
                        down ? t->rows : 1};
}

static mxc_status run_fused(const rope_job *job, const mxc_gemm *projection, arena *workspace,
                            bool measures, void *stream) {
    scaled_matrix x;
    scaled_matrix w;
    bool in_scale = false;
    mxc_plan_scaled(&x, &projection->a, projection->m, projection->k, &in_scale);
    mxc_plan_scaled(&w, &projection->b, projection->n, projection->k, &in_scale);
    const mxc_tensor wide_x = wide_form(&x, false, workspace);
    const mxc_tensor wide_w = wide_form(&w, true, workspace);
    const bool scaled = x.scaling == MXC_MX;
    const spoiled_rows spoiled =
        scaled ? take_spoiled_rows(workspace, projection->m, projection->n) : (spoiled_rows){0};
    if (measures || (workspace->used && !workspace->memory))
        return MXC_BAD_ARGUMENT;

    mxc_status status = scaled ? mxc_clear_spoiled_rows(&spoiled, stream) : MXC_OK;
    if (status == MXC_OK && wide_x.data != x.data.data)
        status = mxc_launch_widen(&x, &wide_x, spoiled.a, spoiled.any, stream);
    if (status == MXC_OK && wide_w.data != w.data.data)
        status = mxc_launch_widen(&w, &wide_w, spoiled.b, spoiled.any, stream);
    if (status == MXC_OK)
        status = mxc_launch_fused(job, &wide_x, &wide_w, stream);
    return status == MXC_OK && scaled ? mxc_launch_rope_repair(job, &x, &w, &spoiled, stream)
                                      : status;
}

/* cuBLASLt takes bf16 operands as they are; others are widened for it. */
static mxc_status run_chain(void *cublaslt, const rope_job *job, mxc_gemm *projection,
                            arena *workspace, void *stream) {
    mxc_place_projection(projection, workspace);
    const size_t own = mxc_cuda_gemm_workspace(projection);
    const size_t vendor = mxc_cublaslt_workspace(projection);
    void *scratch = arena_take(workspace, (int64_t)(own > vendor ? own : vendor));
    if (!scratch)
        return MXC_BAD_ARGUMENT;
    mxc_status status =
        mxc_cublaslt_gemm(cublaslt, projection, (mxc_cublaslt_options){0}, scratch, stream);
    if (status == MXC_UNSUPPORTED)
        status = mxc_cuda_gemm(cublaslt, projection, scratch, stream);
    return status == MXC_OK ? mxc_launch_rope_cast(job, &projection->d.data, stream) : status;
}

/* When it only `measures` the workspace, it launches nothing, and its status means nothing. */
static mxc_status run(void *cublaslt, const mxc_proj_rope *call, bool unfused, arena *workspace,
                      bool measures, void *stream) {
    rope_job job;
    mxc_gemm projection;
    const mxc_status status = mxc_plan_proj_rope(&job, &projection, call);
    if (status != MXC_OK || projection.m == 0 || projection.n == 0)
        return status;
    return !unfused && mxc_cuda_proj_rope_can_fuse(call)
               ? run_fused(&job, &projection, workspace, measures, stream)
               : run_chain(cublaslt, &job, &projection, workspace, stream);
}

size_t mxc_cuda_proj_rope_workspace(const mxc_proj_rope *call, bool unfused) {
    arena sizes = {NULL, 0};
    run(NULL, call, unfused, &sizes, true, NULL);
    return sizes.used;
}

mxc_status mxc_cuda_proj_rope(void *cublaslt, const mxc_proj_rope *call, bool unfused,
                              void *workspace, void *stream) {
    if ((uintptr_t)workspace % 256 != 0)
        return MXC_BAD_MEMORY;
    return run(cublaslt, call, unfused, &(arena){workspace, 0}, false, stream);
}
