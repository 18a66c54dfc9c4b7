/* Portable kernels of the operations that files define. They work on a call as it is, in fp32. */
#ifndef KERNELS_FUSED_FUSED_H
#define KERNELS_FUSED_FUSED_H

#include "kernels/core/scalar.h"
#include "kernels/fused/arguments.h"

/* Any wide, FP8 or integer element. An absent tensor is 0, and one row or column serves for all. */
float mxc_load(const mxc_tensor *x, int64_t row, int64_t col);

static inline float rounded_like(const mxc_tensor *like, float value) {
    if (like->format == MXC_F32)
        return value;
    return like->format == MXC_BF16 ? float_of((uint32_t)narrow_to_bf16(value) << 16)
                                    : widen_f16(narrow_to_f16(value));
}

typedef float activation_function(float x);
activation_function *mxc_read_function(const mxc_call *call);

/* A kernel that ends in the keys' cast leaves its fp32 results here, and then finishes with that.
 */
size_t mxc_results_bytes(const mxc_call *call);
mxc_tensor mxc_results(const mxc_call *call);
const char *mxc_cast_results(const mxc_call *call);

/* Calls it for each row, on all threads. */
typedef void row_function(const void *job, int64_t row);
void mxc_each_row(const mxc_call *call, row_function *function, const void *job);

#endif
