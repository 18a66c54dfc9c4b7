#ifndef KERNELS_FUSED_ARGUMENTS_H
#define KERNELS_FUSED_ARGUMENTS_H

#include <stdlib.h>

#include "kernels/adapter/call.h"
#include "mxcheck/fused.h"

static inline float real_value(const mxc_call *call, const char *key) {
    return strtof(mxc_value(call, key), NULL);
}

mxc_norm mxc_read_norm(const mxc_call *call);
mxc_activation mxc_read_activation(const mxc_call *call);

/* `ending` points into the rest. */
typedef struct ending_arguments {
    mxc_ending ending;
    mxc_scaled y;
    mxc_quantized y_col;
} ending_arguments;

void mxc_read_ending(ending_arguments *arguments, const mxc_call *call);

/* A `supports` for a kernel that ends in the keys' cast. */
const char *mxc_castable_only(const mxc_call *call);

#endif
