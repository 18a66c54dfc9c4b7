/* A checked grouped call: a job over all rows, from which each group's own job is cut. */
#ifndef KERNELS_GROUPED_JOB_H
#define KERNELS_GROUPED_JOB_H

#include "kernels/cast/job.h"
#include "kernels/core/groups.h"
#include "kernels/gemm/job.h"

#ifdef __cplusplus
extern "C" {
#endif

mxc_status mxc_plan_grouped_amax(group_plan *plan, const mxc_groups *groups, const mxc_tensor *x,
                                 mxc_convention convention, const float *amax);
mxc_status mxc_plan_grouped_cast(group_plan *plan, block_job *job, const mxc_groups *groups,
                                 const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                                 const mxc_quantized *out);
mxc_status mxc_plan_grouped_nvfp4_cast(group_plan *plan, block_job *job, const mxc_groups *groups,
                                       const mxc_tensor *x, const float *amax,
                                       mxc_convention convention, const mxc_quantized *out);
mxc_status mxc_plan_grouped_gemm(group_plan *plan, gemm_job *job, const mxc_groups *groups,
                                 const mxc_gemm *gemm, arena *workspace);

KERNEL_FN block_job group_cast_job(const group_plan *plan, block_job job, group g) {
    job.wide = rows_from(job.wide, g.first_row, g.rows);
    job.data = rows_from(job.data, g.first_row, g.rows);
    job.scales = scale_rows_from(job.scales, g.first_scale_row, whole_tiles(plan, g.rows));
    job.amax = job.amax ? job.amax + g.index : NULL;
    return job;
}

KERNEL_FN gemm_job group_gemm_job(const group_plan *plan, gemm_job job, group g) {
    job.a.data = rows_from(job.a.data, g.first_row, g.rows);
    job.a.scales = job.a.scaling == MXC_SCALAR ? scale_rows_from(job.a.scales, g.index, 1)
                                               : scale_rows_from(job.a.scales, g.first_scale_row,
                                                                 whole_tiles(plan, g.rows));
    job.b.data = rows_from(job.b.data, g.index * job.b.data.rows, job.b.data.rows);
    job.b.scales = scale_rows_from(job.b.scales, g.index * job.b.scales.rows, job.b.scales.rows);
    job.d = rows_from(job.d, g.first_row, g.rows);
    job.alpha = job.alpha ? job.alpha + g.index : NULL;
    return job;
}

#ifdef __cplusplus
}
#endif

#endif
