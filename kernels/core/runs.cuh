/* Runs of eight wide elements held in registers: loading, widening and narrowing them. */
#ifndef KERNELS_CORE_RUNS_CUH
#define KERNELS_CORE_RUNS_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/core/launch.cuh"

enum { RUN = 8 };

template <mxc_format IN>
constexpr int WIDE_BYTES = IN == MXC_F32 ? 4 : 2;

template <mxc_format IN>
constexpr int RUN_WORDS = RUN * WIDE_BYTES<IN> / 4;

template <mxc_format IN>
struct __align__(VECTOR_BYTES) wide_run {
    uint32_t word[RUN_WORDS<IN>];
};

template <mxc_format IN>
KERNEL_FN const char *wide_address(const mxc_tensor &x, int64_t row, int64_t col) {
    return (const char *)x.data + (row * x.row_stride + col) * WIDE_BYTES<IN>;
}

template <mxc_format IN>
KERNEL_FN wide_run<IN> load_run(const char *source) {
    wide_run<IN> run;
#pragma unroll
    for (int i = 0; i < RUN_WORDS<IN>; i += 4) {
        const uint4 vector = __ldg((const uint4 *)source + i / 4);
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

template <mxc_format OUT>
KERNEL_FN uint32_t narrow_pair(float low, float high) {
    uint32_t word = 0;
    if (OUT == MXC_BF16) {
        const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    } else {
        const __half2_raw pair = __floats2half2_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    }
    return word;
}

constexpr uint32_t BOTH_HALVES = 0x00010001U;

KERNEL_FN uint32_t bf16_pair_fma(uint32_t a, uint32_t b, uint32_t c) {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

/* The bits of the larger magnitude. NaN is above all. */
KERNEL_FN uint32_t larger_magnitude(uint32_t bits, float value) {
#if __CUDA_ARCH__ >= 800
    float result = 0;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(fabsf(float_of(bits))), "f"(fabsf(value)));
    return bits_of(result);
#else
    return larger(bits & F32_MAGNITUDE, bits_of(value) & F32_MAGNITUDE);
#endif
}

#endif
