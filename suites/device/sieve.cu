/* Runs a sieve's steps on the GPU. */
#include <algorithm>

#include "suites/device/cuda_parts.h"

enum { THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8, WARP = 32 };

static __device__ uint32_t sieved;

/* Each row of the grid has one step. */
static __global__ void __launch_bounds__(THREADS) run_steps(const __grid_constant__ sieve_job job) {
    const sieve_step *step = &job.steps[blockIdx.y];
    uint32_t total = 0;
    for (int64_t item = (int64_t)blockIdx.x * THREADS + threadIdx.x; item < step->count;
         item += (int64_t)gridDim.x * THREADS)
        total += sieve_item(step, item);
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        total += __shfl_down_sync(~0U, total, distance);
    if (total && threadIdx.x % WARP == 0)
        atomicAdd(&sieved, total);
}

void cuda_sieve(const sieve_job *job) {
    int64_t blocks = 1;
    for (int i = 0; i < job->count; i++)
        blocks = std::max(blocks, (job->steps[i].count + THREADS - 1) / THREADS);
    blocks = std::min(blocks, (int64_t)cuda_multiprocessors() * BLOCKS_PER_MULTIPROCESSOR);
    run_steps<<<dim3((unsigned)blocks, (unsigned)job->count), THREADS, 0, harness_stream>>>(*job);
    cuda_check(cudaGetLastError());
}

uint32_t cuda_sieve_total(void) {
    void *address = nullptr;
    uint32_t total = 0;
    cuda_check(cudaGetSymbolAddress(&address, sieved));
    cuda_download(&total, address, sizeof total);
    if (total)
        cuda_check(cudaMemsetAsync(address, 0, sizeof total, harness_stream));
    return total;
}
