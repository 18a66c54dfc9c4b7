/* The public casts and dequantizations, as jobs for the tiled kernels. */
#include "kernels/cast/paths.h"
#include "mxcheck/training.h"

static scaled_matrix narrow_side(const block_job *job) {
    return (scaled_matrix){job->data,
                           job->scales,
                           job->type,
                           job->nvfp4 ? MXC_NVFP4 : MXC_MX,
                           __builtin_ctz((unsigned)job->block_rows),
                           __builtin_ctz((unsigned)job->block_length)};
}

cast_output mxc_cast_output(const block_job *job) {
    return (cast_output){.to = narrow_side(job),
                         .mx = job->mx,
                         .convention = job->convention,
                         .amax = job->amax,
                         .seed = job->seed};
}

static mxc_status cast_one_way(const block_job *job, mxc_status planned, void *stream) {
    if (planned != MXC_OK)
        return planned;
    const cast_output out = mxc_cast_output(job);
    return mxc_launch_cast(&job->wide, &out, NULL, NULL, stream);
}

mxc_status mxc_cuda_cast(const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                         const mxc_quantized *rowwise, const mxc_quantized *colwise, void *stream) {
    cast_jobs jobs;
    const mxc_status status = mxc_plan_cast(&jobs, x, rule, convention, rowwise, colwise);
    if (status != MXC_OK || !rowwise || !colwise)
        return cast_one_way(rowwise ? &jobs.rowwise : &jobs.colwise, status, stream);
    const cast_output rows = mxc_cast_output(&jobs.rowwise);
    const cast_output columns = mxc_cast_output(&jobs.colwise);
    const mxc_status together = mxc_launch_cast(x, &rows, &columns, NULL, stream);
    if (together != MXC_UNSUPPORTED)
        return together;
    /* This GPU has too little shared memory for both at once. */
    return cast_one_way(&jobs.colwise, cast_one_way(&jobs.rowwise, MXC_OK, stream), stream);
}

mxc_status mxc_cuda_nvfp4_cast(const mxc_tensor *x, const float *amax, int block_rows,
                               mxc_convention convention, const mxc_quantized *out, void *stream) {
    block_job job;
    return cast_one_way(&job, mxc_plan_nvfp4_cast(&job, x, amax, block_rows, convention, out),
                        stream);
}

mxc_status mxc_cuda_stochastic_cast(const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                                    const uint64_t *seed, const mxc_quantized *out, void *stream) {
    cast_jobs jobs;
    const mxc_status status = mxc_plan_cast(&jobs, x, rule, convention, out, NULL);
    return cast_one_way(&jobs.rowwise, mxc_plan_draws(&jobs.rowwise, status, seed), stream);
}

mxc_status mxc_cuda_stochastic_nvfp4_cast(const mxc_tensor *x, const float *amax, int block_rows,
                                          mxc_convention convention, const uint64_t *seed,
                                          const mxc_quantized *out, void *stream) {
    block_job job;
    const mxc_status status = mxc_plan_nvfp4_cast(&job, x, amax, block_rows, convention, out);
    return cast_one_way(&job, mxc_plan_draws(&job, status, seed), stream);
}

mxc_status mxc_cuda_amax(const mxc_tensor *x, mxc_convention convention, float *amax,
                         void *stream) {
    const mxc_status status = mxc_plan_amax(x, convention, amax);
    const scaled_matrix result = whole_maxima(amax, 1);
    return status == MXC_OK ? mxc_launch_amax(x, amax_limit(convention), &result, NULL, stream)
                            : status;
}

static mxc_status dequantize(const block_job *job, mxc_status planned, void *stream) {
    if (planned != MXC_OK)
        return planned;
    const decode_job decode = {.from = narrow_side(job),
                               .to = job->wide,
                               .amax = job->amax,
                               .convention = job->convention};
    return mxc_launch_decode(&decode, NULL, stream);
}

mxc_status mxc_cuda_dequantize(const mxc_quantized *in, mxc_axis axis, const mxc_tensor *y,
                               void *stream) {
    block_job job;
    return dequantize(&job, mxc_plan_dequantize(&job, in, axis, y), stream);
}

mxc_status mxc_cuda_nvfp4_dequantize(const mxc_quantized *in, const float *amax,
                                     mxc_convention convention, const mxc_tensor *y, void *stream) {
    block_job job;
    return dequantize(&job, mxc_plan_nvfp4_dequantize(&job, in, amax, convention, y), stream);
}
