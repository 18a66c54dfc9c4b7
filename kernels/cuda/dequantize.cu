/* MX and NVFP4 dequantization. */
#include <cuda_bf16.h>

#include "kernels/block.h"
#include "kernels/cuda/paths.h"
#include "kernels/cuda/runs.cuh"

static __global__ void __launch_bounds__(THREADS) general_dequantize(const block_job job) {
    if (thread_index() >= job.wide.rows * job.wide.cols)
        return;
    const grid_place place = place_of(thread_index(), job.wide.rows, job.wide.cols, &job.wide);
    dequantize_element(&job, place.line, place.offset,
                       decode_scale(&job, place.line, place.offset / job.block_length));
}

template <mxc_format OUT>
KERNEL_FN uint32_t narrow_pair(float low, float high) {
    uint32_t word = 0;
    if (OUT == MXC_BF16) {
        const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    } else {
        const __half2 pair = __floats2half2_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    }
    return word;
}

template <mxc_format OUT>
KERNEL_FN void store_run(const mxc_tensor &y, int64_t row, int64_t col, const float (&v)[RUN]) {
    const int64_t at = row * y.row_stride + col;
    if (OUT == MXC_F32) {
        float4 *target = (float4 *)((float *)y.data + at);
        target[0] = float4{v[0], v[1], v[2], v[3]};
        target[1] = float4{v[4], v[5], v[6], v[7]};
    } else {
        *(uint4 *)((uint16_t *)y.data + at) =
            uint4{narrow_pair<OUT>(v[0], v[1]), narrow_pair<OUT>(v[2], v[3]),
                  narrow_pair<OUT>(v[4], v[5]), narrow_pair<OUT>(v[6], v[7])};
    }
}

enum { RUNS_PER_THREAD = 4 };

/* Codes are decoded through a table in shared memory, so one instance serves every format. */
template <mxc_format OUT>
static __global__ void __launch_bounds__(THREADS) row_dequantize(const block_job job) {
    static_assert(THREADS == 256, "each thread decodes one entry of the table");
    __shared__ float values[THREADS];
    const bool fp4 = job.data.format == MXC_E2M1;
    const int64_t runs_per_row = job.wide.cols / RUN;
    const int64_t first = (int64_t)blockIdx.x * THREADS * RUNS_PER_THREAD + threadIdx.x;

    grid_place places[RUNS_PER_THREAD];
    uint64_t codes[RUNS_PER_THREAD] = {};
    float scales[RUNS_PER_THREAD] = {};
#pragma unroll
    for (int i = 0; i < RUNS_PER_THREAD; i++) {
        const int64_t index = first + (int64_t)i * THREADS;
        const int64_t row = index / runs_per_row;
        const int64_t run = index - row * runs_per_row;
        places[i] = grid_place{row, run * RUN};
        if (row >= job.wide.rows)
            continue;
        const uint8_t *line = byte_at(&job.data, row, 0);
        codes[i] = fp4 ? ((const uint32_t *)line)[run] : ((const uint64_t *)line)[run];
        scales[i] = decode_scale(&job, row, job.nvfp4 ? run / 2 : run / 4);
    }
    values[threadIdx.x] = decode_element(threadIdx.x, &job.type);
    __syncthreads();

#pragma unroll
    for (int i = 0; i < RUNS_PER_THREAD; i++) {
        float value[RUN];
#pragma unroll
        for (int j = 0; j < RUN; j++)
            value[j] = values[fp4 ? codes[i] >> 4 * j & 0xF : codes[i] >> 8 * j & 0xFF] * scales[i];
        if (places[i].line < job.wide.rows)
            store_run<OUT>(job.wide, places[i].line, places[i].offset, value);
    }
}

bool mxc_row_dequantize_fits(const block_job *job) {
    return job->wide.cols % RUN == 0 && rows_are_aligned(&job->wide, VECTOR_BYTES) &&
           rows_are_aligned(&job->data, job->data.format == MXC_E2M1 ? RUN / 2 : RUN);
}

static mxc_status launch_dequantize(const block_job *job, void *stream) {
    const int64_t count = job->wide.rows * job->wide.cols;
    if (!mxc_row_dequantize_fits(job))
        return launch(general_dequantize, divide_up(count, THREADS), THREADS, *job, stream);
    return launch(INSTANCE_FOR_WIDE(job->wide.format, row_dequantize),
                  divide_up(count, (int64_t)THREADS * RUNS_PER_THREAD * RUN), THREADS, *job,
                  stream);
}

mxc_status mxc_cuda_dequantize(const mxc_quantized *in, mxc_axis axis, const mxc_tensor *y,
                               void *stream) {
    block_job job;
    const mxc_status status = mxc_plan_dequantize(&job, in, axis, y);
    return status == MXC_OK ? launch_dequantize(&job, stream) : status;
}

mxc_status mxc_cuda_nvfp4_dequantize(const mxc_quantized *in, const float *amax,
                                     mxc_convention convention, const mxc_tensor *y, void *stream) {
    block_job job;
    const mxc_status status = mxc_plan_nvfp4_dequantize(&job, in, amax, convention, y);
    return status == MXC_OK ? launch_dequantize(&job, stream) : status;
}
