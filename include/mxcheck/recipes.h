/* Named ways to quantize a linear layer, and the kernels that each takes on each platform. */
#ifndef MXCHECK_RECIPES_H
#define MXCHECK_RECIPES_H

#include <stdbool.h>

#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mxc_recipe {
    const char *name;
    const char *rule; /* of the MX scales; NULL for two-level NVFP4 */
    mxc_format format;
    bool emulated;
} mxc_recipe;

typedef struct mxc_recipe_kernels {
    const char *cast; /* cuda, portable or torch */
    const char *gemm; /* cuda, cublaslt or torch */
    const char *why;
} mxc_recipe_kernels;

/* Both count from 0, and are NULL past the last. */
const mxc_recipe *mxc_recipe_at(int index);
const char *mxc_platform_name(int platform);

const mxc_recipe_kernels *mxc_recipe_on(const mxc_recipe *recipe, int platform);

#ifdef __cplusplus
}
#endif

#endif
