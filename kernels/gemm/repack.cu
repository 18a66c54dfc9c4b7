/* Repacks weights on a GPU. */
#include "kernels/core/launch.cuh"
#include "kernels/gemm/repack_job.h"

/* A thread has 16 bytes of a row, and its share of the row's scales. */
static __global__ void __launch_bounds__(THREADS) repack(const repack_job job) {
    const int64_t vectors = job.out.data.cols / VECTOR_BYTES;
    const int64_t row = thread_index() / vectors;
    const int64_t vector = thread_index() % vectors;
    if (row >= job.out.data.rows)
        return;
    repack_vector(&job, row, vector * VECTOR_BYTES);
    for (int64_t block = vector; block < job.out.scale.cols; block += vectors)
        repack_scale(&job, row, block);
}

mxc_status mxc_cuda_repack(const mxc_quantized *weights, int64_t groups, const mxc_quantized *out,
                           void *stream) {
    repack_job job;
    const mxc_status status = mxc_plan_repack(&job, weights, groups, out);
    if (status != MXC_OK)
        return status;
    return launch(repack, divide_up(out->data.rows * (out->data.cols / VECTOR_BYTES), THREADS),
                  THREADS, job, stream);
}
