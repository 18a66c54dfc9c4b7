/* Kernels that take their time, to expose ordering faults and races in the kernel under test. */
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

static __global__ void restore_late(uint64_t duration, const spare_copies spares) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    const uint64_t end = nanoseconds() + duration;
    while (nanoseconds() < end)
        continue;
    const size_t step = (size_t)gridDim.x * blockDim.x;
    for (int tensor = 0; tensor < spares.count; tensor++) {
        const spare_copy copy = spares.item[tensor];
        for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < copy.bytes; i += step)
            ((char *)copy.original)[i] = ((const char *)copy.spare)[i];
    }
}

/* On half of the multiprocessors, so that even the largest thread blocks can start beside it. */
void cuda_enqueue_restoring(cudaStream_t stream, int milliseconds, const spare_copies *spares) {
    restore_late<<<(cuda_multiprocessors() + 1) / 2, 256, 0, stream>>>(
        (uint64_t)milliseconds * 1000000, *spares);
    cuda_check(cudaGetLastError());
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
