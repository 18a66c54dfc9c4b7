/*
 * The fused projection for sm_90a: a persistent kernel whose tile is 128 tokens of one head.
 *
 * One warp loads by TMA; the two blocks of a cluster share each tile of w. Eight warps multiply, in
 * one chain along K, and leave the tile in shared memory as bf16. Four more do RoPE and both casts
 * from there while the next tile is being multiplied.
 */
#include "kernels/core/hopper.cuh"
#include "kernels/rope/epilogue.cuh"

enum {
    TILE_TOKENS = 128,
    LINE = 64, /* bf16 elements in a swizzled line; also a stage's K */
    STEP_K = 16,
    STAGES = 4,
    CLUSTER = 2,
    MULTIPLYING_WARPS = 8,
    BANDS = TILE_TOKENS / UNIT_TOKENS,
    LOADING_WARP = MULTIPLYING_WARPS + BANDS,
    BLOCK_THREADS = 32 * (LOADING_WARP + 1),
    GROUP_PAIRS = 16 /* of token tiles, whose x stays in L2 while w streams past */
};

struct stage_buffers {
    uint16_t x[TILE_TOKENS][LINE];
    uint16_t w[MXC_HEAD_WIDTH][LINE]; /* for in_out, three slabs of 64 k by 64 features */
};

struct __align__(1024) shared_memory {
    stage_buffers stages[STAGES];
    uint16_t y[TILE_TOKENS]
              [MXC_HEAD_WIDTH + RUN]; /* an odd count of vectors avoids bank conflicts */
    uint64_t loaded[STAGES], used[STAGES];
    uint64_t projected[BANDS], finished[BANDS];
};

struct fused_arguments {
    CUtensorMap x, w;
    rope_job job;
    unsigned pairs, heads, stages_per_tile;
};

struct tile_place {
    int first_token, first_col;
};

/* Calls `visit` on each of this block's tiles, with the parity of how many came before. */
template <typename Visit>
KERNEL_FN void for_each_tile(const fused_arguments &arguments, Visit visit) {
    unsigned parity = 0;
    for (unsigned tile = blockIdx.x / CLUSTER; tile < arguments.pairs * arguments.heads;
         tile += gridDim.x / CLUSTER, parity ^= 1) {
        const unsigned first_pair = tile / (GROUP_PAIRS * arguments.heads) * GROUP_PAIRS;
        const unsigned pairs = min(arguments.pairs - first_pair, (unsigned)GROUP_PAIRS);
        const unsigned index = tile - first_pair * arguments.heads;
        visit(tile_place{(int)(((first_pair + index % pairs) * CLUSTER + blockIdx.x % CLUSTER) *
                               TILE_TOKENS),
                         (int)(index / pairs * MXC_HEAD_WIDTH)},
              parity);
    }
}

template <bool IN_OUT>
KERNEL_FN void load_tiles(const fused_arguments &arguments, shared_memory &shared) {
    const int rank = (int)(blockIdx.x % CLUSTER);
    unsigned count = 0;
    for_each_tile(arguments, [&](tile_place at, unsigned) {
        for (int k = 0; k < (int)arguments.stages_per_tile * LINE; k += LINE, count++) {
            const stage_buffers &stage = shared.stages[count % STAGES];
            const uint64_t &loaded = shared.loaded[count % STAGES];
            barrier_wait(shared.used[count % STAGES], ~(count / STAGES) & 1);
            barrier_expect(loaded, sizeof stage);
            load_box(stage.x, arguments.x, k, at.first_token, loaded);
            const int share = rank * (IN_OUT ? +LINE : +MXC_HEAD_WIDTH) / CLUSTER;
            if (IN_OUT)
                for (int col = 0; col < MXC_HEAD_WIDTH; col += LINE)
                    multicast_box(stage.w[col + share], arguments.w, at.first_col + col, k + share,
                                  loaded);
            else
                multicast_box(stage.w[share], arguments.w, k, at.first_col + share, loaded);
        }
    });
}

/* Both blocks' loaders write into the stage, so both are told. */
KERNEL_FN void release_stage(shared_memory &shared, unsigned count) {
    if (threadIdx.x % 32 < CLUSTER)
        barrier_arrive_in(shared.used[count % STAGES], threadIdx.x % 32);
}

template <bool IN_OUT>
KERNEL_FN void multiply_tiles(const fused_arguments &arguments, shared_memory &shared,
                              unsigned warp) {
    constexpr unsigned X_STEP = STEP_K * sizeof(uint16_t) >> 4;
    constexpr unsigned W_STEP = IN_OUT ? X_STEP * LINE : X_STEP;
    const unsigned lane = threadIdx.x % 32;
    unsigned count = 0;
    float sums[ACCUMULATORS] = {};
    for_each_tile(arguments, [&](tile_place, unsigned parity) {
#pragma unroll 1
        for (unsigned i = 0; i < arguments.stages_per_tile; i++, count++) {
            const stage_buffers &stage = shared.stages[count % STAGES];
            const uint64_t x = matrix_descriptor(stage.x[warp / 4 * 64], 16);
            const uint64_t w = matrix_descriptor(stage.w, IN_OUT ? LINE * sizeof *stage.w : 16);
            barrier_wait(shared.loaded[count % STAGES], count / STAGES & 1);
            begin_multiplies();
#pragma unroll
            for (unsigned step = 0; step < LINE / STEP_K; step++)
                start_multiply<IN_OUT>(sums, x + step * X_STEP, w + step * W_STEP,
                                       i > 0 || step > 0);
            end_multiplies();
            wait_for_earlier_multiplies();
            if (i > 0)
                release_stage(shared, count - 1);
        }
        wait_for_multiplies(sums);
        release_stage(shared, count - 1);

        barrier_wait(shared.finished[warp / 2], parity ^ 1);
#pragma unroll
        for (int col = 0; col < MXC_HEAD_WIDTH; col += 16)
            store_square(&shared.y[16 * warp + lane % 16][col + lane / 16 * RUN], sums + col / 2);
        barrier_arrive(shared.projected[warp / 2]);
    });
}

template <bool ALIGNED>
KERNEL_FN void finish_tiles(const fused_arguments &arguments, shared_memory &shared,
                            unsigned band) {
    for_each_tile(arguments, [&](tile_place at, unsigned parity) {
        const int64_t first_token = at.first_token + band * UNIT_TOKENS;
        const unit_place place = {(const char *)shared.y[band * UNIT_TOKENS], sizeof *shared.y,
                                  first_token, at.first_col,
                                  count_within(first_token, UNIT_TOKENS, arguments.job.data.rows)};
        barrier_wait(shared.projected[band], parity);
#pragma unroll 1
        for (int unit = 0; unit < HEAD_UNITS && place.tokens > 0; unit++)
            finish_unit<MXC_BF16, ALIGNED>(arguments.job, place, unit);
        barrier_arrive(shared.finished[band]);
    });
}

template <bool IN_OUT, bool ALIGNED>
static __global__ void __launch_bounds__(BLOCK_THREADS, 1)
    fused(const __grid_constant__ fused_arguments arguments) {
    extern __shared__ shared_memory dynamic_memory[];
    shared_memory &shared = *dynamic_memory;
    /* The shuffle tells the compiler that this is the same throughout a warp. */
    const unsigned warp = __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0);
    if (threadIdx.x == 0) {
        for (int i = 0; i < STAGES; i++) {
            barrier_init(shared.loaded[i], 1);
            barrier_init(shared.used[i], CLUSTER * MULTIPLYING_WARPS);
        }
        for (int band = 0; band < BANDS; band++) {
            barrier_init(shared.projected[band], 32 * MULTIPLYING_WARPS / BANDS);
            barrier_init(shared.finished[band], 32);
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    cluster_sync();
    if (warp < MULTIPLYING_WARPS)
        multiply_tiles<IN_OUT>(arguments, shared, warp);
    else if (warp < LOADING_WARP)
        finish_tiles<ALIGNED>(arguments, shared, warp - MULTIPLYING_WARPS);
    else if (threadIdx.x % 32 == 0)
        load_tiles<IN_OUT>(arguments, shared);
    /* Neither block may leave while the other can still arrive on its barriers. */
    __syncwarp();
    cluster_sync();
}

mxc_status mxc_launch_fused(const rope_job *job, const mxc_tensor *x, const mxc_tensor *w,
                            void *stream) {
    void (*const instances[2][2])(fused_arguments) = {{fused<false, false>, fused<false, true>},
                                                      {fused<true, false>, fused<true, true>}};
    const bool in_out = w->col_stride != 1;
    const auto kernel = instances[in_out][job->aligned];
    fused_arguments arguments = {{},
                                 {},
                                 *job,
                                 (unsigned)divide_up(x->rows, CLUSTER * TILE_TOKENS),
                                 (unsigned)(w->rows / MXC_HEAD_WIDTH),
                                 (unsigned)divide_up(x->cols, LINE)};
    if (!describe_boxes(&arguments.x, *x, TILE_TOKENS) ||
        !describe_boxes(&arguments.w, in_out ? transposed(w) : *w,
                        (in_out ? +LINE : +MXC_HEAD_WIDTH) / CLUSTER))
        return MXC_LAUNCH_FAILED;
    const unsigned tiles = arguments.pairs * arguments.heads;
    const unsigned resident = (unsigned)device_multiprocessors() / CLUSTER;
    const unsigned clusters = tiles < resident ? tiles : resident;
    return launch(kernel, CLUSTER * clusters, BLOCK_THREADS, arguments, stream,
                  {sizeof(shared_memory), CLUSTER});
}
