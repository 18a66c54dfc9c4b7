/*
 * The mixed-input product of few tokens, dense or grouped, by mma.sync on sm_80 and later.
 *
 * Every multiprocessor must have the same share of the weights. So a thread block takes any number
 * of strips of 16, with a warp for each, and several such teams take turns at laps along K. Any
 * order of K serves, so in each step a lane loads one vector of each of its two rows straight into
 * registers. Only the tokens pass through shared memory.
 */
#ifndef KERNELS_GEMM_FEW_ROWS_LOOP_CUH
#define KERNELS_GEMM_FEW_ROWS_LOOP_CUH

#include "kernels/gemm/mixed_results.cuh"
#include "kernels/gemm/mixed_weights.cuh"

enum { MMA_TOKENS = 8, LAP_STEPS = 4, STEP_BYTES = 4 * VECTOR_BYTES, MOST_TEAMS = 8 };

template <weight_form FORM_, mxc_format TYPE_, int TOKENS_, bool REPACKED_>
struct few_shape {
    static constexpr weight_form FORM = FORM_;
    static constexpr mxc_format TYPE = TYPE_;
    static constexpr int TOKENS = TOKENS_;
    static constexpr bool REPACKED = REPACKED_;
    typedef form_facts<FORM> facts;
    typedef step_decoder<FORM, TYPE> decoder;
    typedef step_scales<FORM, REPACKED> scales;
    static constexpr int LANE_K = 8 * VECTOR_BYTES / facts::BITS;
    static constexpr int STEP_K = 4 * LANE_K, LAP_K = LAP_STEPS * STEP_K;
    static constexpr int RUNS = LANE_K / RUN, PITCH = 2 * LAP_K;
    static constexpr int MOST_WARPS = TOKENS == 16 ? 28 : 16; /* which sets their registers */
};

/* A slot has a lap of each token. Each team has two, unless it makes only one lap. */
struct few_arguments {
    mixed_product product;
    mxc_tensor tokens, weights;
    divider strips, weight_tiles;
    unsigned teams, slot_bytes;
    /* From the start of a lap to each step, and to the team's next lap. */
    int64_t lap_bytes, scale_bytes[LAP_STEPS + 1];
    int k_ahead[LAP_STEPS + 1];
    uint32_t zero; /* which the compiler cannot fold, so it keeps a load waiting for another */
};

[[maybe_unused]] static __device__ const char scale_of_one = 127;

/* Older GPUs get empty kernels, which mxc_few_rows_fits never chooses. */
#if __CUDA_ARCH__ >= 800
/*
 * Where a vector of a token lies in a slot. The swizzle avoids bank conflicts, and stays within
 * 128 bytes, since cp.async would otherwise ask L2 for each vector alone.
 */
template <typename Shape>
KERNEL_FN unsigned token_offset(unsigned token, unsigned vector) {
    const unsigned swizzle = token % 2 | (Shape::RUNS > 2 ? vector / 8 % 2 * 2 : 0);
    return token * Shape::PITCH + (vector ^ swizzle) * VECTOR_BYTES;
}

/* A team copies a lap of its tokens, each warp some of them. Past K they become zero. */
template <typename Shape>
KERNEL_FN void copy_tokens(const few_arguments &arguments, const char *first, int tokens_left,
                           int k, unsigned target) {
    const int apart = (int)arguments.strips.divisor;
    k += (int)threadIdx.x % 32 * RUN;
    const char *source = first + 2 * k;
#pragma unroll 1
    for (; tokens_left > 0; tokens_left -= apart) {
#pragma unroll
        for (int i = 0; i < Shape::LAP_K; i += 32 * RUN)
            copy_vector(target + 2 * i, source + 2 * i, k + i < (int)arguments.product.job.k);
        source += 2 * apart * arguments.tokens.row_stride;
        target = (target + apart * Shape::PITCH) ^ apart % 2 * VECTOR_BYTES;
    }
}

template <typename Shape>
struct loaded_step {
    uint4 codes[2];
    typename Shape::scales scales;

    /* Unless they are repacked, a row's two NVFP4 scales were loaded as one. */
    __device__ typename Shape::scales separate_scales() const {
        if constexpr (Shape::facts::SCALES == 1 || Shape::REPACKED)
            return scales;
        else
            return {{{scales.loaded[0][0] & 0xFF, scales.loaded[0][1]},
                     {scales.loaded[0][0] >> 8, scales.loaded[0][1] >> 8}}};
    }
};

/* A lane's two rows, from the start of its team's current lap. Repacked, they share pointers. */
template <typename Shape>
struct weight_stream {
    typedef typename Shape::facts facts;
    static constexpr int POINTERS = Shape::scales::LOADS, PANEL_COLS = PANEL_K * facts::BITS / 8;
    const char *codes[POINTERS];
    const char *scales[POINTERS];
    int k_left;

    __device__ weight_stream(const few_arguments &arguments, const mixed_tile &tile, unsigned strip,
                             int k) {
        const gemm_job &job = arguments.product.job;
        const scale_grid &grid = job.b.scales;
        const int own_k = k + (int)threadIdx.x % 4 * Shape::LANE_K;
        const int64_t col = own_k / Shape::LANE_K * VECTOR_BYTES;
        const int64_t block = (int64_t)own_k >> job.b.block_shift;
        const int64_t first_row = tile.group * job.b.data.rows;
        const char *all_scales = (const char *)grid.tensor.data;
        constexpr int SCALE_BYTES = sizeof(typename facts::scale);
        k_left = (int)job.k - own_k;
        if constexpr (Shape::REPACKED) {
            const int64_t row =
                first_row + threadIdx.x % 32 / 4 +
                min(tile.weight + strip * WARP_WEIGHTS, (unsigned)job.b.data.rows - WARP_WEIGHTS);
            codes[0] = (const char *)arguments.weights.data +
                       panel_row_offset(&arguments.weights, row) +
                       panel_col_offset(arguments.weights.format, col);
            scales[0] = all_scales + SCALE_BYTES * strip_offset(grid.blocks, row, block);
        } else {
#pragma unroll
            for (int half = 0; half < 2; half++) {
                const unsigned weight = strip * WARP_WEIGHTS + threadIdx.x % 32 / 4 + 8 * half;
                const int64_t row = first_row + min(tile.weight + weight, (unsigned)job.d.cols - 1);
                codes[half] =
                    (const char *)arguments.weights.data + row * arguments.weights.row_stride + col;
                scales[half] =
                    facts::IS_MX && job.b.scaling != MXC_MX
                        ? &scale_of_one
                        : all_scales +
                              SCALE_BYTES *
                                  (block_offset(&grid, block) +
                                   row_offset(&grid, weight_scale_row(job.b, tile, weight)));
            }
        }
    }

    /* Of a step of this lap, or of the first of the next. */
    __device__ const char *codes_at(const few_arguments &arguments, unsigned step, int half) const {
        const unsigned col = step * STEP_BYTES;
        const unsigned in_lap =
            Shape::REPACKED ? col / PANEL_COLS * PANEL_COLS * PANEL_ROWS + col % PANEL_COLS : col;
        return codes[half % POINTERS] + Shape::REPACKED * half * 8 * PANEL_COLS +
               (step < LAP_STEPS ? in_lap : arguments.lap_bytes);
    }

    /* Brings the lap into L2. Each of a row's four lanes takes a step. */
    __device__ void prefetch_lap(const few_arguments &arguments) const {
        const unsigned step = threadIdx.x % 4;
        if (k_left <= (int)step * Shape::STEP_K)
            return;
        prefetch(codes_at(arguments, step, 0));
        prefetch(codes_at(arguments, step, 1));
    }

    /*
     * Past K, `to` keeps what it has, since zeros multiply it. A wait for one load is a wait for
     * all, so these are made to depend on a word of the step before. L1::no_allocate in place of cg
     * is a seventh slower with 8-bit weights, and any further prefetch is slower with all.
     */
    __device__ void load(const few_arguments &arguments, int step, loaded_step<Shape> &to,
                         uint32_t earlier) const {
        if ((k_left | (int)(earlier & arguments.zero)) <= arguments.k_ahead[step])
            return;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            uint4 &v = to.codes[half];
            asm volatile("ld.global.cg.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                         : "l"(codes_at(arguments, step, half)));
        }
#pragma unroll
        for (int i = 0; i < POINTERS; i++) {
            const char *first = scales[i] + arguments.scale_bytes[step];
            if constexpr (facts::SCALES == 1 || Shape::REPACKED) {
#pragma unroll
                for (int block = 0; block < facts::SCALES; block++)
                    to.scales.loaded[block][i] =
                        ((const typename Shape::scales::unit *)first)[block * STRIP_ROWS / 2];
            } else {
                to.scales.loaded[0][i] = *(const uint16_t *)first;
            }
        }
    }

    __device__ void advance(const few_arguments &arguments) {
#pragma unroll
        for (int i = 0; i < POINTERS; i++) {
            codes[i] += arguments.lap_bytes;
            scales[i] += arguments.scale_bytes[LAP_STEPS];
        }
        k_left -= arguments.k_ahead[LAP_STEPS];
    }
};

template <mxc_format TYPE>
KERNEL_FN void
multiply(float *sums, /* NOLINT(readability-non-const-parameter): the asm writes it */
         const uint32_t *pairs, uint32_t low, uint32_t high) {
#define MULTIPLY(types)                                                                            \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." types ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7},"  \
        "{%8, %9}, {%0, %1, %2, %3};"                                                              \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
        : "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]), "r"(low), "r"(high))
    if constexpr (TYPE == MXC_F16)
        MULTIPLY("f16.f16");
    else
        MULTIPLY("bf16.bf16");
}

/* A run of each of the lane's two rows. Repacked, its four pairs are one in each word. */
template <typename Shape>
KERNEL_FN void decode_run(const gemm_job &job, const nibble_constants &constants,
                          const typename Shape::decoder &decoder, const uint4 (&codes)[2], int run,
                          uint32_t (&pairs)[RUN]) {
    typedef typename Shape::facts facts;
    constexpr int WORD_PAIRS = 16 / facts::BITS;
    const uint32_t factors = decoder.factors[run / 2 % facts::SCALES];
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const uint32_t words[] = {codes[i % 2].x, codes[i % 2].y, codes[i % 2].z, codes[i % 2].w};
        const int pair = 4 * run + i / 2;
        const uint32_t word = words[Shape::REPACKED ? i / 2 : pair / WORD_PAIRS];
        const int in_word = Shape::REPACKED ? run : pair % WORD_PAIRS;
        pairs[i] = facts::BITS == 8 ? word >> 16 * in_word
                                    : decoder.template decode_nibbles<Shape::REPACKED>(
                                          constants, word, in_word, i % 2, factors);
    }
    if (facts::BITS == 8)
        decoder.decode_bytes(job.b.data.format, pairs, [&](int) { return factors; });
}

/* What lies in the lines past the last token reaches only sums that are never stored. */
template <typename Shape, int TOKENS>
KERNEL_FN void multiply_step(const gemm_job &job, const nibble_constants &constants,
                             const loaded_step<Shape> &loaded, unsigned own_run, int step,
                             float (&sums)[Shape::TOKENS / 2]) {
    constexpr bool IS_PROMOTED = Shape::facts::IS_PROMOTED;
    typename Shape::decoder decoder(job, loaded.separate_scales());
    if (decoder.is_unsafe())
        decoder.mend_factors(job, [&](int half) { return joined(loaded.codes[half]); });
    float partial[TOKENS / 2] = {};
    float *into = IS_PROMOTED ? partial : sums;
#pragma unroll
    for (int run = 0; run < Shape::RUNS; run++) {
        uint32_t pairs[RUN];
        decode_run<Shape>(job, constants, decoder, loaded.codes, run, pairs);
#pragma unroll
        for (int token = 0; token < TOKENS; token += MMA_TOKENS) {
            const uint4 of_token = load_shared((own_run ^ run * VECTOR_BYTES) +
                                               step * 2 * Shape::STEP_K + token * Shape::PITCH);
            multiply<Shape::TYPE>(into + token / 2, pairs, of_token.x, of_token.y);
            multiply<Shape::TYPE>(into + token / 2, pairs + 4, of_token.z, of_token.w);
        }
    }
#pragma unroll
    for (int i = 0; i < (IS_PROMOTED ? TOKENS / 2 : 0); i++)
        sums[i] =
            fmaf(partial[i], word_element<Shape::TYPE>(decoder.factors[0], i / 2 % 2), sums[i]);
}

/* For the first TOKENS of the tile. */
template <typename Shape, int TOKENS>
KERNEL_FN void multiply_strip(const few_arguments &arguments, const mixed_tile &tile,
                              unsigned strip, unsigned team, unsigned plane, unsigned memory,
                              float (&sums)[Shape::TOKENS / 2]) {
    const gemm_job &job = arguments.product.job;
    const int k_apart = (int)arguments.teams * Shape::LAP_K;
    int k = (int)team * Shape::LAP_K;
    weight_stream<Shape> stream(arguments, tile, strip, k);
    /* L2 is coherent, so the first weights may be on their way before earlier kernels end. */
    stream.prefetch_lap(arguments);
    const char *first_line =
        wide_address<MXC_BF16>(arguments.tokens, plane * job.d.rows + tile.token + strip, 0);
    const int lines = (int)(tile.tokens - strip);
    const nibble_constants constants = Shape::decoder::constants_of(job);
    const unsigned own_run =
        kept(token_offset<Shape>(threadIdx.x % 32 / 4, threadIdx.x % 4 * Shape::RUNS));
    unsigned slot = memory + team * arguments.slot_bytes;
    const unsigned both_slots = 2 * slot + arguments.teams * arguments.slot_bytes;
    loaded_step<Shape> steps[2] = {};
    wait_for_earlier_kernels();
    stream.load(arguments, 0, steps[0], 0);
    copy_tokens<Shape>(arguments, first_line, lines, k,
                       slot + token_offset<Shape>(strip, threadIdx.x % 32));
#pragma unroll 1
    for (; k < (int)job.k; k += k_apart, slot = both_slots - slot) {
        asm volatile("cp.async.wait_all; bar.sync %0, %1;" ::"r"(team + 1),
                     "r"(32 * arguments.strips.divisor)
                     : "memory");
        if (k + k_apart < (int)job.k)
            copy_tokens<Shape>(arguments, first_line, lines, k + k_apart,
                               both_slots - slot + token_offset<Shape>(strip, threadIdx.x % 32));
#pragma unroll
        for (int i = 0; i < LAP_STEPS; i++) {
            stream.load(arguments, i + 1, steps[(i + 1) % 2], steps[i % 2].codes[0].x);
            /* Coming here, this also keeps the compiler from putting off the loads. */
            if (k + i * Shape::STEP_K >= (int)job.k)
                break;
            multiply_step<Shape, TOKENS>(job, constants, steps[i % 2], slot + own_run, i, sums);
        }
        stream.advance(arguments);
    }
    __syncthreads();
}

/* The first team adds up the sums of all. */
template <weight_form FORM, int SUMS>
KERNEL_FN void finish_strips(const few_arguments &arguments, const mixed_tile &tile,
                             sum_patch *memory, const float (&sums)[SUMS]) {
    constexpr int PATCHES = SUMS / PATCH_SUMS;
    sum_patch *patches = memory + threadIdx.x / 32 * PATCHES;
#pragma unroll
    for (int patch = 0; patch < PATCHES; patch++)
        write_patch(patches[patch], sums + patch * PATCH_SUMS);
    __syncthreads();
    if (threadIdx.x / 32 >= arguments.strips.divisor)
        return;
    const tile_ending ending = begin_results(arguments.product.job, tile, FORM == INT4_BY_128);
#pragma unroll 1
    for (unsigned patch = 0; patch < PATCHES && patch * PATCH_TOKENS < tile.tokens; patch++) {
        float4 *own = lane_sums(patches[patch]);
        add_up(own, arguments.teams, [&](unsigned team, int i) {
            return lane_sums(patches[team * arguments.strips.divisor * PATCHES + patch])[i];
        });
        store_patch<!form_facts<FORM>::IS_INT4>(arguments.product, tile, ending, patch, own);
    }
}
#endif

template <typename Shape>
static __global__ void __launch_bounds__(32 * Shape::MOST_WARPS)
    few_rows(const __grid_constant__ few_arguments arguments) {
#if __CUDA_ARCH__ >= 800
    constexpr int TOKENS = Shape::TOKENS;
    extern __shared__ __align__(128) uint8_t memory[];
    const mixed_product &product = arguments.product;
    /* The shuffle tells the compiler that this is the same throughout a warp. */
    const unsigned warp = __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0);
    const unsigned team = quotient(warp, arguments.strips);
    unsigned down = quotient(blockIdx.x, arguments.weight_tiles);
    const unsigned across = blockIdx.x - down * arguments.weight_tiles.divisor;
    const group g = group_of_tokens<TOKENS>(product, down);
    if (g.rows == 0)
        return;
    const mixed_tile tile = tile_in<TOKENS>(
        g, down, across * arguments.strips.divisor * WARP_WEIGHTS, 0, product.steps);
    float sums[TOKENS / 2] = {};
    const unsigned strip = warp - team * arguments.strips.divisor;
    const unsigned slots = kept(shared_address(memory));
#pragma unroll 1
    for (unsigned plane = 0; plane < product.planes; plane++)
        if (tile.tokens <= TOKENS / 2)
            multiply_strip<Shape, TOKENS / 2>(arguments, tile, strip, team, plane, slots, sums);
        else
            multiply_strip<Shape, TOKENS>(arguments, tile, strip, team, plane, slots, sums);
    finish_strips<Shape::FORM>(arguments, tile, (sum_patch *)memory, sums);
#endif
}

#endif
