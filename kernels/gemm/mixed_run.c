/* Makes the copies of the operands that a mixed-input product needs, and runs the better kernel. */
#include "kernels/cast/paths.h"
#include "kernels/core/device.h"
#include "kernels/gemm/paths.h"
#include "kernels/layout/job.h"

static mxc_status widen_tokens(const mixed_plan *plan, void *stream) {
    decode_job job = {.from = plan->job.a, .to = plan->tokens, .exact = true};
    job.to.rows = job.from.data.rows;
    /* Only blocked scales lie in other places when there are groups. */
    const bool by_groups = has_groups(&plan->groups) && job.from.scales.layout != MXC_PLAIN;
    const mxc_status status = mxc_launch_decode(&job, by_groups ? &plan->groups : NULL, stream);
    if (status != MXC_OK || plan->planes == 1)
        return status;
    job.to = rows_from(job.to, job.to.rows, job.to.rows);
    job.remainder = true;
    return mxc_launch_decode(&job, NULL, stream);
}

static mxc_status copy_weights(const mixed_plan *plan, void *stream) {
    const scaled_matrix *b = &plan->job.b;
    const int64_t all_rows = plan->weights.rows;
    const mxc_tensor all = rows_from(b->data, 0, all_rows);
    if (plan->form != WIDE_WEIGHTS)
        return mxc_launch_byte_copy(&all, &plan->weights, stream);
    /* The blocked scales of each group end in padding. */
    const int64_t rows = b->scales.layout == MXC_PLAIN ? all_rows : b->data.rows;
    mxc_status status = MXC_OK;
    for (int64_t i = 0; status == MXC_OK && i * rows < all_rows; i++) {
        decode_job job = {
            .from = *b, .to = rows_from(plan->weights, i * rows, rows), .exact = true};
        job.from.data = rows_from(all, i * rows, rows);
        job.from.scales = scale_rows_from(b->scales, i * b->scales.rows, b->scales.rows);
        status = mxc_launch_decode(&job, NULL, stream);
    }
    return status;
}

bool mxc_mixed_fits(const mixed_plan *plan) {
    return plan->form != NO_FORM && (device_capability() == 90 || mxc_few_rows_fits(plan));
}

/* From 17 rows wgmma is faster, unless the weights are too few to make up for its longer start. */
static bool takes_few_rows(const mixed_plan *plan) {
    enum { FEW_WEIGHTS = 1 << 25 };
    const int64_t groups = has_groups(&plan->groups) ? plan->groups.groups.counts.rows : 1;
    const int64_t few_rows = plan->weights.rows * plan->job.k <= FEW_WEIGHTS ? 32 : 16;
    return device_capability() != 90 ||
           (plan->job.d.rows <= groups * few_rows && mxc_few_rows_fits(plan));
}

const char *mxc_mixed_path(const mixed_plan *plan) {
    return takes_few_rows(plan) ? mxc_few_rows_path(plan) : mxc_wgmma_path(plan);
}

mxc_status mxc_run_mixed(const mixed_plan *plan, void *stream) {
    mxc_status status = MXC_OK;
    if (plan->weights.data != plan->job.b.data.data)
        status = copy_weights(plan, stream);
    if (status == MXC_OK && plan->tokens.data != plan->job.a.data.data)
        status = widen_tokens(plan, stream);
    if (status != MXC_OK)
        return status;
    return takes_few_rows(plan) ? mxc_launch_few_rows(plan, stream)
                                : mxc_launch_wgmma(plan, stream);
}
