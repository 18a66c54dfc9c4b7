/* The functions that are made of others. */
#include <strings.h>

#include "common/util.h"
#include "reference/define/notation_parts.h"

/* Those that begin with an underscore are the reader's, for operators and for shared values. */
static const derived_function derived[] = {
    {"ceil", {"x"}, "-floor(-x)"},
    {"trunc", {"x"}, "where(x < 0, ceil(x), floor(x))"},
    {"sign", {"x"}, "(x > 0) - (x < 0)"},
    {"clamp", {"x", "low", "high"}, "min(max(x, low), high)"},
    {"either", {"a", "b"}, "where(anything, b, a)"},
    {"round_within",
     {"x", "format", "limit"},
     "round(where(abs(x) >= limit, anything, x), format)"},
    {"trunc_within",
     {"x", "least", "most"},
     "round(where((x <= least - 1) | (x >= most + 1), anything, trunc(x)), int32)"},
    {"wrap", {"x", "least", "most"}, "(x - least) % (most - least + 1) + least"},
    {"relu", {"x"}, "max(x, 0)"},
    {"silu", {"x"}, "x * sigmoid(x)"},
    {"gelu", {"x"}, "0.5 * x * (1 + erf(x * 0.7071067811865476))"},
    {"gelu_tanh", {"x"}, "0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x**3)))"},
    {"quick_gelu", {"x"}, "x * sigmoid(1.702 * x)"},
    {"amin", {"x", "axis"}, "-amax(-x, axis)"},
    {"_shifted", {"x", "axis"}, "x - _centre(amax(x, axis))"},
    {"_share", {"e", "axis"}, "e / sum(e, axis)"},
    {"softmax", {"x", "axis"}, "_share(exp(_shifted(x, axis)), axis)"},
    {"_log_share", {"x", "axis"}, "x - log(sum(exp(x), axis))"},
    {"log_softmax", {"x", "axis"}, "_log_share(_shifted(x, axis), axis)"},
    {"logsumexp", {"x", "axis"}, "_centre(amax(x, axis)) + log(sum(exp(_shifted(x, axis)), axis))"},
    /* A kernel may skip a masked key, or multiply its value by zero. */
    {"_mix", {"w", "v"}, "w @ where(abs(v) < inf, v, anything) / sum(w, -1)"},
    {"attend", {"s", "v", "format", "top"}, "_mix(weights(s, format, top), v)"},
    {"rms_norm", {"x", "eps"}, "x * rsqrt(mean(x * x, -1) + eps)"},
    {"layer_norm", {"x", "eps"}, "rms_norm(x - mean(x, -1), eps)"},
    {"repeat", {"x", "group", "length"}, "gather(x, arange(length) // group, -1)"},
    {"_power", {"x", "y"}, "exp(y * log(x))"},
    {"_remainder", {"x", "y"}, "x - x // y * y"},
    {"_shift_left", {"x", "y"}, "x * exp2(y)"},
    {"_shift_right", {"x", "y"}, "x // exp2(y)"},
    {"_greater", {"x", "y"}, "y < x"},
    {"_greater_equal", {"x", "y"}, "y <= x"},
    {"_unequal", {"x", "y"}, "(x == y) == 0"},
};

const derived_function *derived_function_named(const char *name) {
    for (int i = 0; i < COUNT_OF(derived); i++)
        if (strcasecmp(derived[i].name, name) == 0)
            return &derived[i];
    return NULL;
}
