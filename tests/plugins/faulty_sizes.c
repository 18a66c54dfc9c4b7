/*
 * Faults that show only at some sizes, or with some data at some sizes. Each is the portable kernel
 * on spoilt inputs. $TAKES states the sizes of them all, and $DECLINES gives a multiple that they
 * need and do not state.
 */
#include "common/util.h"
#include <math.h>
#include <stdlib.h>

#include "common/matrix.h"
#include "reference/define/format.h"
#include "tests/plugins/support/planted.h"
#include "tests/plugins/support/portable.h"

#define FAULTS(X)                                                                                  \
    X(correct, "gemm", spoil)                                                                      \
    X(long_k_as_tf32, "gemm", spoil)                                                               \
    X(long_k_narrows_scales, "gemm", spoil)                                                        \
    X(long_k_narrows_alpha, "gemm", spoil)                                                         \
    X(long_k_loses_nan, "gemm", spoil)                                                             \
    X(drops_a_tail_of_96, "gemm", spoil)                                                           \
    X(drops_the_last_past_16384, "gemm", spoil)                                                    \
    X(drops_a_middle_step, "gemm", spoil)                                                          \
    X(drops_the_remainder_of_splits, "gemm", spoil)                                                \
    X(both_past_512, "gemm", spoil)                                                                \
    X(undecoded_scale_for_few_columns, "gemm", spoil)                                              \
    X(next_blocks_scale, "gemm", spoil)                                                            \
    X(crashes_when_long, "gemm", spoil)                                                            \
    X(overruns_when_wide, "gemm", spoil)                                                           \
    X(wrong_once, "gemm", spoil)                                                                   \
    X(scales_ignore_n, "grouped_gemm", spoil)                                                      \
    X(k_stops_at_256, "grouped_gemm", spoil)                                                       \
    X(zero_past_128_columns, "grouped_gemm", spoil)                                                \
    X(flushes_subnormal_scales, "grouped_gemm", spoil)                                             \
    X(counts_groups_in_a_byte, "grouped_cast", spoil)                                              \
    X(rows_in_16_bits, "cast", spoil)                                                              \
    X(clamps_transform, "hadamard", spoil)                                                         \
    X(clamps_groups, "grouped_nvfp4_cast", spoil)

typedef enum fault { FAULTS(AS_FAULT) } fault;

enum { MAX_INPUTS = 8, LONG_K = 2048 };

/* One element of an input, whose codes are not packed. */
typedef struct place {
    const mxc_call *call;
    const mxc_tensor *tensor;
    const char *name;
    int64_t row, col;
} place;

static bool is(const place *at, const char *name) {
    return strcmp(at->name, name) == 0;
}

static bool is_dropped(fault planted, const int64_t *shape, int64_t k) {
    const int64_t length = shape[2];
    const int64_t splits = 3 + (shape[0] + shape[1]) % 13;
    switch (planted) {
    case drops_a_tail_of_96:
        return length > 128 && length % 128 == 96 && k >= length - 96;
    case drops_the_last_past_16384:
        return length > 16384 && k == length - 1;
    case drops_a_middle_step:
        return length >= 256 && k / 16 == 5;
    case drops_the_remainder_of_splits:
        return length > 1024 && length / splits % 8 == 0 && k >= length / splits * splits;
    case k_stops_at_256:
        return k >= 256;
    default:
        return false;
    }
}

static uint32_t spoilt_operand(fault planted, const place *at, uint32_t code) {
    const int64_t *shape = at->call->shape;
    if (is(at, "a") && is_dropped(planted, shape, at->col))
        return 0;
    if (planted == long_k_as_tf32 && shape[2] >= LONG_K && at->tensor->format == MXC_F32)
        return code >> 13 << 13;
    if (planted == long_k_loses_nan && shape[2] >= LONG_K &&
        format_is_nan(at->tensor->format, code))
        return 0;
    if (planted == both_past_512 && shape[0] > 512 && shape[1] > 512 && at->row == 512)
        return 0;
    return planted == zero_past_128_columns && is(at, "b") && at->row % shape[1] >= 128 ? 0 : code;
}

static uint32_t spoilt_scale(fault planted, const place *at, uint32_t code) {
    const int64_t *shape = at->call->shape;
    const mxc_format format = at->tensor->format;
    if (planted == long_k_narrows_scales && shape[2] >= LONG_K && format == MXC_F32)
        return code >> 16 << 16;
    if (planted == undecoded_scale_for_few_columns && shape[1] < 8 && format == MXC_E8M0)
        return code + 1;
    if (planted == flushes_subnormal_scales && format == MXC_UE4M3 && code < 8)
        return 0;
    if (planted == next_blocks_scale && is(at, "b_scale") && at->col + 1 < at->tensor->cols)
        return matrix_get(at->tensor, at->row, at->col + 1);
    if (planted == scales_ignore_n && is(at, "b_scale") && mxc_is(at->call, "scale", "block128"))
        return matrix_get(at->tensor, at->row - at->row % ((shape[1] + 127) / 128), at->col);
    return code;
}

static uint32_t spoilt_code(fault planted, const place *at) {
    const uint32_t code = matrix_get(at->tensor, at->row, at->col);
    if (is(at, "a") || is(at, "b"))
        return spoilt_operand(planted, at, code);
    if (is(at, "a_scale") || is(at, "b_scale"))
        return spoilt_scale(planted, at, code);
    if (is(at, "alpha") && planted == long_k_narrows_alpha && at->call->shape[2] >= LONG_K)
        return code >> 16 << 16;
    if (is(at, "counts") && planted == counts_groups_in_a_byte && at->row > UINT8_MAX)
        return 0;
    if (is(at, "x") && planted == rows_in_16_bits)
        return matrix_get(at->tensor, (uint16_t)at->row, at->col);
    if (!is(at, "x") || (planted != clamps_transform && planted != clamps_groups))
        return code;
    const double value = code_value(format_values(at->tensor->format), code);
    return isfinite(value) && fabs(value) > 0x1p126
               ? format_from_double(at->tensor->format, copysign(0x1p126, value), SATURATE)
               : code;
}

static void misbehave(const mxc_call *call, fault planted) {
    static int calls;
    const mxc_tensor *d = &call->outputs[0].tensor;
    if (planted == crashes_when_long && call->shape[2] > 1000)
        abort();
    if (planted == overruns_when_wide && call->shape[1] > 1000)
        matrix_set(d, d->rows, 0, 0);
    if (planted == wrong_once && mxc_is(call, "data", "scattered") && ++calls == 10)
        matrix_set(d, 0, 0, ~matrix_get(d, 0, 0));
}

static const char *spoil(const mxc_call *call, fault planted) {
    mxc_argument inputs[MAX_INPUTS];
    for (int i = 0; i < call->input_count; i++) {
        const mxc_tensor *given = &call->inputs[i].tensor;
        inputs[i] = call->inputs[i];
        if (given->format == MXC_INT64)
            continue;
        inputs[i].tensor = matrix_new(given->format, given->rows, given->cols);
        place at = {call, given, inputs[i].name, 0, 0};
        for (; at.row < given->rows; at.row++)
            for (at.col = 0; at.col < given->cols; at.col++)
                matrix_set(&inputs[i].tensor, at.row, at.col, spoilt_code(planted, &at));
    }
    mxc_call spoilt = *call;
    spoilt.inputs = inputs;
    const char *problem = portable_kernel(call->op)->run(&spoilt);
    for (int i = 0; i < call->input_count; i++)
        if (inputs[i].tensor.format != MXC_INT64)
            matrix_free(&inputs[i].tensor);
    misbehave(call, planted);
    return problem;
}

static const char *supports(const mxc_call *call) {
    const char *multiple = getenv("DECLINES");
    if (multiple && call->shape[call->dimension_count - 1] % max64(strtol(multiple, NULL, 10), 1))
        return "its last dimension needs another size";
    if (multiple && !mxc_is(call, "strides", "dense"))
        return "only dense tensors";
    const mxc_kernel *portable = portable_kernel(call->op);
    return portable->supports ? portable->supports(call) : NULL;
}

static size_t workspace_bytes(const mxc_call *call) {
    const mxc_kernel *portable = portable_kernel(call->op);
    return portable->workspace_bytes ? portable->workspace_bytes(call) : 0;
}

/* One that few shapes take. */
static const char *path(const mxc_call *call) {
    return call->shape[0] > 64 && call->shape[0] <= 96 ? "rare" : "usual";
}

FAULTS(AS_RUN)

#define KERNEL_FIELDS .supports = supports, .workspace_bytes = workspace_bytes, .path = path

const mxc_plugin *mxcheck_plugin(void) {
    static mxc_kernel kernels[] = {FAULTS(AS_KERNEL)};
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, sizeof kernels / sizeof *kernels, kernels};
    for (int i = 0; i < plugin.kernel_count; i++)
        kernels[i].sizes = strcmp(kernels[i].op, "gemm") == 0 ? getenv("TAKES") : NULL;
    return &plugin;
}
