/* The shapes of the wgmma kernel, its ring of slots in shared memory, and the warps that fill it.
 */
#ifndef KERNELS_GEMM_MIXED_RING_CUH
#define KERNELS_GEMM_MIXED_RING_CUH

#include "kernels/gemm/mixed_reading.cuh"
#include "kernels/gemm/mixed_results.cuh"
#include "kernels/gemm/mixed_schedule.cuh"

enum {
    LINE_K = 64, /* of a swizzled line of tokens */
    MMA_K = 16,
    MOST_SLOTS = 12,
    MIXED_THREADS = 32 * (MULTIPLYING_WARPS + 4), /* registers are traded by whole warpgroups */
};

template <weight_form FORM_, mxc_format TYPE_, int TOKENS_, bool REPACKED_>
struct mixed_shape {
    static constexpr weight_form FORM = FORM_;
    static constexpr mxc_format TYPE = TYPE_;
    static constexpr int TOKENS = TOKENS_;
    static constexpr bool REPACKED = REPACKED_;
    typedef form_facts<FORM> facts;
    static constexpr bool IS_NARROW = TOKENS <= WIDEST_NARROW_TILE;
    static constexpr bool SCALES_TOKENS = FORM == FP8_BY_128 && TYPE == MXC_F16;
    static constexpr int SCALE_LOADERS = SCALES_TOKENS * TOKENS / 2;
    static constexpr int SLOT_K = TOKENS == 256 || facts::BITS == 16 ? +LINE_K : +STEP_K;
    static constexpr int LINE_BYTES = SLOT_K * facts::BITS / 8;
    static constexpr bool DECODES_AHEAD =
        facts::IS_PROMOTED && facts::PERIOD == STEP_K && !IS_NARROW;
    /* The weights that are decoded at once. Promoted sums leave fewer registers for them. */
    static constexpr int CHUNK_K =
        FORM == INT4_BY_32 || (facts::IS_PROMOTED && TOKENS == WIDEST_NARROW_TILE)
            ? BLOCK_K
            : (DECODES_AHEAD ? +STEP_K : 2 * BLOCK_K);
    static constexpr int PATCHES = TOKENS / PATCH_TOKENS;
    static constexpr int PATCHES_AT_ONCE = IS_NARROW ? PATCHES : 2;

    typedef block_reader<FORM, TYPE, REPACKED, LINE_BYTES> reader;
    typedef step_decoder<FORM, TYPE> decoder;
    typedef step_scales<FORM, REPACKED> scales;

    struct __align__(1024) slot {
        uint16_t tokens[SLOT_K / LINE_K][TOKENS][LINE_K];
        uint8_t weights[TILE_WEIGHTS][LINE_BYTES];
    };

    /* It follows the slots. A narrow tile has its patches in those instead, when it is done. */
    struct control {
        uint64_t loaded[MOST_SLOTS], used[MOST_SLOTS];
        float4 token_scales[SCALES_TOKENS ? MOST_SLOTS : 1][SCALES_TOKENS ? TOKENS / 4 : 1];
        sum_patch patches[IS_NARROW ? 1 : MULTIPLYING_WARPS * PATCHES_AT_ONCE];
    };
};

template <typename Shape>
struct slot_ring {
    typename Shape::slot *slots;
    typename Shape::control *control;
    unsigned count, index, parity;

    __device__ void advance() {
        index = index + 1 == count ? 0 : index + 1;
        parity ^= index == 0;
    }

    __device__ void release(unsigned which) const {
        if (threadIdx.x % 32 == 0)
            barrier_arrive(control->used[which]);
    }
};

/* TMA's coordinates of a tile's weights from `k`. */
template <typename Shape>
KERNEL_FN int2 weight_box(const mixed_product &product, const mixed_tile &tile, unsigned k) {
    constexpr int K_SHIFT = Shape::facts::BITS == 4;
    const unsigned row = tile.group * (unsigned)product.job.b.data.rows + tile.weight;
    if (!Shape::REPACKED)
        return {(int)(k >> K_SHIFT), (int)row};
    return {(int)(k % PANEL_K >> K_SHIFT), (int)(row * product.steps + k / PANEL_K * PANEL_ROWS)};
}

template <typename Shape>
KERNEL_FN void load_tile(const mixed_arguments &arguments, const mixed_tile &tile, unsigned plane,
                         slot_ring<Shape> &ring) {
    const int token = (int)(tile.token + plane * (unsigned)arguments.product.job.d.rows);
    const unsigned loader = threadIdx.x - 32 * MULTIPLYING_WARPS;
    /* L2 is coherent, so the first weights may be on their way before earlier kernels end. */
    if (loader < arguments.prefetches) {
        const int2 box = weight_box<Shape>(arguments.product, tile,
                                           tile.first_step * STEP_K + loader * Shape::SLOT_K);
        prefetch_box(arguments.weights, box.x, box.y);
    }
    wait_for_earlier_kernels();
#pragma unroll 1
    for (int k = (int)tile.first_step * STEP_K; k < (int)tile.end_step * STEP_K;
         k += Shape::SLOT_K) {
        const auto &slot = ring.slots[ring.index];
        const uint64_t &loaded = ring.control->loaded[ring.index];
        barrier_wait(ring.control->used[ring.index], ring.parity ^ 1);
        if (loader == 0) {
            barrier_expect(loaded, arguments.loaded_bytes);
            const int2 box = weight_box<Shape>(arguments.product, tile, k);
            load_box(slot.weights, arguments.weights, box.x, box.y, loaded);
#pragma unroll
            for (int line = 0; line < Shape::SLOT_K / LINE_K; line++)
                load_box(slot.tokens[line], arguments.tokens, k + line * LINE_K, token, loaded);
        }
        __syncwarp();
        ring.advance();
    }
}

/* Where one scale serves all the weights of a tile, the tokens' are multiplied by it only once. */
KERNEL_FN bool scales_come_multiplied(const gemm_job &job) {
    return job.b.row_shift != 0;
}

static __device__ const float no_scale = 1.0F;

/* A row's fp32 scales, step by step. */
struct scale_walk {
    const float *next;
    int64_t stride;

    __device__ scale_walk(const scaled_matrix &m, bool is_wanted, int64_t row, unsigned step)
        : next(is_wanted ? fp32_scale_at(&m, row, (int64_t)step * STEP_K >> m.block_shift)
                         : &no_scale),
          stride(is_wanted && m.block_shift != ALL_SHIFT ? m.scales.tensor.col_stride : 0) {
    }

    __device__ float fetch() {
        const float scale = float_of(load_scale(next));
        next += stride;
        return scale;
    }
};

/* A thread has two tokens, and puts their scales where a multiplying lane finds four at once. */
template <typename Shape>
KERNEL_FN void load_token_scales(const gemm_job &job, const mixed_tile &tile,
                                 slot_ring<Shape> &ring) {
    const unsigned pair = threadIdx.x - 32 * (MULTIPLYING_WARPS + 1);
    const auto of_token = [&](unsigned token) {
        return scale_walk(job.a, job.a.scaling != MXC_UNSCALED, token_scale_row(job.a, tile, token),
                          tile.first_step);
    };
    scale_walk first = of_token(2 * pair);
    scale_walk second = of_token(2 * pair + 1);
    scale_walk weights(job.b, scales_come_multiplied(job), weight_scale_row(job.b, tile, 0),
                       tile.first_step);
    wait_for_earlier_kernels();
#pragma unroll 1
    for (unsigned step = tile.first_step; step < tile.end_step; step++) {
        const float2 tokens = {first.fetch(), second.fetch()};
        const float weight = weights.fetch();
        barrier_wait(ring.control->used[ring.index], ring.parity ^ 1);
        if ((int)pair < Shape::SCALE_LOADERS) {
            auto *fours = ring.control->token_scales[ring.index];
            ((float2 *)&fours[pair / 8 * 4 + pair % 4])[pair / 4 % 2] = {tokens.x * weight,
                                                                         tokens.y * weight};
            barrier_arrive(ring.control->loaded[ring.index]);
        }
        __syncwarp();
        ring.advance();
    }
}

#endif
