/*
 * Scaled matrix products, and the FP8 casts that make fp32 scales.
 *
 * The rules of kernels.h hold: any shape and strides, no allocation, no synchronisation.
 * A workspace is 256-byte aligned. `cublaslt` is the caller's cublasLtHandle_t. See
 * docs/kernels.md.
 */
#ifndef MXCHECK_GEMM_H
#define MXCHECK_GEMM_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For an R x C matrix. The fp32 scales are for 8-bit formats. */
typedef enum mxc_scaling {
    MXC_UNSCALED,
    MXC_SCALAR,   /* fp32, 1 x 1 */
    MXC_OUTER,    /* fp32, R x 1 */
    MXC_VEC128,   /* fp32, R x ceil(C/128) */
    MXC_BLOCK128, /* fp32, ceil(R/128) x ceil(C/128) */
    MXC_MX,       /* E8M0, R x ceil(C/32), or blocked */
    MXC_NVFP4     /* UE4M3 on E2M1, R x ceil(C/16), or blocked */
} mxc_scaling;

/* An element stands for its code times its scale. Blocks and FP4 pairs run along the rows. */
typedef struct mxc_scaled {
    mxc_tensor data, scale;
    mxc_scaling scaling;
    mxc_scale_layout layout;
} mxc_scaled;

/* Casts to E4M3 or E5M2 with fp32 scales, which `power_of_two` rounds up to such. */
mxc_status mxc_cpu_fp8_cast(const mxc_tensor *x, bool power_of_two, const mxc_scaled *out);
mxc_status mxc_cuda_fp8_cast(const mxc_tensor *x, bool power_of_two, const mxc_scaled *out,
                             void *stream);

/*
 * d (m x n) = alpha * a (m x k) * b (n x k) transposed.
 *
 * d is f32, bf16, f16, saturating E4M3 or E5M2, or the MX or one-level NVFP4 cast of the fp32
 * result.
 */
typedef struct mxc_gemm {
    int64_t m, n, k;
    mxc_scaled a, b, d;
    const float *alpha; /* NVFP4's two tensor scales, multiplied; else NULL */
    mxc_rule rule;      /* for an MX d */
} mxc_gemm;

/* What is wrong with the arguments, naming the tensor; or NULL. Good until the thread's next call.
 */
const char *mxc_gemm_problem(const mxc_gemm *gemm);

/* Adds in fp32, in the order of k; or, with `exact`, rounds the exact sum once. */
size_t mxc_cpu_gemm_workspace(const mxc_gemm *gemm);
mxc_status mxc_cpu_gemm(const mxc_gemm *gemm, bool exact, void *workspace);

/* Any formats and scales on any GPU; MX and NVFP4 on its 16-bit tensor cores. */
size_t mxc_cuda_gemm_workspace(const mxc_gemm *gemm);
mxc_status mxc_cuda_gemm(void *cublaslt, const mxc_gemm *gemm, void *workspace, void *stream);

/* The name of the kernel that the call would take. Good until the thread's next call. */
const char *mxc_cuda_gemm_path(const mxc_gemm *gemm);

/*
 * Puts weights in the order that the CUDA products read fastest. They are MX of FP8, FP6 or FP4,
 * NVFP4, or the b and b_scale of mxc_int4_gemm. `groups` is 1, or the number that are stacked for a
 * grouped product.
 *
 * mxc_describe_repacked fills `out`, but for its two pointers, which must be 16-byte aligned. Its
 * tensors and layout then stand for those of b. The order may change from release to release.
 */
mxc_status mxc_describe_repacked(const mxc_quantized *weights, int64_t groups, mxc_quantized *out);
mxc_status mxc_cpu_repack(const mxc_quantized *weights, int64_t groups, const mxc_quantized *out);
mxc_status mxc_cuda_repack(const mxc_quantized *weights, int64_t groups, const mxc_quantized *out,
                           void *stream);

/* d (M x N) = a (M x K) times b (N x K) transposed. A weight is its integer times its scale. */
typedef struct mxc_int4_gemm {
    mxc_tensor a;       /* bf16 or f16 */
    mxc_tensor b;       /* S4, or U4, whose codes count from -8; N x ceil(K/2) */
    mxc_tensor b_scale; /* in the format of a; N x ceil(K/group) */
    mxc_tensor d;
    int group;               /* 32, 64 or 128 */
    bool rounds_weights;     /* to the format of a, which is faster with many rows */
    mxc_scale_layout layout; /* of b and b_scale: MXC_PLAIN or MXC_REPACKED */
} mxc_int4_gemm;

/* Compute capability 9.0 takes them all. On other GPUs, some give MXC_UNSUPPORTED. */
bool mxc_cuda_int4_gemm_fits(const mxc_int4_gemm *gemm);
size_t mxc_cuda_int4_gemm_workspace(const mxc_int4_gemm *gemm);
mxc_status mxc_cuda_int4_gemm(const mxc_int4_gemm *gemm, void *workspace, void *stream);

typedef struct mxc_cublaslt_options {
    bool fast_accumulation; /* FP8: never promote the tensor core's sum to fp32 */
    /*
     * 0 takes the heuristic's best tensor-core algorithm that keeps split-K partial sums in fp32,
     * and avoids every fault that NVIDIA lists for the loaded cuBLAS. From 1, it counts through all
     * that the heuristic offers, with neither limit.
     */
    int rank;
} mxc_cublaslt_options;

typedef struct mxc_cublaslt_choice {
    const char *refusal; /* NULL, or why there is none; good until the thread's next call */
    int offered;
    int algorithm, tile, stages; /* cuBLASLt's identifiers */
    int splits;                  /* negative for stream-K */
    bool tensor_cores;
    bool narrow_partials;    /* split-K partial sums are stored in d's format */
    bool adds_in_place;      /* and so is their running sum */
    const char *known_fault; /* NULL, or the name of one that this algorithm meets here */
} mxc_cublaslt_choice;

/*
 * One of cuBLASLt's own modes, on the tensors as they are. The status is MXC_UNSUPPORTED where it
 * has no sound algorithm, and MXC_LIBRARY_FAILED if it reports an error. A block-scaled d is our
 * cast of cuBLASLt's fp32 result.
 */
mxc_status mxc_cublaslt_choose(void *cublaslt, const mxc_gemm *gemm, mxc_cublaslt_options options,
                               mxc_cublaslt_choice *choice);
size_t mxc_cublaslt_workspace(const mxc_gemm *gemm);
mxc_status mxc_cublaslt_gemm(void *cublaslt, const mxc_gemm *gemm, mxc_cublaslt_options options,
                             void *workspace, void *stream);

#ifdef __cplusplus
}
#endif

#endif
