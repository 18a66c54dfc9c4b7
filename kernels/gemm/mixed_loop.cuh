/*
 * The mixed-input product for sm_90a, dense or grouped. A tile is 128 weights by 16 to 256 tokens.
 *
 * One warp fills a ring of slots by TMA. Eight warps decode the weights into registers, and
 * multiply them by the tokens in shared memory. Blocks with wide tiles are persistent. Those with
 * narrow ones share a multiprocessor, and may share K among a cluster, which adds its sums in a
 * fixed order.
 */
#ifndef KERNELS_GEMM_MIXED_LOOP_CUH
#define KERNELS_GEMM_MIXED_LOOP_CUH

#include "kernels/gemm/mixed_reading.cuh"
#include "kernels/gemm/mixed_results.cuh"
#include "kernels/gemm/mixed_schedule.cuh"

enum {
    LINE_K = 64, /* of a swizzled line of tokens */
    MMA_K = 16,
    MOST_SLOTS = 12,
    MIXED_THREADS = 32 * (MULTIPLYING_WARPS + 4), /* registers are traded by whole warpgroups */
};

template <weight_form FORM, mxc_format TYPE, int TOKENS>
struct mixed_shape {
    typedef form_facts<FORM> facts;
    static constexpr bool IS_NARROW = TOKENS <= WIDEST_NARROW_TILE;
    static constexpr bool SCALES_TOKENS = FORM == FP8_BY_128 && TYPE == MXC_F16;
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

    struct __align__(1024) slot {
        uint16_t tokens[SLOT_K / LINE_K][TOKENS][LINE_K];
        uint8_t weights[TILE_WEIGHTS][LINE_BYTES];
    };

    /* It follows the slots. A narrow tile has its patches in those instead, when it is done. */
    struct control {
        uint64_t loaded[MOST_SLOTS], used[MOST_SLOTS];
        float2 token_scales[SCALES_TOKENS ? MOST_SLOTS : 1][SCALES_TOKENS ? TOKENS / 2 : 1];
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

static __device__ const float no_scale = 1.0F;

/* The fp32 scale of the tile's first step, for the token that this loading thread has. */
KERNEL_FN const float *first_token_scale(const scaled_matrix &a, const mixed_tile &tile,
                                         unsigned token) {
    return a.scaling == MXC_UNSCALED
               ? &no_scale
               : fp32_scale_at(&a, token_scale_row(a, tile, token),
                               (int64_t)tile.first_step * STEP_K >> a.block_shift);
}

template <typename Shape, int TOKENS>
KERNEL_FN void load_tile(const mixed_arguments &arguments, const mixed_tile &tile, unsigned plane,
                         slot_ring<Shape> &ring) {
    constexpr int K_SHIFT = Shape::facts::BITS == 4;
    const int token = (int)(tile.token + plane * (unsigned)arguments.product.job.d.rows);
    const int weight = (int)(tile.group * (unsigned)arguments.product.job.d.cols + tile.weight);
    const unsigned loader = threadIdx.x - 32 * MULTIPLYING_WARPS;
    const scaled_matrix &a = arguments.product.job.a;
    const float *token_scale = Shape::SCALES_TOKENS ? first_token_scale(a, tile, loader) : nullptr;
    /* L2 is coherent, so the first weights may be on their way before earlier kernels end. */
    if (loader < arguments.prefetches)
        prefetch_box(arguments.weights,
                     (int)(tile.first_step * STEP_K + loader * Shape::SLOT_K) >> K_SHIFT, weight);
    wait_for_earlier_kernels();
#pragma unroll 1
    for (int k = (int)tile.first_step * STEP_K; k < (int)tile.end_step * STEP_K;
         k += Shape::SLOT_K) {
        const auto &slot = ring.slots[ring.index];
        const uint64_t &loaded = ring.control->loaded[ring.index];
        barrier_wait(ring.control->used[ring.index], ring.parity ^ 1);
        if (loader == 0) {
            barrier_expect(loaded, arguments.loaded_bytes);
            load_box(slot.weights, arguments.weights, k >> K_SHIFT, weight, loaded);
#pragma unroll
            for (int line = 0; line < Shape::SLOT_K / LINE_K; line++)
                load_box(slot.tokens[line], arguments.tokens, k + line * LINE_K, token, loaded);
        }
        if (Shape::SCALES_TOKENS && loader < TOKENS) {
            copy_word((float *)ring.control->token_scales[ring.index] + loader, token_scale);
            barrier_arrive_after_copies(loaded);
            token_scale += a.block_shift == ALL_SHIFT ? 0 : a.scales.tensor.col_stride;
        }
        __syncwarp();
        ring.advance();
    }
}

/* Adds the sums of a block, times its scales. */
template <typename Shape, int SUMS>
KERNEL_FN void promote(float (&sums)[SUMS], const float (&partial)[SUMS], float2 weight_scales,
                       const slot_ring<Shape> &ring) {
#pragma unroll
    for (int i = 0; i < SUMS; i++) {
        const float weight_scale = i / 2 % 2 ? weight_scales.y : weight_scales.x;
        if constexpr (Shape::SCALES_TOKENS) {
            const float2 of_tokens =
                ring.control->token_scales[ring.index][i / 4 * 4 + threadIdx.x % 4];
            sums[i] = fmaf(partial[i] * weight_scale, i % 2 ? of_tokens.y : of_tokens.x, sums[i]);
        } else {
            sums[i] = fmaf(partial[i], weight_scale, sums[i]);
        }
    }
}

template <weight_form FORM, mxc_format TYPE>
KERNEL_FN float2 promotion_scales(const step_scales<FORM> &scales,
                                  const step_decoder<FORM, TYPE> &decoder, int block) {
    if (FORM == FP8_BY_128)
        return {float_of(scales.of_row[0][0]), float_of(scales.of_row[0][1])};
    const uint32_t pair = FORM == INT4_BY_32 ? __shfl_sync(WHOLE_WARP, decoder.factors[0], block, 4)
                                             : decoder.factors[0];
    return {word_element<TYPE>(pair, 0), word_element<TYPE>(pair, 1)};
}

/* For the chunk that starts `k` into its step. A promoted block starts its sums afresh. */
template <typename Shape, mxc_format TYPE, int SUMS, int WORDS>
KERNEL_FN void start_chunk(float (&sums)[SUMS], uint32_t (&pairs)[WORDS],
                           const typename Shape::slot &slot, int k) {
#pragma unroll
    for (uint32_t &pair : pairs)
        asm volatile("" : "+r"(pair)); /* decoding must end before the multiplies begin */
    const uint64_t tokens = matrix_descriptor(slot.tokens, 16);
    begin_multiplies();
#pragma unroll
    for (int i = 0; i < Shape::CHUNK_K; i += MMA_K) {
        const int in_slot = (k + i) % Shape::SLOT_K;
        const int offset = in_slot / LINE_K * (int)sizeof *slot.tokens + in_slot % LINE_K * 2;
        start_multiply<TYPE>(sums, pairs + i / 4, tokens + offset / VECTOR_BYTES,
                             !Shape::facts::IS_PROMOTED || (k + i) % Shape::facts::PERIOD);
    }
    end_multiplies();
}

/* After the chunk from `k` has been started, and those before it have ended. */
template <typename Shape>
KERNEL_FN void leave_chunk(slot_ring<Shape> &ring, int k, int &in_use) {
    if (!Shape::facts::IS_PROMOTED && k % Shape::SLOT_K == 0 && in_use >= 0)
        ring.release(in_use);
    if ((k + Shape::CHUNK_K) % Shape::SLOT_K)
        return;
    if (Shape::facts::IS_PROMOTED) {
        __syncwarp();
        ring.release(ring.index);
    }
    in_use = (int)ring.index;
    ring.advance();
}

/* While one chunk of weights is being multiplied, the next is decoded into other registers. */
template <weight_form FORM, mxc_format TYPE, int TOKENS>
KERNEL_FN void multiply_tile(const mixed_arguments &arguments, const mixed_tile &tile,
                             slot_ring<mixed_shape<FORM, TYPE, TOKENS>> &ring,
                             float (&sums)[TOKENS / 2]) {
    typedef mixed_shape<FORM, TYPE, TOKENS> shape;
    typedef form_facts<FORM> facts;

    const gemm_job &job = arguments.product.job;
    const block_reader<FORM, TYPE, shape::LINE_BYTES> reader(job);
    scale_stream<FORM> stream(job, tile);
    stream.prefetch_first();
    wait_for_earlier_kernels();
    step_scales<FORM> next_scales = stream.fetch();
    float partial[TOKENS / 2] = {};
    int in_use = -1; /* a slot that has been left, but that wgmma may still be reading */
#pragma unroll 1
    for (unsigned step = tile.first_step; step < tile.end_step; step++) {
        const step_scales<FORM> scales = next_scales;
        step_decoder<FORM, TYPE> decoder(job, scales);
        next_scales = stream.fetch();
#pragma unroll
        for (int k = 0; k < STEP_K; k += shape::CHUNK_K) {
            const auto &slot = ring.slots[ring.index];
            if (k % shape::SLOT_K == 0)
                barrier_wait(ring.control->loaded[ring.index], ring.parity);
            uint32_t pairs[shape::CHUNK_K / 4];
            reader.read(job, decoder, slot.weights, k, pairs);
            start_chunk<shape, TYPE>(facts::IS_PROMOTED ? partial : sums, pairs, slot, k);
            if (facts::IS_PROMOTED && (k + shape::CHUNK_K) % facts::PERIOD == 0) {
                wait_for_multiplies(partial);
                promote(sums, partial, promotion_scales(scales, decoder, k / BLOCK_K), ring);
            } else {
                wait_for_earlier_multiplies();
            }
            leave_chunk(ring, k, in_use);
        }
    }
    if (!facts::IS_PROMOTED) {
        wait_for_multiplies(sums);
        ring.release(in_use);
    }
}

/* Promotion waits for the multiplies, so the whole next step is decoded while they run. */
template <weight_form FORM, mxc_format TYPE, int TOKENS>
KERNEL_FN void multiply_tile_ahead(const mixed_arguments &arguments, const mixed_tile &tile,
                                   slot_ring<mixed_shape<FORM, TYPE, TOKENS>> &ring,
                                   float (&sums)[TOKENS / 2]) {
    typedef mixed_shape<FORM, TYPE, TOKENS> shape;
    typedef uint32_t step_pairs[STEP_K / 4];
    const gemm_job &job = arguments.product.job;
    const block_reader<FORM, TYPE, shape::LINE_BYTES> reader(job);
    scale_stream<FORM> stream(job, tile);
    stream.prefetch_first();
    wait_for_earlier_kernels();
    float partial[TOKENS / 2] = {};
    const auto read = [&](slot_ring<shape> at, step_pairs &pairs) {
        step_decoder<FORM, TYPE> unscaled(job, {});
        barrier_wait(at.control->loaded[at.index], at.parity);
        reader.read(job, unscaled, at.slots[at.index].weights, 0, pairs);
    };
    const auto multiply = [&](step_pairs &pairs, step_pairs &next_pairs, bool is_last) {
        start_chunk<shape, TYPE>(partial, pairs, ring.slots[ring.index], 0);
        const step_scales<FORM> scales = stream.fetch();
        slot_ring<shape> next = ring;
        if (!is_last)
            next.advance();
        read(next, next_pairs);
        wait_for_multiplies(partial);
        promote(sums, partial, promotion_scales(scales, step_decoder<FORM, TYPE>(job, scales), 0),
                ring);
        __syncwarp();
        ring.release(ring.index);
        ring.advance();
    };
    step_pairs even;
    step_pairs odd;
    read(ring, even);
#pragma unroll 1
    for (unsigned left = tile.end_step - tile.first_step; left > 0; left -= 2) {
        multiply(even, odd, left == 1);
        if (left == 1)
            break;
        multiply(odd, even, left == 2);
    }
}

/* The blocks of a cluster leave all their sums in their slots, and each adds up some patches. */
template <typename Shape, int SUMS>
KERNEL_FN void finish_narrow_tile(const mixed_arguments &arguments, const mixed_tile &tile,
                                  const slot_ring<Shape> &ring, const float (&sums)[SUMS]) {
    const unsigned warp = threadIdx.x / 32;
    const unsigned splits = arguments.splits.divisor;
    sum_patch *patches = (sum_patch *)ring.slots + warp * Shape::PATCHES;
    asm volatile("bar.sync 1, %0;" ::"n"(32 * MULTIPLYING_WARPS) : "memory");
#pragma unroll
    for (int patch = 0; patch < Shape::PATCHES; patch++)
        write_patch(patches[patch], sums + patch * PATCH_SUMS);
    const tile_ending ending =
        begin_results(arguments.product.job, tile, Shape::facts::IS_PROMOTED);
    __syncwarp();
    if (splits > 1)
        cluster_sync_shared();
#pragma unroll 1
    for (unsigned patch = 0; patch * PATCH_TOKENS < tile.tokens; patch++) {
        const unsigned unit = patch * MULTIPLYING_WARPS + warp;
        if (unit - quotient(unit, arguments.splits) * splits != split_rank(arguments))
            continue;
        float4 *own = lane_sums(patches[patch]);
        add_up(own, splits, [&](unsigned rank, int i) { return load_from_rank(own + i, rank); });
        store_patch<!Shape::facts::IS_INT4>(arguments.product, tile, ending, patch, own);
    }
    /* No block may leave while another still reads its sums. */
    __syncwarp();
    if (splits > 1)
        asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

template <typename Shape, int SUMS>
KERNEL_FN void finish_wide_tile(const mixed_arguments &arguments, const mixed_tile &tile,
                                const slot_ring<Shape> &ring, const float (&sums)[SUMS]) {
    constexpr int AT_ONCE = Shape::PATCHES_AT_ONCE;
    sum_patch *patches = ring.control->patches + threadIdx.x / 32 * AT_ONCE;
    const tile_ending ending =
        begin_results(arguments.product.job, tile, Shape::facts::IS_PROMOTED);
    if (store_usual_patches(arguments.product, tile, ending, patches, sums))
        return;
#pragma unroll 1
    for (unsigned patch = 0; patch * PATCH_TOKENS < tile.tokens; patch++) {
        /* Registers can be indexed only by constants. */
#pragma unroll
        for (int first = 0; first < Shape::PATCHES; first += AT_ONCE)
            if (patch == first) {
                __syncwarp();
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++)
                    write_patch(patches[i], sums + (first + i) * PATCH_SUMS);
                __syncwarp();
            }
        store_patch<!Shape::facts::IS_INT4>(arguments.product, tile, ending, patch,
                                            lane_sums(patches[patch % AT_ONCE]));
    }
}

template <weight_form FORM, mxc_format TYPE, int TOKENS>
KERNEL_FN void compute_tile(const mixed_arguments &arguments, const mixed_tile &tile,
                            slot_ring<mixed_shape<FORM, TYPE, TOKENS>> &ring) {
    typedef mixed_shape<FORM, TYPE, TOKENS> shape;
    float sums[TOKENS / 2] = {};
#pragma unroll 1
    for (unsigned plane = 0; plane < arguments.product.planes; plane++)
        if constexpr (shape::DECODES_AHEAD)
            multiply_tile_ahead<FORM, TYPE, TOKENS>(arguments, tile, ring, sums);
        else
            multiply_tile<FORM, TYPE, TOKENS>(arguments, tile, ring, sums);
    if constexpr (shape::IS_NARROW)
        finish_narrow_tile(arguments, tile, ring, sums);
    else
        finish_wide_tile(arguments, tile, ring, sums);
}

template <weight_form FORM, mxc_format TYPE, int TOKENS>
static __global__ void __launch_bounds__(MIXED_THREADS, TOKENS <= WIDEST_NARROW_TILE ? 2 : 1)
    mixed_gemm(const __grid_constant__ mixed_arguments arguments) {
    typedef mixed_shape<FORM, TYPE, TOKENS> shape;
    extern __shared__ __align__(1024) uint8_t ring_memory[];
    /* The shuffle keeps the compiler from working the address out again at each use. */
    auto *slots = (typename shape::slot *)__cvta_shared_to_generic(
        __shfl_sync(WHOLE_WARP, shared_address(ring_memory), 0));
    slot_ring<shape> ring = {slots, (typename shape::control *)(slots + arguments.slots),
                             arguments.slots};
    if (threadIdx.x < arguments.slots) {
        barrier_init(ring.control->loaded[threadIdx.x], 1 + TOKENS * shape::SCALES_TOKENS);
        barrier_init(ring.control->used[threadIdx.x], MULTIPLYING_WARPS);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    if (threadIdx.x == 32)
        asm volatile("prefetch.tensormap [%0];" ::"l"(&arguments.tokens));
    __syncthreads();

    /* The shuffle tells the compiler that this is the same throughout a warp. */
    const unsigned warp = __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0);
    if (warp >= MULTIPLYING_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(shape::IS_NARROW ? 32 : 40));
        if ((warp - MULTIPLYING_WARPS) * 32 < (shape::SCALES_TOKENS ? TOKENS : 1))
            for_each_tile<TOKENS>(arguments, [&](const mixed_tile &tile) {
#pragma unroll 1
                for (unsigned plane = 0; plane < arguments.product.planes; plane++)
                    load_tile<shape, TOKENS>(arguments, tile, plane, ring);
            });
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(shape::IS_NARROW ? 104 : 232));
        for_each_tile<TOKENS>(arguments, [&](const mixed_tile &tile) {
            compute_tile<FORM, TYPE, TOKENS>(arguments, tile, ring);
        });
    }
}

#endif
