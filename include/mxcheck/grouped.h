/* Casts and products for groups of rows, such as the tokens of each expert. The rules of gemm.h
 * hold. */
#ifndef MXCHECK_GROUPED_H
#define MXCHECK_GROUPED_H

#include "gemm.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Group g has counts[g] rows. They follow those of the group before, or if `masked` start at row
 * g * (rows / groups). Other rows of the inputs do not matter, and those of the outputs are
 * unspecified. A count is cut to the rows that there are.
 */
typedef struct mxc_groups {
    mxc_tensor counts; /* groups x 1, INT32 or INT64, in the tensors' memory */
    bool masked;
} mxc_groups;

/* In a blocked layout each group starts a new band of tiles; give this to mxc_blocked_bytes. */
int64_t mxc_grouped_lines(const mxc_groups *groups, mxc_scale_layout layout, int64_t rows);

mxc_status mxc_cpu_grouped_cast(const mxc_groups *groups, const mxc_tensor *x, mxc_rule rule,
                                mxc_convention convention, const mxc_quantized *out);
mxc_status mxc_cuda_grouped_cast(const mxc_groups *groups, const mxc_tensor *x, mxc_rule rule,
                                 mxc_convention convention, const mxc_quantized *out, void *stream);

/* `amax` has one value for each group. */
mxc_status mxc_cpu_grouped_amax(const mxc_groups *groups, const mxc_tensor *x,
                                mxc_convention convention, float *amax);
mxc_status mxc_cuda_grouped_amax(const mxc_groups *groups, const mxc_tensor *x,
                                 mxc_convention convention, float *amax, void *stream);
mxc_status mxc_cpu_grouped_nvfp4_cast(const mxc_groups *groups, const mxc_tensor *x,
                                      const float *amax, mxc_convention convention,
                                      const mxc_quantized *out);
mxc_status mxc_cuda_grouped_nvfp4_cast(const mxc_groups *groups, const mxc_tensor *x,
                                       const float *amax, mxc_convention convention,
                                       const mxc_quantized *out, void *stream);

/*
 * m counts the rows of all groups. b, its scales, alpha and a scalar scale of a are those of each
 * group in turn, stacked by rows. The workspace is the same size on both devices.
 */
size_t mxc_grouped_gemm_workspace(const mxc_groups *groups, const mxc_gemm *gemm);
mxc_status mxc_cpu_grouped_gemm(const mxc_groups *groups, const mxc_gemm *gemm, bool exact,
                                void *workspace);
mxc_status mxc_cuda_grouped_gemm(const mxc_groups *groups, const mxc_gemm *gemm, void *workspace,
                                 void *stream);

#ifdef __cplusplus
}
#endif

#endif
