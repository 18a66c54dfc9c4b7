#include "kernels/job.h"

/* Keeps every product of an index and a stride, and every padded size, inside int64_t. */
#define MAX_SPAN ((int64_t)1 << 48)

const char *mxc_status_text(mxc_status status) {
    switch (status) {
    case MXC_OK:
        return "success";
    case MXC_BAD_ARGUMENT:
        return "a missing argument, or an unknown rule, convention, axis, layout or block height";
    case MXC_BAD_FORMAT:
        return "a tensor has a format that this operation does not take";
    case MXC_BAD_SHAPE:
        return "the shapes of the tensors do not fit each other";
    case MXC_BAD_MEMORY:
        return "a pointer is null or not aligned to its element, or strides are unusable";
    case MXC_LAUNCH_FAILED:
        return "CUDA refused the launch";
    }
    return "unknown status";
}

static int64_t round_up(int64_t count, int64_t step) {
    return divide_up(count, step) * step;
}

int64_t mxc_blocked_bytes(int64_t lines, int64_t blocks_per_line) {
    return round_up(lines, SCALE_TILE_LINES) * round_up(blocks_per_line, SCALE_TILE_BLOCKS);
}

static mxc_tensor oriented(const mxc_tensor *t, mxc_axis axis) {
    if (axis == MXC_ROWWISE)
        return *t;
    return (mxc_tensor){t->data, t->format, t->cols, t->rows, t->col_stride, t->row_stride};
}

static bool stride_fits(int64_t count, int64_t stride) {
    return count == 1 || (stride >= -MAX_SPAN / count && stride <= MAX_SPAN / count);
}

static mxc_status check_memory(const mxc_tensor *t) {
    if (t->rows < 0 || t->cols < 0 || t->rows > MAX_SPAN || t->cols > MAX_SPAN)
        return MXC_BAD_SHAPE;
    if (t->rows == 0 || t->cols == 0)
        return MXC_OK;
    if (t->rows > MAX_SPAN / t->cols)
        return MXC_BAD_SHAPE;
    const bool aligned = (uintptr_t)t->data % (uintptr_t)mxc_unit_bytes(t->format) == 0;
    return t->data && aligned && stride_fits(t->rows, t->row_stride) &&
                   stride_fits(t->cols, t->col_stride)
               ? MXC_OK
               : MXC_BAD_MEMORY;
}

static mxc_status check_wide(const mxc_tensor *t) {
    if (!t)
        return MXC_BAD_ARGUMENT;
    if (t->format != MXC_F32 && t->format != MXC_BF16 && t->format != MXC_F16)
        return MXC_BAD_FORMAT;
    return check_memory(t);
}

static mxc_status check_shape(const mxc_tensor *t, int64_t rows, int64_t cols) {
    return t->rows == rows && t->cols == cols ? check_memory(t) : MXC_BAD_SHAPE;
}

/* A zero stride broadcasts an input, but would make an output's elements overwrite each other. */
static bool broadcasts(const mxc_tensor *t) {
    return t->rows > 0 && t->cols > 0 &&
           ((t->rows > 1 && t->row_stride == 0) || (t->cols > 1 && t->col_stride == 0));
}

static mxc_status plan_blocked(scale_grid *grid, const mxc_tensor *t, int64_t lines,
                               int64_t blocks) {
    const mxc_status status = check_memory(t);
    if (status != MXC_OK)
        return status;
    *grid = (scale_grid){*t, true, round_up(lines, SCALE_TILE_LINES),
                         round_up(blocks, SCALE_TILE_BLOCKS)};
    if (t->rows * t->cols != mxc_blocked_bytes(lines, blocks))
        return MXC_BAD_SHAPE;
    const bool contiguous =
        (t->cols == 1 || t->col_stride == 1) && (t->rows == 1 || t->row_stride == t->cols);
    return contiguous || t->rows * t->cols == 0 ? MXC_OK : MXC_BAD_MEMORY;
}

static mxc_status plan_blocks(block_job *job, const mxc_tensor *wide, const mxc_quantized *narrow,
                              mxc_axis axis, bool nvfp4, bool casts) {
    if (!narrow || (unsigned)axis > MXC_COLWISE || (unsigned)narrow->layout > MXC_BLOCKED)
        return MXC_BAD_ARGUMENT;
    mxc_status status = check_wide(wide);
    if (status != MXC_OK)
        return status;
    *job = (block_job){.wide = oriented(wide, axis),
                       .data = oriented(&narrow->data, axis),
                       .type = element_type_of(narrow->data.format),
                       .nvfp4 = nvfp4,
                       .block_lines = 1,
                       .block_length = nvfp4 ? MXC_NVFP4_BLOCK : MXC_MX_BLOCK};
    const bool fp4 = job->data.format == MXC_E2M1;
    if (!job->type.sign_bit || (nvfp4 && !fp4) ||
        narrow->scale.format != (nvfp4 ? MXC_UE4M3 : MXC_E8M0))
        return MXC_BAD_FORMAT;
    if (casts ? broadcasts(&narrow->data) || broadcasts(&narrow->scale) : broadcasts(wide))
        return MXC_BAD_MEMORY;

    const int64_t lines = job->wide.rows;
    const int64_t blocks = divide_up(job->wide.cols, job->block_length);
    status = check_shape(&job->data, lines, divide_up(job->wide.cols, fp4 ? 2 : 1));
    if (status != MXC_OK)
        return status;
    if (narrow->layout == MXC_BLOCKED)
        return plan_blocked(&job->scales, &narrow->scale, lines, blocks);
    job->scales = (scale_grid){oriented(&narrow->scale, axis), false, lines, blocks};
    return check_shape(&job->scales.tensor, lines, blocks);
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

static mx_scaling mx_scaling_for(const element_type *type, mxc_rule rule,
                                 mxc_convention convention) {
    const uint32_t carries[] = {
        [MXC_FLOOR] = 0,
        [MXC_CEIL] = F32_FRACTION,
        [MXC_EVEN] = 1U << (22 - type->fraction_bits),
        [MXC_RCEIL] = F32_FRACTION - (type->max & F32_FRACTION),
    };
    const uint32_t emax = (type->max >> 23) - 127;
    const bool keeps_specials = convention == MXC_TRANSFORMER_ENGINE;
    return (mx_scaling){carries[rule], emax, first_step(type, rule, emax),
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
        job->mx = mx_scaling_for(&job->type, rule, convention);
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
    job->block_lines = block_rows;
    return status;
}

mxc_status mxc_plan_nvfp4_dequantize(block_job *job, const mxc_quantized *in, const float *amax,
                                     mxc_convention convention, const mxc_tensor *y) {
    return plan_nvfp4(job, y, amax, convention, in, false);
}

mxc_status mxc_plan_amax(const mxc_tensor *x, mxc_convention convention, const float *amax) {
    return amax && is_convention(convention) ? check_wide(x) : MXC_BAD_ARGUMENT;
}

mxc_status mxc_plan_swizzle(swizzle_job *job, const mxc_tensor *plain, const mxc_tensor *blocked) {
    if (!plain || !blocked)
        return MXC_BAD_ARGUMENT;
    if (plain->format != blocked->format || mxc_unit_bytes(plain->format) != 1)
        return MXC_BAD_FORMAT;
    job->plain = *plain;
    const mxc_status status = check_memory(plain);
    return status == MXC_OK ? plan_blocked(&job->blocked, blocked, plain->rows, plain->cols)
                            : status;
}
