/* Arithmetic on runs of eight elements held in registers, for the tuned casts. */
#ifndef KERNELS_CUDA_PACKED_CUH
#define KERNELS_CUDA_PACKED_CUH

#include <cuda_fp16.h>

#include "kernels/cuda/launch.cuh"

enum { RUN = 8 };

template <mxc_format IN>
struct wide_run {
    static constexpr int WORDS = IN == MXC_F32 ? 8 : 4;
    uint32_t word[WORDS];
};

template <mxc_format IN>
KERNEL_FN wide_run<IN> load_run(const mxc_tensor &x, int64_t row, int64_t col, bool inside) {
    wide_run<IN> run;
    const uint4 *source =
        (const uint4 *)((const char *)x.data + (row * x.row_stride + col) * (run.WORDS / 2));
#pragma unroll
    for (int i = 0; i < run.WORDS; i += 4) {
        const uint4 vector = inside ? __ldg(source + i / 4) : uint4{};
        run.word[i] = vector.x;
        run.word[i + 1] = vector.y;
        run.word[i + 2] = vector.z;
        run.word[i + 3] = vector.w;
    }
    return run;
}

/* The element in the low or high half of a word; a word of fp32 has only one. */
template <mxc_format IN>
KERNEL_FN float word_element(uint32_t word, int half) {
    if (IN == MXC_F32)
        return float_of(word);
    if (IN == MXC_BF16)
        return float_of(half ? word & 0xFFFF0000U : word << 16);
    return __half2float(__ushort_as_half((unsigned short)(half ? word >> 16 : word)));
}

template <mxc_format IN>
KERNEL_FN float run_element(const wide_run<IN> &run, int i) {
    return word_element<IN>(run.word[IN == MXC_F32 ? i : i / 2], i % 2);
}

/*
 * Maxima are taken over keys: magnitudes plus a bias, compared as signed integers, two at a time
 * for 16-bit inputs. With no bias NaN is the largest key. The bias below wraps NaN to negative
 * keys instead, so one kernel serves both conventions. The bias is also the key of zero.
 */
template <mxc_format IN>
KERNEL_FN uint32_t key_bias(bool skip_nan) {
    if (!skip_nan)
        return 0;
    return IN == MXC_F32 ? F32_FRACTION : IN == MXC_BF16 ? 0x007F007FU : 0x03FF03FFU;
}

template <mxc_format IN>
KERNEL_FN uint32_t key_of(uint32_t word, uint32_t bias) {
    return (word & (IN == MXC_F32 ? F32_MAGNITUDE : 0x7FFF7FFFU)) + bias;
}

template <mxc_format IN>
KERNEL_FN uint32_t larger_key(uint32_t a, uint32_t b) {
    return IN == MXC_F32 ? (uint32_t)max((int)a, (int)b) : __vmaxs2(a, b);
}

template <mxc_format IN>
KERNEL_FN uint32_t larger_key_of_lanes(uint32_t key, int lane_mask) {
    return larger_key<IN>(key, __shfl_xor_sync(WHOLE_WARP, key, lane_mask));
}

template <mxc_format IN>
KERNEL_FN uint32_t run_key(const wide_run<IN> &run, uint32_t key, uint32_t bias) {
#pragma unroll
    for (int i = 0; i < run.WORDS; i++)
        key = larger_key<IN>(key, key_of<IN>(run.word[i], bias));
    return key;
}

/* The fp32 bits of one half of a key. */
template <mxc_format IN>
KERNEL_FN uint32_t key_half_amax(uint32_t key, uint32_t bias, int half) {
    return bits_of(word_element<IN>(key - bias, half));
}

/* The fp32 bits of the larger half of a key. */
template <mxc_format IN>
KERNEL_FN uint32_t key_amax(uint32_t key, uint32_t bias) {
    if (IN != MXC_F32)
        key = larger_key<IN>(key, __byte_perm(key, 0, 0x1032));
    return key_half_amax<IN>(key, bias, 0);
}

/*
 * A tuned kernel is built for a carrier: E4M3, E5M2 or E2M1. FP6 rides on the FP8 format with the
 * same fraction width, scaled down until their subnormals coincide, so that the hardware rounds it.
 */
static inline mxc_format carrier_of(mxc_format format) {
    if (format == MXC_E2M3)
        return MXC_E4M3;
    return format == MXC_E3M2 ? MXC_E5M2 : format;
}

static inline bool has_carrier(mxc_format format) {
    return format >= MXC_E4M3 && format <= MXC_E2M1;
}

#define INSTANCE_FOR_CAST(job, kernel)                                                             \
    (carrier_of((job).data.format) == MXC_E4M3                                                     \
         ? INSTANCE_FOR_WIDE((job).wide.format, kernel, MXC_E4M3)                                  \
     : carrier_of((job).data.format) == MXC_E5M2                                                   \
         ? INSTANCE_FOR_WIDE((job).wide.format, kernel, MXC_E5M2)                                  \
         : INSTANCE_FOR_WIDE((job).wide.format, kernel, MXC_E2M1))

template <mxc_format CARRIER>
KERNEL_FN block_scale carried_mx_scale(uint32_t amax, const block_job &job) {
    block_scale scale = mx_scale(amax, &job.mx);
    if (CARRIER != MXC_E2M1 && job.data.format != CARRIER)
        scale.multiplier *= CARRIER == MXC_E4M3 ? 0x1p-6F : 0x1p-12F;
    return scale;
}

template <mxc_format CARRIER>
KERNEL_FN uint32_t encode_fp8_pair(float low, float high) {
#if __CUDA_ARCH__ >= 890
    unsigned short pair = 0;
    if (CARRIER == MXC_E4M3)
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
#else
    const element_type type = element_type_of(CARRIER);
    return encode_element(low, &type) | encode_element(high, &type) << 8;
#endif
}

/* Saturates four carried codes to five bits and moves their signs to bit 5. */
KERNEL_FN uint32_t fp6_from_carrier(uint32_t codes) {
    const uint32_t magnitudes = codes & 0x7F7F7F7FU;
    const uint32_t too_large = (magnitudes + 0x60606060U) & 0x80808080U;
    const uint32_t saturated = (magnitudes | (too_large - (too_large >> 7))) & 0x1F1F1F1FU;
    return saturated | (codes & 0x80808080U) >> 2;
}

/*
 * As a function of the magnitude t, the E2M1 code is min(2t, t + 2, t/2 + 4, 7), rounded to
 * nearest-even. Adding 2^23 inside each piece makes the FPU do that rounding.
 */
KERNEL_FN uint32_t encode_fp4_run(const float (&value)[RUN]) {
    constexpr float ROUNDER = 0x1p23F;
    uint32_t codes = 0;
    uint32_t rounders = 0;
#pragma unroll
    for (int i = RUN - 1; i >= 0; i--) {
        const float t = fabsf(value[i]);
        const float code = fminf(fminf(fmaf(t, 2.0F, ROUNDER), t + (ROUNDER + 2.0F)),
                                 fminf(fmaf(t, 0.5F, ROUNDER + 4.0F), ROUNDER + 7.0F));
        codes = __funnelshift_l(bits_of(value[i]), codes, 1) * 8 + bits_of(code);
        rounders = rounders * 16 + bits_of(ROUNDER);
    }
    return codes - rounders;
}

/* Eight codes, first one lowest; those of FP4 all fit in .x. */
template <mxc_format CARRIER>
KERNEL_FN uint2 encode_values(const float (&value)[RUN], mxc_format format) {
    if (CARRIER == MXC_E2M1)
        return uint2{encode_fp4_run(value), 0};
    uint2 codes = {encode_fp8_pair<CARRIER>(value[0], value[1]) |
                       encode_fp8_pair<CARRIER>(value[2], value[3]) << 16,
                   encode_fp8_pair<CARRIER>(value[4], value[5]) |
                       encode_fp8_pair<CARRIER>(value[6], value[7]) << 16};
    if (format != CARRIER)
        codes = uint2{fp6_from_carrier(codes.x), fp6_from_carrier(codes.y)};
    return codes;
}

template <mxc_format IN, mxc_format CARRIER>
KERNEL_FN uint2 encode_wide_run(const wide_run<IN> &run, float multiplier, mxc_format format) {
    float value[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        value[i] = run_element<IN>(run, i) * multiplier;
    return encode_values<CARRIER>(value, format);
}

template <mxc_format CARRIER>
KERNEL_FN void store_codes(uint8_t *target, uint2 codes) {
    if (CARRIER == MXC_E2M1)
        *(uint32_t *)target = codes.x;
    else
        *(uint2 *)target = codes;
}

template <mxc_format CARRIER>
constexpr int CODES_PER_BYTE = CARRIER == MXC_E2M1 ? 2 : 1;

#endif
