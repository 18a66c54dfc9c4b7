#include "kernels/gemm/adapter.h"
#include "kernels/cast/arguments.h"
#include "kernels/gemm/repacked_variant.h"
#include "kernels/grouped/arguments.h"

static const char *run_cast(const mxc_call *call) {
    const mxc_groups groups = mxc_read_groups(call);
    cast_arguments a;
    mxc_read_cast(&a, call);
    return mxc_status_problem(
        ON_DEVICE(call, grouped_cast, &groups, a.x, a.rule, a.convention, a.rowwise));
}

static const char *run_nvfp4_cast(const mxc_call *call) {
    const mxc_groups groups = mxc_read_groups(call);
    const nvfp4_arguments a = mxc_read_nvfp4_cast(call);
    mxc_status status = MXC_OK;
    if (a.computes_amax)
        status = ON_DEVICE(call, grouped_amax, &groups, a.x, a.convention, a.amax);
    if (status == MXC_OK)
        status = ON_DEVICE(call, grouped_nvfp4_cast, &groups, a.x, a.amax, a.convention, &a.out);
    return mxc_status_problem(status);
}

static size_t gemm_workspace(const mxc_call *call) {
    const mxc_groups groups = mxc_read_groups(call);
    const mxc_gemm gemm = mxc_read_prepared_gemm(call);
    return mxc_read_prepared_b(call).bytes + mxc_grouped_gemm_workspace(&groups, &gemm);
}

static const char *run_gemm(const mxc_call *call) {
    const mxc_groups groups = mxc_read_groups(call);
    const mxc_gemm gemm = mxc_read_prepared_gemm(call);
    void *workspace = mxc_read_prepared_b(call).rest;
    return mxc_status_problem(
        CPU_OR_CUDA(mxc_cpu_grouped_gemm(&groups, &gemm, wants_exact_sum(call), workspace),
                    mxc_cuda_grouped_gemm(&groups, &gemm, workspace, call->stream)));
}

KERNEL_FOR(grouped_cast, .supports = mxc_known_values_only, .run = run_cast);
KERNEL_FOR(grouped_nvfp4_cast, .supports = mxc_known_values_only, .run = run_nvfp4_cast);
KERNEL_FOR(grouped_gemm,
           .supports = CPU_OR_CUDA(mxc_declared_or_exact_accum, mxc_declared_accum_only),
           .run = run_gemm, .workspace_bytes = gemm_workspace, REPACKED_VARIANT_ON_CUDA);
