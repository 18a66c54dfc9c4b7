/* The transform writes y; or, in a case with none, bf16 that is then cast. */
#include <stdlib.h>

#include "kernels/adapter/device.h"
#include "mxcheck/training.h"

#ifndef FOR_CUDA
static size_t workspace_bytes(const mxc_call *call) {
    return mxc_find(call, "y") ? 0 : (size_t)(2 * call->shape[0] * call->shape[1]);
}

static mxc_status transform_and_cast(const mxc_tensor *x, uint16_t signs, const float *amax,
                                     const mxc_quantized *out, void *workspace) {
    const mxc_tensor transformed = {workspace, MXC_BF16, x->rows, x->cols, x->cols, 1};
    const mxc_status status = mxc_cpu_hadamard(x, signs, &transformed);
    return status == MXC_OK ? mxc_cpu_nvfp4_cast(&transformed, amax, 1, MXC_DEFAULT, out) : status;
}
#endif

static const char *run(const mxc_call *call) {
    const uint16_t signs = (uint16_t)strtoul(mxc_value(call, "signs"), NULL, 16);
    const mxc_tensor *x = mxc_find(call, "x");
    const mxc_tensor *y = mxc_find(call, "y");
    if (y)
        return mxc_status_problem(ON_DEVICE(call, hadamard, x, signs, y));
    const float *amax = mxc_read_tensor(call, "amax").data;
    const mxc_quantized out = mxc_read_quantized(call, "data", "scale");
    return mxc_status_problem(
        CPU_OR_CUDA(transform_and_cast(x, signs, amax, &out, call->workspace),
                    mxc_cuda_hadamard_nvfp4_cast(x, signs, amax, &out, call->stream)));
}

KERNEL_FOR(hadamard, .supports = mxc_declared_accum_only, .run = run,
           .workspace_bytes = CPU_OR_CUDA(workspace_bytes, NULL));
