/*
 * The plan of a mixed-input product. The rows of b, the weights, stay packed until they are in
 * registers. Those of a, the tokens, are 16-bit, and are widened into the workspace if need be.
 */
#ifndef KERNELS_GEMM_MIXED_PLAN_H
#define KERNELS_GEMM_MIXED_PLAN_H

#include "kernels/core/groups.h"
#include "kernels/gemm/job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In the last three, sums are promoted: those of each block are scaled in fp32. */
typedef enum weight_form {
    NO_FORM,
    WIDE_WEIGHTS,
    MX_NIBBLES,
    MX_BYTES,
    NVFP4_NIBBLES,
    ROUNDED_INT4,
    FP8_BY_128,
    INT4_BY_128,
    INT4_BY_32
} weight_form;

typedef struct mixed_plan {
    gemm_job job;
    group_plan groups;
    weight_form form;
    mxc_tensor tokens, weights; /* as TMA reads them: the operands' own data, or copies */
    int planes;                 /* 2 if f16 tokens are a sum of two in bf16, one below the other */
} mixed_plan;

/* The form is NO_FORM, and no workspace is taken, if the kernel cannot take the job. */
mixed_plan mxc_plan_mixed(const gemm_job *job, const group_plan *groups, arena *workspace);

#ifdef __cplusplus
}
#endif

#endif
