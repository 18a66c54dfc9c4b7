/* Encoding scaled values, four or eight to a word. */
#ifndef KERNELS_CAST_ENCODE_CUH
#define KERNELS_CAST_ENCODE_CUH

#include "kernels/cast/draws.h"
#include "kernels/core/runs.cuh"

template <mxc_format FMT>
KERNEL_FN uint32_t encode_fp8_pair(float low, float high) {
#if __CUDA_ARCH__ >= 890
    unsigned short pair = 0;
    if (FMT == MXC_E4M3)
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
#else
    const element_type type = element_type_of(FMT);
    return encode_element(low, &type) | encode_element(high, &type) << 8;
#endif
}

/* Written so that the second conversion also joins the pairs. */
template <mxc_format FMT>
KERNEL_FN uint32_t encode_fp8_four(const float *value) {
    uint32_t four = 0;
    asm("mov.b32 %0, {%1, %2};"
        : "=r"(four)
        : "h"((uint16_t)encode_fp8_pair<FMT>(value[0], value[1])),
          "h"((uint16_t)encode_fp8_pair<FMT>(value[2], value[3])));
    return four;
}

constexpr uint32_t EACH_BYTE = 0x01010101U;
constexpr uint32_t BYTE_SIGNS = 0x80 * EACH_BYTE;

/* All ones in the bytes that have their top bit set. */
KERNEL_FN uint32_t byte_masks(uint32_t bytes) {
    uint32_t masks = 0;
    asm("prmt.b32 %0, %1, 0, 0xBA98;" : "=r"(masks) : "r"(bytes));
    return masks;
}

/*
 * FP6 and FNUZ are carried by the FP8 format with the same fraction width, so that the hardware
 * rounds them. Values are scaled until the subnormals of the two formats coincide: FP6 by this.
 */
static inline float carrier_factor(mxc_format format) {
    if (format == MXC_E2M3)
        return 0x1p-6F;
    return format == MXC_E3M2 ? 0x1p-12F : 1.0F;
}

/* Saturates each carried code to five bits, and moves its sign to bit 5. */
KERNEL_FN uint32_t carried_as_fp6(uint32_t codes) {
    const uint32_t too_large = byte_masks((codes & ~BYTE_SIGNS) + 0x60 * EACH_BYTE);
    return ((codes | too_large) & 0x1F * EACH_BYTE) | (codes & BYTE_SIGNS) >> 2;
}

/* `codes` carry twice the values. Their largest are missing, and come from the codes of half that.
 */
KERNEL_FN uint32_t carried_as_fnuz(uint32_t codes, uint32_t of_halves, uint32_t fraction_bits) {
    const uint32_t binade = EACH_BYTE << fraction_bits;
    const uint32_t halves = of_halves & ~BYTE_SIGNS;
    const uint32_t is_large = byte_masks(halves + BYTE_SIGNS - 2 * binade);
    const uint32_t large = (halves + binade) | byte_masks(halves + binade);
    const uint32_t magnitudes = ((large & is_large) | (codes & ~is_large)) & ~BYTE_SIGNS;
    const uint32_t signs = codes & (magnitudes + 0x7F * EACH_BYTE) & BYTE_SIGNS;
    const uint32_t is_nan = byte_masks(halves + EACH_BYTE);
    return ((magnitudes | signs) & ~is_nan) | (BYTE_SIGNS & is_nan);
}

/* Adding 1.5 * 2^23 makes the FPU round, and leaves two's complement in the low bits. */
KERNEL_FN uint32_t encode_int8_four(const float *value) {
    constexpr float LARGEST = 127.0F / 64;
    uint32_t bits[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        bits[i] = bits_of(fmaf(fminf(fmaxf(value[i], -LARGEST), LARGEST), 64.0F, 0x1.8p23F));
    return __byte_perm(__byte_perm(bits[0], bits[1], 0x40), __byte_perm(bits[2], bits[3], 0x40),
                       0x5410);
}

/*
 * As a function of the magnitude t, the E2M1 code is min(2t, t + 2, t/2 + 4, 7), rounded. Adding
 * 2^23 inside each piece makes the FPU round to nearest-even, and leaves bits that compare as
 * integers. With draws, it truncates to their fixed point instead.
 */
KERNEL_FN uint32_t encode_fp4_run(const float *value, const draws *random = nullptr) {
    constexpr float ROUNDER = 0x1p23F;
    const float one = random ? 1 << DRAW_BITS : 1;
    const auto piece = [&](float t, float slope, float base) {
        return bits_of(random ? __fmaf_rz(t, slope * one, ROUNDER + base * one)
                              : fmaf(t, slope, ROUNDER + base));
    };
    uint32_t codes = 0;
    uint32_t rounders = 0;
#pragma unroll
    for (int i = RUN - 1; i >= 0; i--) {
        const float t = fabsf(value[i]);
        const uint32_t bits = min(__vimin3_u32(piece(t, 2, 0), piece(t, 1, 2), piece(t, 0.5F, 4)),
                                  bits_of(ROUNDER + 7 * one));
        const uint32_t code = random ? (bits + draw_of(random, i)) >> DRAW_BITS : bits;
        codes = __funnelshift_l(bits_of(value[i]), codes, 1) * 8 + code;
        rounders = rounders * 16 + (bits_of(ROUNDER) >> (random ? DRAW_BITS : 0));
    }
    return codes - rounders;
}

/* Values i and i + 4 as bf16, rounded to odd unless they are known to fit. */
template <bool FITS>
KERNEL_FN uint32_t upper_halves(const float *value, int i) {
    const uint32_t low = bits_of(value[i]);
    const uint32_t high = bits_of(value[i + 4]);
    return __byte_perm(low, high, 0x7632) |
           (FITS ? 0 : __vminu2(__byte_perm(low, high, 0x5410), BOTH_HALVES));
}

/* The same pieces, two at a time in bf16, where 128 is the rounder. */
template <bool FITS>
KERNEL_FN uint32_t encode_fp4_pairs(const float *value) {
#if __CUDA_ARCH__ >= 900
    constexpr uint32_t ROUNDER = 0x4300 * BOTH_HALVES;
    uint32_t pair[RUN / 2];
    uint32_t codes = 0U - ROUNDER * 0x1111;
#pragma unroll
    for (int i = 0; i < RUN / 2; i++) {
        pair[i] = upper_halves<FITS>(value, i);
        uint32_t t = 0;
        asm("abs.bf16x2 %0, %1;" : "=r"(t) : "r"(pair[i]));
        const uint32_t least =
            __vimin3_u16x2(bf16_pair_fma(t, 0x4000 * BOTH_HALVES, ROUNDER),
                           bf16_pair_fma(t, 0x3F80 * BOTH_HALVES, ROUNDER + 2 * BOTH_HALVES),
                           bf16_pair_fma(t, 0x3F00 * BOTH_HALVES, ROUNDER + 4 * BOTH_HALVES));
        codes += __vminu2(least, ROUNDER + 7 * BOTH_HALVES) << 4 * i;
    }
    return codes | (__byte_perm(pair[0], pair[2], 0x7351) >> 4 & BYTE_SIGNS >> 4) |
           (__byte_perm(pair[1], pair[3], 0x7351) & BYTE_SIGNS);
#else
    return encode_fp4_run(value);
#endif
}

#endif
