/*
 * The loop around an instruction. A block takes tiles of 64 x 8, with 16 rows for each warp.
 * Every instruction here takes 32 bytes of K, and lays out its registers in the same way.
 */
#ifndef KERNELS_INSTRUCTIONS_TILES_CUH
#define KERNELS_INSTRUCTIONS_TILES_CUH

#include "kernels/cuda/launch.cuh"
#include "kernels/instructions/instructions.h"

enum { TILE_THREADS = 128, STEP_WORDS = 8 };

/* A thread holds rows `row` and `row + 8`, at two columns. */
struct tile_place {
    int64_t row, first_col;
    unsigned group, member; /* its lane / 4 and % 4 */
};

KERNEL_FN const uint32_t *line_words(const mxc_tensor &t, int64_t line) {
    const int bytes = t.format == MXC_F32 ? 4 : (t.format <= MXC_F16 ? 2 : 1);
    return (const uint32_t *)((const char *)t.data + line * t.row_stride * bytes);
}

KERNEL_FN int line_steps(mxc_format format) {
    const int bits =
        format == MXC_F32 ? 32 : (format <= MXC_F16 ? 16 : (format == MXC_E2M1 ? 4 : 8));
    return MMA_DEPTH * bits / 32 / STEP_WORDS;
}

KERNEL_FN uint4 load_a(const mma_job &job, const tile_place &at, int step) {
    const uint32_t *upper = line_words(job.a, at.row) + step * STEP_WORDS + at.member;
    const uint32_t *lower = line_words(job.a, at.row + 8) + step * STEP_WORDS + at.member;
    return {upper[0], lower[0], upper[4], lower[4]};
}

KERNEL_FN int64_t result_index(const mma_job &job, const tile_place &at, int i) {
    return (at.row + i / 2 * 8) * job.d.cols + at.first_col + 2 * at.member + i % 2;
}

KERNEL_FN unsigned multiprocessor() {
    unsigned id = 0;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
    return id % MAX_MULTIPROCESSORS;
}

KERNEL_FN void compare_result(const mma_job &job, int64_t index, uint32_t value, bool may_flip) {
    if (may_flip && index == 0 && (int)multiprocessor() == job.screen.faulty_multiprocessor)
        value ^= job.screen.flipped_bits;
    const uint32_t difference = value ^ ((const uint32_t *)job.d.data)[index];
    if (!difference)
        return;
    mma_tally *tally = &job.screen.tallies[multiprocessor()];
    atomicOr(&tally->bits, difference);
    if (atomicAdd(&tally->wrong, 1) == 0) {
        tally->first_index = (uint32_t)index;
        tally->first_value = value;
    }
}

template <typename Chain>
KERNEL_FN void take_tile(const mma_job &job, int64_t tile, bool may_flip) {
    const int64_t across = job.d.cols / MMA_TILE_COLS;
    const unsigned lane = threadIdx.x % 32;
    const tile_place at = {tile / across * MMA_TILE_ROWS + threadIdx.x / 32 * 16 + lane / 4,
                           tile % across * MMA_TILE_COLS, lane / 4, lane % 4};
    float sums[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        sums[i] = ((const float *)job.c.data)[result_index(job, at, i)];
    Chain::run(job, at, sums);
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (job.screen.tallies)
            compare_result(job, result_index(job, at, i), bits_of(sums[i]), may_flip);
        else
            ((float *)job.d.data)[result_index(job, at, i)] = sums[i];
}

KERNEL_HOST_FN int64_t tiles_of(const mma_job &job) {
    return job.d.rows / MMA_TILE_ROWS * (job.d.cols / MMA_TILE_COLS);
}

template <typename Chain>
static __global__ void __launch_bounds__(TILE_THREADS) take_tiles(const mma_job job) {
    if (!job.screen.tallies) {
        take_tile<Chain>(job, blockIdx.x, false);
        return;
    }
    for (int round = 0; round < job.screen.rounds; round++)
        for (int64_t tile = 0; tile < tiles_of(job); tile++)
            take_tile<Chain>(job, tile, round == 0);
    if (threadIdx.x == 0)
        atomicAdd(&job.screen.tallies[multiprocessor()].dot_products,
                  (unsigned long long)job.screen.rounds * job.d.rows * job.d.cols);
}

/* A screen fills the GPU, since nothing else puts a block on every multiprocessor. */
template <typename Chain>
static mxc_status launch_tiles(const mma_job *job, void *stream) {
    int64_t blocks = tiles_of(*job);
    if (job->screen.tallies) {
        int resident = 0;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, take_tiles<Chain>, TILE_THREADS,
                                                      0);
        blocks = resident * device_attribute(cudaDevAttrMultiProcessorCount);
    }
    return launch(take_tiles<Chain>, blocks, TILE_THREADS, *job, stream);
}

#define SUMS(d) "+f"((d)[0]), "+f"((d)[1]), "+f"((d)[2]), "+f"((d)[3])
#define A_WORDS(a) "r"((a).x), "r"((a).y), "r"((a).z), "r"((a).w)

#endif
