/* Keeps each thread's last choices, since asking cuBLASLt takes longer than a small product. */
#include <string.h>

#include "kernels/gemm/cublaslt_choice.h"
#include "kernels/gemm/cublaslt_faults.h"

enum { KEPT_CHOICES = 64, MOST_ALIGNMENT = 256 };

typedef struct tensor_form {
    int64_t format, rows, cols, row_stride, col_stride, misalignment;
} tensor_form;

/* All that a choice depends on. It has no padding, so its bytes can be compared. */
typedef struct product_form {
    tensor_form a, b, d;
    int64_t k, has_alpha, rank, fast_accumulation;
    int64_t scalings[2], layouts[2], scale_misalignments[2][2];
    int64_t handle, version, capability, geforce;
} product_form;

typedef struct kept_choice {
    product_form form;
    cublasLtMatmulAlgo_t algorithm;
} kept_choice;

static int64_t misalignment(const void *address) {
    return (int64_t)((uintptr_t)address % MOST_ALIGNMENT);
}

static tensor_form form_of(const mxc_tensor *t) {
    return (tensor_form){t->format,     t->rows,       t->cols,
                         t->row_stride, t->col_stride, misalignment(t->data)};
}

mxc_status mxc_recall_cublaslt(cublaslt_plan *plan, void *cublaslt, const gemm_job *job,
                               mxc_cublaslt_options options, const void *a_scales,
                               const void *b_scales) {
    static _Thread_local kept_choice kept[KEPT_CHOICES];
    static _Thread_local unsigned oldest;
    const cublaslt_platform on = mxc_cublaslt_platform();
    const product_form form = {form_of(&job->a.data),
                               form_of(&job->b.data),
                               form_of(&job->d),
                               job->k,
                               job->alpha != NULL,
                               options.rank,
                               options.fast_accumulation,
                               {job->a.scaling, job->b.scaling},
                               {job->a.scales.layout, job->b.scales.layout},
                               {{misalignment(a_scales), misalignment(job->a.scales.tensor.data)},
                                {misalignment(b_scales), misalignment(job->b.scales.tensor.data)}},
                               (intptr_t)cublaslt,
                               (int64_t)on.version,
                               on.capability,
                               on.geforce};
    for (int i = 0; i < KEPT_CHOICES; i++)
        if (memcmp(&kept[i].form, &form, sizeof form) == 0) {
            plan->algorithm = kept[i].algorithm;
            return mxc_cublaslt_describe(&plan->setup, job, options.fast_accumulation, a_scales,
                                         b_scales)
                       ? MXC_OK
                       : MXC_LIBRARY_FAILED;
        }
    const mxc_status status = mxc_plan_cublaslt(plan, cublaslt, job, options, a_scales, b_scales);
    if (status == MXC_OK)
        kept[oldest++ % KEPT_CHOICES] = (kept_choice){form, plan->algorithm};
    return status;
}
