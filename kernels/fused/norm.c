/* RMSNorm and LayerNorm. */
#include "kernels/adapter/device.h"
#include "kernels/fused/fused.h"

typedef struct norm_job {
    mxc_norm norm;
    mxc_tensor results;
    bool rounds_results;
} norm_job;

static void normalize_row(const void *context, int64_t row) {
    const norm_job *job = context;
    const mxc_norm *norm = &job->norm;
    const int64_t length = norm->x.cols;
    float *h = (float *)job->results.data + row * length;
    float sum = 0;
    for (int64_t i = 0; i < length; i++) {
        h[i] = load_wide(&norm->x, row, i) + mxc_load(&norm->res, row, i);
        if (norm->res_out.data)
            store_wide(&norm->res_out, row, i, h[i]);
        h[i] = norm->rounds_sum ? rounded_like(&norm->x, h[i]) : h[i];
        sum += h[i];
    }
    const float mean = norm->subtracts_mean ? sum / (float)length : 0;
    float squares = 0;
    for (int64_t i = 0; i < length; i++)
        squares += (h[i] - mean) * (h[i] - mean);
    const float r = 1 / sqrtf(squares / (float)length + norm->eps);
    const bool weighs_first = norm->rounding == MXC_ROUND_WEIGHTED;
    const bool rounds = norm->rounding != MXC_ROUND_NOTHING;
    for (int64_t i = 0; i < length; i++) {
        const float gain = norm->gain_offset + load_wide(&norm->w, 0, i);
        const float first = (h[i] - mean) * (weighs_first ? gain : r);
        const float y =
            (rounds ? rounded_like(&norm->x, first) : first) * (weighs_first ? r : gain) +
            mxc_load(&norm->bias, 0, i);
        h[i] = job->rounds_results ? rounded_like(&norm->x, y) : y;
    }
}

static const char *run(const mxc_call *call) {
    const norm_job job = {mxc_read_norm(call), mxc_results(call),
                          mxc_is(call, "before_cast", "in")};
    mxc_each_row(call, normalize_row, &job);
    uint32_t largest = 0; /* as bits, so that NaN is above all */
    for (int64_t i = 0; job.norm.y_amax && i < call->shape[0] * call->shape[1]; i++)
        largest = larger(largest, bits_of(((const float *)job.results.data)[i]) & F32_MAGNITUDE);
    if (job.norm.y_amax)
        *job.norm.y_amax = float_of(largest);
    return mxc_cast_results(call);
}

KERNEL_FOR(rms_norm, .supports = mxc_castable_only, .run = run,
           .workspace_bytes = mxc_results_bytes);
KERNEL_FOR(layer_norm, .supports = mxc_castable_only, .run = run,
           .workspace_bytes = mxc_results_bytes);
