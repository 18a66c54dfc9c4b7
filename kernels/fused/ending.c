#include "kernels/fused/ending.h"

#include "kernels/cast/fp8_job.h"
#include "kernels/core/checks.h"

static mxc_quantized quantized(const mxc_scaled *y) {
    return y ? (mxc_quantized){y->data, y->scale, y->layout} : (mxc_quantized){0};
}

/* `results` is only looked at for its shape. */
static mxc_status plan_cast(cast_output *out, const mxc_ending *ending, const mxc_tensor *results) {
    const mxc_scaled *y = ending->y;
    const mxc_quantized rows = quantized(y);
    if (!y || y->scaling == MXC_MX || y->scaling == MXC_NVFP4) {
        cast_jobs jobs;
        const mxc_status status =
            y && y->scaling == MXC_NVFP4
                ? mxc_plan_nvfp4_cast(&jobs.rowwise, results, ending->amax, 1, MXC_DEFAULT, &rows)
                : mxc_plan_cast(&jobs, results, ending->rule, MXC_DEFAULT, y ? &rows : NULL,
                                ending->y_col);
        if (status == MXC_OK && y)
            *out = mxc_cast_output(&jobs.rowwise);
        return status;
    }
    if (has_fp32_scales(y->scaling)) {
        fp8_job job = {0};
        const mxc_status status = mxc_plan_fp8_cast(&job, results, ending->power_of_two, y);
        *out = (cast_output){.to = job.out, .power_of_two = ending->power_of_two};
        return status;
    }
    bool in_scale = false;
    out->divisor = ending->divisor;
    const mxc_status status = mxc_plan_scaled(&out->to, y, results->rows, results->cols, &in_scale);
    return status == MXC_OK && mxc_broadcasts(&y->data) ? MXC_BAD_MEMORY : status;
}

mxc_status mxc_plan_ending(cast_output *first, const mxc_ending *ending, int64_t rows, int64_t cols,
                           bool has_whole_rows, arena *workspace) {
    static float stand_in;
    const mxc_scaled *y = ending ? ending->y : NULL;
    if (!ending || (y && ending->y_col && y->scaling != MXC_MX))
        return MXC_BAD_ARGUMENT;
    const int64_t pitch = divide_up(cols, 4) * 4;
    mxc_tensor results = {&stand_in, MXC_F32, rows, cols, pitch, 1};
    *first = (cast_output){0};
    const mxc_status status = plan_cast(first, ending, &results);
    if (status != MXC_OK)
        return status;
    if (!y || ending->y_col || y->scaling == MXC_SCALAR || y->scaling == MXC_BLOCK128 ||
        (y->scaling == MXC_OUTER && (!has_whole_rows || cols == 0))) {
        results.data = arena_take(workspace, (int64_t)sizeof(float) * rows * pitch);
        *first = (cast_output){.to = {.data = results}};
    }
    return MXC_OK;
}

mxc_status mxc_finish_ending(const cast_output *first, const mxc_ending *ending, void *stream) {
    const mxc_scaled *y = ending->y;
    const mxc_quantized rows = quantized(y);
    if (y && y->scaling == first->to.scaling)
        return MXC_OK;
    if (y && has_fp32_scales(y->scaling))
        return mxc_cuda_fp8_cast(&first->to.data, ending->power_of_two, y, stream);
    return mxc_cuda_cast(&first->to.data, ending->rule, MXC_DEFAULT, y ? &rows : NULL,
                         ending->y_col, stream);
}
