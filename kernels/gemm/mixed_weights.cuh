/*
 * From packed weights in shared memory to a tensor core's first factor, with no repacking.
 *
 * Of a warp's 16 rows, lane 4g + q holds rows g and g + 8. wgmma reads the tokens itself, so there
 * a lane has the two elements from 2q of every eight along K, and the lanes trade their scales.
 * With mma.sync any order of K serves, so a lane has the 32 elements from 32q of each step. A
 * weight that the 16-bit type cannot hold becomes NaN, and its results are computed again.
 */
#ifndef KERNELS_GEMM_MIXED_WEIGHTS_CUH
#define KERNELS_GEMM_MIXED_WEIGHTS_CUH

#include "kernels/cast/halves.cuh"
#include "kernels/cast/paths.h"
#include "kernels/gemm/mixed_tile.cuh"

enum { BLOCK_K = 32, BLOCK_WORDS = 8, STEPS_AHEAD = 4 };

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

/* What a lane needs in every step. */
struct lane_constants {
    unsigned first_vector; /* its offset in a slot's weights */
    uint32_t own_bytes;    /* selects the lane's byte of each of two words */
    uint32_t high_byte;
    uint2 positive, negative;
};

/* Exact for decoded codes, and NaN stays NaN. */
KERNEL_FN uint32_t halves_as_bf16(uint32_t pair) {
    return __byte_perm(bits_of(word_element<MXC_F16>(pair, 0)),
                       bits_of(word_element<MXC_F16>(pair, 1)), 0x7632);
}

/* The scales of a lane's two rows for one step. */
template <weight_form FORM>
struct step_scales {
    uint32_t of_row[form_facts<FORM>::SCALES][2];
};

/* The part of a tile that a warp multiplies. */
struct warp_share {
    unsigned strip;  /* of 16 weights */
    unsigned stride; /* between its steps */
    bool in_order;   /* of K, as wgmma needs */
};

/* Scales pass through registers, a step ahead of their use, since they can have any strides. */
template <weight_form FORM>
struct scale_stream {
    typedef typename form_facts<FORM>::scale scale;
    const scale *next[2];
    int step, two_steps;  /* one layout has steps of two lengths, in turn */
    int second, second_k; /* from a lane's first scale of a row to its second */
    int k_left, k_stride;
    int prefetch_from, ahead; /* two lanes bring each row's later scales into L2 */

    __device__ scale_stream(const gemm_job &job, const mixed_tile &tile, const warp_share &share)
        : k_stride((int)share.stride * STEP_K) {
        const scale_grid &grid = job.b.scales;
        const int shift = job.b.block_shift;
        const int64_t first_k = (int64_t)tile.first_step * STEP_K;
        const int lane_k = BLOCK_K / (share.in_order ? form_facts<FORM>::SCALES : 1);
        /* Where one block has the whole step, every lane needs its scale, however short K is. */
        const int64_t k = first_k + (shift < 7) * (threadIdx.x % 4 * lane_k);
        step = (int)(block_offset(&grid, (first_k + k_stride) >> shift) -
                     block_offset(&grid, first_k >> shift));
        two_steps = (int)block_offset(&grid, (int64_t)2 * k_stride >> shift);
        second = (int)kept((uint32_t)block_offset(&grid, share.in_order ? 4 : 1));
        second_k = share.in_order ? STEP_K / 2 : BLOCK_K / 2;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const unsigned weight = share.strip * WARP_WEIGHTS + threadIdx.x % 32 / 4 + 8 * half;
            next[half] = (const scale *)grid.tensor.data + block_offset(&grid, k >> shift) +
                         row_offset(&grid, weight_scale_row(job.b, tile, weight));
        }
        const bool has_scales =
            FORM != WIDE_WEIGHTS && (!form_facts<FORM>::IS_MX || job.b.scaling == MXC_MX);
        k_left = has_scales ? (int)(min(job.k, (int64_t)tile.end_step * STEP_K) - k) : 0;
        prefetch_from = (int)kept(
            threadIdx.x % 4 < 2 && FORM != WIDE_WEIGHTS ? STEPS_AHEAD * k_stride : INT32_MAX);
        ahead = (int)kept(STEPS_AHEAD / 2 * two_steps + threadIdx.x % 2 * (int)(next[1] - next[0]));
    }

    /* Each of four lanes takes a step. */
    __device__ void prefetch_first() const {
        const int lane = (int)threadIdx.x % 4;
        if (FORM == WIDE_WEIGHTS || k_left <= lane * k_stride)
            return;
        prefetch(next[0] + lane / 2 * two_steps + lane % 2 * step);
        prefetch(next[1] + lane / 2 * two_steps + lane % 2 * step);
    }

    __device__ step_scales<FORM> fetch() {
        step_scales<FORM> scales;
#pragma unroll
        for (int i = 0; i < form_facts<FORM>::SCALES; i++)
#pragma unroll
            for (int half = 0; half < 2; half++)
                scales.of_row[i][half] = FORM != WIDE_WEIGHTS && k_left > i * second_k
                                             ? __ldg(next[half] + second * i)
                                             : form_facts<FORM>::IS_MX * 127;
        if (k_left > prefetch_from)
            prefetch(next[0] + ahead);
        next[0] += step;
        next[1] += step;
        step = two_steps - step;
        k_left -= k_stride;
        return scales;
    }
};

KERNEL_FN uint4 load_shared(unsigned address) {
    uint4 v;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(address));
    return v;
}

/* A slot's weights, in lines that are swizzled as TMA does it. */
template <int LINE_BYTES>
struct weight_lines {
    unsigned first; /* the address of the first vector of a lane's first row */

    __device__ static unsigned offset_of(unsigned row) {
        return row * LINE_BYTES ^
               (row * LINE_BYTES / 128 % (LINE_BYTES / VECTOR_BYTES)) * VECTOR_BYTES;
    }

    __device__ unsigned address(unsigned vector, int half) const {
        return (first ^ vector % (LINE_BYTES / VECTOR_BYTES) * VECTOR_BYTES) +
               half * 8 * LINE_BYTES;
    }

    __device__ uint4 vector_at(unsigned vector, int half) const {
        return load_shared(address(vector, half));
    }
};

/* Of the lane's own block. A zero block may have any scale, and often has the smallest. */
template <int BITS, typename Lines>
KERNEL_FN uint32_t without_unsafe_factors(uint32_t factors, uint32_t bytes, const Lines &lines,
                                          uint32_t sign_bit) {
    const uint32_t magnitudes = (sign_bit - 1) * (BITS == 4 ? 0x11111111U : 0x01010101U);
#pragma unroll 1
    for (int half = 0; half < 2; half++) {
        const uint32_t byte = bytes >> 16 * half & 0xFF;
        uint32_t any = 0;
#pragma unroll
        for (unsigned i = 0; i < BITS / 4; i++) {
            const uint4 v = lines.vector_at(threadIdx.x % 4 * (BITS / 4) + i, half);
            any |= (v.x | v.y | v.z | v.w) & magnitudes;
        }
        if (!is_safe_scale(byte))
            factors = (factors & 0xFFFF0000U >> 16 * half) | (any || byte == 255 ? 0x7FC0 : 0)
                                                                 << 16 * half;
    }
    return factors;
}

/* Decodes a step's blocks in turn. Factors are pairs of the 16-bit type, a half for each row. */
template <weight_form FORM, mxc_format TYPE>
struct step_decoder {
    typedef form_facts<FORM> facts;
    static constexpr uint32_t HIGH_BYTE = TYPE == MXC_F16 ? 0x64 : 0x43;
    static constexpr uint32_t BIAS = (HIGH_BYTE << 8 | NIBBLE_BIAS) * BOTH_HALVES;
    static constexpr uint32_t ONE = (TYPE == MXC_F16 ? 0x3C00 : 0x3F80) * BOTH_HALVES;
    uint32_t bytes, factors[facts::SCALES];
    bool is_unsafe;

    __device__ step_decoder(const gemm_job &job, const step_scales<FORM> &scales) {
        bytes = factors[0] = scales.of_row[0][0] + (scales.of_row[0][1] << 16);
        /* Bit 8 of each half tells whether its byte has reached a limit. */
        const uint32_t within = (bytes + (256 - LEAST_SAFE_SCALE) * BOTH_HALVES) ^
                                (bytes + (255 - MOST_SAFE_SCALE) * BOTH_HALVES);
        is_unsafe = facts::IS_MX && ~within & 256 * BOTH_HALVES;
        /* Nibbles are decoded to twice their values, and FP6 to those of its carrier. */
        if (facts::IS_MX) {
            const int fp6_exponent =
                job.b.type.sign_bit == 0x80 ? 0 : 24 - 6 * (int)job.b.type.fraction_bits;
            const uint32_t shift = FORM == MX_NIBBLES ? 0x1FF : fp6_exponent; /* modulo 2^9 */
            factors[0] = ((bytes + shift * BOTH_HALVES) & 0xFF * BOTH_HALVES) << 7;
        }
        if (FORM == NVFP4_NIBBLES)
#pragma unroll
            for (int i = 0; i < facts::SCALES; i++)
                factors[i] = pair_product<MXC_BF16>(
                    halves_as_bf16(
                        e4m3_pair((scales.of_row[i][0] + (scales.of_row[i][1] << 8)) & 0x7F7F)),
                    0x3F00 * BOTH_HALVES);
    }

    /* `index` counts the step's scales. */
    __device__ uint32_t factors_of(int index) const {
        return __shfl_sync(WHOLE_WARP, factors[index / 4], index % 4, 4);
    }

    template <typename Lines>
    __device__ void check_scales(const gemm_job &job, const Lines &lines, unsigned first_block,
                                 unsigned blocks) {
        if constexpr (facts::IS_MX)
            if (__builtin_expect(is_unsafe, false) && threadIdx.x % 4 - first_block < blocks)
                factors[0] = without_unsafe_factors<facts::BITS>(
                    factors[0], bytes, Lines{lines.first & -16U}, job.b.type.sign_bit);
    }

    /* `offset` takes the bias away. Its product with a block scale is exact, but not with a wide
     * one. */
    __device__ static uint32_t weights_of(uint32_t biased, uint32_t factor, uint32_t offset) {
        if (!facts::IS_INT4)
            return bf16_pair_fma(biased, factor, offset);
        const uint32_t integers = pair_fma<TYPE>(biased, ONE, BIAS | PAIR_SIGNS);
        return FORM == ROUNDED_INT4 ? pair_product<TYPE>(integers, factor) : integers;
    }

    /*
     * A table lookup gives a byte for each code, which then becomes the low bits of a number whose
     * last place is 1. Selectors reach only eight bytes, so each sign has a table, which gives zero
     * for the other's codes.
     */
    __device__ static void decode_nibbles(const lane_constants &lane, uint32_t four, int half,
                                          uint32_t factor, uint32_t *pairs) {
        const uint32_t offset = pair_product<TYPE>(factor, BIAS | PAIR_SIGNS);
        const uint32_t low_bytes = permute(lane.positive.x, lane.positive.y, four) +
                                   permute(lane.negative.x, lane.negative.y, four ^ 0x8888);
#pragma unroll
        for (int i = 0; i < 2; i++)
            pairs[2 * i + half] =
                weights_of(__byte_perm(low_bytes, lane.high_byte, i ? 0x4342 : 0x4140),
                           half_twice(factor, half), half_twice(offset, half));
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

    template <int LINE_BYTES>
    __device__ static lane_constants constants(const mixed_product &product, unsigned strip,
                                               bool in_order) {
        const unsigned lane = threadIdx.x % 32;
        const unsigned row = strip * WARP_WEIGHTS + (facts::BITS == 16 ? lane % 16 : lane / 4);
        const unsigned in_line =
            facts::BITS == 16 ? lane / 16 * VECTOR_BYTES : (facts::BITS == 8) * (lane % 4 * 2);
        return {kept(weight_lines<LINE_BYTES>::offset_of(row) ^ in_order * in_line),
                kept(lane % 4 * 0x11 + 0x40),
                kept(HIGH_BYTE),
                {kept(product.positive.x), kept(product.positive.y)},
                {kept(product.negative.x), kept(product.negative.y)}};
    }

    template <typename Lines>
    __device__ void decode_nibble_block(const lane_constants &lane, const Lines &lines, int block,
                                        uint32_t *pairs) const {
        const uint4 codes[2] = {lines.vector_at(block, 0), lines.vector_at(block, 1)};
        uint32_t factor = 0;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            if (!facts::IS_PROMOTED && i < facts::SCALES)
                factor = factors_of(block * facts::SCALES + i);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                const uint4 &v = codes[half];
                decode_nibbles(lane, permute(i ? v.z : v.x, i ? v.w : v.y, lane.own_bytes), half,
                               factor, pairs + 4 * i);
            }
        }
    }

    /* Whole blocks in the order of K. */
    template <int BLOCKS, typename Lines>
    __device__ void decode(const gemm_job &job, const lane_constants &lane, const Lines &lines,
                           int first_block, uint32_t (&pairs)[BLOCKS * BLOCK_WORDS]) {
        check_scales(job, lines, first_block, BLOCKS);
        if constexpr (facts::BITS == 4) {
#pragma unroll
            for (int block = 0; block < BLOCKS; block++)
                decode_nibble_block(lane, lines, first_block + block, pairs + block * BLOCK_WORDS);
        } else if constexpr (facts::BITS == 8) {
#pragma unroll
            for (int i = 0; i < BLOCKS * BLOCK_WORDS; i++)
                asm volatile("ld.shared.u16 %0, [%1];"
                             : "=r"(pairs[i])
                             : "r"(lines.address(2 * first_block + i / 4, i % 2) + i / 2 % 2 * 8));
            decode_bytes(job.b.data.format, pairs,
                         [&](int block) { return factors_of(first_block + block); });
        } else {
#pragma unroll
            for (int i = 0; i < BLOCKS * BLOCK_WORDS; i += 4)
                asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                             : "=r"(pairs[i]), "=r"(pairs[i + 1]), "=r"(pairs[i + 2]),
                               "=r"(pairs[i + 3])
                             : "r"(lines.address(4 * first_block + i / 2, 0)));
        }
    }

    /* Sixteen elements of the lane's own block in each row: its first `part`, or its second. */
    __device__ void decode_own(const gemm_job &job, const lane_constants &lane,
                               const uint4 (&codes)[2], int part,
                               uint32_t (&pairs)[2 * BLOCK_WORDS]) const {
        const uint32_t factor = factors[part % facts::SCALES];
#pragma unroll
        for (int i = 0; i < 2 * BLOCK_WORDS; i++) {
            const uint32_t words[] = {codes[i % 2].x, codes[i % 2].y, codes[i % 2].z,
                                      codes[i % 2].w};
            if (facts::BITS == 8)
                pairs[i] = words[i / 4] >> 16 * (i / 2 % 2);
            else if (i % 4 < 2)
                decode_nibbles(lane, words[2 * part + i / 8] >> 16 * (i / 4 % 2), i % 2, factor,
                               pairs + i / 4 * 4);
        }
        if (facts::BITS == 8)
            decode_bytes(job.b.data.format, pairs, [&](int) { return factor; });
    }
};

#endif
