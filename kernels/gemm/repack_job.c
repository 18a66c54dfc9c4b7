/* The checks of a repacking, and its portable form. */
#include "kernels/gemm/repack_job.h"

#include "kernels/core/checks.h"

static bool can_be_repacked(mxc_format codes, mxc_format scales) {
    if (is_int4(codes))
        return scales == MXC_BF16 || scales == MXC_F16;
    return scales == MXC_E8M0 ? codes >= MXC_E4M3 && codes <= MXC_E2M1
                              : scales == MXC_UE4M3 && codes == MXC_E2M1;
}

static int64_t blocks_of(const mxc_quantized *weights) {
    const mxc_tensor *codes = &weights->data;
    if (is_int4(codes->format))
        return weights->scale.cols;
    return divide_up(codes->cols * (has_nibbles(codes->format) ? 2 : 1),
                     weights->scale.format == MXC_E8M0 ? MXC_MX_BLOCK : MXC_NVFP4_BLOCK);
}

static mxc_status plan_source(repack_job *job, const mxc_quantized *weights, int64_t groups) {
    if (!weights || !is_layout(weights->layout) ||
        (is_int4(weights->data.format) && weights->layout != MXC_PLAIN))
        return MXC_BAD_ARGUMENT;
    if (!can_be_repacked(weights->data.format, weights->scale.format))
        return MXC_BAD_FORMAT;
    mxc_status status = mxc_check_memory(&weights->data);
    if (status != MXC_OK)
        return status;
    if (groups < 1 || weights->data.rows % groups)
        return MXC_BAD_SHAPE;
    *job = (repack_job){
        .codes = weights->data, .rows = weights->data.rows / groups, .blocks = blocks_of(weights)};
    const int tile = tile_rows(weights->layout);
    const int64_t scale_rows = divide_up(job->rows, tile) * tile;
    job->scales = (scale_grid){weights->scale, MXC_PLAIN, 0, job->blocks};
    status = weights->layout == MXC_PLAIN
                 ? mxc_check_shape(&weights->scale, weights->data.rows, job->blocks)
                 : mxc_plan_blocked(&job->scales, weights->layout, &weights->scale,
                                    groups * scale_rows, job->blocks);
    job->scales.rows = scale_rows;
    job->padded_rows = divide_up(job->rows, PANEL_ROWS) * PANEL_ROWS;
    return status;
}

mxc_status mxc_describe_repacked(const mxc_quantized *weights, int64_t groups, mxc_quantized *out) {
    repack_job job;
    const mxc_status status = out ? plan_source(&job, weights, groups) : MXC_BAD_ARGUMENT;
    if (status != MXC_OK)
        return status;
    const int64_t rows = groups * job.padded_rows;
    *out = (mxc_quantized){repacked_codes(job.codes.format, rows, job.codes.cols),
                           repacked_scales(weights->scale.format, rows, job.blocks), MXC_REPACKED};
    return MXC_OK;
}

mxc_status mxc_plan_repack(repack_job *job, const mxc_quantized *weights, int64_t groups,
                           const mxc_quantized *out) {
    const mxc_status status =
        out && out->layout == MXC_REPACKED ? plan_source(job, weights, groups) : MXC_BAD_ARGUMENT;
    if (status != MXC_OK)
        return status;
    if (out->data.format != weights->data.format || out->scale.format != weights->scale.format)
        return MXC_BAD_FORMAT;
    job->out = *out;
    bool in_scale = false;
    return mxc_check_repacked(&out->data, &out->scale, groups * job->padded_rows, job->codes.cols,
                              job->blocks, &in_scale);
}

mxc_status mxc_cpu_repack(const mxc_quantized *weights, int64_t groups, const mxc_quantized *out) {
    repack_job job;
    const mxc_status status = mxc_plan_repack(&job, weights, groups, out);
    if (status != MXC_OK)
        return status;
    for (int64_t row = 0; row < out->data.rows; row++) {
        for (int64_t col = 0; col < out->data.cols; col += (int64_t)sizeof(code_vector))
            repack_vector(&job, row, col);
        for (int64_t block = 0; block < out->scale.cols; block++)
            repack_scale(&job, row, block);
    }
    return MXC_OK;
}
