/* Checks what is particular to groups, and leaves the rest to the plan of an ungrouped call. */
#include "kernels/grouped/job.h"

#include "kernels/core/checks.h"
#include "kernels/gemm/mixed_plan.h"

int64_t mxc_grouped_lines(const mxc_groups *groups, mxc_scale_layout layout, int64_t rows) {
    const int64_t count = groups->counts.rows;
    const int tile = tile_rows(layout);
    if (layout == MXC_PLAIN || rows == 0 || count < 1)
        return rows;
    return tile * (groups->masked ? count * divide_up(rows / count, tile)
                                  : divide_up(rows, tile) + count - 1);
}

static mxc_status plan_groups(group_plan *plan, const mxc_groups *groups, int64_t rows,
                              mxc_scale_layout layout) {
    enum { MOST_GROUPS = 1 << 16 };
    if (!groups || !is_layout(layout))
        return MXC_BAD_ARGUMENT;
    const mxc_tensor *counts = &groups->counts;
    if (counts->format != MXC_INT32 && counts->format != MXC_INT64)
        return MXC_BAD_FORMAT;
    if (counts->rows < 1 || counts->rows > MOST_GROUPS || rows < 0 || rows > INT32_MAX ||
        (groups->masked && rows % counts->rows))
        return MXC_BAD_SHAPE;
    *plan =
        (group_plan){*groups, rows, groups->masked ? rows / counts->rows : rows, tile_rows(layout)};
    return mxc_check_shape(counts, counts->rows, 1);
}

/* Checks that a blocked tensor holds `stored_rows`, and keeps its first `rows`. */
static mxc_status shorten_blocked(mxc_tensor *scale, mxc_scale_layout layout, int64_t stored_rows,
                                  int64_t rows, int64_t length) {
    const int64_t blocks =
        divide_up(length, scale->format == MXC_UE4M3 ? MXC_NVFP4_BLOCK : MXC_MX_BLOCK);
    scale_grid grid;
    const mxc_status status = mxc_plan_blocked(&grid, layout, scale, stored_rows, blocks);
    const int64_t bytes = mxc_blocked_bytes(layout, rows, blocks);
    *scale = (mxc_tensor){scale->data, scale->format, 1, bytes, bytes, 1};
    return status;
}

static mxc_status ungroup_row_scales(const group_plan *plan, mxc_tensor *scale,
                                     mxc_scale_layout layout, int64_t length) {
    if (layout == MXC_PLAIN || !is_layout(layout))
        return MXC_OK;
    return shorten_blocked(scale, layout, mxc_grouped_lines(&plan->groups, layout, plan->rows),
                           plan->rows, length);
}

static mxc_status keep_first_share(const group_plan *plan, mxc_tensor *t) {
    const mxc_status status =
        t->rows % plan->groups.counts.rows ? MXC_BAD_SHAPE : mxc_check_memory(t);
    t->rows /= plan->groups.counts.rows;
    return status;
}

static mxc_status ungroup_cast(group_plan *plan, mxc_quantized *ungrouped, const mxc_groups *groups,
                               const mxc_tensor *x, const mxc_quantized *out) {
    mxc_status status = out ? mxc_check_wide(x) : MXC_BAD_ARGUMENT;
    if (status == MXC_OK)
        status = plan_groups(plan, groups, x->rows, out->layout);
    if (status != MXC_OK)
        return status;
    *ungrouped = *out;
    return ungroup_row_scales(plan, &ungrouped->scale, out->layout, x->cols);
}

mxc_status mxc_plan_grouped_amax(group_plan *plan, const mxc_groups *groups, const mxc_tensor *x,
                                 mxc_convention convention, const float *amax) {
    const mxc_status status = mxc_plan_amax(x, convention, amax);
    return status == MXC_OK ? plan_groups(plan, groups, x->rows, MXC_PLAIN) : status;
}

mxc_status mxc_plan_grouped_cast(group_plan *plan, block_job *job, const mxc_groups *groups,
                                 const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                                 const mxc_quantized *out) {
    mxc_quantized ungrouped;
    cast_jobs jobs = {0};
    mxc_status status = ungroup_cast(plan, &ungrouped, groups, x, out);
    if (status == MXC_OK)
        status = mxc_plan_cast(&jobs, x, rule, convention, &ungrouped, NULL);
    *job = jobs.rowwise;
    return status;
}

mxc_status mxc_plan_grouped_nvfp4_cast(group_plan *plan, block_job *job, const mxc_groups *groups,
                                       const mxc_tensor *x, const float *amax,
                                       mxc_convention convention, const mxc_quantized *out) {
    mxc_quantized ungrouped;
    const mxc_status status = ungroup_cast(plan, &ungrouped, groups, x, out);
    return status == MXC_OK ? mxc_plan_nvfp4_cast(job, x, amax, 1, convention, &ungrouped) : status;
}

static mxc_status ungroup_b(const group_plan *plan, mxc_gemm *gemm) {
    mxc_scaled *b = &gemm->b;
    const mxc_status status = keep_first_share(plan, &b->data);
    if (status != MXC_OK || b->scaling == MXC_UNSCALED)
        return status;
    if (b->layout == MXC_PLAIN || !is_layout(b->layout))
        return keep_first_share(plan, &b->scale);
    const int tile = tile_rows(b->layout);
    return shorten_blocked(&b->scale, b->layout,
                           plan->groups.counts.rows * divide_up(b->data.rows, tile) * tile,
                           b->data.rows, gemm->k);
}

static mxc_status ungroup_by_rows(const group_plan *plan, mxc_scaled *m, int64_t length) {
    if (m->scaling == MXC_UNSCALED)
        return MXC_OK;
    /* A block of 128 rows would straddle groups. */
    if (m->scaling == MXC_BLOCK128)
        return MXC_BAD_ARGUMENT;
    return m->scaling == MXC_SCALAR ? keep_first_share(plan, &m->scale)
                                    : ungroup_row_scales(plan, &m->scale, m->layout, length);
}

mxc_status mxc_plan_grouped_gemm(group_plan *plan, gemm_job *job, const mxc_groups *groups,
                                 const mxc_gemm *gemm, arena *workspace) {
    if (!gemm)
        return MXC_BAD_ARGUMENT;
    mxc_gemm ungrouped = *gemm;
    mxc_status status = plan_groups(plan, groups, gemm->m, gemm->a.layout);
    if (status == MXC_OK)
        status = ungroup_by_rows(plan, &ungrouped.a, gemm->k);
    if (status == MXC_OK)
        status = ungroup_b(plan, &ungrouped);
    if (status == MXC_OK)
        status = ungroup_by_rows(plan, &ungrouped.d, gemm->n);
    return status == MXC_OK ? mxc_plan_gemm(job, &ungrouped, workspace) : status;
}

size_t mxc_grouped_gemm_workspace(const mxc_groups *groups, const mxc_gemm *gemm) {
    group_plan plan;
    gemm_job job;
    arena sizes = {NULL, 0};
    if (mxc_plan_grouped_gemm(&plan, &job, groups, gemm, &sizes) == MXC_OK)
        mxc_plan_mixed(&job, &plan, &sizes);
    return sizes.used;
}
