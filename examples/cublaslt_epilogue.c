/* cuBLASLt's epilogues as a plug-in for gemm_epilogue. Link it with -lcublasLt. */
#include <cublasLt.h>
#include <mxcheck/plugin.h>
#include <stdbool.h>
#include <stdlib.h>

enum { WORKSPACE_BYTES = 32 << 20 };

static cublasLtHandle_t handle;

/* cuBLASLt is column-major, so it computes the transpose: b times a transposed. */
typedef struct product {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, b, c, d;
    cublasLtMatmulHeuristicResult_t choice;
} product;

static bool describe_matrix(cublasLtMatrixLayout_t layout, const mxc_tensor *t) {
    static const cudaDataType types[MXC_FORMAT_COUNT] = {[MXC_F32] = CUDA_R_32F,
                                                         [MXC_BF16] = CUDA_R_16BF,
                                                         [MXC_F16] = CUDA_R_16F,
                                                         [MXC_E4M3] = CUDA_R_8F_E4M3};
    return cublasLtMatrixLayoutInit(layout, types[t->format], (uint64_t)t->cols, (uint64_t)t->rows,
                                    t->cols) == CUBLAS_STATUS_SUCCESS;
}

static bool set(product *p, cublasLtMatmulDescAttributes_t name, const void *value, size_t size) {
    return cublasLtMatmulDescSetAttribute(&p->operation, name, value, size) ==
           CUBLAS_STATUS_SUCCESS;
}

static bool describe_epilogue(product *p, const mxc_call *call) {
    const mxc_tensor *bias = mxc_find(call, "bias");
    const bool has_bias = bias != NULL;
    uint32_t epilogue = has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    if (mxc_is(call, "act", "relu"))
        epilogue = has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    if (mxc_is(call, "act", "gelu_tanh"))
        epilogue = has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    return set(p, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue) &&
           (!has_bias || set(p, CUBLASLT_MATMUL_DESC_BIAS_POINTER, (const void *)&bias->data,
                             sizeof bias->data));
}

/* Its first choice among the algorithms whose partial sums stay in fp32. */
static bool choose(product *p) {
    const uint64_t bytes = WORKSPACE_BYTES;
    const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    cublasLtMatmulPreferenceOpaque_t preference;
    int found = 0;
    cublasLtMatmulPreferenceInit(&preference);
    cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &bytes, sizeof bytes);
    cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                         &reductions, sizeof reductions);
    cublasLtMatmulAlgoGetHeuristic(handle, &p->operation, &p->b, &p->a, &p->c, &p->d, &preference,
                                   1, &p->choice, &found);
    return found > 0;
}

static bool plan(product *p, const mxc_call *call) {
    const int32_t transposed = CUBLAS_OP_T;
    return cublasLtMatmulDescInit(&p->operation, CUBLAS_COMPUTE_32F, CUDA_R_32F) ==
               CUBLAS_STATUS_SUCCESS &&
           set(p, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed) &&
           describe_epilogue(p, call) && describe_matrix(&p->a, mxc_find(call, "a")) &&
           describe_matrix(&p->b, mxc_find(call, "b")) &&
           describe_matrix(&p->c, mxc_find(call, "d")) &&
           describe_matrix(&p->d, mxc_find(call, "d")) && choose(p);
}

static const char *supports(const mxc_call *call) {
    if (mxc_is(call, "act", "gelu"))
        return "cuBLASLt's GELU is the tanh form";
    if (!mxc_is(call, "strides", "dense"))
        return "only dense tensors";
    if (mxc_is(call, "in", "e4m3") && mxc_is(call, "out", "f32") && mxc_find(call, "bias"))
        return "with FP8 inputs and an fp32 output, cuBLASLt's bias is bf16";
    if (!handle && cublasLtCreate(&handle) != CUBLAS_STATUS_SUCCESS)
        return NULL; /* which `run` reports */
    return plan(&(product){0}, call) ? NULL : "cuBLASLt offers no algorithm";
}

static const char *run(const mxc_call *call) {
    product p;
    if (!plan(&p, call))
        return "cuBLASLt cannot start";
    const mxc_tensor *c = mxc_find(call, "c");
    void *d = mxc_find(call, "d")->data;
    const float alpha = strtof(mxc_value(call, "alpha"), NULL);
    const float beta = c ? strtof(mxc_value(call, "beta"), NULL) : 0;
    const cublasStatus_t status =
        cublasLtMatmul(handle, &p.operation, &alpha, mxc_find(call, "b")->data, &p.b,
                       mxc_find(call, "a")->data, &p.a, &beta, c ? c->data : d, &p.c, d, &p.d,
                       &p.choice.algo, call->workspace, WORKSPACE_BYTES, call->stream);
    return status == CUBLAS_STATUS_SUCCESS ? NULL : cublasLtGetStatusString(status);
}

static size_t workspace_bytes(const mxc_call *call) {
    (void)call;
    return WORKSPACE_BYTES;
}

const mxc_plugin *mxcheck_plugin(void) {
    static const mxc_kernel kernel = {.name = "cublaslt",
                                      .op = "gemm_epilogue",
                                      .device = MXC_CUDA,
                                      .supports = supports,
                                      .run = run,
                                      .workspace_bytes = workspace_bytes,
                                      .sizes = "M>=1, N%16, K%16"};
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, 1, &kernel};
    return &plugin;
}
