/*
 * Norms and activations that end in a cast, in one pass over their inputs. The rules of gemm.h
 * hold, and the arithmetic is fp32. See docs/kernels.md.
 */
#ifndef MXCHECK_FUSED_H
#define MXCHECK_FUSED_H

#include "gemm.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where the fp32 results go. */
typedef struct mxc_ending {
    const mxc_scaled *y;        /* wide, or any row-wise cast; NULL if there is only y_col */
    const mxc_quantized *y_col; /* NULL, or a column-wise MX cast; y is then MX too */
    mxc_rule rule;              /* for MX */
    bool power_of_two;          /* for fp32 scales */
    const float *amax;          /* for two-level NVFP4; else NULL */
    const float *divisor;       /* for a narrow y that is MXC_UNSCALED; NULL stands for 1 */
    bool rounds_first;          /* the results are rounded to the format of x before all that */
} mxc_ending;

typedef enum mxc_norm_rounding {
    MXC_ROUND_NOTHING,
    MXC_ROUND_NORMALIZED, /* round(h * r) * gain, to the format of x */
    MXC_ROUND_WEIGHTED    /* round(h * gain) * r */
} mxc_norm_rounding;

/* With h = x + res: h * r * (w + gain_offset) + bias, where r = 1 / sqrt(mean(h * h) + eps). */
typedef struct mxc_norm {
    mxc_tensor x, w;         /* w has one row */
    mxc_tensor res, res_out; /* like x, or all zero. res_out gets x + res, and may be res itself */
    mxc_tensor bias;         /* like w, or all zero */
    float eps, gain_offset;
    bool subtracts_mean; /* from h, which makes it LayerNorm */
    bool rounds_sum;     /* h is rounded to the format of x */
    mxc_norm_rounding rounding;
    float *y_amax; /* NULL, or gets the largest magnitude of the results */
} mxc_norm;

/* A row of each tensor must fit in shared memory together, or the status is MXC_UNSUPPORTED. */
bool mxc_cuda_norm_fits(const mxc_norm *norm, const mxc_ending *ending);
size_t mxc_cuda_norm_workspace(const mxc_norm *norm, const mxc_ending *ending);
mxc_status mxc_cuda_norm(const mxc_norm *norm, const mxc_ending *ending, void *workspace,
                         void *stream);

typedef enum mxc_function { MXC_SILU, MXC_GELU, MXC_GELU_TANH, MXC_QUICK_GELU } mxc_function;

/* Where each row of x has the gates g and the other factors u. */
typedef enum mxc_gating { MXC_HALVES, MXC_INTERLEAVED, MXC_NO_GATE } mxc_gating;

/* function(min(g, limit)) * (clamp(u, -limit, limit) + shift). Without a gate, the first factor. */
typedef struct mxc_activation {
    mxc_tensor x;
    mxc_function function;
    mxc_gating gating;
    float limit; /* INFINITY for none */
    float shift;
    bool rounds_activated; /* the first factor is rounded to the format of x */
} mxc_activation;

size_t mxc_cuda_activation_workspace(const mxc_activation *activation, const mxc_ending *ending);
mxc_status mxc_cuda_activation(const mxc_activation *activation, const mxc_ending *ending,
                               void *workspace, void *stream);

#ifdef __cplusplus
}
#endif

#endif
