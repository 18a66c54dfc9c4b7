/* Eight narrow codes as f16, which holds every MX element exactly. */
#ifndef KERNELS_CAST_HALVES_CUH
#define KERNELS_CAST_HALVES_CUH

#include <cuda_fp8.h>

#include "kernels/core/runs.cuh"

KERNEL_HOST_FN bool decodes_to_halves(mxc_format format) {
    return format >= MXC_E4M3 && format <= MXC_E2M1;
}

struct half_run {
    uint32_t pair[RUN / 2];
};

KERNEL_FN uint32_t pair_bits(__half2_raw pair) {
    uint32_t bits = 0;
    memcpy(&bits, &pair, sizeof bits);
    return bits;
}

KERNEL_FN uint32_t multiply_pair(uint32_t pair, float factor) {
    const __half2_raw value = {(unsigned short)pair, (unsigned short)(pair >> 16)};
    return pair_bits(__hmul2(value, __float2half2_rn(factor)));
}

KERNEL_FN uint32_t e4m3_pair(uint32_t codes) {
    return pair_bits(__nv_cvt_fp8x2_to_halfraw2((unsigned short)codes, __NV_E4M3));
}

KERNEL_FN uint32_t e5m2_pair(uint32_t codes) {
    return __byte_perm(codes, 0, 0x1404);
}

KERNEL_FN uint32_t fp6_as_fp8(uint32_t codes) {
    return (codes & 0x1F1F1F1FU) | (codes & 0x20202020U) << 2;
}

/* E5M2 holds every E2M1 value, so a table of eight bytes turns one into the other. */
KERNEL_FN uint32_t fp4_as_e5m2(uint32_t nibbles) {
    return __byte_perm(0x3E3C3800, 0x46444240, nibbles & 0x7777) |
           __byte_perm(0x8000, 0, nibbles >> 3 & 0x1111);
}

/* FP6 is the FP8 format with the same fraction width, scaled down. FP4 codes are all in .x. */
KERNEL_FN half_run decode_halves(mxc_format format, uint2 codes) {
    const bool fp6 = format == MXC_E2M3 || format == MXC_E3M2;
    half_run run;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        uint32_t four = i ? codes.y : codes.x;
        if (format == MXC_E2M1)
            four = fp4_as_e5m2(codes.x >> 16 * i);
        if (fp6)
            four = fp6_as_fp8(four);
        if (format == MXC_E4M3 || format == MXC_E2M3) {
            run.pair[2 * i] = e4m3_pair(four);
            run.pair[2 * i + 1] = e4m3_pair(four >> 16);
        } else {
            run.pair[2 * i] = e5m2_pair(four);
            run.pair[2 * i + 1] = __byte_perm(four, 0, 0x3424);
        }
    }
    if (fp6)
#pragma unroll
        for (uint32_t &pair : run.pair)
            pair = multiply_pair(pair, format == MXC_E2M3 ? 0x1p6F : 0x1p12F);
    return run;
}

#endif
