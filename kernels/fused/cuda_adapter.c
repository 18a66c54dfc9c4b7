/* The CUDA kernels of the norms, the activations and the product with integer weights. */
#include "kernels/adapter/device.h"
#include "kernels/core/scaled.h"
#include "kernels/fused/arguments.h"
#include "kernels/gemm/repacked_variant.h"

static const char *takes_norm(const mxc_call *call) {
    const mxc_norm norm = mxc_read_norm(call);
    ending_arguments a;
    mxc_read_ending(&a, call);
    const char *refusal = mxc_castable_only(call);
    return refusal || mxc_cuda_norm_fits(&norm, &a.ending) ? refusal
                                                           : "a row does not fit in shared memory";
}

static size_t norm_workspace(const mxc_call *call) {
    const mxc_norm norm = mxc_read_norm(call);
    ending_arguments a;
    mxc_read_ending(&a, call);
    return mxc_cuda_norm_workspace(&norm, &a.ending);
}

static const char *run_norm(const mxc_call *call) {
    const mxc_norm norm = mxc_read_norm(call);
    ending_arguments a;
    mxc_read_ending(&a, call);
    return mxc_status_problem(mxc_cuda_norm(&norm, &a.ending, call->workspace, call->stream));
}

static size_t activation_workspace(const mxc_call *call) {
    const mxc_activation activation = mxc_read_activation(call);
    ending_arguments a;
    mxc_read_ending(&a, call);
    return mxc_cuda_activation_workspace(&activation, &a.ending);
}

static const char *run_activation(const mxc_call *call) {
    const mxc_activation activation = mxc_read_activation(call);
    ending_arguments a;
    mxc_read_ending(&a, call);
    return mxc_status_problem(
        mxc_cuda_activation(&activation, &a.ending, call->workspace, call->stream));
}

static mxc_int4_gemm read_int4_gemm(const mxc_call *call) {
    const mxc_quantized b = mxc_read_prepared_b(call).b;
    return (mxc_int4_gemm){mxc_read_tensor(call, "a"),
                           b.data,
                           b.scale,
                           mxc_read_tensor(call, "d"),
                           (int)real_value(call, "group"),
                           mxc_is(call, "rounding", "weights"),
                           b.layout};
}

static const char *takes_int4_gemm(const mxc_call *call) {
    const mxc_int4_gemm gemm = read_int4_gemm(call);
    if (!is_int4(gemm.b.format) || mxc_find(call, "b_zero") ||
        (gemm.group != 32 && gemm.group != 64 && gemm.group != 128))
        return "it takes 4-bit weights in groups of 32, 64 or 128, with no zero points";
    if (!mxc_cuda_int4_gemm_fits(&gemm))
        return "this shape or group needs compute capability 9.0";
    return mxc_known_values_only(call);
}

static size_t int4_gemm_workspace(const mxc_call *call) {
    const mxc_int4_gemm gemm = read_int4_gemm(call);
    return mxc_read_prepared_b(call).bytes + mxc_cuda_int4_gemm_workspace(&gemm);
}

static const char *run_int4_gemm(const mxc_call *call) {
    const mxc_int4_gemm gemm = read_int4_gemm(call);
    const mxc_status status =
        mxc_cuda_int4_gemm(&gemm, mxc_read_prepared_b(call).rest, call->stream);
    return status == MXC_UNSUPPORTED ? MXC_DECLINED "a size is past its limit"
                                     : mxc_status_problem(status);
}

KERNEL_FOR(weight_only_gemm, .supports = takes_int4_gemm, .run = run_int4_gemm,
           .workspace_bytes = int4_gemm_workspace, REPACKED_VARIANT_ON_CUDA);
KERNEL_FOR(rms_norm, .supports = takes_norm, .run = run_norm, .workspace_bytes = norm_workspace);
KERNEL_FOR(layer_norm, .supports = takes_norm, .run = run_norm, .workspace_bytes = norm_workspace);
KERNEL_FOR(activation, .supports = mxc_castable_only, .run = run_activation,
           .workspace_bytes = activation_workspace);
