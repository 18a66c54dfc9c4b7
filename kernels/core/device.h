/* Facts about the current GPU; 0 where there is none. */
#ifndef KERNELS_CORE_DEVICE_H
#define KERNELS_CORE_DEVICE_H

#include <cuda_runtime_api.h>

static inline int device_attribute(enum cudaDeviceAttr name) {
    int device = 0;
    int value = 0;
    if (cudaGetDevice(&device) == cudaSuccess)
        cudaDeviceGetAttribute(&value, name, device);
    return value;
}

/* 90 for compute capability 9.0. */
static inline int device_capability(void) {
    return 10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
           device_attribute(cudaDevAttrComputeCapabilityMinor);
}

/* The most that a thread block can have, if it has no static shared memory. */
static inline int device_shared_bytes(void) {
    return device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
}

static inline int device_multiprocessors(void) {
    return device_attribute(cudaDevAttrMultiProcessorCount);
}

#endif
