#include "kernels/adapter/device.h"
#include "kernels/cast/arguments.h"
#include "mxcheck/training.h"

static const char *run_cast(const mxc_call *call) {
    cast_arguments a;
    mxc_read_cast(&a, call);
    return mxc_status_problem(
        ON_DEVICE(call, cast, a.x, a.rule, a.convention, a.rowwise, a.colwise));
}

static const char *run_stochastic_cast(const mxc_call *call) {
    cast_arguments a;
    mxc_read_cast(&a, call);
    return mxc_status_problem(ON_DEVICE(call, stochastic_cast, a.x, a.rule, a.convention,
                                        mxc_read_seed(call), a.rowwise));
}

static const char *run_nvfp4_cast(const mxc_call *call) {
    const nvfp4_arguments a = mxc_read_nvfp4_cast(call);
    mxc_status status = MXC_OK;
    if (a.computes_amax)
        status = ON_DEVICE(call, amax, a.x, a.convention, a.amax);
    else if (a.narrow_amax) /* this convention keeps NaN and Inf */
        status = ON_DEVICE(call, amax, a.narrow_amax, MXC_TORCHAO, a.amax);
    if (status != MXC_OK)
        return mxc_status_problem(status);
    const uint64_t *seed = mxc_read_seed(call);
    if (seed)
        return mxc_status_problem(ON_DEVICE(call, stochastic_nvfp4_cast, a.x, a.amax, a.block_rows,
                                            a.convention, seed, &a.out));
    return mxc_status_problem(
        ON_DEVICE(call, nvfp4_cast, a.x, a.amax, a.block_rows, a.convention, &a.out));
}

static const char *run_dequantize(const mxc_call *call) {
    const dequantize_arguments a = mxc_read_dequantize(call);
    return mxc_status_problem(ON_DEVICE(call, dequantize, &a.in, a.axis, a.y));
}

static const char *run_nvfp4_dequantize(const mxc_call *call) {
    const dequantize_arguments a = mxc_read_dequantize(call);
    return mxc_status_problem(ON_DEVICE(call, nvfp4_dequantize, &a.in, a.amax, a.convention, a.y));
}

static const char *takes_fp8_cast(const mxc_call *call) {
    return mxc_is(call, "fmt", "e4m3") || mxc_is(call, "fmt", "e5m2") ? mxc_known_values_only(call)
                                                                      : "it has no FNUZ formats";
}

static const char *run_fp8_cast(const mxc_call *call) {
    const mxc_scaled out = mxc_read_fp8_result(call);
    return mxc_status_problem(
        ON_DEVICE(call, fp8_cast, mxc_find(call, "x"), mxc_is(call, "pow2", "on"), &out));
}

KERNEL_FOR(cast, .supports = mxc_known_values_only, .run = run_cast);
KERNEL_FOR(nvfp4_cast, .supports = mxc_known_values_only, .run = run_nvfp4_cast,
           .workspace_bytes = mxc_amax_workspace);
KERNEL_FOR(dequantize, .supports = mxc_known_values_only, .run = run_dequantize);
KERNEL_FOR(nvfp4_dequantize, .supports = mxc_known_values_only, .run = run_nvfp4_dequantize);
KERNEL_FOR(fp8_cast, .supports = takes_fp8_cast, .run = run_fp8_cast);
KERNEL_FOR(stochastic_cast, .supports = mxc_known_values_only, .run = run_stochastic_cast);
KERNEL_FOR(stochastic_nvfp4_cast, .supports = mxc_known_values_only, .run = run_nvfp4_cast,
           .workspace_bytes = mxc_amax_workspace);
