#include "kernels/plugin/arguments.h"
#include "kernels/plugin/builtin.h"

static const char *run_cast(const mxc_call *call) {
    library_arguments a;
    mxc_read_arguments(&a, call);
    return mxc_status_problem(mxc_cpu_cast(a.x, a.rule, a.convention, a.rowwise, a.colwise));
}

static const char *run_nvfp4_cast(const mxc_call *call) {
    library_arguments a;
    mxc_read_arguments(&a, call);
    mxc_status status = MXC_OK;
    if (mxc_is(call, "amax", "computed"))
        status = mxc_cpu_amax(a.x, a.convention, a.amax);
    if (status == MXC_OK)
        status = mxc_cpu_nvfp4_cast(a.x, a.amax, a.block_rows, a.convention, a.rowwise);
    return mxc_status_problem(status);
}

static const char *run_dequantize(const mxc_call *call) {
    library_arguments a;
    mxc_read_arguments(&a, call);
    return mxc_status_problem(mxc_cpu_dequantize(a.rowwise ? a.rowwise : a.colwise, a.axis, a.y));
}

static const char *run_nvfp4_dequantize(const mxc_call *call) {
    library_arguments a;
    mxc_read_arguments(&a, call);
    return mxc_status_problem(mxc_cpu_nvfp4_dequantize(a.rowwise, a.amax, a.convention, a.y));
}

static const char *run_swizzle(const mxc_call *call) {
    return mxc_status_problem(
        mxc_cpu_swizzle(mxc_read_layout(call), mxc_find(call, "scale"), mxc_find(call, "blocked")));
}

static const char *run_unswizzle(const mxc_call *call) {
    return mxc_status_problem(mxc_cpu_unswizzle(mxc_read_layout(call), mxc_find(call, "blocked"),
                                                mxc_find(call, "scale")));
}

static const char *run_fp8_cast(const mxc_call *call) {
    const mxc_scaled out = mxc_read_fp8_result(call);
    return mxc_status_problem(
        mxc_cpu_fp8_cast(mxc_find(call, "x"), mxc_is(call, "pow2", "on"), &out));
}

static const char *product_supports(const mxc_call *call) {
    return mxc_is(call, "accum", "declared") || mxc_is(call, "accum", "exact")
               ? NULL
               : "the portable product imitates no tensor core; `mxcheck golden` writes what one "
                 "gives";
}

static size_t gemm_workspace(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_cpu_gemm_workspace(&gemm);
}

static const char *run_gemm(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_status_problem(mxc_cpu_gemm(&gemm, mxc_is(call, "accum", "exact"), call->workspace));
}

static size_t proj_rope_workspace(const mxc_call *call) {
    const mxc_proj_rope arguments = mxc_read_proj_rope(call);
    return mxc_cpu_proj_rope_workspace(&arguments);
}

static const char *run_proj_rope(const mxc_call *call) {
    const mxc_proj_rope arguments = mxc_read_proj_rope(call);
    return mxc_status_problem(
        mxc_cpu_proj_rope(&arguments, mxc_is(call, "accum", "exact"), call->workspace));
}

#define PRODUCT(operation)                                                                         \
    {.name = "portable",                                                                           \
     .op = #operation,                                                                             \
     .device = MXC_CPU,                                                                            \
     .supports = product_supports,                                                                 \
     .run = run_##operation,                                                                       \
     .workspace_bytes = operation##_workspace}
#define PORTABLE(operation)                                                                        \
    {.name = "portable", .op = #operation, .device = MXC_CPU, .run = run_##operation}

static const mxc_kernel kernels[] = {
    PORTABLE(cast),     PORTABLE(nvfp4_cast), PORTABLE(dequantize), PORTABLE(nvfp4_dequantize),
    PORTABLE(swizzle),  PORTABLE(unswizzle),  PORTABLE(fp8_cast),   PRODUCT(gemm),
    PRODUCT(proj_rope),
};

const mxc_plugin mxc_portable_plugin = {MXC_PLUGIN_ABI, sizeof kernels / sizeof *kernels, kernels};
