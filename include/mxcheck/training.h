/* The extra steps of FP4 training: stochastic rounding, and the random Hadamard transform. The
 * rules of kernels.h hold. */
#ifndef MXCHECK_TRAINING_H
#define MXCHECK_TRAINING_H

#include "kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Row-wise casts to E2M1, with the scales of the ordinary casts. A draw depends only on the seed
 * and the element's place, on either device. The seed is read from the tensors' memory, so that a
 * graph can be replayed with another.
 */
mxc_status mxc_cpu_stochastic_cast(const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                                   const uint64_t *seed, const mxc_quantized *out);
mxc_status mxc_cuda_stochastic_cast(const mxc_tensor *x, mxc_rule rule, mxc_convention convention,
                                    const uint64_t *seed, const mxc_quantized *out, void *stream);
mxc_status mxc_cpu_stochastic_nvfp4_cast(const mxc_tensor *x, const float *amax, int block_rows,
                                         mxc_convention convention, const uint64_t *seed,
                                         const mxc_quantized *out);
mxc_status mxc_cuda_stochastic_nvfp4_cast(const mxc_tensor *x, const float *amax, int block_rows,
                                          mxc_convention convention, const uint64_t *seed,
                                          const mxc_quantized *out, void *stream);

enum { MXC_HADAMARD_POINTS = 16, MXC_RECIPE_SIGNS = 0xD7E8 };

/* Transforms each 16 elements of a row, having negated element i if bit i of `signs` is set. */
mxc_status mxc_cpu_hadamard(const mxc_tensor *x, uint16_t signs, const mxc_tensor *y);
mxc_status mxc_cuda_hadamard(const mxc_tensor *x, uint16_t signs, const mxc_tensor *y,
                             void *stream);

/* The transform to bf16 and then mxc_cuda_nvfp4_cast, in one pass. */
mxc_status mxc_cuda_hadamard_nvfp4_cast(const mxc_tensor *x, uint16_t signs, const float *amax,
                                        const mxc_quantized *out, void *stream);

#ifdef __cplusplus
}
#endif

#endif
