/* cuBLAS's 16-bit product as a plug-in. Link it with -lcublas; docs/hunt.md hunts in it. */
#include <cublas_v2.h>
#include <mxcheck/plugin.h>

static cublasHandle_t handle;

static cudaDataType type_of(const mxc_tensor *tensor) {
    if (tensor->format == MXC_F32)
        return CUDA_R_32F;
    return tensor->format == MXC_BF16 ? CUDA_R_16BF : CUDA_R_16F;
}

static const char *supports(const mxc_call *call) {
    const mxc_tensor *a = mxc_find(call, "a");
    const mxc_tensor *b = mxc_find(call, "b");
    const mxc_format out = mxc_find(call, "d")->format;
    if (mxc_unit_bytes(a->format) != 2 || b->format != a->format ||
        (out != MXC_F32 && out != a->format))
        return "only bf16 or f16, to the same type or f32";
    if (a->col_stride != 1 || b->col_stride != 1 || mxc_is(call, "launch", "graph"))
        return "only rows that are contiguous, and no graphs";
    if (!handle && cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS)
        cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    return NULL;
}

/* cuBLAS is column-major, so it computes the transpose: b times a transposed. */
static const char *run(const mxc_call *call) {
    const mxc_tensor *a = mxc_find(call, "a");
    const mxc_tensor *b = mxc_find(call, "b");
    const mxc_tensor *d = mxc_find(call, "d");
    const float one = 1;
    const float zero = 0;
    cublasSetStream(handle, call->stream);
    const cublasStatus_t status = cublasGemmEx_64(
        handle, CUBLAS_OP_T, CUBLAS_OP_N, d->cols, d->rows, a->cols, &one, b->data, type_of(b),
        b->row_stride, a->data, type_of(a), a->row_stride, &zero, d->data, type_of(d),
        d->row_stride, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    return status == CUBLAS_STATUS_SUCCESS ? NULL : cublasGetStatusString(status);
}

const mxc_plugin *mxcheck_plugin(void) {
    static const mxc_kernel kernel = {.name = "cublas",
                                      .op = "gemm",
                                      .device = MXC_CUDA,
                                      .supports = supports,
                                      .run = run,
                                      .sizes = "M>=1, N>=1, K>=1"};
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, 1, &kernel};
    return &plugin;
}
