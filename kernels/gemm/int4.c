/* The product with 4-bit integer weights, as a job for the mixed-input kernel. */
#include "kernels/core/checks.h"
#include "kernels/gemm/paths.h"

static mxc_status check_weights(const mxc_int4_gemm *gemm) {
    const int64_t rows = gemm->d.cols;
    const int64_t cols = divide_up(gemm->a.cols, 2);
    const int64_t blocks = divide_up(gemm->a.cols, gemm->group);
    if (gemm->layout == MXC_REPACKED)
        return mxc_check_repacked(&gemm->b, &gemm->b_scale, rows, cols, blocks, &(bool){false});
    const mxc_status status = mxc_check_shape(&gemm->b, rows, cols);
    return status == MXC_OK ? mxc_check_shape(&gemm->b_scale, rows, blocks) : status;
}

static mxc_status check_int4(const mxc_int4_gemm *gemm) {
    if (!gemm || (gemm->group != 32 && gemm->group != 64 && gemm->group != 128) ||
        (gemm->layout != MXC_PLAIN && gemm->layout != MXC_REPACKED))
        return MXC_BAD_ARGUMENT;
    const mxc_tensor *a = &gemm->a;
    if ((a->format != MXC_BF16 && a->format != MXC_F16) || !is_int4(gemm->b.format) ||
        gemm->b_scale.format != a->format || !is_wide(gemm->d.format))
        return MXC_BAD_FORMAT;
    mxc_status status = mxc_check_memory(a);
    if (status == MXC_OK)
        status = mxc_check_shape(&gemm->d, a->rows, gemm->d.cols);
    if (status == MXC_OK)
        status = check_weights(gemm);
    return status == MXC_OK && mxc_broadcasts(&gemm->d) ? MXC_BAD_MEMORY : status;
}

static gemm_job job_of(const mxc_int4_gemm *gemm) {
    const mxc_tensor *scales = &gemm->b_scale;
    return (gemm_job){.a = {.data = gemm->a},
                      .b = {.data = gemm->b,
                            .scales = {*scales, gemm->layout, scales->rows, scales->cols},
                            .block_shift = __builtin_ctz((unsigned)gemm->group)},
                      .d = gemm->d,
                      .k = gemm->a.cols,
                      .rounds_weights = gemm->rounds_weights};
}

static bool is_empty(const gemm_job *job) {
    return job->k == 0 || job->d.rows == 0 || job->d.cols == 0;
}

bool mxc_cuda_int4_gemm_fits(const mxc_int4_gemm *gemm) {
    if (check_int4(gemm) != MXC_OK)
        return true; /* so that the call itself names the mistake */
    arena sizes = {NULL, 0};
    const gemm_job job = job_of(gemm);
    const mixed_plan plan = mxc_plan_mixed(&job, NULL, &sizes);
    return is_empty(&job) || mxc_mixed_fits(&plan);
}

size_t mxc_cuda_int4_gemm_workspace(const mxc_int4_gemm *gemm) {
    arena sizes = {NULL, 0};
    if (check_int4(gemm) == MXC_OK) {
        const gemm_job job = job_of(gemm);
        mxc_plan_mixed(&job, NULL, &sizes);
    }
    return sizes.used;
}

mxc_status mxc_cuda_int4_gemm(const mxc_int4_gemm *gemm, void *workspace, void *stream) {
    const mxc_status status = check_int4(gemm);
    if (status != MXC_OK)
        return status;
    const gemm_job job = job_of(gemm);
    if (is_empty(&job))
        return mxc_launch_general_gemm(&job, NULL, stream);
    arena scratch = {workspace, 0};
    const mixed_plan plan = mxc_plan_mixed(&job, NULL, &scratch);
    if (!mxc_mixed_fits(&plan))
        return MXC_UNSUPPORTED;
    if (scratch.used && !workspace)
        return MXC_BAD_ARGUMENT;
    return (uintptr_t)workspace % 256 ? MXC_BAD_MEMORY : mxc_run_mixed(&plan, stream);
}
