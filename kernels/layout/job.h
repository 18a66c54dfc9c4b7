/* A checked swizzle of scales. */
#ifndef KERNELS_LAYOUT_JOB_H
#define KERNELS_LAYOUT_JOB_H

#include "kernels/core/scale_grid.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct swizzle_job {
    mxc_tensor plain;
    scale_grid blocked;
} swizzle_job;

mxc_status mxc_plan_swizzle(swizzle_job *job, mxc_scale_layout layout, const mxc_tensor *plain,
                            const mxc_tensor *blocked);

/* On a GPU, between two tensors of one-byte units that have the same shape. */
mxc_status mxc_launch_byte_copy(const mxc_tensor *from, const mxc_tensor *to, void *stream);

#ifdef __cplusplus
}
#endif

#endif
