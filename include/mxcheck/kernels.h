/*
 * MX and NVFP4 casts, dequantization and scale swizzles.
 *
 * Every call takes any shape and strides. None allocates or synchronises, so the mxc_cuda_ calls
 * can be captured in a graph; their `stream` is a cudaStream_t and all data is in device memory.
 * Outputs must not overlap each other or the inputs. See docs/kernels.md.
 */
#ifndef MXCHECK_KERNELS_H
#define MXCHECK_KERNELS_H

#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mxc_status {
    MXC_OK,
    MXC_BAD_ARGUMENT,
    MXC_BAD_FORMAT,
    MXC_BAD_SHAPE,
    MXC_BAD_MEMORY,
    MXC_LAUNCH_FAILED,
    MXC_UNSUPPORTED,
    MXC_LIBRARY_FAILED
} mxc_status;

typedef enum mxc_rule { MXC_FLOOR, MXC_CEIL, MXC_EVEN, MXC_RCEIL } mxc_rule;

typedef enum mxc_convention {
    MXC_DEFAULT,
    MXC_TORCHAO,
    MXC_TORCHAO_CPU,
    MXC_TRANSFORMER_ENGINE
} mxc_convention;

/* MXC_ROWWISE blocks are runs within a row; MXC_COLWISE blocks are runs within a column. */
typedef enum mxc_axis { MXC_ROWWISE, MXC_COLWISE } mxc_axis;

/* The blocked ones are made of tiles, and padded with zero bytes. */
typedef enum mxc_scale_layout {
    MXC_PLAIN,
    MXC_BLOCKED,       /* cuBLASLt's 128x4 */
    MXC_BLOCKED_8X4,   /* FlashInfer's, for few rows */
    MXC_BLOCKED_CDNA4, /* 32x8, for AMD's scaled matrix instructions */
    MXC_REPACKED       /* of both the codes and the scales of a product's b; see gemm.h */
} mxc_scale_layout;

/*
 * The quantized form of an R x C matrix. With blocks of B elements:
 *
 *                 data     E2M1 data      plain scale
 *     row-wise    R x C    R x ceil(C/2)  R x ceil(C/B)
 *     column-wise R x C    ceil(R/2) x C  ceil(R/B) x C
 *
 * Strides choose the order in memory. A blocked scale is any contiguous tensor of
 * mxc_blocked_bytes() bytes.
 */
typedef struct mxc_quantized {
    mxc_tensor data, scale;
    mxc_scale_layout layout;
} mxc_quantized;

const char *mxc_status_text(mxc_status status);

/* `lines` counts rows for a row-wise cast and columns for a column-wise one. */
int64_t mxc_blocked_bytes(mxc_scale_layout layout, int64_t lines, int64_t blocks_per_line);

/* MX cast with E8M0 scales. Either output may be NULL; giving both reads x once. */
mxc_status mxc_cpu_cast(const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                        const mxc_quantized *rowwise, const mxc_quantized *colwise);
mxc_status mxc_cuda_cast(const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                         const mxc_quantized *rowwise, const mxc_quantized *colwise, void *stream);

mxc_status mxc_cpu_dequantize(const mxc_quantized *in, mxc_axis axis, const mxc_tensor *y);
mxc_status mxc_cuda_dequantize(const mxc_quantized *in, mxc_axis axis, const mxc_tensor *y,
                               void *stream);

/* The largest magnitude in x, for a two-level NVFP4 cast. */
mxc_status mxc_cpu_amax(const mxc_tensor *x, mxc_convention convention, float *amax);
mxc_status mxc_cuda_amax(const mxc_tensor *x, mxc_convention convention, float *amax, void *stream);

/* The alpha of a product of two such casts: (a_amax / 2688) * (b_amax / 2688). */
mxc_status mxc_cpu_nvfp4_alpha(const float *a_amax, const float *b_amax, float *alpha);
mxc_status mxc_cuda_nvfp4_alpha(const float *a_amax, const float *b_amax, float *alpha,
                                void *stream);

/*
 * Row-wise NVFP4 cast; a NULL `amax` selects one level of scaling. `block_rows` is 1 or 16.
 * With 16x16 blocks each of the 16 rows holds a copy of the scale, as a GEMM needs it.
 */
mxc_status mxc_cpu_nvfp4_cast(const mxc_tensor *x, const float *amax, int block_rows,
                              mxc_convention convention, const mxc_quantized *out);
mxc_status mxc_cuda_nvfp4_cast(const mxc_tensor *x, const float *amax, int block_rows,
                               mxc_convention convention, const mxc_quantized *out, void *stream);

mxc_status mxc_cpu_nvfp4_dequantize(const mxc_quantized *in, const float *amax,
                                    mxc_convention convention, const mxc_tensor *y);
mxc_status mxc_cuda_nvfp4_dequantize(const mxc_quantized *in, const float *amax,
                                     mxc_convention convention, const mxc_tensor *y, void *stream);

/* `plain` is lines x blocks with any strides, of any one-byte format. */
mxc_status mxc_cpu_swizzle(mxc_scale_layout layout, const mxc_tensor *plain,
                           const mxc_tensor *blocked);
mxc_status mxc_cuda_swizzle(mxc_scale_layout layout, const mxc_tensor *plain,
                            const mxc_tensor *blocked, void *stream);
mxc_status mxc_cpu_unswizzle(mxc_scale_layout layout, const mxc_tensor *blocked,
                             const mxc_tensor *plain);
mxc_status mxc_cuda_unswizzle(mxc_scale_layout layout, const mxc_tensor *blocked,
                              const mxc_tensor *plain, void *stream);

#ifdef __cplusplus
}
#endif

#endif
