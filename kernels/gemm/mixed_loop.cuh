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

#include "kernels/gemm/mixed_ring.cuh"

/* Adds the sums of a block, times its scales. `has_product` is scales_come_multiplied. */
template <typename Shape, int SUMS>
KERNEL_FN void promote(float (&sums)[SUMS], const float (&partial)[SUMS], float2 weight_scales,
                       const slot_ring<Shape> &ring, bool has_product) {
    const auto add = [&](auto scale_sum) {
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            const float4 four = ring.control->token_scales[ring.index][i / 8 * 4 + threadIdx.x % 4];
            const float of_tokens[] = {four.x, four.y, four.z, four.w};
            sums[i] = fmaf(scale_sum(i), of_tokens[i / 4 % 2 * 2 + i % 2], sums[i]);
        }
    };
    const auto of_weight = [&](int i) { return i / 2 % 2 ? weight_scales.y : weight_scales.x; };
    if constexpr (!Shape::SCALES_TOKENS) {
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] = fmaf(partial[i], of_weight(i), sums[i]);
    } else if (has_product) {
        add([&](int i) { return partial[i]; });
    } else {
        add([&](int i) { return partial[i] * of_weight(i); });
    }
}

template <weight_form FORM, mxc_format TYPE, bool REPACKED>
KERNEL_FN float2 promotion_scales(const step_scales<FORM, REPACKED> &scales,
                                  const step_decoder<FORM, TYPE> &decoder, int block) {
    if constexpr (FORM == FP8_BY_128)
        return {float_of(scales.loaded[0][0]), float_of(scales.loaded[0][1])};
    const uint32_t pair = FORM == INT4_BY_32 ? __shfl_sync(WHOLE_WARP, decoder.factors[0], block, 4)
                                             : decoder.factors[0];
    return {word_element<TYPE>(pair, 0), word_element<TYPE>(pair, 1)};
}

/* For the chunk that starts `k` into its step. A promoted block starts its sums afresh. */
template <typename Shape, int SUMS, int WORDS>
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
        start_multiply<Shape::TYPE>(sums, pairs + i / 4, tokens + offset / VECTOR_BYTES,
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
template <typename Shape>
KERNEL_FN void multiply_tile(const mixed_arguments &arguments, const mixed_tile &tile,
                             slot_ring<Shape> &ring, float (&sums)[Shape::TOKENS / 2]) {
    typedef typename Shape::facts facts;
    const gemm_job &job = arguments.product.job;
    const typename Shape::reader reader(job);
    scale_stream<Shape::FORM, Shape::REPACKED> stream(job, tile);
    stream.prefetch_first();
    wait_for_earlier_kernels();
    typename Shape::scales next_scales = stream.fetch();
    float partial[Shape::TOKENS / 2] = {};
    int in_use = -1; /* a slot that has been left, but that wgmma may still be reading */
#pragma unroll 1
    for (unsigned step = tile.first_step; step < tile.end_step; step++) {
        const typename Shape::scales scales = next_scales;
        typename Shape::decoder decoder(job, scales);
        next_scales = stream.fetch();
#pragma unroll
        for (int k = 0; k < STEP_K; k += Shape::CHUNK_K) {
            const auto &slot = ring.slots[ring.index];
            if (k % Shape::SLOT_K == 0)
                barrier_wait(ring.control->loaded[ring.index], ring.parity);
            uint32_t pairs[Shape::CHUNK_K / 4];
            reader.read(job, decoder, slot.weights, k, pairs);
            start_chunk<Shape>(facts::IS_PROMOTED ? partial : sums, pairs, slot, k);
            if (facts::IS_PROMOTED && (k + Shape::CHUNK_K) % facts::PERIOD == 0) {
                wait_for_multiplies(partial);
                promote(sums, partial, promotion_scales(scales, decoder, k / BLOCK_K), ring,
                        scales_come_multiplied(job));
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

/* The two warpgroups start their multiplies in turn, so one promotes while the other's run. */
KERNEL_FN void take_turn() {
    asm volatile("bar.sync %0, 256;" ::"r"(2 + threadIdx.x / 128) : "memory");
}

KERNEL_FN void pass_turn() {
    asm volatile("bar.arrive %0, 256;" ::"r"(3 - threadIdx.x / 128) : "memory");
}

/* Promotion waits for the multiplies, so the whole next step is decoded while they run. */
template <typename Shape>
KERNEL_FN void multiply_tile_ahead(const mixed_arguments &arguments, const mixed_tile &tile,
                                   slot_ring<Shape> &ring, float (&sums)[Shape::TOKENS / 2]) {
    typedef uint32_t step_pairs[STEP_K / 4];
    const gemm_job &job = arguments.product.job;
    const typename Shape::reader reader(job);
    scale_stream<Shape::FORM, Shape::REPACKED> stream(job, tile);
    stream.prefetch_first();
    wait_for_earlier_kernels();
    float partial[Shape::TOKENS / 2] = {};
    const auto read = [&](slot_ring<Shape> at, step_pairs &pairs) {
        typename Shape::decoder unscaled(job, typename Shape::scales{});
        barrier_wait(at.control->loaded[at.index], at.parity);
        reader.read(job, unscaled, at.slots[at.index].weights, 0, pairs);
    };
    const auto multiply = [&](step_pairs &pairs, step_pairs &next_pairs, bool is_last) {
        take_turn();
        start_chunk<Shape>(partial, pairs, ring.slots[ring.index], 0);
        pass_turn();
        const typename Shape::scales scales = stream.fetch();
        slot_ring<Shape> next = ring;
        if (!is_last)
            next.advance();
        read(next, next_pairs);
        wait_for_multiplies(partial);
        promote(sums, partial, promotion_scales(scales, typename Shape::decoder(job, scales), 0),
                ring, scales_come_multiplied(job));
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

template <typename Shape>
KERNEL_FN void compute_tile(const mixed_arguments &arguments, const mixed_tile &tile,
                            slot_ring<Shape> &ring) {
    float sums[Shape::TOKENS / 2] = {};
#pragma unroll 1
    for (unsigned plane = 0; plane < arguments.product.planes; plane++)
        if constexpr (Shape::DECODES_AHEAD)
            multiply_tile_ahead(arguments, tile, ring, sums);
        else
            multiply_tile(arguments, tile, ring, sums);
    if constexpr (Shape::IS_NARROW)
        finish_narrow_tile(arguments, tile, ring, sums);
    else
        finish_wide_tile(arguments, tile, ring, sums);
}

/* The first warpgroup has the first turn, and takes up the one that is left at the end. */
template <typename Shape>
KERNEL_FN void compute_tiles(const mixed_arguments &arguments, slot_ring<Shape> &ring,
                             unsigned warp) {
    if (Shape::DECODES_AHEAD && warp >= MULTIPLYING_WARPS / 2)
        pass_turn();
    for_each_tile<Shape::TOKENS>(
        arguments, [&](const mixed_tile &tile) { compute_tile(arguments, tile, ring); });
    if (Shape::DECODES_AHEAD && warp < MULTIPLYING_WARPS / 2)
        take_turn();
}

template <typename Shape>
static __global__ void __launch_bounds__(MIXED_THREADS, Shape::IS_NARROW ? 2 : 1)
    mixed_gemm(const __grid_constant__ mixed_arguments arguments) {
    constexpr int TOKENS = Shape::TOKENS;
    extern __shared__ __align__(1024) uint8_t ring_memory[];
    /* The shuffle keeps the compiler from working the address out again at each use. */
    auto *slots = (typename Shape::slot *)__cvta_shared_to_generic(
        __shfl_sync(WHOLE_WARP, shared_address(ring_memory), 0));
    slot_ring<Shape> ring = {slots, (typename Shape::control *)(slots + arguments.slots),
                             arguments.slots};
    if (threadIdx.x < arguments.slots) {
        barrier_init(ring.control->loaded[threadIdx.x], 1 + Shape::SCALE_LOADERS);
        barrier_init(ring.control->used[threadIdx.x], MULTIPLYING_WARPS);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    if (threadIdx.x == 32)
        asm volatile("prefetch.tensormap [%0];" ::"l"(&arguments.tokens));
    __syncthreads();

    /* The shuffle tells the compiler that this is the same throughout a warp. */
    const unsigned warp = __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0);
    if (warp >= MULTIPLYING_WARPS) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Shape::IS_NARROW ? 32 : 40));
        if ((warp - MULTIPLYING_WARPS) * 32 < 32 + Shape::SCALE_LOADERS)
            for_each_tile<TOKENS>(arguments, [&](const mixed_tile &tile) {
#pragma unroll 1
                for (unsigned plane = 0; plane < arguments.product.planes; plane++)
                    if (!Shape::SCALES_TOKENS || warp == MULTIPLYING_WARPS)
                        load_tile(arguments, tile, plane, ring);
                    else
                        load_token_scales(arguments.product.job, tile, ring);
            });
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Shape::IS_NARROW ? 104 : 232));
        compute_tiles(arguments, ring, warp);
    }
}

#endif
