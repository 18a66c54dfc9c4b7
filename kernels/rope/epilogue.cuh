/*
 * RoPE and both casts, by one warp, for a unit of 32 tokens by 64 features: a third of a head.
 * A lane holds 8 features of every fourth token, in fp32.
 */
#ifndef KERNELS_ROPE_EPILOGUE_CUH
#define KERNELS_ROPE_EPILOGUE_CUH

#include "kernels/cast/encode.cuh"
#include "kernels/rope/paths.h"

enum {
    UNIT_TOKENS = MXC_MX_BLOCK,
    UNIT_WIDTH = MXC_ROTARY_WIDTH,
    HEAD_UNITS = MXC_HEAD_WIDTH / UNIT_WIDTH,
    LANES_ACROSS = UNIT_WIDTH / RUN,
    TOKEN_STEP = 32 / LANES_ACROSS,
    LANE_TOKENS = UNIT_TOKENS / TOKEN_STEP
};

typedef float lane_values[LANE_TOKENS][RUN];

/* From shared or global memory. */
template <mxc_format Y>
KERNEL_FN void read_values(const char *source, float (&values)[RUN]) {
    wide_run<Y> run;
#pragma unroll
    for (int i = 0; i < RUN_WORDS<Y> / 4; i++) {
        const uint4 vector = ((const uint4 *)source)[i];
        memcpy(run.word + 4 * i, &vector, sizeof vector);
    }
#pragma unroll
    for (int i = 0; i < RUN; i++)
        values[i] = run_element<Y>(run, i);
}

template <bool ALIGNED>
KERNEL_FN wide_run<MXC_BF16> read_table(const mxc_tensor &table, int64_t token, unsigned col) {
    if (ALIGNED)
        return load_run<MXC_BF16>(wide_address<MXC_BF16>(table, token, col));
    const uint16_t *source =
        (const uint16_t *)table.data + token * table.row_stride + col * table.col_stride;
    wide_run<MXC_BF16> run;
#pragma unroll
    for (int i = 0; i < RUN / 2; i++)
        run.word[i] = source[2 * i * table.col_stride] |
                      (uint32_t)source[(2 * i + 1) * table.col_stride] << 16;
    return run;
}

/* Where a unit is. Tokens past the last repeat it, which changes no maximum. */
struct unit_place {
    const char *y; /* the head's first feature, for the unit's first token */
    int64_t pitch; /* in bytes */
    int64_t first_token, first_col;
    int tokens;
};

KERNEL_FN int lane_token(int i) {
    return i * TOKEN_STEP + (int)(threadIdx.x % 32 / LANES_ACROSS);
}

KERNEL_FN unsigned lane_col() {
    return threadIdx.x % LANES_ACROSS * RUN;
}

/* Pairs come in interleaved, and leave as halves. */
template <mxc_format Y, bool ALIGNED>
KERNEL_FN void read_rotated(const rope_job &job, const unit_place &at, lane_values &v) {
    const bool upper = lane_col() >= ROTARY_PAIRS;
    const unsigned first_pair = PLAIN_WIDTH + 2 * (lane_col() % ROTARY_PAIRS);
#pragma unroll
    for (int i = 0; i < LANE_TOKENS; i++) {
        const int token = min(lane_token(i), at.tokens - 1);
        const wide_run<MXC_BF16> cos =
            read_table<ALIGNED>(job.cos, at.first_token + token, lane_col());
        const wide_run<MXC_BF16> sin =
            read_table<ALIGNED>(job.sin, at.first_token + token, lane_col());
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float pairs[RUN];
            read_values<Y>(at.y + token * at.pitch + (first_pair + half * RUN) * WIDE_BYTES<Y>,
                           pairs);
#pragma unroll
            for (int j = 0; j < RUN / 2; j++) {
                const int col = half * RUN / 2 + j;
                const float p = pairs[2 * j];
                const float q = pairs[2 * j + 1];
                v[i][col] = fmaf(upper ? q : p, run_element<MXC_BF16>(cos, col),
                                 (upper ? p : -q) * run_element<MXC_BF16>(sin, col));
            }
        }
    }
}

static __device__ __noinline__ void store_bytes(uint8_t *target, int64_t stride, uint2 bytes) {
    for (int i = 0; i < RUN; i++)
        target[i * stride] = (uint8_t)((i < 4 ? bytes.x : bytes.y) >> 8 * (i % 4));
}

template <bool ALIGNED>
KERNEL_FN void store_eight(uint8_t *target, const mxc_tensor &of, uint2 bytes) {
    if (ALIGNED)
        *(uint2 *)target = bytes;
    else
        store_bytes(target, of.col_stride, bytes);
}

/* Of the maximum over this lane and those whose numbers differ from it in two bits. */
KERNEL_FN block_scale scale_among(const rope_job &job, uint32_t word, unsigned lower_bit) {
    word = larger(word, __shfl_xor_sync(WHOLE_WARP, word, (int)lower_bit));
    word = larger(word, __shfl_xor_sync(WHOLE_WARP, word, (int)(2 * lower_bit)));
    return mx_scale(word, &job.mx);
}

template <bool ALIGNED>
KERNEL_FN void cast_rows(const rope_job &job, const unit_place &at, int64_t col,
                         const lane_values &v) {
    uint8_t *data = byte_at(&job.data, at.first_token + lane_token(0), col);
    uint8_t *scale = byte_at(&job.scale, at.first_token + lane_token(0), col / MXC_MX_BLOCK);
#pragma unroll
    for (int i = 0; i < LANE_TOKENS; i++) {
        uint32_t word = bits_of(v[i][0]);
#pragma unroll
        for (int j = 1; j < RUN; j++)
            word = larger_magnitude(word, v[i][j]);
        const block_scale found = scale_among(job, word, 1);
        float scaled[RUN];
#pragma unroll
        for (int j = 0; j < RUN; j++)
            scaled[j] = v[i][j] * found.multiplier;
        const uint2 codes = {encode_fp8_four<MXC_E4M3>(scaled),
                             encode_fp8_four<MXC_E4M3>(scaled + 4)};
        if (lane_token(i) < at.tokens)
            store_eight<ALIGNED>(data, job.data, codes);
        if (lane_token(i) < at.tokens && lane_col() % MXC_MX_BLOCK == 0)
            *scale = (uint8_t)found.byte;
        data += TOKEN_STEP * job.data.row_stride;
        scale += TOKEN_STEP * job.scale.row_stride;
    }
}

template <bool ALIGNED>
KERNEL_FN void cast_columns(const rope_job &job, const unit_place &at, int64_t col,
                            lane_values &v) {
    uint32_t bytes[2] = {};
#pragma unroll
    for (int j = 0; j < RUN; j++) {
        uint32_t word = bits_of(v[0][j]);
#pragma unroll
        for (int i = 1; i < LANE_TOKENS; i++)
            word = larger_magnitude(word, v[i][j]);
        const block_scale found = scale_among(job, word, LANES_ACROSS);
        bytes[j / 4] |= found.byte << 8 * (j % 4);
#pragma unroll
        for (int i = 0; i < LANE_TOKENS; i++)
            v[i][j] *= found.multiplier;
    }
    if (lane_token(0) == 0)
        store_eight<ALIGNED>(byte_at(&job.scale_col, at.first_token / UNIT_TOKENS, col),
                             job.scale_col, uint2{bytes[0], bytes[1]});
    uint8_t *data = byte_at(&job.data_col, at.first_token + lane_token(0), col);
#pragma unroll
    for (int i = 0; i < LANE_TOKENS; i++, data += TOKEN_STEP * job.data_col.row_stride) {
        const uint2 codes = {encode_fp8_four<MXC_E4M3>(v[i]), encode_fp8_four<MXC_E4M3>(v[i] + 4)};
        if (lane_token(i) < at.tokens)
            store_eight<ALIGNED>(data, job.data_col, codes);
    }
}

template <mxc_format Y, bool ALIGNED>
KERNEL_FN void finish_unit(const rope_job &job, const unit_place &at, int unit) {
    const unsigned col = unit * UNIT_WIDTH + lane_col();
    lane_values v;
    if (unit == HEAD_UNITS - 1)
        read_rotated<Y, ALIGNED>(job, at, v);
    else
#pragma unroll
        for (int i = 0; i < LANE_TOKENS; i++)
            read_values<Y>(
                at.y + min(lane_token(i), at.tokens - 1) * at.pitch + col * WIDE_BYTES<Y>, v[i]);
    cast_rows<ALIGNED>(job, at, at.first_col + col, v);
    cast_columns<ALIGNED>(job, at, at.first_col + col, v);
}

#endif
