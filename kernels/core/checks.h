/* Checks on the tensors that a caller passes. */
#ifndef KERNELS_CORE_CHECKS_H
#define KERNELS_CORE_CHECKS_H

#include "kernels/core/scale_grid.h"

#ifdef __cplusplus
extern "C" {
#endif

mxc_status mxc_check_memory(const mxc_tensor *t);

/* These include mxc_check_memory. */
mxc_status mxc_check_wide(const mxc_tensor *t);
mxc_status mxc_check_shape(const mxc_tensor *t, int64_t rows, int64_t cols);
mxc_status mxc_plan_blocked(scale_grid *grid, mxc_scale_layout layout, const mxc_tensor *t,
                            int64_t rows, int64_t blocks);
/* For a matrix of `rows` by `cols` bytes. On failure, `in_scale` tells which is at fault. */
mxc_status mxc_check_repacked(const mxc_tensor *data, const mxc_tensor *scale, int64_t rows,
                              int64_t cols, int64_t blocks, bool *in_scale);

/* A zero stride broadcasts an input, but would make an output's elements overwrite each other. */
bool mxc_broadcasts(const mxc_tensor *t);

#ifdef __cplusplus
}
#endif

#endif
