/* The CUDA kernels behind the casts, for the families that build on them. `groups` may be NULL. */
#ifndef KERNELS_CAST_PATHS_H
#define KERNELS_CAST_PATHS_H

#include "kernels/cast/job.h"
#include "kernels/core/groups.h"
#include "kernels/core/scaled.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where a kernel's values go: to a wide tensor, or through any cast. Blocks run along the rows. */
typedef struct cast_output {
    scaled_matrix to;
    mx_scaling mx;
    mxc_convention convention;
    const float *amax;    /* for two-level NVFP4 */
    const float *divisor; /* for codes that have no scales */
    const uint64_t *seed; /* for stochastic rounding */
    bool power_of_two;    /* of fp32 scales */
    bool holds_maxima;    /* each fp32 scale's place has its block's largest magnitude */
} cast_output;

cast_output mxc_cast_output(const block_job *job);

/* `colwise`, unless it is NULL, is a second output, for the transpose of x. */
mxc_status mxc_launch_cast(const mxc_tensor *x, const cast_output *rowwise,
                           const cast_output *colwise, const group_plan *groups, void *stream);

/* Whether a tile can be a whole row, which has that many bytes of inputs for each column. */
bool mxc_row_fits_a_tile(int64_t cols, int input_bytes);

/* Sets each fp32 scale of `maxima` to its block's largest magnitude up to `limit`. */
mxc_status mxc_launch_amax(const mxc_tensor *x, uint32_t limit, const scaled_matrix *maxima,
                           const group_plan *groups, void *stream);

/* One for the tensor, or for each group. */
static inline scaled_matrix whole_maxima(float *amax, int64_t count) {
    const mxc_tensor maxima = {amax, MXC_F32, count, 1, 1, 1};
    const scaled_matrix whole = {
        maxima, {maxima, MXC_PLAIN, count, 1}, {0}, MXC_SCALAR, ALL_SHIFT, ALL_SHIFT};
    return whole;
}

/* Elements times their scales, as a wide type. fp32 scales are left out. */
typedef struct decode_job {
    scaled_matrix from;
    mxc_tensor to;
    const float *amax;
    mxc_convention convention;
    bool remainder; /* only what rounding to bf16 would lose */
    bool exact;     /* an MX value that is not a normal bf16 one becomes NaN */
    /* Or NULL. These are set for such a row, or for any other scaling if a value is not finite. */
    uint8_t *spoiled;
    uint32_t *any_spoiled;
} decode_job;

mxc_status mxc_launch_decode(const decode_job *job, const group_plan *groups, void *stream);

/* Under these E8M0 scales, every element of every format is a normal bf16 value. */
enum { LEAST_SAFE_SCALE = 127 - 109, MOST_SAFE_SCALE = 127 + 111 };

KERNEL_FN bool is_safe_scale(uint32_t byte) {
    return byte >= LEAST_SAFE_SCALE && byte <= MOST_SAFE_SCALE;
}

#ifdef __cplusplus
}
#endif

#endif
