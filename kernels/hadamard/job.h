/* The Hadamard transform, as the CPU and the GPU share it. */
#ifndef KERNELS_HADAMARD_JOB_H
#define KERNELS_HADAMARD_JOB_H

#include "kernels/core/indexing.h"
#include "mxcheck/training.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hadamard_job {
    mxc_tensor x, y;
    uint32_t signs;
    int64_t runs;
} hadamard_job;

mxc_status mxc_plan_hadamard(hadamard_job *job, const mxc_tensor *x, uint16_t signs,
                             const mxc_tensor *y);

/* The factor of 1/4 comes first, so that no butterfly overflows where the sum cannot. */
KERNEL_HOST_FN float first_factor(uint32_t signs, int point) {
    return signs >> point & 1 ? -0.25F : 0.25F;
}

KERNEL_FN void butterflies(float *value) {
    for (int apart = 1; apart < MXC_HADAMARD_POINTS; apart *= 2)
        for (int pair = 0; pair < MXC_HADAMARD_POINTS / 2; pair++) {
            const int low = pair / apart * 2 * apart + pair % apart;
            const float difference = value[low] - value[low + apart];
            value[low] += value[low + apart];
            value[low + apart] = difference;
        }
}

#ifdef __cplusplus
}
#endif

#endif
