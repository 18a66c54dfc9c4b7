/* Activations, alone or as gates. */
#include "kernels/adapter/device.h"
#include "kernels/fused/fused.h"

typedef struct activation_job {
    mxc_tensor x, results;
    activation_function *function;
    int64_t stride, other; /* of the gates, and from a gate to its other factor; or 0 for none */
    float limit, shift;
    bool rounds_activated, rounds_result;
} activation_job;

/* Unlike fminf, it keeps a NaN. */
static float capped(float x, float limit) {
    return x > limit ? limit : x;
}

static void activate_row(const void *context, int64_t row) {
    const activation_job *job = context;
    for (int64_t i = 0; i < job->results.cols; i++) {
        float y = job->function(capped(load_wide(&job->x, row, i * job->stride), job->limit));
        y = job->rounds_activated ? rounded_like(&job->x, y) : y;
        const float other = load_wide(&job->x, row, i * job->stride + job->other);
        y *= job->other ? job->shift - capped(-capped(other, job->limit), job->limit) : 1;
        store_wide(&job->results, row, i, job->rounds_result ? rounded_like(&job->x, y) : y);
    }
}

static const char *run(const mxc_call *call) {
    const bool is_interleaved = mxc_is(call, "gate", "interleaved");
    const activation_job job = {mxc_read_tensor(call, "x"),
                                mxc_results(call),
                                mxc_read_activation(call),
                                1 + is_interleaved,
                                mxc_is(call, "gate", "halves") ? call->shape[1] : is_interleaved,
                                real_value(call, "limit"),
                                real_value(call, "shift"),
                                mxc_is(call, "rounding", "activated"),
                                mxc_is(call, "before_cast", "in")};
    mxc_each_row(call, activate_row, &job);
    return mxc_cast_results(call);
}

KERNEL_FOR(activation, .supports = mxc_castable_only, .run = run,
           .workspace_bytes = mxc_results_bytes);
