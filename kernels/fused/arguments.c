#include "kernels/fused/arguments.h"

/* The place of the key's value among `values`, which end in NULL; or 0. */
static int place_of_value(const mxc_call *call, const char *key, const char *const *values) {
    for (int i = 0; values[i]; i++)
        if (mxc_is(call, key, values[i]))
            return i;
    return 0;
}

mxc_norm mxc_read_norm(const mxc_call *call) {
    static const char *const roundings[] = {"none", "normalized", "weighted", NULL};
    return (mxc_norm){.x = mxc_read_tensor(call, "x"),
                      .w = mxc_read_tensor(call, "w"),
                      .res = mxc_read_tensor(call, "res"),
                      .res_out = mxc_read_tensor(call, "res_out"),
                      .bias = mxc_read_tensor(call, "bias"),
                      .eps = real_value(call, "eps"),
                      .gain_offset = (float)mxc_is(call, "zero_centred", "on"),
                      .subtracts_mean = strcmp(call->op, "layer_norm") == 0,
                      .rounds_sum = mxc_is(call, "residual", "rounded"),
                      .rounding = (mxc_norm_rounding)place_of_value(call, "rounding", roundings),
                      .y_amax = mxc_read_tensor(call, "y_amax").data};
}

mxc_activation mxc_read_activation(const mxc_call *call) {
    static const char *const functions[] = {"silu", "gelu", "gelu_tanh", "quick_gelu", NULL};
    static const char *const gatings[] = {"halves", "interleaved", "none", NULL};
    return (mxc_activation){.x = mxc_read_tensor(call, "x"),
                            .function = (mxc_function)place_of_value(call, "act", functions),
                            .gating = (mxc_gating)place_of_value(call, "gate", gatings),
                            .limit = real_value(call, "limit"),
                            .shift = real_value(call, "shift"),
                            .rounds_activated = mxc_is(call, "rounding", "activated")};
}

void mxc_read_ending(ending_arguments *arguments, const mxc_call *call) {
    arguments->y = mxc_read_scaled(call, "y", "y_scale", "out_scale");
    arguments->y_col = mxc_read_quantized(call, "y_col", "y_col_scale");
    arguments->ending = (mxc_ending){.y = mxc_find(call, "y") ? &arguments->y : NULL,
                                     .y_col = mxc_find(call, "y_col") ? &arguments->y_col : NULL,
                                     .rule = mxc_read_rule(call),
                                     .power_of_two = mxc_is(call, "pow2", "on"),
                                     .amax = mxc_read_tensor(call, "amax").data,
                                     .divisor = mxc_read_tensor(call, "scale").data,
                                     .rounds_first = mxc_is(call, "before_cast", "in")};
}

const char *mxc_castable_only(const mxc_call *call) {
    const bool has_fp32_scales =
        mxc_read_tensor(call, "y_scale").format == MXC_F32 && mxc_find(call, "y_scale");
    if (has_fp32_scales && !mxc_is(call, "out", "e4m3") && !mxc_is(call, "out", "e5m2"))
        return "fp32 scales are for e4m3 and e5m2";
    return mxc_known_values_only(call);
}
