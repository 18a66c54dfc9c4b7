#include "kernels/core/checks.h"

#include "kernels/core/repacked.h"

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
    case MXC_LIBRARY_FAILED:
        return "cuBLASLt reported an error while an algorithm was chosen";
    case MXC_UNSUPPORTED:
        return "no kernel or algorithm of cuBLASLt takes this call on this GPU";
    }
    return "unknown status";
}

static int64_t round_up(int64_t count, int64_t step) {
    return divide_up(count, step) * step;
}

static int64_t padded_blocks(mxc_scale_layout layout, int64_t blocks) {
    return round_up(blocks, layout == MXC_BLOCKED_CDNA4 ? 8 : SCALE_TILE_BLOCKS);
}

int64_t mxc_blocked_bytes(mxc_scale_layout layout, int64_t lines, int64_t blocks_per_line) {
    return layout == MXC_PLAIN
               ? lines * blocks_per_line
               : round_up(lines, tile_rows(layout)) * padded_blocks(layout, blocks_per_line);
}

static bool stride_fits(int64_t count, int64_t stride) {
    return count == 1 || (stride >= -MAX_SPAN / count && stride <= MAX_SPAN / count);
}

mxc_status mxc_check_memory(const mxc_tensor *t) {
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

mxc_status mxc_check_wide(const mxc_tensor *t) {
    if (!t)
        return MXC_BAD_ARGUMENT;
    if (t->format != MXC_F32 && t->format != MXC_BF16 && t->format != MXC_F16)
        return MXC_BAD_FORMAT;
    return mxc_check_memory(t);
}

mxc_status mxc_check_shape(const mxc_tensor *t, int64_t rows, int64_t cols) {
    return t->rows == rows && t->cols == cols ? mxc_check_memory(t) : MXC_BAD_SHAPE;
}

bool mxc_broadcasts(const mxc_tensor *t) {
    return t->rows > 0 && t->cols > 0 &&
           ((t->rows > 1 && t->row_stride == 0) || (t->cols > 1 && t->col_stride == 0));
}

mxc_status mxc_plan_blocked(scale_grid *grid, mxc_scale_layout layout, const mxc_tensor *t,
                            int64_t rows, int64_t blocks) {
    const mxc_status status = mxc_check_memory(t);
    if (status != MXC_OK)
        return status;
    *grid =
        (scale_grid){*t, layout, round_up(rows, tile_rows(layout)), padded_blocks(layout, blocks)};
    if (t->rows * t->cols != grid->rows * grid->blocks)
        return MXC_BAD_SHAPE;
    const bool contiguous =
        (t->cols == 1 || t->col_stride == 1) && (t->rows == 1 || t->row_stride == t->cols);
    return contiguous || t->rows * t->cols == 0 ? MXC_OK : MXC_BAD_MEMORY;
}

static mxc_status check_contiguous(const mxc_tensor *t, mxc_tensor wanted) {
    const mxc_status status = mxc_check_shape(t, wanted.rows, wanted.cols);
    if (status != MXC_OK || t->rows * t->cols == 0)
        return status;
    return t->col_stride == 1 && t->row_stride == t->cols && (uintptr_t)t->data % 16 == 0
               ? MXC_OK
               : MXC_BAD_MEMORY;
}

mxc_status mxc_check_repacked(const mxc_tensor *data, const mxc_tensor *scale, int64_t rows,
                              int64_t cols, int64_t blocks, bool *in_scale) {
    const mxc_status status =
        rows > MAX_SPAN || cols > MAX_SPAN
            ? MXC_BAD_SHAPE
            : check_contiguous(data, repacked_codes(data->format, rows, cols));
    *in_scale = status == MXC_OK;
    return *in_scale ? check_contiguous(scale, repacked_scales(scale->format, rows, blocks))
                     : status;
}
