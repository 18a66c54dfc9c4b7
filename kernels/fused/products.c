/* Products with an epilogue, of integers, and with integer weights. */
#include "kernels/adapter/device.h"
#include "kernels/core/indexing.h"
#include "kernels/fused/fused.h"

/* b is decoded once, into the workspace. */
typedef struct product_job {
    mxc_tensor a, c, bias, d, a_scale, b_scale, a_zero;
    const float *b;
    int64_t k;
    float alpha, beta;
    activation_function *function;
} product_job;

static size_t workspace_bytes(const mxc_call *call) {
    return (size_t)(call->shape[1] * call->shape[2]) * sizeof(float);
}

/* Doubles hold a sum of integers exactly, and are as good as fp32 for any other. */
static void multiply_row(const void *context, int64_t row) {
    enum { RUN = 256 };
    const product_job *job = context;
    const float zero = mxc_load(&job->a_zero, row, 0);
    for (int64_t first = 0; first < job->d.cols; first += RUN) {
        const int count = count_within(first, RUN, job->d.cols);
        double sums[RUN];
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int64_t k = 0; k < job->k; k++) {
            const double a = mxc_load(&job->a, row, k) - zero;
            for (int i = 0; i < count; i++)
                sums[i] += a * job->b[k * job->d.cols + first + i];
        }
        for (int64_t col = first; col < first + count; col++) {
            const double sum = sums[col - first];
            const float scale = job->a_scale.data ? mxc_load(&job->a_scale, row, 0) *
                                                        mxc_load(&job->b_scale, 0, col)
                                                  : job->alpha;
            const float y = (float)sum * scale + job->beta * mxc_load(&job->c, row, col) +
                            mxc_load(&job->bias, 0, col);
            if (job->d.format == MXC_INT32)
                ((int32_t *)job->d.data)[row * job->d.row_stride + col * job->d.col_stride] =
                    (int32_t)sum;
            else
                store_wide(&job->d, row, col, job->function(y));
        }
    }
}

static void decode_weights(const mxc_call *call, float *decoded) {
    const mxc_tensor a = mxc_read_tensor(call, "a");
    const mxc_tensor b = mxc_read_tensor(call, "b");
    const mxc_tensor scale = mxc_read_tensor(call, "b_scale");
    const mxc_tensor zero = mxc_read_tensor(call, "b_zero");
    const int64_t group = strtoll(mxc_value(call, "group"), NULL, 10);
    const bool has_zero_point = mxc_is(call, "zero_point", "on");
    const bool rounds = mxc_is(call, "rounding", "weights");
    const float middle = (float)(b.format == MXC_U8 ? 128 : b.format == MXC_U4 ? 8 : 0);
    for (int64_t n = 0; n < call->shape[1]; n++)
        for (int64_t k = 0; k < call->shape[2]; k++) {
            float weight = mxc_load(&b, n, k);
            if (group) {
                const float own = mxc_load(&zero, n, k / group);
                weight =
                    (weight - (has_zero_point ? own : middle)) * mxc_load(&scale, n, k / group) +
                    (has_zero_point ? 0 : own);
            }
            decoded[k * call->shape[1] + n] = rounds ? rounded_like(&a, weight) : weight;
        }
}

static const char *run(const mxc_call *call) {
    decode_weights(call, call->workspace);
    const product_job job = {mxc_read_tensor(call, "a"),
                             mxc_read_tensor(call, "c"),
                             mxc_read_tensor(call, "bias"),
                             mxc_read_tensor(call, "d"),
                             mxc_read_tensor(call, "a_scale"),
                             mxc_read_tensor(call, "b_scale"),
                             mxc_read_tensor(call, "a_zero"),
                             call->workspace,
                             call->shape[2],
                             *mxc_value(call, "alpha") ? real_value(call, "alpha") : 1,
                             real_value(call, "beta"),
                             mxc_read_function(call)};
    mxc_each_row(call, multiply_row, &job);
    return NULL;
}

KERNEL_FOR(gemm_epilogue, .supports = mxc_known_values_only, .run = run,
           .workspace_bytes = workspace_bytes);
KERNEL_FOR(int_gemm, .supports = mxc_known_values_only, .run = run,
           .workspace_bytes = workspace_bytes);
KERNEL_FOR(weight_only_gemm, .supports = mxc_known_values_only, .run = run,
           .workspace_bytes = workspace_bytes);
