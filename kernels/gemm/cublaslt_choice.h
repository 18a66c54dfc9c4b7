/* Chooses one of cuBLASLt's algorithms for a job. */
#ifndef KERNELS_GEMM_CUBLASLT_CHOICE_H
#define KERNELS_GEMM_CUBLASLT_CHOICE_H

#include "kernels/gemm/cublaslt_setup.h"

typedef struct cublaslt_plan {
    cublaslt_setup setup;
    cublasLtMatmulAlgo_t algorithm;
    mxc_cublaslt_choice choice; /* its refusal explains any status but MXC_OK */
} cublaslt_plan;

/* The scales are where cuBLASLt will read them. */
mxc_status mxc_plan_cublaslt(cublaslt_plan *plan, void *cublaslt, const gemm_job *job,
                             mxc_cublaslt_options options, const void *a_scales,
                             const void *b_scales);

/* The same, for a call that may repeat. It does not always fill in the choice. */
mxc_status mxc_recall_cublaslt(cublaslt_plan *plan, void *cublaslt, const gemm_job *job,
                               mxc_cublaslt_options options, const void *a_scales,
                               const void *b_scales);

#endif
