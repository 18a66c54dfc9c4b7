/* cuBLASLt's own product as a kernel, and what it declares about its sums. */
#include <cublasLt.h>
#include <stdio.h>

#include "kernels/core/device.h"
#include "kernels/gemm/adapter.h"

/* Made by `supports`, since making it allocates. It serves one GPU. */
static cublasLtHandle_t handle;

static void open_cublaslt(void) {
    static int handle_device;
    int device = 0;
    cudaGetDevice(&device);
    if (handle && device == handle_device)
        return;
    if (handle)
        cublasLtDestroy(handle);
    handle_device = device;
    if (cublasLtCreate(&handle) != CUBLAS_STATUS_SUCCESS)
        handle = NULL;
}

/* If cuBLASLt cannot start, the case is not declined: its run fails. */
const char *mxc_declared_accum_with_cublaslt(const mxc_call *call) {
    open_cublaslt();
    return mxc_declared_accum_only(call);
}

void *mxc_cublaslt_handle(void) {
    return handle;
}

static mxc_cublaslt_options options_for(const mxc_call *call, int variant) {
    return (mxc_cublaslt_options){mxc_is(call, "fast", "on"), variant + 1};
}

static mxc_status choose(const mxc_call *call, int variant, mxc_cublaslt_choice *choice) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    open_cublaslt();
    *choice = (mxc_cublaslt_choice){.refusal = "cuBLASLt cannot start"};
    return mxc_cublaslt_choose(handle, &gemm, options_for(call, variant), choice);
}

static mxc_cublaslt_choice choice_for(const mxc_call *call, int variant) {
    mxc_cublaslt_choice choice;
    choose(call, variant, &choice);
    return choice;
}

static const char *architecture(void) {
    const int level = device_capability();
    if (level >= 90)
        return level == 90 ? "hopper" : "blackwell";
    return level == 89 ? "ada" : "ampere";
}

static const char *vendor_gemm_supports(const mxc_call *call) {
    const char *unknown = mxc_known_values_only(call);
    if (unknown)
        return unknown;
    const char *accum = mxc_value(call, "accum");
    if (!mxc_allows_any_order(call) && strncmp(accum, "unit.", strlen("unit.")) != 0 &&
        strncmp(accum, architecture(), strlen(architecture())) != 0)
        return "cuBLASLt sums on this GPU's tensor cores, which the case's accum does not name";
    mxc_cublaslt_choice choice;
    /* An error is no reason to decline, so it is left for `run` to report. */
    if (choose(call, call->variant, &choice) != MXC_UNSUPPORTED)
        return NULL;
    const bool block_scaled = mxc_is(call, "scale", "mx") || mxc_is(call, "scale", "nvfp4");
    return block_scaled && device_capability() < 100
               ? "cuBLASLt's MXFP8 and NVFP4 modes need a GPU of compute capability 10.0 or later"
               : choice.refusal;
}

static const char *vendor_gemm_run(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    const mxc_status status = mxc_cublaslt_gemm(handle, &gemm, options_for(call, call->variant),
                                                call->workspace, call->stream);
    const char *cause = status == MXC_OK ? NULL : choice_for(call, call->variant).refusal;
    return cause ? cause : mxc_status_problem(status);
}

static size_t vendor_gemm_workspace(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_cublaslt_workspace(&gemm);
}

static const char *vendor_gemm_path(const mxc_call *call) {
    static char label[256];
    const mxc_cublaslt_choice choice = choice_for(call, call->variant);
    snprintf(label, sizeof label, "algorithm %d, tile %d, stages %d, splits %d%s%s%s",
             choice.algorithm, choice.tile, choice.stages, choice.splits,
             mxc_find(call, "d_scale") ? ", then mxcheck's cast" : "",
             choice.known_fault ? "; " MXC_KNOWN_FAULT : "",
             choice.known_fault ? choice.known_fault : "");
    return label;
}

/*
 * In place, each part is rounded, and so is its sum with those before it. Stream-K does not say how
 * many parts it makes: at most one for each step of 16 products, taken up to the most that a kernel
 * can declare.
 */
static int partial_roundings(const mxc_cublaslt_choice *choice, int64_t k) {
    enum { STEP = 16, MOST_PARTS = 512 };
    if (!choice->adds_in_place)
        return 1;
    if (choice->splits > 0)
        return 2 * choice->splits;
    const int64_t steps = (k + STEP - 1) / STEP;
    return 2 * (steps < MOST_PARTS ? (int)steps : MOST_PARTS);
}

/* A stage of 8 is too short for Hopper's own steps, and no schedule of those gives its sums. */
static bool has_short_stages(const mxc_cublaslt_choice *choice) {
    return choice->stages == CUBLASLT_MATMUL_STAGES_8x3 ||
           choice->stages == CUBLASLT_MATMUL_STAGES_8x4 ||
           choice->stages == CUBLASLT_MATMUL_STAGES_8x5;
}

/* The attributes give the number of splits; where they fall is left to the search. */
static mxc_accumulator vendor_gemm_accumulator(const mxc_call *call) {
    static char model[100];
    const mxc_cublaslt_choice choice = choice_for(call, call->variant);
    const mxc_format out = mxc_find(call, "d")->format;
    const bool fp8 = mxc_unit_bytes(mxc_find(call, "a")->format) == 1;
    const mxc_accumulator declared = {
        .fraction_bits = fp8 && device_capability() <= 90 ? 13 : 23,
        .partial_format = choice.narrow_partials ? out : MXC_F32,
        .partial_roundings = partial_roundings(&choice, call->shape[2]),
        /* Hopper is the only GPU on which the schedules have been confirmed. */
        .model = device_capability() == 90 && choice.tensor_cores && !has_short_stages(&choice) &&
                         choice.splits > 0 && !choice.adds_in_place &&
                         !(fp8 && choice.narrow_partials)
                     ? model
                     : NULL};
    snprintf(model, sizeof model, "hopper-p%d-s%d-search",
             fp8 && !mxc_is(call, "fast", "on") ? 128 : 0, choice.splits);
    return declared;
}

/* If the heuristic fails, one variant must run to report that. */
static int vendor_gemm_variants(const mxc_call *call) {
    mxc_cublaslt_choice choice;
    return choose(call, 0, &choice) == MXC_OK ? choice.offered : 1;
}

const mxc_kernel mxc_cuda_cublaslt_gemm_kernel = {.name = "cublaslt",
                                                  .op = "gemm",
                                                  .device = MXC_CUDA,
                                                  .supports = vendor_gemm_supports,
                                                  .run = vendor_gemm_run,
                                                  .workspace_bytes = vendor_gemm_workspace,
                                                  .path = vendor_gemm_path,
                                                  .accumulator = vendor_gemm_accumulator,
                                                  .variant_count = vendor_gemm_variants};
