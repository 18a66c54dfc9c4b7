/* Reads a call's keys and tensors as the kernel library's types, for the adapters of every family.
 */
#ifndef KERNELS_ADAPTER_CALL_H
#define KERNELS_ADAPTER_CALL_H

#include <stdbool.h>

#include "mxcheck/gemm.h"
#include "mxcheck/plugin.h"

mxc_rule mxc_read_rule(const mxc_call *call);
mxc_scale_layout mxc_read_layout(const mxc_call *call);
mxc_convention mxc_read_convention(const mxc_call *call);

/* A tensor that the case lacks is all zero. */
mxc_tensor mxc_read_tensor(const mxc_call *call, const char *name);
mxc_quantized mxc_read_quantized(const mxc_call *call, const char *data, const char *scale);
mxc_scaled mxc_read_scaled(const mxc_call *call, const char *data, const char *scale,
                           const char *scaling_key);

/* A `supports` that declines a format, or a value of a key, which these functions cannot pass on.
 */
const char *mxc_known_values_only(const mxc_call *call);

/* The same, for a kernel that sums in its own way. */
const char *mxc_declared_accum_only(const mxc_call *call);

/* Whether the case's accum leaves the order of additions open, as bits13 does too. */
bool mxc_allows_any_order(const mxc_call *call);

/* NULL for success, as `run` must return. */
const char *mxc_status_problem(mxc_status status);

#endif
