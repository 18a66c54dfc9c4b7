/* Tuned MX and NVFP4 casts whose blocks are contiguous in memory. */
#include "kernels/cuda/packed.cuh"
#include "kernels/cuda/paths.h"

#ifndef X_RUNS
#define X_RUNS 2
#endif
#ifndef X_ROWS
#define X_ROWS 2
#endif
#ifndef X_WIDTH
#define X_WIDTH 32
#endif
/* A thread takes RUNS neighbouring runs from each of ROWS rows, and loads them all up front. */
enum { RUNS = X_RUNS, SPAN = RUNS * RUN, ROWS = X_ROWS };

struct row_cast_arguments {
    block_job job;
    unsigned tiles_across;
};

template <mxc_format IN, mxc_format CARRIER, bool NVFP4 = false>
static __global__ void __launch_bounds__(THREADS) row_cast(const row_cast_arguments arguments) {
    constexpr int BLOCK = NVFP4 ? MXC_NVFP4_BLOCK : MXC_MX_BLOCK;
    const block_job &job = arguments.job;
    const unsigned tile_down = blockIdx.x / arguments.tiles_across;
    const unsigned tile_across = blockIdx.x % arguments.tiles_across;
    const int64_t first_row = ((int64_t)tile_down * blockDim.y + threadIdx.y) * ROWS;
    const int64_t col = ((int64_t)tile_across * blockDim.x + threadIdx.x) * SPAN;
    const int64_t block = (int64_t)((uint64_t)col / BLOCK);

    bool inside[ROWS];
    wide_run<IN> runs[ROWS][RUNS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        inside[r] = first_row + r < job.wide.rows && col < job.wide.cols;
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            runs[r][i] = load_run<IN>(job.wide, first_row + r, col + i * RUN, inside[r]);
    }
    const nvfp4_scaling nvfp4 =
        NVFP4 ? nvfp4_scaling_for(job.amax, job.convention) : nvfp4_scaling{};

    const uint32_t bias = key_bias<IN>(CARRIER != MXC_E2M1 && job.mx.skip_nan);
    uint32_t keys[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        keys[r] = bias;
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            keys[r] = run_key<IN>(runs[r][i], keys[r], bias);
#pragma unroll
        for (int lanes = 1; lanes < BLOCK / SPAN; lanes *= 2)
            keys[r] = larger_key_of_lanes<IN>(keys[r], lanes);
    }
    if (NVFP4 && job.block_lines > 1) {
        uint32_t key = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            key = larger_key<IN>(key, keys[r]);
        for (int lanes = (int)blockDim.x; lanes < warpSize; lanes *= 2)
            key = larger_key_of_lanes<IN>(key, lanes);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            keys[r] = key;
    }

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int64_t row = first_row + r;
        const uint32_t amax = key_amax<IN>(keys[r], bias);
        const block_scale scale =
            NVFP4 ? nvfp4_scale(amax, &nvfp4) : carried_mx_scale<CARRIER>(amax, job);
        uint2 codes[RUNS];
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            codes[i] = encode_wide_run<IN, CARRIER>(runs[r][i], scale.multiplier, job.data.format);
        uint8_t *target = (uint8_t *)job.data.data + row * job.data.row_stride +
                          (uint64_t)col / CODES_PER_BYTE<CARRIER>;
        if (inside[r] && RUNS == 1)
            store_codes<CARRIER>(target, codes[0]);
        else if (inside[r] && CARRIER == MXC_E2M1)
            *(uint2 *)target = uint2{codes[0].x, codes[RUNS - 1].x};
        else if (inside[r])
            *(uint4 *)target = uint4{codes[0].x, codes[0].y, codes[RUNS - 1].x, codes[RUNS - 1].y};
        if (threadIdx.x % (BLOCK / SPAN) == 0 && row < job.scales.lines &&
            block < job.scales.blocks)
            *scale_at(&job.scales, row, block) = (uint8_t)(inside[r] ? scale.byte : 0);
    }
}

bool mxc_row_cast_fits(const block_job *job) {
    return has_carrier(job->data.format) && job->wide.cols % SPAN == 0 &&
           rows_are_aligned(&job->wide, VECTOR_BYTES) &&
           rows_are_aligned(&job->data, job->data.format == MXC_E2M1 ? SPAN / 2 : SPAN);
}

static unsigned threads_across(const block_job *job, int64_t spans) {
    /* A warp then holds the 16 rows of a 16x16 block. */
    if (job->block_lines > 1)
        return 32 * ROWS / job->block_lines;
    unsigned threads = X_WIDTH;
    while (threads > MXC_MX_BLOCK / SPAN && threads / 2 >= spans)
        threads /= 2;
    return threads;
}

mxc_status mxc_launch_row_cast(const block_job *job, void *stream) {
    const int64_t spans = job->scales.blocks * job->block_length / SPAN;
    const unsigned across = threads_across(job, spans);
    const dim3 threads(across, THREADS / across);
    const int64_t tiles_across = divide_up(spans, across);
    const int64_t tiles_down = divide_up(job->scales.lines, (int64_t)threads.y * ROWS);
    const auto kernel = job->nvfp4 ? INSTANCE_FOR_WIDE(job->wide.format, row_cast, MXC_E2M1, true)
                                   : INSTANCE_FOR_CAST(*job, row_cast);
    return launch(kernel, tiles_across * tiles_down, threads,
                  row_cast_arguments{*job, (unsigned)tiles_across}, stream);
}
