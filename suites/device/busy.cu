/* Kernels that only take time, to expose ordering faults and races in the kernel under test. */
#include "suites/device/cuda_parts.h"

static __device__ uint64_t nanoseconds() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __global__ void stay_busy(uint64_t duration, uint32_t *words, size_t count) {
    const uint64_t end = nanoseconds() + duration;
    const size_t step = (size_t)gridDim.x * blockDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; nanoseconds() < end; i += step)
        if (count)
            atomicAdd(&words[i % count], 1);
}

void cuda_enqueue_delay(cudaStream_t stream, int milliseconds) {
    stay_busy<<<1, 1, 0, stream>>>((uint64_t)milliseconds * 1000000, nullptr, 0);
    cuda_check(cudaGetLastError());
}

void cuda_enqueue_load(cudaStream_t stream, int milliseconds, void *memory, size_t bytes) {
    stay_busy<<<cuda_multiprocessors(), 256, 0, stream>>>(
        (uint64_t)milliseconds * 1000000, (uint32_t *)memory, bytes / sizeof(uint32_t));
    cuda_check(cudaGetLastError());
}
