/* Chooses a path, and runs those that go through cuBLASLt. */
#include "kernels/cast/paths.h"
#include "kernels/core/device.h"
#include "kernels/gemm/cublaslt_setup.h"
#include "kernels/gemm/paths.h"

typedef enum gemm_path { LIBRARY, MIXED, WIDENED, GENERAL } gemm_path;

static bool widens_to_bf16(const scaled_matrix *m) {
    return m->data.format != MXC_F32 && m->data.format != MXC_F16 && !has_fp32_scales(m->scaling) &&
           !is_repacked(m);
}

static bool suits_library(const gemm_job *job) {
    const mxc_format format = job->a.data.format;
    return is_wide(format) && (job->d.format == MXC_F32 || job->d.format == format) &&
           !mxc_cublaslt_refusal(job, false);
}

static bool suits_mixed(const gemm_job *job) {
    arena sizes = {NULL, 0};
    const mixed_plan plan = mxc_plan_mixed(job, NULL, &sizes);
    return mxc_mixed_fits(&plan);
}

static bool suits_widening(const gemm_job *job) {
    return widens_to_bf16(&job->a) && widens_to_bf16(&job->b) && is_wide(job->d.format) &&
           job->d.col_stride == 1;
}

/* On Hopper, only in a large product is one wide copy of b cheaper than decoding each tile. */
static bool gains_from_widening(const gemm_job *job) {
    enum { FEW_ROWS = 32, MANY_ROWS = 4096, LONG_SIDE = 1024 };
    if (device_capability() != 90)
        return suits_widening(job) && job->d.rows > FEW_ROWS;
    const double products = (double)job->d.rows * (double)job->d.cols * (double)job->k;
    return suits_widening(job) && products >= 0x1p36 && job->d.rows >= MANY_ROWS &&
           job->d.cols >= LONG_SIDE && job->k >= LONG_SIDE && job->k % 8 == 0 &&
           rows_are_aligned(&job->d, 16);
}

static gemm_path path_for(const gemm_job *job) {
    if (job->k == 0 || job->d.rows == 0 || job->d.cols == 0)
        return GENERAL;
    if (suits_library(job))
        return LIBRARY;
    if (suits_mixed(job) && !gains_from_widening(job))
        return MIXED;
    return suits_widening(job) ? WIDENED : GENERAL;
}

mxc_status mxc_clear_spoiled_rows(const spoiled_rows *spoiled, void *stream) {
    return cudaMemsetAsync(spoiled->any, 0, spoiled->bytes, stream) == cudaSuccess
               ? MXC_OK
               : MXC_LAUNCH_FAILED;
}

mxc_status mxc_launch_widen(const scaled_matrix *from, const mxc_tensor *wide,
                            uint8_t *spoiled,      /* NOLINT(readability-non-const-parameter) */
                            uint32_t *any_spoiled, /* NOLINT(readability-non-const-parameter) */
                            void *stream) {
    const decode_job job = {
        .from = *from, .to = *wide, .exact = true, .spoiled = spoiled, .any_spoiled = any_spoiled};
    return mxc_launch_decode(&job, NULL, stream);
}

/* With an alpha, even a bf16 operand is copied, since that is where its NaNs are looked for. */
static scaled_matrix wide_form(const gemm_job *job, const scaled_matrix *m, arena *workspace) {
    if (m->data.format == MXC_BF16 && suits_tma(&m->data) && !job->alpha)
        return *m;
    return (scaled_matrix){.data = take_matrix(workspace, MXC_BF16, m->data.rows, job->k)};
}

/* Where cuBLASLt has no sound algorithm, the general kernel does it all. */
static mxc_status run_library(void *cublaslt, const gemm_job *job, arena *workspace, void *stream) {
    const mxc_status status =
        mxc_run_cublaslt(cublaslt, job, (mxc_cublaslt_options){0}, workspace, stream);
    return status == MXC_UNSUPPORTED ? mxc_launch_general_gemm(job, NULL, stream) : status;
}

static mxc_status run_widened(void *cublaslt, const gemm_job *job, arena *workspace, void *stream) {
    gemm_job wide = *job;
    wide.a = wide_form(job, &job->a, workspace);
    wide.b = wide_form(job, &job->b, workspace);
    const spoiled_rows spoiled = take_spoiled_rows(workspace, job->d.rows, job->d.cols);
    if (!workspace->memory)
        return run_library(cublaslt, &wide, workspace, stream);

    mxc_status status = mxc_clear_spoiled_rows(&spoiled, stream);
    if (status == MXC_OK && wide.a.data.data != job->a.data.data)
        status = mxc_launch_widen(&job->a, &wide.a.data, spoiled.a, spoiled.any, stream);
    if (status == MXC_OK && wide.b.data.data != job->b.data.data)
        status = mxc_launch_widen(&job->b, &wide.b.data, spoiled.b, spoiled.any, stream);
    if (status == MXC_OK)
        status = run_library(cublaslt, &wide, workspace, stream);
    return status == MXC_OK ? mxc_launch_general_gemm(job, &spoiled, stream) : status;
}

/* With an arena that has no memory, a path that needs some only takes its buffers. */
static mxc_status run_path(gemm_path path, void *cublaslt, const gemm_job *job, arena *workspace,
                           bool measures, void *stream) {
    if (path == LIBRARY)
        return run_library(cublaslt, job, workspace, stream);
    if (path == WIDENED)
        return run_widened(cublaslt, job, workspace, stream);
    const mixed_plan plan = path == MIXED ? mxc_plan_mixed(job, NULL, workspace) : (mixed_plan){0};
    if (measures || (workspace->used && !workspace->memory))
        return MXC_OK;
    return path == MIXED ? mxc_run_mixed(&plan, stream)
                         : mxc_launch_general_gemm(job, NULL, stream);
}

const char *mxc_cuda_gemm_path(const mxc_gemm *gemm) {
    static const char *const names[] = {
        [LIBRARY] = "library", [WIDENED] = "widened", [GENERAL] = "general"};
    gemm_job job;
    arena sizes = {NULL, 0};
    if (mxc_plan_gemm(&job, gemm, &sizes) != MXC_OK)
        return NULL;
    const gemm_path path = path_for(&job);
    if (path != MIXED)
        return names[path];
    const mixed_plan plan = mxc_plan_mixed(&job, NULL, &sizes);
    return mxc_mixed_path(&plan);
}

size_t mxc_cuda_gemm_workspace(const mxc_gemm *gemm) {
    gemm_job job;
    arena sizes = {NULL, 0};
    if (mxc_plan_gemm(&job, gemm, &sizes) == MXC_OK)
        run_path(path_for(&job), NULL, &job, &sizes, true, NULL);
    return sizes.used;
}

mxc_status mxc_cast_result(const gemm_job *job, const mxc_gemm *gemm, void *stream) {
    const mxc_quantized result = quantized_result(gemm);
    if (gemm->d.scaling == MXC_MX)
        return mxc_cuda_cast(&job->d, gemm->rule, MXC_DEFAULT, &result, NULL, stream);
    return gemm->d.scaling == MXC_NVFP4
               ? mxc_cuda_nvfp4_cast(&job->d, NULL, 1, MXC_DEFAULT, &result, stream)
               : MXC_OK;
}

mxc_status mxc_cuda_gemm(void *cublaslt, const mxc_gemm *gemm, void *workspace, void *stream) {
    gemm_job job;
    arena scratch = {workspace, 0};
    mxc_status status = mxc_plan_gemm(&job, gemm, &scratch);
    if (status != MXC_OK || gemm->m == 0 || gemm->n == 0)
        return status;
    if (!cublaslt)
        return MXC_BAD_ARGUMENT;
    if ((uintptr_t)workspace % 256 != 0)
        return MXC_BAD_MEMORY;
    status = run_path(path_for(&job), cublaslt, &job, &scratch, false, stream);
    if (scratch.used && !workspace)
        return MXC_BAD_ARGUMENT;
    return status == MXC_OK ? mxc_cast_result(&job, gemm, stream) : status;
}
