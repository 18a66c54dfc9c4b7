#include "kernels/cast/job.h"

#include "kernels/core/checks.h"

static mxc_tensor along_axis(const mxc_tensor *t, mxc_axis axis) {
    return axis == MXC_ROWWISE ? *t : transposed(t);
}

static mxc_status plan_blocks(block_job *job, const mxc_tensor *wide, const mxc_quantized *narrow,
                              mxc_axis axis, bool nvfp4, bool casts) {
    if (!narrow || (unsigned)axis > MXC_COLWISE || !is_layout(narrow->layout))
        return MXC_BAD_ARGUMENT;
    mxc_status status = mxc_check_wide(wide);
    if (status != MXC_OK)
        return status;
    *job = (block_job){.wide = along_axis(wide, axis),
                       .data = along_axis(&narrow->data, axis),
                       .type = element_type_of(narrow->data.format),
                       .nvfp4 = nvfp4,
                       .block_rows = 1,
                       .block_length = nvfp4 ? MXC_NVFP4_BLOCK : MXC_MX_BLOCK};
    const bool fp4 = job->data.format == MXC_E2M1;
    if (!job->type.sign_bit || (nvfp4 && !fp4) ||
        narrow->scale.format != (nvfp4 ? MXC_UE4M3 : MXC_E8M0))
        return MXC_BAD_FORMAT;
    if (casts ? mxc_broadcasts(&narrow->data) || mxc_broadcasts(&narrow->scale)
              : mxc_broadcasts(wide))
        return MXC_BAD_MEMORY;

    const int64_t rows = job->wide.rows;
    const int64_t blocks = divide_up(job->wide.cols, job->block_length);
    status = mxc_check_shape(&job->data, rows, divide_up(job->wide.cols, fp4 ? 2 : 1));
    if (status != MXC_OK)
        return status;
    if (narrow->layout != MXC_PLAIN)
        return mxc_plan_blocked(&job->scales, narrow->layout, &narrow->scale, rows, blocks);
    job->scales = (scale_grid){along_axis(&narrow->scale, axis), MXC_PLAIN, rows, blocks};
    return mxc_check_shape(&job->scales.tensor, rows, blocks);
}

/* The fp32 bits of the smallest maximum whose scale byte is 1. */
static uint32_t first_step(const element_type *type, mxc_rule rule, uint32_t emax) {
    /* Floats of the binade at byte 0 are subnormal for INT8, where emax is 0. */
    const uint32_t binade = emax ? emax << 23 : 0x00400000;
    const uint32_t halve = emax ? 0 : 1;
    const uint32_t next_binade = (emax + 1) << 23;
    switch (rule) {
    case MXC_FLOOR:
        return next_binade;
    case MXC_CEIL:
        return binade + 1;
    case MXC_EVEN:
        return next_binade - ((1U << (22 - type->fraction_bits)) >> halve);
    default:
        /* The quotient is subnormal here, so the first normal maximum past the edge rounds back. */
        return binade + ((type->max & F32_FRACTION) >> halve) + (emax ? 2 : 1);
    }
}

/* 127/64, as fp32 bits. */
enum { INT8_LARGEST = 0x3FFE0000 };

mx_scaling mxc_mx_scaling(const element_type *type, mxc_rule rule, mxc_convention convention) {
    /* The others multiply by 1/max. Only for INT8's does the next maximum up round back to 1. */
    const uint32_t steps_late = convention != MXC_DEFAULT && type->max == INT8_LARGEST;
    const uint32_t carries[] = {
        [MXC_FLOOR] = 0,
        [MXC_CEIL] = F32_FRACTION,
        [MXC_EVEN] = 1U << (22 - type->fraction_bits),
        [MXC_RCEIL] = F32_FRACTION - (type->max & F32_FRACTION) - steps_late,
    };
    const uint32_t emax = (type->max >> 23) - 127;
    const bool keeps_specials = convention == MXC_TRANSFORMER_ENGINE;
    return (mx_scaling){carries[rule], emax,
                        first_step(type, rule, emax) + (rule == MXC_RCEIL ? steps_late : 0),
                        keeps_specials ? 254 : 255, keeps_specials && type->nan_code};
}

static bool is_convention(mxc_convention convention) {
    return (unsigned)convention <= MXC_TRANSFORMER_ENGINE;
}

mxc_status mxc_plan_cast(cast_jobs *jobs, const mxc_tensor *x, mxc_rule rule,
                         mxc_convention convention, const mxc_quantized *rowwise,
                         const mxc_quantized *colwise) {
    if ((unsigned)rule > MXC_RCEIL || !is_convention(convention) || (!rowwise && !colwise))
        return MXC_BAD_ARGUMENT;
    memset(jobs, 0, sizeof *jobs);
    for (mxc_axis axis = MXC_ROWWISE; axis <= MXC_COLWISE; axis++) {
        const mxc_quantized *out = axis == MXC_ROWWISE ? rowwise : colwise;
        block_job *job = axis == MXC_ROWWISE ? &jobs->rowwise : &jobs->colwise;
        if (!out)
            continue;
        const mxc_status status = plan_blocks(job, x, out, axis, false, true);
        if (status != MXC_OK)
            return status;
        job->mx = mxc_mx_scaling(&job->type, rule, convention);
    }
    return MXC_OK;
}

mxc_status mxc_plan_dequantize(block_job *job, const mxc_quantized *in, mxc_axis axis,
                               const mxc_tensor *y) {
    return plan_blocks(job, y, in, axis, false, false);
}

static mxc_status plan_nvfp4(block_job *job, const mxc_tensor *wide, const float *amax,
                             mxc_convention convention, const mxc_quantized *narrow, bool casts) {
    if (!is_convention(convention))
        return MXC_BAD_ARGUMENT;
    const mxc_status status = plan_blocks(job, wide, narrow, MXC_ROWWISE, true, casts);
    job->amax = amax;
    job->convention = convention;
    return status;
}

mxc_status mxc_plan_nvfp4_cast(block_job *job, const mxc_tensor *x, const float *amax,
                               int block_rows, mxc_convention convention,
                               const mxc_quantized *out) {
    if (block_rows != 1 && block_rows != MXC_NVFP4_BLOCK)
        return MXC_BAD_ARGUMENT;
    const mxc_status status = plan_nvfp4(job, x, amax, convention, out, true);
    job->block_rows = block_rows;
    return status;
}

mxc_status mxc_plan_nvfp4_dequantize(block_job *job, const mxc_quantized *in, const float *amax,
                                     mxc_convention convention, const mxc_tensor *y) {
    return plan_nvfp4(job, y, amax, convention, in, false);
}

mxc_status mxc_plan_draws(block_job *job, mxc_status planned, const uint64_t *seed) {
    if (planned != MXC_OK)
        return planned;
    job->seed = seed;
    if (!seed)
        return MXC_BAD_ARGUMENT;
    return job->data.format == MXC_E2M1 ? MXC_OK : MXC_BAD_FORMAT;
}

mxc_status mxc_plan_amax(const mxc_tensor *x, mxc_convention convention, const float *amax) {
    return amax && is_convention(convention) ? mxc_check_wide(x) : MXC_BAD_ARGUMENT;
}
