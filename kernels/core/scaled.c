#include "kernels/core/scaled.h"

#include "kernels/core/checks.h"

static const struct {
    mxc_format format;
    int row_shift, block_shift;
} scalings[] = {
    [MXC_UNSCALED] = {MXC_F32, ALL_SHIFT, ALL_SHIFT},
    [MXC_SCALAR] = {MXC_F32, ALL_SHIFT, ALL_SHIFT},
    [MXC_OUTER] = {MXC_F32, 0, ALL_SHIFT},
    [MXC_VEC128] = {MXC_F32, 0, 7},
    [MXC_BLOCK128] = {MXC_F32, 7, 7},
    [MXC_MX] = {MXC_E8M0, 0, 5},
    [MXC_NVFP4] = {MXC_UE4M3, 0, 4},
};

static bool takes_scaling(mxc_format format, mxc_scaling scaling) {
    const uint32_t sign_bit = element_type_of(format).sign_bit;
    if (scaling == MXC_UNSCALED)
        return sign_bit || (unsigned)format <= MXC_F16;
    if (has_fp32_scales(scaling))
        return sign_bit == 0x80;
    return scaling == MXC_MX ? sign_bit != 0 : format == MXC_E2M1;
}

static int64_t scale_count(int64_t elements, int shift) {
    return shift == ALL_SHIFT ? 1 : divide_up(elements, (int64_t)1 << shift);
}

static scaled_matrix without_scales(const mxc_scaled *given) {
    return (scaled_matrix){.data = given->data,
                           .type = element_type_of(given->data.format),
                           .scaling = given->scaling,
                           .row_shift = scalings[given->scaling].row_shift,
                           .block_shift = scalings[given->scaling].block_shift};
}

static int64_t stored_cols(mxc_format format, int64_t cols) {
    return format == MXC_E2M1 ? cols - cols / 2 : cols;
}

mxc_status mxc_plan_scaled(scaled_matrix *matrix, const mxc_scaled *given, int64_t rows,
                           int64_t cols, bool *in_scale) {
    const mxc_scaling scaling = given->scaling;
    const bool blocked = given->layout != MXC_PLAIN;
    *in_scale = false;
    if ((unsigned)scaling > MXC_NVFP4 || !is_layout(given->layout) ||
        (blocked && has_fp32_scales(scaling)))
        return MXC_BAD_ARGUMENT;
    if (!takes_scaling(given->data.format, scaling))
        return MXC_BAD_FORMAT;
    *matrix = without_scales(given);
    const mxc_status status =
        mxc_check_shape(&given->data, rows, stored_cols(given->data.format, cols));
    if (status != MXC_OK || scaling == MXC_UNSCALED)
        return status;

    *in_scale = true;
    if (given->scale.format != scalings[scaling].format)
        return MXC_BAD_FORMAT;
    const int64_t scale_rows = scale_count(rows, matrix->row_shift);
    const int64_t blocks = scale_count(cols, matrix->block_shift);
    if (blocked)
        return mxc_plan_blocked(&matrix->scales, given->layout, &given->scale, scale_rows, blocks);
    matrix->scales = (scale_grid){given->scale, MXC_PLAIN, scale_rows, blocks};
    return mxc_check_shape(&given->scale, scale_rows, blocks);
}

mxc_status mxc_plan_weights(scaled_matrix *matrix, const mxc_scaled *given, int64_t rows,
                            int64_t cols, bool *in_scale) {
    if (given->layout != MXC_REPACKED)
        return mxc_plan_scaled(matrix, given, rows, cols, in_scale);
    const mxc_tensor *scale = &given->scale;
    *in_scale = false;
    if (given->scaling != MXC_MX && given->scaling != MXC_NVFP4)
        return MXC_BAD_ARGUMENT;
    if (!takes_scaling(given->data.format, given->scaling) || given->data.format > MXC_E2M1)
        return MXC_BAD_FORMAT;
    *in_scale = true;
    if (scale->format != scalings[given->scaling].format)
        return MXC_BAD_FORMAT;
    *matrix = without_scales(given);
    matrix->scales = (scale_grid){*scale, MXC_REPACKED, scale->rows, scale->cols};
    return mxc_check_repacked(&given->data, scale, rows, stored_cols(given->data.format, cols),
                              scale_count(cols, matrix->block_shift), in_scale);
}
