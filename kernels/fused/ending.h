/* The end of a fused CUDA kernel. A cast that its tiles cannot make follows as a second step. */
#ifndef KERNELS_FUSED_ENDING_H
#define KERNELS_FUSED_ENDING_H

#include "kernels/cast/paths.h"
#include "kernels/gemm/job.h"
#include "mxcheck/fused.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `first` is the kernel's own output: the ending itself, or fp32 in the workspace. */
mxc_status mxc_plan_ending(cast_output *first, const mxc_ending *ending, int64_t rows, int64_t cols,
                           bool has_whole_rows, arena *workspace);

mxc_status mxc_finish_ending(const cast_output *first, const mxc_ending *ending, void *stream);

#ifdef __cplusplus
}
#endif

#endif
