/* Choosing one of cuBLASLt's algorithms, and running it. */
#include <cuda_runtime_api.h>

#include "kernels/gemm/cublaslt_setup.h"
#include "kernels/gemm/paths.h"

enum { MOST_OFFERED = 64 };

static int offer(void *cublaslt, cublaslt_setup *s, uint32_t reductions, uint64_t implementations,
                 int wanted, cublasLtMatmulHeuristicResult_t *results) {
    int count = 0;
    const bool asked = cublasLtMatmulPreferenceSetAttribute(
                           &s->preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &reductions,
                           sizeof reductions) == CUBLAS_STATUS_SUCCESS &&
                       cublasLtMatmulPreferenceSetAttribute(
                           &s->preference, CUBLASLT_MATMUL_PREF_IMPL_MASK, &implementations,
                           sizeof implementations) == CUBLAS_STATUS_SUCCESS &&
                       cublasLtMatmulAlgoGetHeuristic(cublaslt, &s->product, &s->b, &s->a, &s->c,
                                                      &s->d, &s->preference, wanted, results,
                                                      &count) == CUBLAS_STATUS_SUCCESS;
    return asked ? count : 0;
}

/* Returns how many were offered; `algorithm` is set if the rank is among them. */
static int find_algorithm(void *cublaslt, cublaslt_setup *s, int rank,
                          cublasLtMatmulAlgo_t *algorithm) {
    const uint32_t in_fp32 = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    cublasLtMatmulHeuristicResult_t results[MOST_OFFERED];
    int count =
        rank ? offer(cublaslt, s, CUBLASLT_REDUCTION_SCHEME_MASK, UINT64_MAX, MOST_OFFERED, results)
             : offer(cublaslt, s, in_fp32, ~CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA, 1, results);
    if (rank == 0 && count == 0)
        count = offer(cublaslt, s, in_fp32, UINT64_MAX, 1, results);
    if (count > 0 && rank <= count)
        *algorithm = results[rank ? rank - 1 : 0].algo;
    return count;
}

static int setting(const cublasLtMatmulAlgo_t *algorithm,
                   cublasLtMatmulAlgoConfigAttributes_t name) {
    int32_t value = 0;
    cublasLtMatmulAlgoConfigGetAttribute(algorithm, name, &value, sizeof value, NULL);
    return value;
}

static void describe_choice(const cublasLtMatmulAlgo_t *algorithm, const gemm_job *job,
                            mxc_cublaslt_choice *choice) {
    uint64_t flags = 0;
    cublasLtMatmulAlgoCapGetAttribute(algorithm, CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS, &flags,
                                      sizeof flags, NULL);
    const int reduction = setting(algorithm, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME);
    const bool narrow = job->d.format != MXC_F32;
    choice->algorithm = setting(algorithm, CUBLASLT_ALGO_CONFIG_ID);
    choice->tile = setting(algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID);
    choice->stages = setting(algorithm, CUBLASLT_ALGO_CONFIG_STAGES_ID);
    choice->splits = setting(algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
    choice->splits += choice->splits == 0;
    choice->tensor_cores = flags & CUBLASLT_NUMERICAL_IMPL_FLAGS_TENSOR_OP_MASK;
    choice->adds_in_place =
        narrow && choice->splits != 1 && reduction == CUBLASLT_REDUCTION_SCHEME_INPLACE;
    choice->narrow_partials =
        choice->adds_in_place ||
        (narrow && choice->splits != 1 && reduction == CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE);
}

static const char *why_none_is_offered(const gemm_job *job) {
    if (job->a.scaling == MXC_VEC128 && job->d.rows % 4 != 0)
        return "cuBLASLt needs M to be a multiple of 4 with scales that change along K";
    return "cuBLASLt offers no algorithm for these formats and scales on this GPU";
}

/* The heuristic looks only at the alignment of scale pointers. */
static const void *scales_or_stand_in(const scaled_matrix *m, const mxc_tensor *copy) {
    _Alignas(256) static const float stand_in;
    if (!has_fp32_scales(m->scaling))
        return m->scales.tensor.data;
    return copy ? copy->data : &stand_in;
}

mxc_status mxc_cublaslt_choose(void *cublaslt, const mxc_gemm *gemm, mxc_cublaslt_options options,
                               mxc_cublaslt_choice *choice) {
    gemm_job job;
    arena sizes = {NULL, 0};
    if (!cublaslt || !choice || options.rank < 0)
        return MXC_BAD_ARGUMENT;
    const mxc_status status = mxc_plan_gemm(&job, gemm, &sizes);
    *choice = (mxc_cublaslt_choice){
        .refusal = status == MXC_OK ? mxc_cublaslt_refusal(&job, options.fast_accumulation)
                                    : mxc_gemm_problem(gemm)};
    if (choice->refusal)
        return status == MXC_OK ? MXC_UNSUPPORTED : status;

    cublaslt_setup setup;
    cublasLtMatmulAlgo_t algorithm;
    if (mxc_cublaslt_describe(&setup, &job, options.fast_accumulation,
                              scales_or_stand_in(&job.a, NULL), scales_or_stand_in(&job.b, NULL)))
        choice->offered = find_algorithm(cublaslt, &setup, options.rank, &algorithm);
    if (choice->offered == 0)
        choice->refusal = why_none_is_offered(&job);
    else if (options.rank > choice->offered)
        choice->refusal = "cuBLASLt offers fewer algorithms than that";
    else
        describe_choice(&algorithm, &job, choice);
    return choice->refusal ? MXC_UNSUPPORTED : MXC_OK;
}

static mxc_tensor take_scales(arena *workspace, const scaled_matrix *m) {
    mxc_tensor copy = mxc_cublaslt_scale_layout(m);
    copy.data = arena_take(workspace, 4 * copy.rows * copy.cols);
    return copy;
}

mxc_status mxc_run_cublaslt(void *cublaslt, const gemm_job *job, mxc_cublaslt_options options,
                            arena *workspace, void *stream) {
    static const float one = 1;
    static const float zero = 0;
    const mxc_tensor a_scales = take_scales(workspace, &job->a);
    const mxc_tensor b_scales = take_scales(workspace, &job->b);
    float *device_zero = arena_take(workspace, sizeof zero);
    void *scratch = arena_take(workspace, CUBLASLT_SCRATCH_BYTES);
    if (!scratch)
        return MXC_OK;

    cublaslt_setup s;
    cublasLtMatmulAlgo_t algorithm;
    if (mxc_cublaslt_refusal(job, options.fast_accumulation) ||
        !mxc_cublaslt_describe(&s, job, options.fast_accumulation,
                               scales_or_stand_in(&job->a, &a_scales),
                               scales_or_stand_in(&job->b, &b_scales)) ||
        find_algorithm(cublaslt, &s, options.rank, &algorithm) < options.rank + !options.rank)
        return MXC_UNSUPPORTED;
    const bool ready =
        mxc_launch_scale_copy(&job->a.scales.tensor, &a_scales, stream) == MXC_OK &&
        mxc_launch_scale_copy(&job->b.scales.tensor, &b_scales, stream) == MXC_OK &&
        (!job->alpha || cudaMemsetAsync(device_zero, 0, sizeof zero, stream) == cudaSuccess);
    return ready && cublasLtMatmul(cublaslt, &s.product, job->alpha ? job->alpha : &one,
                                   job->b.data.data, &s.b, job->a.data.data, &s.a,
                                   job->alpha ? device_zero : &zero,
                                   is_wide(job->d.format) ? job->d.data : NULL, &s.c, job->d.data,
                                   &s.d, &algorithm, scratch, CUBLASLT_SCRATCH_BYTES,
                                   stream) == CUBLAS_STATUS_SUCCESS
               ? MXC_OK
               : MXC_LAUNCH_FAILED;
}

size_t mxc_cublaslt_workspace(const mxc_gemm *gemm) {
    gemm_job job;
    arena sizes = {NULL, 0};
    if (mxc_plan_gemm(&job, gemm, &sizes) == MXC_OK)
        mxc_run_cublaslt(NULL, &job, (mxc_cublaslt_options){0}, &sizes, NULL);
    return sizes.used;
}

mxc_status mxc_cublaslt_gemm(void *cublaslt, const mxc_gemm *gemm, mxc_cublaslt_options options,
                             void *workspace, void *stream) {
    gemm_job job;
    arena pieces = {workspace, 0};
    if (!cublaslt || !workspace || options.rank < 0)
        return MXC_BAD_ARGUMENT;
    if ((uintptr_t)workspace % 256 != 0)
        return MXC_BAD_MEMORY;
    mxc_status status = mxc_plan_gemm(&job, gemm, &pieces);
    if (status == MXC_OK)
        status = mxc_run_cublaslt(cublaslt, &job, options, &pieces, stream);
    return status == MXC_OK ? mxc_cast_result(&job, gemm, stream) : status;
}
