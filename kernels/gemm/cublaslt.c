/* Runs a product with cuBLASLt. */
#include <cuda_runtime_api.h>

#include "kernels/gemm/cublaslt_choice.h"
#include "kernels/gemm/paths.h"
#include "kernels/gemm/scale_copy.h"

/* With no workspace, a copy has a stand-in: the heuristic looks only at a pointer's alignment. */
static const void *scales_to_read(const scale_copy *copy) {
    _Alignas(256) static const float stand_in;
    if (copy->to.rows == 0)
        return copy->from.scales.tensor.data;
    return copy->to.data ? copy->to.data : &stand_in;
}

static scale_copy take_scales(arena *workspace, const scaled_matrix *m) {
    mxc_tensor to = mxc_cublaslt_scale_layout(m);
    to.data = arena_take(workspace, mxc_unit_bytes(to.format) * to.rows * to.cols);
    return (scale_copy){*m, to};
}

mxc_status mxc_cublaslt_choose(void *cublaslt, const mxc_gemm *gemm, mxc_cublaslt_options options,
                               mxc_cublaslt_choice *choice) {
    gemm_job job;
    arena sizes = {NULL, 0};
    if (!cublaslt || !choice || options.rank < 0)
        return MXC_BAD_ARGUMENT;
    mxc_status status = mxc_plan_gemm(&job, gemm, &sizes);
    if (status != MXC_OK) {
        *choice = (mxc_cublaslt_choice){.refusal = mxc_gemm_problem(gemm)};
        return status;
    }
    const scale_copy a_scales = take_scales(&sizes, &job.a);
    const scale_copy b_scales = take_scales(&sizes, &job.b);
    cublaslt_plan plan;
    status = mxc_plan_cublaslt(&plan, cublaslt, &job, options, scales_to_read(&a_scales),
                               scales_to_read(&b_scales));
    *choice = plan.choice;
    return status;
}

mxc_status mxc_run_cublaslt(void *cublaslt, const gemm_job *job, mxc_cublaslt_options options,
                            arena *workspace, void *stream) {
    static const float one = 1;
    static const float zero = 0;
    const scale_copy a_scales = take_scales(workspace, &job->a);
    const scale_copy b_scales = take_scales(workspace, &job->b);
    float *device_zero = arena_take(workspace, sizeof zero);
    void *scratch = arena_take(workspace, CUBLASLT_SCRATCH_BYTES);
    if (!scratch)
        return MXC_OK;

    cublaslt_plan plan;
    mxc_status status = mxc_recall_cublaslt(&plan, cublaslt, job, options,
                                            scales_to_read(&a_scales), scales_to_read(&b_scales));
    if (status == MXC_OK)
        status = mxc_launch_scale_copy(&a_scales, stream);
    if (status == MXC_OK)
        status = mxc_launch_scale_copy(&b_scales, stream);
    if (status != MXC_OK)
        return status;
    /* This must come last. It also keeps cuBLASLt from starting while the kernel before it still
     * runs, when it could read alpha too early (NVIDIA's CUB-10409). */
    if (job->alpha && cudaMemsetAsync(device_zero, 0, sizeof zero, stream) != cudaSuccess)
        return MXC_LAUNCH_FAILED;
    cublaslt_setup *s = &plan.setup;
    const cublasStatus_t outcome =
        cublasLtMatmul(cublaslt, &s->product, job->alpha ? job->alpha : &one, job->b.data.data,
                       &s->b, job->a.data.data, &s->a, job->alpha ? device_zero : &zero,
                       is_wide(job->d.format) ? job->d.data : NULL, &s->c, job->d.data, &s->d,
                       &plan.algorithm, scratch, CUBLASLT_SCRATCH_BYTES, stream);
    return outcome == CUBLAS_STATUS_SUCCESS ? MXC_OK : MXC_LAUNCH_FAILED;
}

size_t mxc_cublaslt_workspace(const mxc_gemm *gemm) {
    gemm_job job;
    arena sizes = {NULL, 0};
    if (mxc_plan_gemm(&job, gemm, &sizes) == MXC_OK)
        mxc_run_cublaslt(NULL, &job, (mxc_cublaslt_options){0}, &sizes, NULL);
    return sizes.used;
}

mxc_status mxc_cublaslt_gemm(void *cublaslt, const mxc_gemm *gemm, mxc_cublaslt_options options,
                             void *workspace, void *stream) {
    gemm_job job;
    arena scratch = {workspace, 0};
    if (!cublaslt || !workspace || options.rank < 0)
        return MXC_BAD_ARGUMENT;
    if ((uintptr_t)workspace % 256 != 0)
        return MXC_BAD_MEMORY;
    mxc_status status = mxc_plan_gemm(&job, gemm, &scratch);
    if (status == MXC_OK)
        status = mxc_run_cublaslt(cublaslt, &job, options, &scratch, stream);
    return status == MXC_OK ? mxc_cast_result(&job, gemm, stream) : status;
}
