/* Compiled for each device, as the adapters are. */
#include "kernels/builtin.h"

#include "kernels/adapter/device.h"
#include "kernels/instructions/instructions.h"

// clang-format off
#define KERNELS(BOTH, CPU, CUDA) \
    BOTH(cast)                   \
    BOTH(nvfp4_cast)             \
    BOTH(dequantize)             \
    BOTH(nvfp4_dequantize)       \
    BOTH(swizzle)                \
    BOTH(unswizzle)              \
    BOTH(fp8_cast)               \
    BOTH(stochastic_cast)        \
    BOTH(stochastic_nvfp4_cast)  \
    BOTH(grouped_cast)           \
    BOTH(grouped_nvfp4_cast)     \
    BOTH(hadamard)               \
    BOTH(gemm)                   \
    CUDA(cublaslt_gemm)          \
    BOTH(linear)                 \
    CPU(grouped_gemm)            \
    BOTH(proj_rope)              \
    CUDA(cublaslt_proj_rope)     \
    CUDA(grouped_gemm)           \
    BOTH(rms_norm)               \
    BOTH(layer_norm)             \
    BOTH(activation)             \
    CPU(gemm_epilogue)           \
    CPU(int_cast)                \
    CPU(int_gemm)                \
    BOTH(weight_only_gemm)       \
    CPU(attention)               \
    CUDA(cvt)                    \
    CUDA(mma_sync)               \
    CUDA(wgmma)
// clang-format on

#define SKIP(name)
#define EACH_KERNEL(X) CPU_OR_CUDA(KERNELS(X, X, SKIP), KERNELS(X, SKIP, X))

#define DECLARE(name) extern const mxc_kernel DEVICE_NAME(name##_kernel);
EACH_KERNEL(DECLARE)

#define ADDRESS(name) &DEVICE_NAME(name##_kernel),
const mxc_kernel *const DEVICE_NAME(kernels)[] = {EACH_KERNEL(ADDRESS) NULL};

#ifdef FOR_CUDA
const mxc_mma_instruction *const mxc_cuda_mma_instructions[] = {&mxc_mma_sync, &mxc_wgmma, NULL};
#endif
