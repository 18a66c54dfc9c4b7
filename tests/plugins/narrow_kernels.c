/* Kernels that take few cases, or that are wrong only where a weak check does not look. */
#include <math.h>
#include <stdlib.h>

#include "kernels/adapter/call.h"
#include "reference/define/format.h"
#include "tests/plugins/support/portable.h"

enum { MAX_KERNELS = 64, MAX_INPUTS = 8 };

static bool is_set(const char *variable, const char *value) {
    const char *set = getenv(variable);
    return set && strcmp(set, value) == 0;
}

/* $TAKES names what the kernel is limited to. */
static const char *supports(const mxc_call *call) {
    const int64_t *shape = call->shape;
    const bool empty = shape[0] == 0 || shape[1] == 0;
    if (is_set("TAKES", "tiles") && (shape[0] % 128 || shape[1] % 128 || shape[2] % 128))
        return "needs multiples of 128";
    if (is_set("TAKES", "7168") && shape[1] != 7168 && !empty)
        return "needs 7168 columns";
    if (is_set("TAKES", "1234") && shape[1] != 1234 && !empty)
        return "needs other columns";
    if (is_set("TAKES", "96x160") && (shape[0] != 96 || shape[1] != 160))
        return "needs 96x160";
    if (is_set("TAKES", "ones") && !mxc_is(call, "data", "ones"))
        return "needs ones";
    const mxc_kernel *portable = portable_kernel(call->op);
    return portable->supports ? portable->supports(call) : NULL;
}

static uint8_t *unit_at(const mxc_tensor *t, int64_t row, int64_t col) {
    return (uint8_t *)t->data +
           (row * t->row_stride + col * t->col_stride) * mxc_unit_bytes(t->format);
}

/* A dense copy in which each NaN, or each Inf, has become an ordinary value. */
static mxc_tensor without_specials(const mxc_tensor *t, bool nan) {
    const size_t bytes = (size_t)mxc_unit_bytes(t->format);
    const mxc_tensor copy = {
        calloc((size_t)(t->rows * t->cols + 1), bytes), t->format, t->rows, t->cols, t->cols, 1};
    for (int64_t i = 0; i < t->rows * t->cols; i++) {
        uint32_t code = 0;
        memcpy(&code, unit_at(t, i / t->cols, i % t->cols), bytes);
        const bool is_inf =
            format_of(t->format)->specials == IEEE_SPECIALS &&
            (code & (format_sign_bit(t->format) - 1)) == format_max_code(t->format) + 1;
        if (nan ? format_is_nan(t->format, code) : is_inf)
            code = 0;
        memcpy(unit_at(&copy, 0, i), &code, bytes);
    }
    return copy;
}

/* $FAULT is nan:NAME or inf:NAME to lose those in that input. */
static const char *run_on_spoilt_input(const mxc_call *call, const char *fault) {
    mxc_argument inputs[MAX_INPUTS];
    void *copy = NULL;
    for (int i = 0; i < call->input_count; i++) {
        inputs[i] = call->inputs[i];
        if (strcmp(inputs[i].name, fault + strlen("nan:")) != 0 || copy)
            continue;
        inputs[i].tensor = without_specials(&inputs[i].tensor, *fault == 'n');
        copy = inputs[i].tensor.data;
    }
    mxc_call spoilt = *call;
    spoilt.inputs = inputs;
    const char *problem = portable_kernel(call->op)->run(&spoilt);
    free(copy);
    return problem;
}

static void fill_outputs(const mxc_call *call, int byte) {
    for (int i = 0; i < call->output_count; i++) {
        const mxc_tensor *t = &call->outputs[i].tensor;
        for (int64_t at = 0; at < t->rows * t->cols; at++)
            memset(unit_at(t, at / t->cols, at % t->cols), byte, (size_t)mxc_unit_bytes(t->format));
    }
}

/* A kernel may store any code under a zero scale. This one stores zeros, or nothing. */
static void clear_under_zero_scales(const mxc_call *call, const uint8_t *poison) {
    const mxc_tensor *codes = &call->outputs[0].tensor;
    const mxc_tensor *scales = &call->outputs[1].tensor;
    for (int64_t i = 0; i < codes->rows * codes->cols; i++)
        if (*unit_at(scales, i / codes->cols, i % codes->cols / (MXC_NVFP4_BLOCK / 2)) == 0)
            *unit_at(codes, i / codes->cols, i % codes->cols) = poison ? *poison : 0;
}

static const char *run(const mxc_call *call) {
    const char *fault = getenv("FAULT");
    if (fault && strchr(fault, ':'))
        return run_on_spoilt_input(call, fault);
    const mxc_tensor *first = &call->outputs[0].tensor;
    const uint8_t poison = first->rows && first->cols ? *unit_at(first, 0, 0) : 0;
    const char *problem = portable_kernel(call->op)->run(call);
    if (is_set("FAULT", "zeros") || is_set("FAULT", "all_nan"))
        fill_outputs(call, is_set("FAULT", "zeros") ? 0 : 0xFF);
    if (is_set("FAULT", "skips_a_byte"))
        *unit_at(first, 0, 0) = poison;
    if (is_set("FAULT", "zero_codes") || is_set("FAULT", "no_codes"))
        clear_under_zero_scales(call, is_set("FAULT", "no_codes") ? &poison : NULL);
    return problem;
}

static mxc_accumulator accumulator(const mxc_call *call) {
    (void)call;
    const char *bits = getenv("BITS");
    return (mxc_accumulator){.fraction_bits = bits ? (int)strtol(bits, NULL, 10) : 0};
}

static const char *declines(const mxc_call *call) {
    (void)call;
    return "takes nothing";
}

const mxc_plugin *mxcheck_plugin(void) {
    static mxc_kernel kernels[MAX_KERNELS];
    static mxc_plugin plugin = {MXC_PLUGIN_ABI, 0, kernels};
    plugin.kernel_count = 0;
    for (int i = 0; mxc_cpu_kernels[i]; i++) {
        kernels[i] = *mxc_cpu_kernels[i];
        kernels[i].name = "narrow";
        kernels[i].supports = supports;
        kernels[i].run = run;
        kernels[i].accumulator = accumulator;
        plugin.kernel_count++;
    }
    if (is_set("TAKES", "one_of_two"))
        kernels[plugin.kernel_count++] =
            (mxc_kernel){.name = "idle", .op = "cast", .supports = declines, .run = run};
    return &plugin;
}
