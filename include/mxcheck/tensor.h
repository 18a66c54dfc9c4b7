/* Number formats and strided tensors, shared by the kernel library and the plug-in ABI. */
#ifndef MXCHECK_TENSOR_H
#define MXCHECK_TENSOR_H

#include <stdint.h>

/* The values are part of the ABI: new formats go at the end. */
typedef enum mxc_format {
    MXC_F32,
    MXC_BF16,
    MXC_F16,
    MXC_E4M3,
    MXC_E5M2,
    MXC_E2M3,
    MXC_E3M2,
    MXC_E2M1,
    MXC_E4M3FNUZ,
    MXC_E5M2FNUZ,
    MXC_INT8,
    MXC_E8M0,
    MXC_UE4M3,
    MXC_INT32, /* whole numbers: row counts and seeds */
    MXC_INT64,
    MXC_S8, /* ordinary integers, signed and unsigned; MXC_INT8 is MX's, which counts in 64ths */
    MXC_U8,
    MXC_S4,
    MXC_U4,
    MXC_FORMAT_COUNT
} mxc_format;

enum { MXC_MX_BLOCK = 32, MXC_NVFP4_BLOCK = 16 };

/*
 * A matrix of storage units; unit (r, c) is data[r * row_stride + c * col_stride].
 *
 * A unit is one element, except that a 4-bit unit is a byte holding two elements that are
 * neighbours along their block, the first in the low nibble. FP6 sits in a byte's low six bits.
 */
typedef struct mxc_tensor {
    void *data;
    mxc_format format;
    int64_t rows, cols;
    int64_t row_stride, col_stride;
} mxc_tensor;

static inline int mxc_unit_bytes(mxc_format format) {
    if (format == MXC_F32 || format == MXC_INT32)
        return 4;
    if (format == MXC_INT64)
        return 8;
    return format == MXC_BF16 || format == MXC_F16 ? 2 : 1;
}

#endif
