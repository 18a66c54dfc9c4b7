/*
 * cuBLASLt's entry points, which load the library at the first call. The command and the Python
 * package then run on a machine with no CUDA, and a small check need not map it.
 */
#include <cublasLt.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define TEXT_OF(value) #value
#define LIBRARY_NAME(major) "libcublasLt.so." TEXT_OF(major)
#define LIBRARY LIBRARY_NAME(CUBLAS_VER_MAJOR)

/* Returns NULL, or why it cannot be loaded. Any other call then ends the process. */
__attribute__((visibility("default"))) const char *mxc_load_cublaslt(void);

static void *library;

const char *mxc_load_cublaslt(void) {
    /* One that is loaded or on the path; NVIDIA's wheels, beside this package; and the toolkit. */
    static const char *const places[] = {LIBRARY, "$ORIGIN/../nvidia/cu13/lib/" LIBRARY,
                                         "$ORIGIN/../nvidia/cublas/lib/" LIBRARY,
                                         "/usr/local/cuda/lib64/" LIBRARY};
    for (size_t i = 0; !library && i < sizeof places / sizeof *places; i++)
        library = dlopen(places[i], RTLD_NOW | RTLD_LOCAL);
    return library ? NULL
                   : "cannot load " LIBRARY
                     "; install the CUDA toolkit, or `pip install nvidia-cublas`";
}

static void *entry_point(const char *name) {
    enum { NOT_CHECKED = 2 };
    const char *problem = mxc_load_cublaslt();
    void *function = problem ? NULL : dlsym(library, name);
    if (!function) {
        fprintf(stderr, "mxcheck: %s\n", problem ? problem : dlerror());
        exit(NOT_CHECKED);
    }
    return function;
}

#define FORWARD(type, name, parameters, arguments)                                                 \
    type name parameters {                                                                         \
        static __typeof__(name) *function;                                                         \
        if (!function)                                                                             \
            *(void **)&function = entry_point(#name);                                              \
        return function arguments;                                                                 \
    }

typedef cublasStatus_t status;
typedef cublasLtHandle_t handle;
typedef cublasLtMatmulDesc_t product;
typedef cublasLtMatrixLayout_t layout;
typedef cublasLtMatmulAlgo_t algorithm;
typedef cublasLtMatmulPreference_t preference;
typedef cublasLtMatmulHeuristicResult_t result;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
FORWARD(size_t, cublasLtGetVersion, (void), ())
FORWARD(const char *, cublasLtGetStatusName, (status s), (s))
FORWARD(status, cublasLtCreate, (handle * h), (h))
FORWARD(status, cublasLtDestroy, (handle h), (h))
FORWARD(status, cublasLtMatrixLayoutInit_internal,
        (layout l, size_t size, cudaDataType type, uint64_t rows, uint64_t cols, int64_t pitch),
        (l, size, type, rows, cols, pitch))
FORWARD(status, cublasLtMatmulDescInit_internal,
        (product p, size_t size, cublasComputeType_t compute, cudaDataType_t scale),
        (p, size, compute, scale))
FORWARD(status, cublasLtMatmulDescSetAttribute,
        (product p, cublasLtMatmulDescAttributes_t key, const void *value, size_t size),
        (p, key, value, size))
FORWARD(status, cublasLtMatmulPreferenceInit_internal, (preference p, size_t size), (p, size))
FORWARD(status, cublasLtMatmulPreferenceSetAttribute,
        (preference p, cublasLtMatmulPreferenceAttributes_t key, const void *value, size_t size),
        (p, key, value, size))
FORWARD(status, cublasLtMatmulAlgoCapGetAttribute,
        (const algorithm *a, cublasLtMatmulAlgoCapAttributes_t key, void *value, size_t size,
         size_t *written),
        (a, key, value, size, written))
FORWARD(status, cublasLtMatmulAlgoConfigGetAttribute,
        (const algorithm *a, cublasLtMatmulAlgoConfigAttributes_t key, void *value, size_t size,
         size_t *written),
        (a, key, value, size, written))
FORWARD(status, cublasLtMatmulAlgoConfigSetAttribute,
        (algorithm * a, cublasLtMatmulAlgoConfigAttributes_t key, const void *value, size_t size),
        (a, key, value, size))
FORWARD(status, cublasLtMatmulAlgoCheck,
        (handle h, product p, layout a, layout b, layout c, layout d, const algorithm *chosen,
         result *found),
        (h, p, a, b, c, d, chosen, found))
FORWARD(status, cublasLtMatmulAlgoGetHeuristic,
        (handle h, product p, layout a, layout b, layout c, layout d, preference wanted, int most,
         result found[], int *count),
        (h, p, a, b, c, d, wanted, most, found, count))
FORWARD(status, cublasLtMatmul,
        (handle h, product p, const void *alpha, const void *a, layout a_layout, const void *b,
         layout b_layout, const void *beta, const void *c, layout c_layout, void *d,
         layout d_layout, const algorithm *chosen, void *workspace, size_t workspace_bytes,
         cudaStream_t stream),
        (h, p, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, chosen, workspace,
         workspace_bytes, stream))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
