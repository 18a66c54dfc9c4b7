/* A checked repacking of weights, and its two kinds of piece. */
#ifndef KERNELS_GEMM_REPACK_JOB_H
#define KERNELS_GEMM_REPACK_JOB_H

#include "kernels/core/scaled.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct repack_job {
    mxc_tensor codes; /* of all groups */
    scale_grid scales;
    mxc_quantized out;
    int64_t rows, padded_rows, blocks; /* of each group, as are the rows of `scales` */
} repack_job;

typedef struct __attribute__((aligned(16))) code_vector {
    uint32_t word[4];
} code_vector;

mxc_status mxc_plan_repack(repack_job *job, const mxc_quantized *weights, int64_t groups,
                           const mxc_quantized *out);

/* `row` is one of the result's, and `col` a multiple of 16. */
KERNEL_FN void repack_vector(const repack_job *job, int64_t row, int64_t col) {
    const mxc_format format = job->codes.format;
    const int64_t in_group = row % job->padded_rows;
    const int64_t source = row / job->padded_rows * job->rows + in_group;
    const int count = in_group < job->rows ? count_within(col, 16, job->codes.cols) : 0;
    uint32_t bytes[16];
    for (int i = 0; i < 16; i++)
        bytes[i] = i < count ? *byte_at(&job->codes, source, col + i) : 0;
    code_vector vector = {{0}};
    if (has_nibbles(format))
        for (int i = 0; i < 16; i++)
            vector.word[i % 4] |=
                pack_pair(format, (bytes[i] | bytes[i] << 12) & 0x000F000F, i / 4);
    else
        for (int i = 0; i < 16; i += 2)
            vector.word[i / 2 % 4] |= pack_pair(format, bytes[i] | bytes[i + 1] << 16, i / 8);
    *(code_vector *)((char *)job->out.data.data + panel_row_offset(&job->out.data, row) +
                     panel_col_offset(format, col)) = vector;
}

/* The smallest E8M0 scale takes the kernels longer, so theirs are padded with ones. */
KERNEL_FN void repack_scale(const repack_job *job, int64_t row, int64_t block) {
    const mxc_tensor *to = &job->out.scale;
    const int64_t in_group = row % job->padded_rows;
    const bool exists = in_group < job->rows && block < job->blocks;
    const int64_t source =
        row_offset(&job->scales, row / job->padded_rows * job->scales.rows + in_group) +
        block_offset(&job->scales, block);
    const int64_t target = strip_offset(to->cols, row, block);
    if (is_wide(to->format))
        ((uint16_t *)to->data)[target] = exists ? ((uint16_t *)job->scales.tensor.data)[source] : 0;
    else
        ((uint8_t *)to->data)[target] =
            exists ? ((uint8_t *)job->scales.tensor.data)[source] : (to->format == MXC_E8M0) * 127;
}

#ifdef __cplusplus
}
#endif

#endif
