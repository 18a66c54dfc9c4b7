#include "kernels/gemm/mixed_plan.h"

static bool has_block_factors(const scaled_matrix *m) {
    return m->scaling == MXC_VEC128 || m->scaling == MXC_BLOCK128;
}

static weight_form form_of(const gemm_job *job) {
    const scaled_matrix *b = &job->b;
    const mxc_format format = b->data.format;
    const bool is_fp8 = format == MXC_E4M3 || format == MXC_E5M2;
    if (is_int4(format) && job->rounds_weights)
        return ROUNDED_INT4;
    if (is_int4(format))
        return b->block_shift == 7 ? INT4_BY_128 : INT4_BY_32;
    if (has_block_factors(b))
        return is_fp8 ? FP8_BY_128 : NO_FORM;
    if (has_block_factors(&job->a))
        return is_fp8 && has_fp32_scales(b->scaling) ? FP8_BY_128 : NO_FORM;
    if (format == MXC_E2M1)
        return b->scaling == MXC_NVFP4 ? NVFP4_NIBBLES : MX_NIBBLES;
    return format >= MXC_E4M3 && format <= MXC_E3M2 ? MX_BYTES : WIDE_WEIGHTS;
}

/* The type that both factors have in the tensor cores; or fp32, if no 16-bit one holds them. */
static mxc_format common_type(const gemm_job *job, weight_form form) {
    const mxc_format a = job->a.data.format;
    const mxc_format b = job->b.data.format;
    const bool a_fits_f16 = a != MXC_BF16 && job->a.scaling < MXC_MX;
    if (a == MXC_F32 || b == MXC_F32 || (b == MXC_F16 && !a_fits_f16))
        return MXC_F32;
    if (is_int4(b))
        return a;
    return b == MXC_F16 || (form == FP8_BY_128 && a_fits_f16) ? MXC_F16 : MXC_BF16;
}

mixed_plan mxc_plan_mixed(const gemm_job *job, const group_plan *groups, arena *workspace) {
    /* TMA's coordinates and the numbers of the tiles have 32 bits. */
    const int64_t longest = (1 << 30) - 1;
    mixed_plan plan = {*job,         groups ? *groups : (group_plan){.rows = 0},
                       form_of(job), job->a.data,
                       job->b.data,  1};
    const mxc_format type = common_type(job, plan.form);
    plan.weights.rows *= groups ? groups->groups.counts.rows : 1;
    if (type == MXC_F32 || job->k == 0 || plan.tokens.rows == 0 || plan.weights.rows == 0 ||
        job->k > longest || plan.tokens.rows > longest || plan.weights.rows > longest ||
        plan.tokens.rows * job->d.cols > longest << 6)
        plan.form = NO_FORM;
    /* So do the steps from scale to scale. */
    const mxc_tensor *scales = &job->b.scales.tensor;
    if (job->b.scales.layout == MXC_PLAIN &&
        stride_size(scales->row_stride) + stride_size(scales->col_stride) > longest / 32)
        plan.form = NO_FORM;
    /* Repacked weights have a line for each step of each row. */
    if (plan.form != NO_FORM && is_repacked(&job->b) &&
        plan.weights.rows * divide_up(job->k, PANEL_K) > longest)
        plan.form = NO_FORM;
    if (plan.form == NO_FORM)
        return plan;

    plan.planes = job->a.data.format == MXC_F16 && type == MXC_BF16 ? 2 : 1;
    if (plan.tokens.format != type || !suits_tma(&plan.tokens))
        plan.tokens = take_matrix(workspace, type, plan.planes * plan.tokens.rows, job->k);
    if (plan.form == WIDE_WEIGHTS && (plan.weights.format != type || !suits_tma(&plan.weights)))
        plan.weights = take_matrix(workspace, type, plan.weights.rows, job->k);
    else if (!suits_tma(&plan.weights))
        plan.weights =
            take_matrix(workspace, plan.weights.format, plan.weights.rows, plan.weights.cols);
    return plan;
}
