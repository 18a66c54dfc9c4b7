/* Grouped casts, and each group's largest magnitude, as jobs for the tiled kernels. */
#include "kernels/cast/paths.h"
#include "kernels/grouped/job.h"

static mxc_status cast_groups(const group_plan *plan, const block_job *job, mxc_status planned,
                              void *stream) {
    if (planned != MXC_OK)
        return planned;
    const cast_output out = mxc_cast_output(job);
    return mxc_launch_cast(&job->wide, &out, NULL, plan, stream);
}

mxc_status mxc_cuda_grouped_cast(const mxc_groups *groups, const mxc_tensor *x, mxc_rule rule,
                                 mxc_convention convention, const mxc_quantized *out,
                                 void *stream) {
    group_plan plan;
    block_job job;
    return cast_groups(
        &plan, &job, mxc_plan_grouped_cast(&plan, &job, groups, x, rule, convention, out), stream);
}

mxc_status mxc_cuda_grouped_nvfp4_cast(const mxc_groups *groups, const mxc_tensor *x,
                                       const float *amax, mxc_convention convention,
                                       const mxc_quantized *out, void *stream) {
    group_plan plan;
    block_job job;
    return cast_groups(&plan, &job,
                       mxc_plan_grouped_nvfp4_cast(&plan, &job, groups, x, amax, convention, out),
                       stream);
}

mxc_status mxc_cuda_grouped_amax(const mxc_groups *groups, const mxc_tensor *x,
                                 mxc_convention convention, float *amax, void *stream) {
    group_plan plan;
    const mxc_status status = mxc_plan_grouped_amax(&plan, groups, x, convention, amax);
    if (status != MXC_OK)
        return status;
    const scaled_matrix maxima = whole_maxima(amax, groups->counts.rows);
    return mxc_launch_amax(x, amax_limit(convention), &maxima, &plan, stream);
}
