#include "kernels/adapter/call.h"

#include <stdio.h>

enum { MOST_VALUES = 8 };

#define SCALINGS {"none", "scalar", "outer", "vec128", "block128", "mx", "nvfp4"}

/* The keys that the adapters act on. Where the library has an enum, this is its order. */
static const struct {
    const char *key;
    const char *values[MOST_VALUES];
} known[] = {
    {"convention", {"default", "torchao", "torchao-cpu", "transformer-engine"}},
    {"rule", {"floor", "ceil", "even", "rceil"}},
    {"scales", {"plain", "blocked", "8x4", "cdna4"}},
    {"scale", SCALINGS},
    {"out_scale", SCALINGS},
    {"amax", {"computed", "given", "low", "high"}},
    {"axis", {"row", "col", "both"}},
    {"block", {"1x16", "16x16"}},
    {"fast", {"off", "on"}},
    {"grouping", {"packed", "masked"}},
    {"pass", {"forward", "dgrad", "wgrad"}},
    {"pow2", {"off", "on"}},
    {"round", {"bf16", "none"}},
    {"w", {"out_in", "in_out"}},
};

enum { KNOWN_KEYS = sizeof known / sizeof *known, UNKNOWN = -1 };

/* 0 if the case has no such key. The library refuses UNKNOWN as a bad argument. */
static int choice(const mxc_call *call, const char *key) {
    const char *value = mxc_value(call, key);
    if (!*value)
        return 0;
    for (int row = 0; row < KNOWN_KEYS; row++) {
        if (strcmp(known[row].key, key) != 0)
            continue;
        for (int i = 0; i < MOST_VALUES && known[row].values[i]; i++)
            if (strcmp(known[row].values[i], value) == 0)
                return i;
    }
    return UNKNOWN;
}

const char *mxc_known_values_only(const mxc_call *call) {
    static char refusal[100];
    for (int row = 0; row < KNOWN_KEYS; row++) {
        const char *key = known[row].key;
        if (choice(call, key) != UNKNOWN)
            continue;
        snprintf(refusal, sizeof refusal, "the kernel library has no %s=%s", key,
                 mxc_value(call, key));
        return refusal;
    }
    for (int i = 0; i < call->input_count + call->output_count; i++) {
        const mxc_argument *argument =
            i < call->input_count ? &call->inputs[i] : &call->outputs[i - call->input_count];
        if (argument->tensor.format < MXC_FORMAT_COUNT)
            continue;
        snprintf(refusal, sizeof refusal, "the kernel library lacks the format of %s",
                 argument->name);
        return refusal;
    }
    return NULL;
}

mxc_rule mxc_read_rule(const mxc_call *call) {
    return (mxc_rule)choice(call, "rule");
}

mxc_scale_layout mxc_read_layout(const mxc_call *call) {
    return (mxc_scale_layout)choice(call, "scales");
}

mxc_convention mxc_read_convention(const mxc_call *call) {
    return (mxc_convention)choice(call, "convention");
}

mxc_tensor mxc_read_tensor(const mxc_call *call, const char *name) {
    const mxc_tensor *tensor = mxc_find(call, name);
    return tensor ? *tensor : (mxc_tensor){0};
}

mxc_quantized mxc_read_quantized(const mxc_call *call, const char *data, const char *scale) {
    return (mxc_quantized){mxc_read_tensor(call, data), mxc_read_tensor(call, scale),
                           mxc_read_layout(call)};
}

mxc_scaled mxc_read_scaled(const mxc_call *call, const char *data, const char *scale,
                           const char *scaling_key) {
    mxc_scaled matrix = {.data = mxc_read_tensor(call, data)};
    if (!mxc_find(call, scale))
        return matrix;
    matrix.scale = mxc_read_tensor(call, scale);
    matrix.scaling = (mxc_scaling)choice(call, scaling_key);
    matrix.layout = matrix.scaling >= MXC_MX ? mxc_read_layout(call) : MXC_PLAIN;
    return matrix;
}

bool mxc_allows_any_order(const mxc_call *call) {
    return mxc_is(call, "accum", "declared") ||
           strncmp(mxc_value(call, "accum"), "bits", strlen("bits")) == 0;
}

const char *mxc_declared_accum_only(const mxc_call *call) {
    return mxc_allows_any_order(call)
               ? mxc_known_values_only(call)
               : "it does not follow the model that the case names, or round the exact sum";
}

const char *mxc_status_problem(mxc_status status) {
    return status == MXC_OK ? NULL : mxc_status_text(status);
}
