#include "kernels/plugin/cuda_gemm.h"

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "kernels/plugin/arguments.h"

/* Made by the first `supports`, since making it allocates. */
static cublasLtHandle_t handle;

static const char *open_cublaslt(void) {
    return handle || cublasLtCreate(&handle) == CUBLAS_STATUS_SUCCESS ? NULL
                                                                      : "cuBLASLt cannot start";
}

const char *mxc_own_gemm_supports(const mxc_call *call) {
    if (!mxc_is(call, "accum", "declared"))
        return "the cuda product follows no one model, and does not round the exact sum";
    return open_cublaslt();
}

const char *mxc_own_gemm_run(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_status_problem(mxc_cuda_gemm(handle, &gemm, call->workspace, call->stream));
}

size_t mxc_own_gemm_workspace(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_cuda_gemm_workspace(&gemm);
}

const char *mxc_own_gemm_path(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_cuda_gemm_path(&gemm);
}

static mxc_cublaslt_options options_for(const mxc_call *call, int variant) {
    return (mxc_cublaslt_options){mxc_is(call, "fast", "on"), variant + 1};
}

static mxc_cublaslt_choice choice_for(const mxc_call *call, int variant) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    mxc_cublaslt_choice choice = {.refusal = open_cublaslt()};
    if (!choice.refusal)
        mxc_cublaslt_choose(handle, &gemm, options_for(call, variant), &choice);
    return choice;
}

/* 90 for compute capability 9.0. */
static int capability(void) {
    int device = 0;
    int major = 0;
    int minor = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    return 10 * major + minor;
}

static const char *architecture(void) {
    const int level = capability();
    if (level >= 90)
        return level == 90 ? "hopper" : "blackwell";
    return level == 89 ? "ada" : "ampere";
}

const char *mxc_vendor_gemm_supports(const mxc_call *call) {
    if (!mxc_is(call, "accum", "declared") &&
        strncmp(mxc_value(call, "accum"), architecture(), strlen(architecture())) != 0)
        return "cuBLASLt sums on this GPU's tensor cores, which the case's accum does not name";
    const char *refusal = choice_for(call, call->variant).refusal;
    const bool block_scaled = mxc_is(call, "scale", "mx") || mxc_is(call, "scale", "nvfp4");
    return refusal && block_scaled && capability() < 100
               ? "cuBLASLt's MXFP8 and NVFP4 modes need a GPU of compute capability 10.0 or later"
               : refusal;
}

const char *mxc_vendor_gemm_run(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_status_problem(mxc_cublaslt_gemm(handle, &gemm, options_for(call, call->variant),
                                                call->workspace, call->stream));
}

size_t mxc_vendor_gemm_workspace(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_cublaslt_workspace(&gemm);
}

const char *mxc_vendor_gemm_path(const mxc_call *call) {
    static char label[100];
    const mxc_cublaslt_choice choice = choice_for(call, call->variant);
    snprintf(label, sizeof label, "algorithm %d, tile %d, stages %d, splits %d", choice.algorithm,
             choice.tile, choice.stages, choice.splits);
    return label;
}

/* The attributes give the number of splits; where they fall is left to the search. */
mxc_accumulator mxc_vendor_gemm_accumulator(const mxc_call *call) {
    static char model[100];
    const mxc_cublaslt_choice choice = choice_for(call, call->variant);
    const mxc_format out = mxc_find(call, "d")->format;
    const bool fp8 = mxc_unit_bytes(mxc_find(call, "a")->format) == 1;
    const mxc_accumulator declared = {
        .fraction_bits = fp8 && capability() <= 90 ? 13 : 23,
        .partial_format = choice.narrow_partials ? out : MXC_F32,
        .partial_roundings = choice.adds_in_place ? 2 * choice.splits : 1,
        /* Hopper is the only GPU on which the schedules have been confirmed. */
        .model = capability() == 90 && choice.tensor_cores && choice.splits > 0 &&
                         !choice.adds_in_place && !(fp8 && choice.narrow_partials)
                     ? model
                     : NULL};
    snprintf(model, sizeof model, "hopper-p%d-s%d-search",
             fp8 && !mxc_is(call, "fast", "on") ? 128 : 0, choice.splits);
    return declared;
}

int mxc_vendor_gemm_variants(const mxc_call *call) {
    return choice_for(call, 0).offered;
}
