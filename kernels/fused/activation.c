/* Activations, alone or as gates. */
#include "kernels/adapter/device.h"
#include "kernels/fused/fused.h"

typedef struct activation_job {
    mxc_activation activation;
    mxc_tensor results;
    activation_function *function;
    bool rounds_results;
} activation_job;

static void activate_row(const void *context, int64_t row) {
    const activation_job *job = context;
    const mxc_activation *a = &job->activation;
    const bool is_interleaved = a->gating == MXC_INTERLEAVED;
    for (int64_t i = 0; i < job->results.cols; i++) {
        float y = job->function(capped(load_wide(&a->x, row, i << is_interleaved), a->limit));
        y = a->rounds_activated ? rounded_like(&a->x, y) : y;
        if (a->gating != MXC_NO_GATE) {
            const float u =
                load_wide(&a->x, row, is_interleaved ? 2 * i + 1 : job->results.cols + i);
            y *= a->shift - capped(-capped(u, a->limit), a->limit);
        }
        store_wide(&job->results, row, i, job->rounds_results ? rounded_like(&a->x, y) : y);
    }
}

static const char *run(const mxc_call *call) {
    const activation_job job = {mxc_read_activation(call), mxc_results(call),
                                mxc_read_function(call), mxc_is(call, "before_cast", "in")};
    mxc_each_row(call, activate_row, &job);
    return mxc_cast_results(call);
}

KERNEL_FOR(activation, .supports = mxc_castable_only, .run = run,
           .workspace_bytes = mxc_results_bytes);
