#include "kernels/fused/fused.h"

#include <mxcheck/gemm.h>

#include "kernels/core/default_env.h"

float mxc_load(const mxc_tensor *x, int64_t row, int64_t col) {
    if (!x->data)
        return 0;
    const bool is_packed = x->format == MXC_S4 || x->format == MXC_U4;
    row = x->rows > 1 ? row : 0;
    col = x->cols > 1 || is_packed ? col : 0;
    if (x->format <= MXC_F16)
        return load_wide(x, row, col);
    if (x->format == MXC_INT32)
        return (float)((const int32_t *)x->data)[row * x->row_stride + col * x->col_stride];
    const int code =
        is_packed ? *byte_at(x, row, col / 2) >> col % 2 * 4 & 15 : *byte_at(x, row, col);
    if (x->format >= MXC_S8) {
        const int sign = x->format == MXC_S8 ? 128 : x->format == MXC_S4 ? 8 : 0;
        return (float)((code ^ sign) - sign);
    }
    const element_type type = element_type_of(x->format);
    return decode_element((uint32_t)code, &type);
}

static float identity(float x) {
    return x;
}

static float relu(float x) {
    return x < 0 ? 0 : x;
}

static float silu(float x) {
    return x / (1 + expf(-x));
}

static float gelu(float x) {
    return 0.5F * x * (1 + erff(x * 0.70710678F));
}

static float gelu_tanh(float x) {
    return 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)));
}

static float quick_gelu(float x) {
    return x / (1 + expf(-1.702F * x));
}

activation_function *mxc_read_function(const mxc_call *call) {
    static const struct {
        const char *name;
        activation_function *function;
    } known[] = {{"relu", relu},
                 {"silu", silu},
                 {"gelu", gelu},
                 {"gelu_tanh", gelu_tanh},
                 {"quick_gelu", quick_gelu}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (mxc_is(call, "act", known[i].name))
            return known[i].function;
    return identity;
}

void mxc_each_row(const mxc_call *call, row_function *function, const void *job) {
    enum { PARALLEL_WORK = 1 << 16 };
    const int64_t *shape = call->shape;
#pragma omp parallel if (shape[0] * shape[1] * (1 + shape[2] / 4) > PARALLEL_WORK)
    {
        const fenv_t callers = enter_default_env();
#pragma omp for nowait
        for (int64_t row = 0; row < shape[0]; row++)
            function(job, row);
        fesetenv(&callers);
    }
}

size_t mxc_results_bytes(const mxc_call *call) {
    return (size_t)(call->shape[0] * call->shape[1]) * sizeof(float);
}

mxc_tensor mxc_results(const mxc_call *call) {
    return (mxc_tensor){call->workspace, MXC_F32,        call->shape[0],
                        call->shape[1],  call->shape[1], 1};
}

typedef struct plain_store {
    mxc_tensor from, to, scale;
} plain_store;

static void store_row(const void *job, int64_t row) {
    const plain_store *s = job;
    const element_type type = element_type_of(s->to.format);
    const bool is_packed = s->to.format == MXC_E2M1;
    for (int64_t col = 0; col < s->from.cols; col++) {
        const float value = load_wide(&s->from, row, col);
        if (!s->scale.data) {
            store_wide(&s->to, row, col, value);
            continue;
        }
        const uint32_t code = encode_element(value / load_wide(&s->scale, 0, 0), &type);
        uint8_t *unit = byte_at(&s->to, row, col >> is_packed);
        *unit = (uint8_t)(is_packed && col % 2 ? *unit | code << 4 : code);
    }
}

const char *mxc_cast_results(const mxc_call *call) {
    const mxc_tensor results = mxc_results(call);
    const mxc_quantized rows = mxc_read_quantized(call, "y", "y_scale");
    ending_arguments a;
    mxc_read_ending(&a, call);
    if (a.ending.y_col || a.y.scaling == MXC_MX)
        return mxc_status_problem(mxc_cpu_cast(&results, a.ending.rule, MXC_DEFAULT,
                                               a.ending.y ? &rows : NULL, a.ending.y_col));
    if (a.y.scaling == MXC_NVFP4)
        return mxc_status_problem(
            mxc_cpu_nvfp4_cast(&results, a.ending.amax, 1, MXC_DEFAULT, &rows));
    if (a.y.scaling != MXC_UNSCALED)
        return mxc_status_problem(mxc_cpu_fp8_cast(&results, a.ending.power_of_two, &a.y));
    mxc_each_row(call, store_row,
                 &(plain_store){results, rows.data, mxc_read_tensor(call, "scale")});
    return NULL;
}
