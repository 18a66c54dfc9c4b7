/* Launching, and choosing a template instance from run-time formats. */
#ifndef KERNELS_CORE_LAUNCH_CUH
#define KERNELS_CORE_LAUNCH_CUH

#include <cuda_runtime.h>

#include "kernels/core/device.h"
#include "kernels/core/indexing.h"

enum { THREADS = 256, VECTOR_BYTES = 16 };

constexpr unsigned WHOLE_WARP = 0xFFFFFFFFU;

/* The compute capability for which the code that the current GPU would run was compiled. */
template <typename Arguments>
static int compiled_capability(void (*kernel)(Arguments)) {
    /* Instances with the same arguments are in one file, and so have the same answer. */
    static thread_local int known_device = -1;
    static thread_local int known = 0;
    int device = 0;
    cudaFuncAttributes built = {};
    if (cudaGetDevice(&device) != cudaSuccess ||
        (device != known_device && cudaFuncGetAttributes(&built, kernel) != cudaSuccess))
        return 0;
    known = device == known_device ? known : built.ptxVersion;
    known_device = device;
    return known;
}

struct launch_options {
    size_t shared_bytes = 0;
    unsigned cluster_blocks = 1;
    bool starts_early = false; /* for a kernel that calls wait_for_earlier_kernels */
};

/* Grids are one-dimensional, as y and z stop at 65535. A caller's pending error is left alone. */
template <typename Arguments>
static mxc_status launch(void (*kernel)(Arguments), int64_t blocks, dim3 threads,
                         const Arguments &arguments, void *stream, launch_options options = {}) {
    enum { USUAL_SHARED_BYTES = 47 << 10 };
    if (blocks == 0)
        return MXC_OK;
    if (blocks > INT32_MAX)
        return MXC_BAD_SHAPE;
    cudaLaunchAttribute attributes[2] = {};
    unsigned count = 0;
    if (options.cluster_blocks > 1) {
        attributes[count].id = cudaLaunchAttributeClusterDimension;
        attributes[count++].val.clusterDim = {options.cluster_blocks, 1, 1};
    }
    if (options.starts_early && compiled_capability(kernel) >= 90) {
        attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    /* Always the same value, so that no other thread can lower it before the launch. */
    if (options.shared_bytes > USUAL_SHARED_BYTES &&
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             device_shared_bytes()) != cudaSuccess)
        return MXC_LAUNCH_FAILED;
    const cudaLaunchConfig_t config = {dim3((unsigned)blocks), threads,    options.shared_bytes,
                                       (cudaStream_t)stream,   attributes, count};
    return cudaLaunchKernelEx(&config, kernel, arguments) == cudaSuccess ? MXC_OK
                                                                         : MXC_LAUNCH_FAILED;
}

/*
 * A kernel that starts early calls this before it touches global memory. The next such kernel may
 * then start in turn, which hides the time between launches.
 */
KERNEL_FN void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* Division of numbers below 2^31 by one that the host knows. */
struct divider {
    unsigned divisor, magic, shift;
};

static inline divider new_divider(int64_t divisor) {
    const unsigned shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    return {(unsigned)divisor, (unsigned)((((1ULL << shift) - divisor) << 32) / divisor + 1),
            shift};
}

KERNEL_FN unsigned quotient(unsigned dividend, const divider &by) {
    return (__umulhi(dividend, by.magic) + dividend) >> by.shift;
}

KERNEL_FN void prefetch(const void *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

static __device__ __forceinline__ int64_t thread_index() {
    return (int64_t)blockIdx.x * THREADS + threadIdx.x;
}

/* For a whole warp. */
KERNEL_FN void publish_maximum(uint32_t amax, uint32_t *result) {
    for (int lanes = 1; lanes < 32; lanes *= 2)
        amax = larger(amax, __shfl_xor_sync(WHOLE_WARP, amax, lanes));
    if (threadIdx.x % 32 == 0)
        atomicMax(result, amax);
}

KERNEL_FN unsigned shared_address(const void *pointer) {
    return (unsigned)__cvta_generic_to_shared(pointer);
}

/* To shared memory, from sm_80. A vector that is not inside is not read, and becomes zero. */
KERNEL_FN void copy_vector(unsigned target, const char *source, bool is_inside) {
    asm volatile("{ .reg .pred outside; setp.eq.b32 outside, %2, 0;"
                 "cp.async.cg.shared.global [%0], [%1], 16, outside; }" ::"r"(target),
                 "l"(source), "r"((int)is_inside)
                 : "memory");
}

#endif
