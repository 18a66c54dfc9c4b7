/* The two GPU matrix products, as the functions of an mxc_kernel. */
#ifndef KERNELS_PLUGIN_CUDA_GEMM_H
#define KERNELS_PLUGIN_CUDA_GEMM_H

#include "mxcheck/plugin.h"

const char *mxc_own_gemm_supports(const mxc_call *call);
const char *mxc_own_gemm_run(const mxc_call *call);
size_t mxc_own_gemm_workspace(const mxc_call *call);
const char *mxc_own_gemm_path(const mxc_call *call);

const char *mxc_vendor_gemm_supports(const mxc_call *call);
const char *mxc_vendor_gemm_run(const mxc_call *call);
size_t mxc_vendor_gemm_workspace(const mxc_call *call);
const char *mxc_vendor_gemm_path(const mxc_call *call);
mxc_accumulator mxc_vendor_gemm_accumulator(const mxc_call *call);
int mxc_vendor_gemm_variants(const mxc_call *call);

#endif
