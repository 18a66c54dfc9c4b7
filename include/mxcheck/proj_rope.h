/*
 * A projection, RoPE, and MXFP8 casts along both axes. docs/proj-rope.md has the arithmetic.
 * The rules of gemm.h hold.
 */
#ifndef MXCHECK_PROJ_ROPE_H
#define MXCHECK_PROJ_ROPE_H

#include "gemm.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MXC_HEAD_WIDTH = 192, MXC_ROTARY_WIDTH = 64 };

/* For T tokens, N = 192 * heads, and K a multiple of 32. Any strides will do. */
typedef struct mxc_proj_rope {
    mxc_tensor x;        /* T x K: bf16, or E4M3 */
    mxc_tensor w;        /* N x K, or K x N with `w_in_out`; of x's format */
    mxc_tensor x_scale;  /* T x K/32 E8M0 for E4M3 inputs; all zero for bf16 */
    mxc_tensor w_scale;  /* N x K/32, or K/32 x N, likewise */
    mxc_tensor cos, sin; /* T x 64 bf16 */
    bool w_in_out;
    bool keeps_fp32;                /* instead of rounding the projection to bf16 before RoPE */
    mxc_tensor data, scale;         /* T x N E4M3, and T x N/32 E8M0 */
    mxc_tensor data_col, scale_col; /* T x N E4M3, and ceil(T/32) x N E8M0 */
} mxc_proj_rope;

/* What is wrong with the arguments, or NULL. Good until the thread's next call. */
const char *mxc_proj_rope_problem(const mxc_proj_rope *call);

/* `exact` is as for mxc_cpu_gemm. */
size_t mxc_cpu_proj_rope_workspace(const mxc_proj_rope *call);
mxc_status mxc_cpu_proj_rope(const mxc_proj_rope *call, bool exact, void *workspace);

/* Whether this GPU has the fused kernel for the call: Hopper, and rounding to bf16. */
bool mxc_cuda_proj_rope_can_fuse(const mxc_proj_rope *call);

/* Takes the fused kernel where it can, unless `unfused` asks for the chain on cuBLASLt. */
size_t mxc_cuda_proj_rope_workspace(const mxc_proj_rope *call, bool unfused);
mxc_status mxc_cuda_proj_rope(void *cublaslt, const mxc_proj_rope *call, bool unfused,
                              void *workspace, void *stream);

#ifdef __cplusplus
}
#endif

#endif
