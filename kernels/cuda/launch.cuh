/* Launching, and choosing a template instance from run-time formats. */
#ifndef KERNELS_CUDA_LAUNCH_CUH
#define KERNELS_CUDA_LAUNCH_CUH

#include <cuda_runtime.h>

#include "kernels/job.h"

enum { THREADS = 256, VECTOR_BYTES = 16 };

constexpr unsigned WHOLE_WARP = 0xFFFFFFFFU;

#define INSTANCE_FOR_WIDE(format, kernel, ...)                                                     \
    ((format) == MXC_F32    ? kernel<MXC_F32, ##__VA_ARGS__>                                       \
     : (format) == MXC_BF16 ? kernel<MXC_BF16, ##__VA_ARGS__>                                      \
                            : kernel<MXC_F16, ##__VA_ARGS__>)

/* Grids are one-dimensional, as y and z stop at 65535. A caller's pending error is left alone. */
template <typename Arguments>
static mxc_status launch(void (*kernel)(Arguments), int64_t blocks, dim3 threads,
                         Arguments arguments, void *stream, unsigned cluster_blocks = 1) {
    if (blocks == 0)
        return MXC_OK;
    if (blocks > INT32_MAX)
        return MXC_BAD_SHAPE;
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {cluster_blocks, 1, 1};
    const cudaLaunchConfig_t config = {
        dim3((unsigned)blocks), threads,  0,
        (cudaStream_t)stream,   &cluster, cluster_blocks > 1 ? 1U : 0U};
    return cudaLaunchKernelEx(&config, kernel, arguments) == cudaSuccess ? MXC_OK
                                                                         : MXC_LAUNCH_FAILED;
}

static __device__ __forceinline__ int64_t thread_index() {
    return (int64_t)blockIdx.x * THREADS + threadIdx.x;
}

/* Whether every row is contiguous and starts on a multiple of `bytes`. */
static inline bool rows_are_aligned(const mxc_tensor *t, int bytes) {
    return t->col_stride == 1 && (uintptr_t)t->data % bytes == 0 &&
           (t->rows == 1 || t->row_stride * mxc_unit_bytes(t->format) % bytes == 0);
}

static inline mxc_tensor transposed(const mxc_tensor *t) {
    return mxc_tensor{t->data, t->format, t->cols, t->rows, t->col_stride, t->row_stride};
}

#endif
