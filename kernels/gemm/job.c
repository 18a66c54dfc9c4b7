#include "kernels/gemm/job.h"

#include <stdio.h>

#include "kernels/core/checks.h"

typedef struct culprit {
    const char *name;
    bool in_scale;
} culprit;

static mxc_status check_result(const mxc_gemm *gemm, bool *in_scale) {
    const mxc_scaled *d = &gemm->d;
    scaled_matrix planned;
    const mxc_status status = mxc_plan_scaled(&planned, d, gemm->m, gemm->n, in_scale);
    if (status != MXC_OK)
        return status;
    if (has_fp32_scales(d->scaling) || (unsigned)gemm->rule > MXC_RCEIL)
        return MXC_BAD_ARGUMENT;
    if (d->scaling != MXC_UNSCALED && mxc_broadcasts(&d->scale))
        return MXC_BAD_MEMORY;
    *in_scale = false;
    if (d->scaling == MXC_UNSCALED && d->data.format > MXC_E5M2)
        return MXC_BAD_FORMAT;
    return mxc_broadcasts(&d->data) ? MXC_BAD_MEMORY : MXC_OK;
}

static mxc_status check_gemm(gemm_job *job, const mxc_gemm *gemm, culprit *blamed) {
    *blamed = (culprit){"the call", false};
    if (!gemm)
        return MXC_BAD_ARGUMENT;
    if (gemm->m < 0 || gemm->n < 0 || gemm->k < 0)
        return MXC_BAD_SHAPE;
    blamed->name = "alpha";
    if (gemm->alpha && (gemm->a.scaling != MXC_NVFP4 && gemm->b.scaling != MXC_NVFP4))
        return MXC_BAD_ARGUMENT;
    blamed->name = "a";
    mxc_status status = mxc_plan_scaled(&job->a, &gemm->a, gemm->m, gemm->k, &blamed->in_scale);
    if (status != MXC_OK)
        return status;
    blamed->name = "b";
    status = mxc_plan_weights(&job->b, &gemm->b, gemm->n, gemm->k, &blamed->in_scale);
    if (status != MXC_OK)
        return status;
    blamed->name = "d";
    return check_result(gemm, &blamed->in_scale);
}

const char *mxc_gemm_problem(const mxc_gemm *gemm) {
    static const char *const causes[] = {
        [MXC_BAD_ARGUMENT] = "is missing, or has a scaling, layout or rule that does not apply",
        [MXC_BAD_FORMAT] = "has the wrong format for its scaling",
        [MXC_BAD_SHAPE] = "has the wrong shape for m, n, k and its scaling",
        [MXC_BAD_MEMORY] = "is null, is not aligned to its element, or has unusable strides"};
    static _Thread_local char text[128];
    gemm_job job;
    culprit blamed;
    const mxc_status status = check_gemm(&job, gemm, &blamed);
    if (status == MXC_OK)
        return NULL;
    snprintf(text, sizeof text, "%s%s %s", blamed.name, blamed.in_scale ? "_scale" : "",
             causes[status]);
    return text;
}

mxc_status mxc_plan_gemm(gemm_job *job, const mxc_gemm *gemm, arena *workspace) {
    culprit blamed;
    const mxc_status status = check_gemm(job, gemm, &blamed);
    if (status != MXC_OK)
        return status;
    job->d = gemm->d.data;
    if (gemm->d.scaling != MXC_UNSCALED) {
        const int64_t pitch = divide_up(gemm->n, 8) * 8;
        job->d = (mxc_tensor){
            arena_take(workspace, 4 * gemm->m * pitch), MXC_F32, gemm->m, gemm->n, pitch, 1};
    }
    job->d_type = element_type_of(job->d.format);
    job->k = gemm->k;
    job->alpha = gemm->alpha;
    job->rounds_weights = false;
    return MXC_OK;
}
