/* The library's own product. It declares no accumulator: its sums are fp32, in any order. */
#include "kernels/gemm/adapter.h"
#include "kernels/gemm/repacked_variant.h"

static size_t workspace_bytes(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_prepared_gemm(call);
    return mxc_read_prepared_b(call).bytes + DEVICE_NAME(gemm_workspace)(&gemm);
}

static const char *run(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_prepared_gemm(call);
    return mxc_status_problem(multiply(call, &gemm, mxc_read_prepared_b(call).rest));
}

#ifdef FOR_CUDA
static const char *path(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_prepared_gemm(call);
    return mxc_cuda_gemm_path(&gemm);
}
#else
const char *mxc_declared_or_exact_accum(const mxc_call *call) {
    if (mxc_allows_any_order(call) || wants_exact_sum(call))
        return mxc_known_values_only(call);
    return "the portable product imitates no tensor core; `mxcheck golden` writes what one gives";
}
#endif

KERNEL_FOR(gemm,
           .supports = CPU_OR_CUDA(mxc_declared_or_exact_accum, mxc_declared_accum_with_cublaslt),
           .run = run, .workspace_bytes = workspace_bytes, .path = CPU_OR_CUDA(NULL, path),
           REPACKED_VARIANT_ON_CUDA);
