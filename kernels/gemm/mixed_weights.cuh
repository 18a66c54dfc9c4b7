/*
 * From packed weights to a tensor core's first factor in registers. A lane has two rows. A weight
 * that the 16-bit type cannot hold becomes NaN, and its results are computed again.
 */
#ifndef KERNELS_GEMM_MIXED_WEIGHTS_CUH
#define KERNELS_GEMM_MIXED_WEIGHTS_CUH

#include "kernels/cast/halves.cuh"
#include "kernels/cast/paths.h"
#include "kernels/gemm/mixed_tile.cuh"

enum { BLOCK_K = 32, BLOCK_WORDS = 8 };

template <weight_form FORM>
struct form_facts {
    static constexpr bool IS_INT4 =
        FORM == ROUNDED_INT4 || FORM == INT4_BY_128 || FORM == INT4_BY_32;
    static constexpr bool IS_MX = FORM == MX_NIBBLES || FORM == MX_BYTES;
    static constexpr bool IS_PROMOTED = FORM >= FP8_BY_128;
    static constexpr int PERIOD = FORM == INT4_BY_32 ? BLOCK_K : +STEP_K;
    static constexpr int BITS =
        FORM == WIDE_WEIGHTS ? 16 : (FORM == MX_BYTES || FORM == FP8_BY_128 ? 8 : 4);
    static constexpr int SCALES = FORM == NVFP4_NIBBLES ? 2 : 1; /* that a lane loads for a row */
    typedef std::conditional_t<FORM == FP8_BY_128, uint32_t,
                               std::conditional_t<IS_INT4, uint16_t, uint8_t>>
        scale;
};

/* Of block-scaled weights, as a constant if the form fixes it. */
template <weight_form FORM>
KERNEL_FN int block_shift_of(const gemm_job &job) {
    if (form_facts<FORM>::IS_INT4)
        return FORM == INT4_BY_128 ? 7 : job.b.block_shift;
    return FORM == NVFP4_NIBBLES ? 4 : 5;
}

template <mxc_format TYPE>
KERNEL_FN uint32_t pair_fma(uint32_t a, uint32_t b, uint32_t c) {
    if (TYPE == MXC_BF16)
        return bf16_pair_fma(a, b, c);
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

constexpr uint32_t PAIR_SIGNS = 0x8000 * BOTH_HALVES;

template <mxc_format TYPE>
KERNEL_FN uint32_t pair_product(uint32_t a, uint32_t b) {
    return pair_fma<TYPE>(a, b, PAIR_SIGNS);
}

/* Unlike __byte_perm, a selector's fourth bit gives the sign of the byte that it picks. */
KERNEL_FN uint32_t permute(uint32_t low, uint32_t high, uint32_t selectors) {
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selectors));
    return low;
}

/* Written so that it becomes a part of the instruction that uses it. */
KERNEL_FN uint32_t half_twice(uint32_t pair, int half) {
    if (half)
        asm("{ .reg .b16 low, high; mov.b32 {low, high}, %0; mov.b32 %0, {high, high}; }"
            : "+r"(pair));
    else
        asm("{ .reg .b16 low, high; mov.b32 {low, high}, %0; mov.b32 %0, {low, low}; }"
            : "+r"(pair));
    return pair;
}

/* The compiler cannot see through this, and so keeps the value instead of working it out each step.
 */
KERNEL_FN uint32_t kept(uint32_t value) {
    return __shfl_xor_sync(WHOLE_WARP, value, 0);
}

/* Exact for decoded codes, and NaN stays NaN. */
KERNEL_FN uint32_t halves_as_bf16(uint32_t pair) {
    return __byte_perm(bits_of(word_element<MXC_F16>(pair, 0)),
                       bits_of(word_element<MXC_F16>(pair, 1)), 0x7632);
}

/* The scales of a lane's two rows for one step. */
template <weight_form FORM, bool REPACKED>
struct step_scales {
    typedef form_facts<FORM> facts;
    /* Repacked, those of both rows come in one load. */
    static constexpr int LOADS = REPACKED ? 1 : 2;
    typedef std::conditional_t<!REPACKED, typename facts::scale,
                               std::conditional_t<facts::IS_INT4, uint32_t, uint16_t>>
        unit;
    uint32_t loaded[facts::SCALES][LOADS];

    /* As they would lie in memory, side by side. */
    __device__ uint32_t both(int index) const {
        return REPACKED
                   ? loaded[index][0]
                   : loaded[index][0] + (loaded[index][LOADS - 1] << (facts::IS_INT4 ? 16 : 8));
    }

    /* With one in each half of the word. */
    __device__ uint32_t halves() const {
        if (!REPACKED)
            return loaded[0][0] + (loaded[0][LOADS - 1] << 16);
        return facts::IS_INT4 ? loaded[0][0] : __byte_perm(loaded[0][0], 0, 0x4140);
    }
};

KERNEL_FN uint4 load_shared(unsigned address) {
    uint4 v;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(address));
    return v;
}

KERNEL_FN uint32_t joined(const uint4 &v) {
    return v.x | v.y | v.z | v.w;
}

/* The operands that an instruction has no room for as numbers. */
struct nibble_constants {
    uint32_t high_bits, positive, negative;
};

/* Decodes with a step's scales. Factors are pairs of the 16-bit type, a half for each row. */
template <weight_form FORM, mxc_format TYPE>
struct step_decoder {
    typedef form_facts<FORM> facts;
    static constexpr uint32_t ONE = (TYPE == MXC_F16 ? 0x3C00 : 0x3F80) * BOTH_HALVES;
    /* Nibbles become the low bits of a number whose last place is 1, and which then loses its bias.
     */
    static constexpr uint32_t HIGH_BITS = (TYPE == MXC_F16 ? 0x6400 : 0x4300) * BOTH_HALVES;
    static constexpr uint32_t MINUS_BIAS =
        PAIR_SIGNS | HIGH_BITS | (facts::IS_INT4 ? 8 : 16) * BOTH_HALVES;
    /* 16 plus twice the value of each E2M1 code. */
    static constexpr uint64_t POSITIVE = 0x1C18161413121110, NEGATIVE = 0x04080A0C0D0E0F10;
    uint32_t bytes, factors[facts::SCALES];

    template <bool REPACKED>
    __device__ step_decoder(const gemm_job &job, const step_scales<FORM, REPACKED> &scales) {
        constexpr uint32_t HALF = 0x3F00 * BOTH_HALVES;
        bytes = factors[0] = scales.halves();
        if (FORM == MX_NIBBLES) {
            /* The least scale is subnormal. One whose product with the bias overflows becomes NaN.
             */
            const uint32_t half =
                pair_product<MXC_BF16>(__vmaxu2(bytes << 7, 0x40 * BOTH_HALVES), HALF);
            factors[0] = bf16_pair_fma(pair_product<MXC_BF16>(half, MINUS_BIAS), 0, half);
        }
        /* FP6 is decoded to the values of its carrier. */
        if (FORM == MX_BYTES) {
            const uint32_t fp6_exponent =
                job.b.type.sign_bit == 0x80 ? 0 : 24 - 6 * job.b.type.fraction_bits;
            factors[0] = ((bytes + fp6_exponent * BOTH_HALVES) & 0xFF * BOTH_HALVES) << 7;
        }
        if (FORM == NVFP4_NIBBLES)
#pragma unroll
            for (int i = 0; i < facts::SCALES; i++)
                factors[i] = pair_product<MXC_BF16>(
                    halves_as_bf16(e4m3_pair(scales.both(i) & 0x7F7F)), HALF);
    }

    __device__ bool is_unsafe() const {
        /* Bit 8 of each half tells whether its byte has reached a limit. */
        const uint32_t within = (bytes + (256 - LEAST_SAFE_SCALE) * BOTH_HALVES) ^
                                (bytes + (255 - MOST_SAFE_SCALE) * BOTH_HALVES);
        return FORM == MX_BYTES && __builtin_expect((~within & 256 * BOTH_HALVES) != 0, false);
    }

    /* Zeros may have any scale, and often have the smallest. `joined_codes` gives a row's. */
    template <typename Codes>
    __device__ void mend_factors(const gemm_job &job, Codes joined_codes) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const uint32_t byte = bytes >> 16 * half & 0xFF;
            const bool is_zero = !(joined_codes(half) & (job.b.type.sign_bit - 1) * 0x01010101U);
            if (!is_safe_scale(byte))
                factors[0] = (factors[0] & 0xFFFF0000U >> 16 * half) |
                             (is_zero && byte != 255 ? 0 : 0x7FC0) << 16 * half;
        }
    }

    __device__ static nibble_constants constants_of(const gemm_job &job) {
        const uint32_t zero = kept(threadIdx.x) >> 16;
        const uint32_t sign_bits =
            facts::IS_INT4 && job.b.data.format == MXC_S4 ? 8 * BOTH_HALVES : 0;
        return {HIGH_BITS + sign_bits + zero, (uint32_t)POSITIVE + zero, (uint32_t)NEGATIVE + zero};
    }

    /* Pair `index` of the four in `word`, which are of row `half`. */
    template <bool REPACKED>
    __device__ static uint32_t decode_nibbles(const nibble_constants &constants, uint32_t word,
                                              int index, int half, uint32_t factors) {
        const uint32_t factor = half_twice(factors, half);
        if constexpr (facts::IS_INT4) {
            const uint32_t codes =
                REPACKED ? word >> 4 * index : permute(word, word >> 4, 0x400 + 0x101 * index);
            const uint32_t integers =
                pair_fma<TYPE>((codes & 0xF * BOTH_HALVES) ^ constants.high_bits, ONE, MINUS_BIAS);
            return FORM == ROUNDED_INT4 ? pair_product<TYPE>(integers, factor) : integers;
        } else if constexpr (REPACKED) {
            constexpr uint32_t TWO_TO_127 = 0x7F00 * BOTH_HALVES;
            return pair_product<TYPE>(pair_product<TYPE>(e2m1_pair_in(word, index), TWO_TO_127),
                                      factor);
        } else {
            /* Selectors reach eight bytes, so each sign has a table, which gives the other zero. */
            const uint32_t four = word >> 16 * (index / 2);
            const uint32_t low_bytes = permute(constants.positive, POSITIVE >> 32, four) +
                                       permute(constants.negative, NEGATIVE >> 32, four ^ 0x8888);
            const uint32_t offset = half_twice(pair_product<TYPE>(factors, MINUS_BIAS), half);
            return bf16_pair_fma(
                __byte_perm(low_bytes, constants.high_bits, index % 2 ? 0x5352 : 0x5150), factor,
                offset);
        }
    }

    /* Each word has two codes in its low half. The words are of the two rows in turn. */
    template <int WORDS, typename Factor>
    __device__ static void decode_bytes(mxc_format format, uint32_t (&pairs)[WORDS],
                                        Factor factor_of_block) {
        if (FORM == MX_BYTES && format > MXC_E5M2)
#pragma unroll
            for (uint32_t &pair : pairs) {
                pair = fp6_as_fp8(pair);
                asm volatile("" : "+r"(pair)); /* or FP8 too would pay for it, with no branch */
            }
        if (format == MXC_E4M3 || format == MXC_E2M3) {
#pragma unroll
            for (uint32_t &pair : pairs)
                pair = e4m3_pair(pair);
        } else {
#pragma unroll
            for (uint32_t &pair : pairs)
                pair = e5m2_pair(pair);
        }
#pragma unroll
        for (int block = 0; block < (TYPE == MXC_BF16 ? WORDS / BLOCK_WORDS : 0); block++) {
            const uint32_t factor = FORM == MX_BYTES ? factor_of_block(block) : 0;
#pragma unroll
            for (int i = block * BLOCK_WORDS; i < (block + 1) * BLOCK_WORDS; i++) {
                pairs[i] = halves_as_bf16(pairs[i]);
                if (FORM == MX_BYTES)
                    pairs[i] = pair_product<TYPE>(pairs[i], half_twice(factor, i % 2));
            }
        }
    }
};

#endif
