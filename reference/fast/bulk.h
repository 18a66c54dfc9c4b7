/* Whole tensors through the tables. Blocks run along rows; transpose the views for columns. */
#ifndef REFERENCE_FAST_BULK_H
#define REFERENCE_FAST_BULK_H

#include "reference/define/layout.h"
#include "reference/fast/tables.h"

/* `scale` is plain. With 16x16 blocks every row gets a copy of its block's scale. */
void bulk_cast(const quantizer *q, const mxc_tensor *x, const mxc_tensor *data,
               const mxc_tensor *scale);

void bulk_dequantize(const quantizer *q, const mxc_tensor *data, const mxc_tensor *scale,
                     const mxc_tensor *y);

/* The fp32 bits of the larger of `amax` and x's own, leaving out magnitudes above `limit`. */
uint32_t bulk_amax(const mxc_tensor *x, uint32_t limit, uint32_t amax);

/*
 * Under fp32 scales, each of which covers `block` elements. `tensor_amax` stands for every block's
 * own, unless it is NULL. Under a NaN scale every code is 0.
 */
void bulk_fp8_cast(const quantizer *q, position block, const uint32_t *tensor_amax,
                   const mxc_tensor *x, const mxc_tensor *data, const mxc_tensor *scale);
void bulk_fp8_dequantize(const quantizer *q, position block, const mxc_tensor *data,
                         const mxc_tensor *scale, const mxc_tensor *y);

/* Rounds under one given fp32 scale. `data` starts out zeroed. */
void bulk_encode(const quantizer *q, uint32_t scale, const mxc_tensor *x, const mxc_tensor *data);

/* The fp32 value that quantizer_element rounds. A double holds enough bits to round only once. */
static inline double scaled_value(const quantizer *q, double x, double factor) {
    return (float)(quantizer_divides(q) ? x / factor : x * factor);
}

/* `blocked` must start out zeroed, which is its padding. */
void layout_swizzle(scale_layout layout, const mxc_tensor *plain, const mxc_tensor *blocked);
void layout_unswizzle(scale_layout layout, const mxc_tensor *blocked, const mxc_tensor *plain);

/* The fp32 bits of an f32, bf16 or f16 code; `from_f16` is f16_widening(). */
static inline uint32_t widen(mxc_format format, uint32_t code, const uint32_t *from_f16) {
    if (format == MXC_F32)
        return code;
    return format == MXC_BF16 ? code << 16 : from_f16[code];
}

#endif
