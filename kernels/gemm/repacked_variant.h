/* Variant 1 of the CUDA products, which prepares a repacked b at the start of its workspace. */
#ifndef KERNELS_GEMM_REPACKED_VARIANT_H
#define KERNELS_GEMM_REPACKED_VARIANT_H

#include "kernels/adapter/device.h"

static inline int64_t groups_of(const mxc_call *call) {
    const mxc_tensor *counts = mxc_find(call, "counts");
    return counts ? counts->rows : 1;
}

typedef struct prepared_b {
    mxc_quantized b;
    size_t bytes; /* that it takes of the workspace */
    void *rest;   /* of the workspace */
} prepared_b;

/* For any other variant, this is the call's own b and its whole workspace. */
prepared_b mxc_read_prepared_b(const mxc_call *call);

/* mxc_read_gemm, with that b. */
mxc_gemm mxc_read_prepared_gemm(const mxc_call *call);

/* A kernel's `variant_count` and `prepare`. */
int mxc_count_orders_of_b(const mxc_call *call);

static inline const char *repack_b(const mxc_call *call) {
    const mxc_quantized given = mxc_read_quantized(call, "b", "b_scale");
    const mxc_quantized b = mxc_read_prepared_b(call).b;
    return b.layout == MXC_REPACKED
               ? mxc_status_problem(mxc_cuda_repack(&given, groups_of(call), &b, call->stream))
               : NULL;
}

#define REPACKED_VARIANT_ON_CUDA                                                                   \
    .variant_count = CPU_OR_CUDA(NULL, mxc_count_orders_of_b),                                     \
    .prepare = CPU_OR_CUDA(NULL, repack_b)

#endif
