#include "kernels/plugin/arguments.h"

static int choice(const mxc_call *call, const char *key, const char *const names[4]) {
    for (int i = 1; i < 4; i++)
        if (mxc_is(call, key, names[i]))
            return i;
    return 0;
}

static const mxc_quantized *quantized(mxc_quantized *storage, const mxc_call *call,
                                      const char *data_name, const char *scale_name) {
    const mxc_tensor *data = mxc_find(call, data_name);
    const mxc_tensor *scale = mxc_find(call, scale_name);
    if (!data || !scale)
        return NULL;
    *storage =
        (mxc_quantized){*data, *scale, mxc_is(call, "scales", "blocked") ? MXC_BLOCKED : MXC_PLAIN};
    return storage;
}

void mxc_read_arguments(library_arguments *arguments, const mxc_call *call) {
    static const char *const rules[] = {"floor", "ceil", "even", "rceil"};
    static const char *const conventions[] = {"default", "torchao", "torchao-cpu",
                                              "transformer-engine"};
    const mxc_tensor *amax = mxc_find(call, "amax");
    arguments->x = mxc_find(call, "x");
    arguments->y = mxc_find(call, "y");
    arguments->rowwise = quantized(&arguments->storage[0], call, "data", "scale");
    arguments->colwise = quantized(&arguments->storage[1], call, "data_col", "scale_col");
    arguments->rule = (mxc_rule)choice(call, "rule", rules);
    arguments->convention = (mxc_convention)choice(call, "convention", conventions);
    arguments->axis = mxc_is(call, "axis", "col") ? MXC_COLWISE : MXC_ROWWISE;
    arguments->amax = amax ? amax->data : NULL;
    arguments->block_rows = mxc_is(call, "block", "16x16") ? MXC_NVFP4_BLOCK : 1;
}

const char *mxc_status_problem(mxc_status status) {
    return status == MXC_OK ? NULL : mxc_status_text(status);
}
