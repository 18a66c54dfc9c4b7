/*
 * How the wgmma kernel reads its weights and their scales.
 *
 * Of a warp's 16 rows, lane 4g + q holds rows g and g + 8, and of every 8 elements along K the two
 * from 2q. Of each step's scales it loads those of block q, and gets the others from its
 * neighbours.
 */
#ifndef KERNELS_GEMM_MIXED_READING_CUH
#define KERNELS_GEMM_MIXED_READING_CUH

#include "kernels/gemm/mixed_weights.cuh"

/* It also brings the scales of the next steps into L2. */
template <typename Scale>
KERNEL_FN uint32_t load_scale(const Scale *address) {
    uint32_t scale = 0;
#define LOAD_SCALE(type)                                                                           \
    asm volatile("ld.global.nc.L2::256B." type " %0, [%1];" : "=r"(scale) : "l"(address))
    if constexpr (sizeof(Scale) == 1)
        LOAD_SCALE("u8");
    else if constexpr (sizeof(Scale) == 2)
        LOAD_SCALE("u16");
    else
        LOAD_SCALE("u32");
    return scale;
}

/* Scales pass through registers, a step ahead of their use, since they can have any strides. */
template <weight_form FORM, bool REPACKED>
struct scale_stream {
    typedef typename form_facts<FORM>::scale scale;
    const scale *next[2];
    int step, two_steps; /* one layout has steps of two lengths, in turn */
    int second;          /* from a lane's first scale of a row to its second */
    int k_left;

    __device__ scale_stream(const gemm_job &job, const mixed_tile &tile) {
        const scale_grid &grid = job.b.scales;
        const int shift = job.b.block_shift;
        const int64_t first_k = (int64_t)tile.first_step * STEP_K;
        /* Where one block has the whole step, every lane needs its scale, however short K is. */
        const int64_t k =
            first_k + (shift < 7) * (threadIdx.x % 4 * (BLOCK_K / form_facts<FORM>::SCALES));
        step = (int)(block_offset(&grid, (first_k + STEP_K) >> shift) -
                     block_offset(&grid, first_k >> shift));
        two_steps = (int)block_offset(&grid, (int64_t)2 * STEP_K >> shift);
        second = (int)kept((uint32_t)block_offset(&grid, 4));
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const unsigned weight =
                threadIdx.x / 32 * WARP_WEIGHTS + threadIdx.x % 32 / 4 + 8 * half;
            next[half] = (const scale *)grid.tensor.data + block_offset(&grid, k >> shift) +
                         row_offset(&grid, weight_scale_row(job.b, tile, weight));
        }
        const bool has_scales =
            FORM != WIDE_WEIGHTS && (!form_facts<FORM>::IS_MX || job.b.scaling == MXC_MX);
        k_left = has_scales ? (int)(min(job.k, (int64_t)tile.end_step * STEP_K) - k) : 0;
    }

    /* Each of four lanes takes a step. */
    __device__ void prefetch_first() const {
        const int lane = (int)threadIdx.x % 4;
        if (FORM == WIDE_WEIGHTS || k_left <= lane * STEP_K)
            return;
        prefetch(next[0] + lane / 2 * two_steps + lane % 2 * step);
        prefetch(next[1] + lane / 2 * two_steps + lane % 2 * step);
    }

    __device__ step_scales<FORM, false> fetch() {
        step_scales<FORM, false> scales;
#pragma unroll
        for (int i = 0; i < form_facts<FORM>::SCALES; i++)
#pragma unroll
            for (int half = 0; half < 2; half++)
                scales.loaded[i][half] = FORM != WIDE_WEIGHTS && k_left > i * STEP_K / 2
                                             ? load_scale(next[half] + second * i)
                                             : form_facts<FORM>::IS_MX * 127;
        next[0] += step;
        next[1] += step;
        step = two_steps - step;
        k_left -= STEP_K;
        return scales;
    }
};

/* A warp's repacked scales follow each other, and are padded to whole steps. */
template <weight_form FORM>
struct scale_stream<FORM, true> {
    typedef step_scales<FORM, true> scales_type;
    enum { BLOCK_UNITS = STRIP_ROWS / 2, STEPS_AHEAD = 4 };
    const typename scales_type::unit *next;
    unsigned step, steps_left;

    __device__ scale_stream(const gemm_job &job, const mixed_tile &tile)
        : step(BLOCK_UNITS * STEP_K >> block_shift_of<FORM>(job)),
          steps_left(tile.end_step - tile.first_step) {
        const unsigned k =
            tile.first_step * STEP_K + threadIdx.x % 4 * (BLOCK_K / form_facts<FORM>::SCALES);
        const int64_t row = tile.group * job.b.scales.rows + tile.weight +
                            threadIdx.x / 32 * WARP_WEIGHTS + threadIdx.x % 32 / 4;
        next = (const typename scales_type::unit *)job.b.scales.tensor.data +
               strip_offset(job.b.scales.blocks, row, k >> block_shift_of<FORM>(job)) / 2;
    }

    /* Each of four lanes takes a step. */
    __device__ void prefetch_first() const {
        if (threadIdx.x % 4 < steps_left)
            prefetch(next + threadIdx.x % 4 * step);
    }

    __device__ scales_type fetch() {
        scales_type scales = {};
#pragma unroll
        for (int i = 0; i < form_facts<FORM>::SCALES; i++)
            if (steps_left > 0)
                scales.loaded[i][0] = load_scale(next + 4 * BLOCK_UNITS * i);
        if (steps_left > STEPS_AHEAD)
            prefetch(next + STEPS_AHEAD * step);
        next += step;
        steps_left--;
        return scales;
    }
};

/* A slot's weights, as TMA has swizzled their lines. */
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

    /*
     * Word q of each vector from `first_vector`, for the lane's two rows in turn. Here `first` is
     * the address that ldmatrix wants of a lane.
     */
    template <int WORDS>
    __device__ void load_words(unsigned first_vector, uint32_t (&words)[WORDS]) const {
        if constexpr (WORDS == 2)
            asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                         : "=r"(words[0]), "=r"(words[1])
                         : "r"(address(first_vector, 0)));
        else
#pragma unroll
            for (int i = 0; i < WORDS; i += 4)
                asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                             : "=r"(words[i]), "=r"(words[i + 1]), "=r"(words[i + 2]),
                               "=r"(words[i + 3])
                             : "r"(address(first_vector + i / 2, 0)));
    }
};

/* Decodes whole blocks of a slot, in the order of K. */
template <weight_form FORM, mxc_format TYPE, bool REPACKED, int LINE_BYTES>
struct block_reader {
    typedef form_facts<FORM> facts;
    typedef step_decoder<FORM, TYPE> decoder_type;
    typedef weight_lines<LINE_BYTES> lines_type;
    static constexpr bool LOADS_WORDS = REPACKED || facts::BITS == 16;
    unsigned first_vector; /* its offset in a slot's weights */
    uint32_t own_bytes;    /* selects the lane's byte of each of two words */
    nibble_constants constants;

    __device__ explicit block_reader(const gemm_job &job)
        : constants(decoder_type::constants_of(job)) {
        const unsigned lane = threadIdx.x % 32;
        const unsigned row = threadIdx.x / 32 * WARP_WEIGHTS + (LOADS_WORDS ? lane % 16 : lane / 4);
        const unsigned in_line =
            LOADS_WORDS ? lane / 16 * VECTOR_BYTES : (facts::BITS == 8) * (lane % 4 * 2);
        first_vector = kept(lines_type::offset_of(row) ^ in_line);
        own_bytes = kept(lane % 4 * 0x11 + 0x40);
    }

    /* `index` counts the step's scales. */
    __device__ static uint32_t factors_of(const decoder_type &decoder, int index) {
        return __shfl_sync(WHOLE_WARP, decoder.factors[index / 4], index % 4, 4);
    }

    /* `codes` gives a row's for each of two multiplies. Repacked, one word has those of both. */
    template <typename Codes>
    __device__ void decode_block(const decoder_type &decoder, int block, Codes codes,
                                 uint32_t *pairs) const {
        uint32_t factor = 0;
#pragma unroll
        for (int side = 0; side < 2; side++) {
            if (!facts::IS_PROMOTED && side < facts::SCALES)
                factor = factors_of(decoder, block * facts::SCALES + side);
#pragma unroll
            for (int i = 0; i < 4; i++)
                pairs[4 * side + i] = decoder_type::template decode_nibbles<REPACKED>(
                    constants, codes(side, i % 2), REPACKED * 2 * side + i / 2, i % 2, factor);
        }
    }

    template <int WORDS>
    __device__ void read_nibbles(const decoder_type &decoder, const lines_type &lines,
                                 int first_block, uint32_t (&pairs)[WORDS]) const {
        uint32_t words[WORDS / 4];
        if (REPACKED)
            lines.load_words(first_block, words);
#pragma unroll
        for (int i = 0; i < WORDS / BLOCK_WORDS; i++) {
            const int block = first_block + i;
            if constexpr (REPACKED) {
                decode_block(
                    decoder, block, [&](int, int half) { return words[2 * i + half]; },
                    pairs + i * BLOCK_WORDS);
            } else {
                const uint4 codes[2] = {lines.vector_at(block, 0), lines.vector_at(block, 1)};
                const auto own_codes = [&](int side, int half) {
                    const uint4 &v = codes[half];
                    return permute(side ? v.z : v.x, side ? v.w : v.y, own_bytes);
                };
                decode_block(decoder, block, own_codes, pairs + i * BLOCK_WORDS);
            }
        }
    }

    template <int WORDS>
    __device__ static void read_bytes(const gemm_job &job, decoder_type &decoder,
                                      const void *weights, const lines_type &lines, int first_block,
                                      uint32_t (&pairs)[WORDS]) {
        const unsigned own_block = threadIdx.x % 4;
        if (decoder.is_unsafe() && own_block - first_block < WORDS / BLOCK_WORDS)
            decoder.mend_factors(job, [&](int half) {
                const unsigned row = threadIdx.x / 32 * WARP_WEIGHTS + threadIdx.x % 32 / 4;
                const lines_type whole = {shared_address(weights) + lines_type::offset_of(row)};
                return joined(whole.vector_at(2 * own_block, half)) |
                       joined(whole.vector_at(2 * own_block + 1, half));
            });
        uint32_t words[WORDS / 2];
        if (REPACKED)
            lines.load_words(2 * first_block, words);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (REPACKED)
                pairs[i] = words[i / 4 * 2 + i % 2] >> 16 * (i / 2 % 2);
            else
                asm volatile("ld.shared.u16 %0, [%1];"
                             : "=r"(pairs[i])
                             : "r"(lines.address(2 * first_block + i / 4, i % 2) + i / 2 % 2 * 8));
        decoder_type::decode_bytes(job.b.data.format, pairs, [&](int block) {
            return factors_of(decoder, first_block + block);
        });
    }

    template <int WORDS>
    __device__ void read(const gemm_job &job, decoder_type &decoder, const void *weights, int k,
                         uint32_t (&pairs)[WORDS]) const {
        const lines_type lines = {shared_address(weights) + first_vector};
        if constexpr (facts::BITS == 4)
            read_nibbles(decoder, lines, k / BLOCK_K, pairs);
        else if constexpr (facts::BITS == 8)
            read_bytes(job, decoder, weights, lines, k / BLOCK_K, pairs);
        else
            lines.load_words(k / RUN, pairs);
    }
};

#endif
