/* RoPE on the CPU's own fp32 arithmetic, and its tables on all threads. */
#ifndef REFERENCE_FAST_ROPE_H
#define REFERENCE_FAST_ROPE_H

#include "common/matrix.h"
#include "reference/define/rope.h"

static inline double rotation(fma_variant variant, double x, double c, double y, double s) {
    const float cos_term = (float)(x * c);
    const float sin_term = (float)(y * s);
    if (variant == ROUND_BOTH)
        return cos_term + sin_term;
    return variant == FUSE_COS ? fmaf((float)x, (float)c, sin_term)
                               : fmaf((float)y, (float)s, cos_term);
}

/* DeepSeek-V3's YaRN table of cosines or sines, in bf16, for the positions from `first`. */
void fill_yarn_table(const mxc_tensor *table, bool sines, int64_t first);

#endif
