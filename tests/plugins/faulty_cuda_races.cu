/* CUDA kernels with a race among their own threads. Both need sm_90. */
#include <cooperative_groups.h>

#include "kernels/layout/job.h"
#include "tests/plugins/support/cuda_pairs.cuh"

/* Each thread block reorders some tiles in shared memory, and stores them with one bulk copy. */
enum { TILES = 8 };

enum fence_place { BEFORE_BARRIER, AFTER_BARRIER, NOWHERE };

template <fence_place FENCE>
static __global__ void bulk_swizzle(const swizzle_job job) {
    __shared__ __align__(128) uint8_t staged[TILES * SCALE_TILE_BYTES];
    const int64_t across = job.blocked.blocks / SCALE_TILE_BLOCKS;
    const int64_t first = (int64_t)blockIdx.x * TILES;
    const int tiles = count_within(first, TILES, job.blocked.rows / SCALE_TILE_ROWS * across);
    for (int i = (int)threadIdx.x; i < tiles * SCALE_TILE_BYTES; i += (int)blockDim.x) {
        const int64_t tile = first + i / SCALE_TILE_BYTES;
        const int line = i % SCALE_TILE_ROWS;
        const int block = i % SCALE_TILE_BYTES / SCALE_TILE_ROWS;
        const int64_t row = tile / across * SCALE_TILE_ROWS + line;
        const int64_t col = tile % across * SCALE_TILE_BLOCKS + block;
        staged[i - i % SCALE_TILE_BYTES + line % 32 * 16 + line / 32 * 4 + block] =
            row < job.plain.rows && col < job.plain.cols ? *byte_at(&job.plain, row, col) : 0;
    }
#if __CUDA_ARCH__ >= 900
    if (FENCE == AFTER_BARRIER)
        __syncthreads();
    if (FENCE != NOWHERE)
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    if (FENCE != AFTER_BARRIER)
        __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(
                         (char *)job.blocked.tensor.data + first * SCALE_TILE_BYTES),
                     "r"(shared_address(staged)), "r"(tiles * SCALE_TILE_BYTES)
                     : "memory");
#else
    (void)staged[0];
#endif
}

template <fence_place FENCE>
static const char *swizzle_in_bulk(const mxc_call *call) {
    swizzle_job job;
    mxc_plan_swizzle(&job, MXC_BLOCKED, mxc_find(call, "scale"), mxc_find(call, "blocked"));
    return mxc_status_problem(
        launch(bulk_swizzle<FENCE>,
               divide_up(job.blocked.rows * job.blocked.blocks, TILES * SCALE_TILE_BYTES), 1024,
               job, call->stream));
}

static const char *takes_aligned_tiles(const mxc_call *call) {
    return device_capability() >= 90 && mxc_is(call, "scales", "blocked") &&
                   (uintptr_t)mxc_find(call, "blocked")->data % VECTOR_BYTES == 0
               ? nullptr
               : "needs sm_90, and aligned 128x4 tiles";
}

/* A cluster takes one row. Each of its blocks finds the maximum of a slice, and reads the others'.
 */
template <bool FAULTY>
static __global__ void cast_row_in_cluster(const fp8_job job) {
#if __CUDA_ARCH__ >= 900
    __shared__ uint32_t slice_amax;
    const cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    const int64_t row = blockIdx.x / cluster.num_blocks();
    slice_amax = 0;
    cluster.sync();
    uint32_t amax = 0;
    for (int64_t col = cluster.thread_rank(); col < job.x.cols; col += cluster.num_threads())
        amax = larger(amax, run_amax(&job.x, row, col, 1, F32_MAGNITUDE));
    publish_maximum(amax, &slice_amax);
    if (FAULTY)
        __syncthreads();
    else
        cluster.sync();
    for (unsigned rank = 0; rank < cluster.num_blocks(); rank++)
        amax = larger(amax, *(volatile uint32_t *)cluster.map_shared_rank(&slice_amax, (int)rank));
    const float multiplier = fp8_multiplier(&job.out.type, job.power_of_two, amax);
    if (cluster.thread_rank() == 0)
        *fp32_scale_at(&job.out, row, 0) = 1.0F / multiplier;
    for (int64_t col = cluster.thread_rank(); col < job.x.cols; col += cluster.num_threads())
        encode_fp8(job, row, col, multiplier);
    cluster.sync();
#endif
}

template <bool FAULTY>
static const char *no_cluster_barrier(const mxc_call *call) {
    const fp8_job job = fp8_job_of(call);
    const unsigned cluster_blocks = job.x.cols >= 16384 ? 2 : 1;
    return mxc_status_problem(launch(cast_row_in_cluster<FAULTY>, job.x.rows * cluster_blocks,
                                     THREADS, job, call->stream, {0, cluster_blocks}));
}

static const char *takes_whole_rows(const mxc_call *call) {
    return device_capability() >= 90 && mxc_is(call, "scale", "outer")
               ? nullptr
               : "needs sm_90, and scale=outer";
}

const mxc_plugin *mxcheck_plugin(void) {
    static const mxc_kernel kernels[] = {
        CUDA_KERNEL("barrier_before_fence", "swizzle", takes_aligned_tiles,
                    swizzle_in_bulk<AFTER_BARRIER>),
        CUDA_KERNEL("barrier_before_fence_mended", "swizzle", takes_aligned_tiles,
                    swizzle_in_bulk<BEFORE_BARRIER>),
        CUDA_KERNEL("no_fence", "swizzle", takes_aligned_tiles, swizzle_in_bulk<NOWHERE>),
        FAULTY_AND_MENDED(no_cluster_barrier, "fp8_cast", takes_whole_rows),
    };
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, sizeof kernels / sizeof *kernels, kernels};
    return &plugin;
}
