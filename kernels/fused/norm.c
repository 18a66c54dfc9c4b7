/* RMSNorm and LayerNorm. */
#include "kernels/adapter/device.h"
#include "kernels/fused/fused.h"

typedef struct norm_job {
    mxc_tensor x, res, w, bias, res_out, results;
    float eps, centre;
    bool is_centred, rounds_sum, rounds_normalized, rounds_weighted, rounds_result;
} norm_job;

static void normalize_row(const void *context, int64_t row) {
    const norm_job *job = context;
    const int64_t length = job->x.cols;
    float *h = (float *)job->results.data + row * length;
    float sum = 0;
    for (int64_t i = 0; i < length; i++) {
        h[i] = load_wide(&job->x, row, i) + mxc_load(&job->res, row, i);
        if (job->res_out.data)
            store_wide(&job->res_out, row, i, h[i]);
        h[i] = job->rounds_sum ? rounded_like(&job->x, h[i]) : h[i];
        sum += h[i];
    }
    const float mean = job->is_centred ? sum / (float)length : 0;
    float squares = 0;
    for (int64_t i = 0; i < length; i++)
        squares += (h[i] - mean) * (h[i] - mean);
    const float r = 1 / sqrtf(squares / (float)length + job->eps);
    for (int64_t i = 0; i < length; i++) {
        const float gain = job->centre + load_wide(&job->w, 0, i);
        const float first = (h[i] - mean) * (job->rounds_weighted ? gain : r);
        const bool rounds = job->rounds_normalized || job->rounds_weighted;
        const float y =
            (rounds ? rounded_like(&job->x, first) : first) * (job->rounds_weighted ? r : gain) +
            mxc_load(&job->bias, 0, i);
        h[i] = job->rounds_result ? rounded_like(&job->x, y) : y;
    }
}

static const char *run(const mxc_call *call) {
    const norm_job job = {mxc_read_tensor(call, "x"),
                          mxc_read_tensor(call, "res"),
                          mxc_read_tensor(call, "w"),
                          mxc_read_tensor(call, "bias"),
                          mxc_read_tensor(call, "res_out"),
                          mxc_results(call),
                          real_value(call, "eps"),
                          (float)mxc_is(call, "zero_centred", "on"),
                          strcmp(call->op, "layer_norm") == 0,
                          mxc_is(call, "residual", "rounded"),
                          mxc_is(call, "rounding", "normalized"),
                          mxc_is(call, "rounding", "weighted"),
                          mxc_is(call, "before_cast", "in")};
    mxc_each_row(call, normalize_row, &job);
    const mxc_tensor *amax = mxc_find(call, "y_amax");
    uint32_t largest = 0; /* as bits, so that NaN is above all */
    for (int64_t i = 0; amax && i < call->shape[0] * call->shape[1]; i++)
        largest = larger(largest, bits_of(((const float *)job.results.data)[i]) & F32_MAGNITUDE);
    if (amax)
        store_wide(amax, 0, 0, float_of(largest));
    return mxc_cast_results(call);
}

KERNEL_FOR(rms_norm, .supports = mxc_castable_only, .run = run,
           .workspace_bytes = mxc_results_bytes);
KERNEL_FOR(layer_norm, .supports = mxc_castable_only, .run = run,
           .workspace_bytes = mxc_results_bytes);
