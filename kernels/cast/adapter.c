#include "kernels/adapter/device.h"
#include "kernels/cast/arguments.h"
#include "kernels/cast/paths.h"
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

#ifdef FOR_CUDA
static const char *path_name(bool tuned) {
    return tuned ? "tuned" : "general";
}

static const char *cast_path(const mxc_call *call) {
    cast_arguments a;
    mxc_read_cast(&a, call);
    cast_jobs jobs;
    const mxc_status status = mxc_plan_cast(&jobs, a.x, a.rule, a.convention, a.rowwise, a.colwise);
    return path_name(status == MXC_OK && mxc_cast_is_tuned(&jobs));
}

static const char *nvfp4_cast_path(const mxc_call *call) {
    const nvfp4_arguments a = mxc_read_nvfp4_cast(call);
    block_job job;
    const mxc_status status =
        mxc_plan_nvfp4_cast(&job, a.x, a.amax, a.block_rows, a.convention, &a.out);
    return path_name(status == MXC_OK && mxc_row_cast_fits(&job));
}

static const char *dequantize_path(const mxc_call *call) {
    const dequantize_arguments a = mxc_read_dequantize(call);
    block_job job;
    const mxc_status status = mxc_plan_dequantize(&job, &a.in, a.axis, a.y);
    return path_name(status == MXC_OK && mxc_row_dequantize_fits(&job));
}

static const char *nvfp4_dequantize_path(const mxc_call *call) {
    const dequantize_arguments a = mxc_read_dequantize(call);
    block_job job;
    const mxc_status status = mxc_plan_nvfp4_dequantize(&job, &a.in, a.amax, a.convention, a.y);
    return path_name(status == MXC_OK && mxc_row_dequantize_fits(&job));
}
#endif

KERNEL_FOR(cast, .supports = mxc_known_values_only, .run = run_cast,
           .path = CPU_OR_CUDA(NULL, cast_path));
KERNEL_FOR(nvfp4_cast, .supports = mxc_known_values_only, .run = run_nvfp4_cast,
           .workspace_bytes = mxc_amax_workspace, .path = CPU_OR_CUDA(NULL, nvfp4_cast_path));
KERNEL_FOR(dequantize, .supports = mxc_known_values_only, .run = run_dequantize,
           .path = CPU_OR_CUDA(NULL, dequantize_path));
KERNEL_FOR(nvfp4_dequantize, .supports = mxc_known_values_only, .run = run_nvfp4_dequantize,
           .path = CPU_OR_CUDA(NULL, nvfp4_dequantize_path));
KERNEL_FOR(fp8_cast, .supports = takes_fp8_cast, .run = run_fp8_cast);
KERNEL_FOR(stochastic_cast, .supports = mxc_known_values_only, .run = run_stochastic_cast);
KERNEL_FOR(stochastic_nvfp4_cast, .supports = mxc_known_values_only, .run = run_nvfp4_cast,
           .workspace_bytes = mxc_amax_workspace);
