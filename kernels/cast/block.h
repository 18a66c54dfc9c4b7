/* One block at any strides: the body of the portable kernels. */
#ifndef KERNELS_CAST_BLOCK_H
#define KERNELS_CAST_BLOCK_H

#include "kernels/cast/draws.h"
#include "kernels/cast/job.h"

KERNEL_FN uint32_t run_amax(const mxc_tensor *x, int64_t row, int64_t start, int length,
                            uint32_t limit) {
    uint32_t amax = 0;
    for (int i = 0; i < length; i++) {
        const uint32_t magnitude = bits_of(load_wide(x, row, start + i)) & F32_MAGNITUDE;
        amax = larger(amax, magnitude > limit ? 0 : magnitude);
    }
    return amax;
}

KERNEL_FN void encode_run(const block_job *job, int64_t row, int64_t start, int length,
                          float multiplier) {
    /* Copies, because a byte store could otherwise change them as far as the compiler knows. */
    const mxc_tensor x = job->wide;
    const mxc_tensor data = job->data;
    const element_type type = job->type;
    uint32_t low_nibble = 0;
    for (int i = 0; i < length; i++) {
        const uint32_t code = encode_element(load_wide(&x, row, start + i) * multiplier, &type);
        if (data.format != MXC_E2M1) {
            *byte_at(&data, row, start + i) = (uint8_t)code;
        } else if (i % 2 == 1) {
            *byte_at(&data, row, (start + i) / 2) = (uint8_t)(low_nibble | code << 4);
        } else {
            low_nibble = code;
            if (i == length - 1)
                *byte_at(&data, row, (start + i) / 2) = (uint8_t)code;
        }
    }
}

KERNEL_FN void draw_run(const block_job *job, int64_t row, int64_t start, int length,
                        float multiplier) {
    for (int64_t first = start; first < start + length; first += DRAWS_PER_COUNTER) {
        const draws random = draws_at(*job->seed, row, first / DRAWS_PER_COUNTER);
        const int count = count_within(first, DRAWS_PER_COUNTER, start + length);
        uint32_t codes = 0;
        for (int i = 0; i < count; i++) {
            const float scaled = load_wide(&job->wide, row, first + i) * multiplier;
            codes |= encode_element(drawn_value(scaled, draw_of(&random, i)), &job->type) << 4 * i;
        }
        for (int i = 0; i < count; i += 2)
            *byte_at(&job->data, row, (first + i) / 2) = (uint8_t)(codes >> 4 * i);
    }
}

KERNEL_FN block_scale scale_for_amax(const block_job *job, uint32_t amax) {
    if (!job->nvfp4)
        return mx_scale(amax, &job->mx);
    const nvfp4_scaling scaling = nvfp4_scaling_for(job->amax, job->convention);
    return nvfp4_scale(amax, &scaling);
}

/* `block_row` counts groups of job->block_rows rows. Blocks in the padding get scale byte 0. */
KERNEL_FN void cast_block(const block_job *job, int64_t block_row, int64_t block) {
    const int64_t first_row = block_row * job->block_rows;
    const int64_t start = block * job->block_length;
    const int length = count_within(start, job->block_length, job->wide.cols);
    const int rows = length ? count_within(first_row, job->block_rows, job->wide.rows) : 0;
    const uint32_t limit = job->mx.skip_nan ? F32_INF : F32_MAGNITUDE;

    uint32_t amax = 0;
    for (int i = 0; i < rows; i++)
        amax = larger(amax, run_amax(&job->wide, first_row + i, start, length, limit));
    const block_scale scale = scale_for_amax(job, amax);
    for (int i = 0; i < rows; i++)
        if (job->seed)
            draw_run(job, first_row + i, start, length, scale.multiplier);
        else
            encode_run(job, first_row + i, start, length, scale.multiplier);
    for (int i = 0; i < count_within(first_row, job->block_rows, job->scales.rows); i++)
        *scale_at(&job->scales, first_row + i, block) = (uint8_t)(i < rows ? scale.byte : 0);
}

KERNEL_FN float decode_scale(const block_job *job, uint32_t byte) {
    return job->nvfp4 ? nvfp4_decode_scale(byte, job->amax, job->convention) : decode_e8m0(byte);
}

KERNEL_FN void dequantize_element(const block_job *job, int64_t row, int64_t index, float scale) {
    const uint32_t code = code_at(&job->data, row, index);
    store_wide(&job->wide, row, index, decode_element(code, &job->type) * scale);
}

#endif
