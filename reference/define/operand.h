/* One operand of a matrix product: rows of codes along K, and what they are multiplied by. */
#ifndef REFERENCE_DEFINE_OPERAND_H
#define REFERENCE_DEFINE_OPERAND_H

#include "common/matrix.h"
#include "reference/define/format.h"

/* The longest sum. It leaves slices wide enough, and a weight's own rounding negligible. */
enum { MAX_K = 1 << 20 };

/* As a block's height or length: all of them. */
enum { WHOLE_SHIFT = 40 };

typedef struct operand {
    mxc_tensor codes; /* dense */
    bool owns_codes;  /* as a copy of strided ones */
    int64_t length;
    const double *values; /* of each code; NULL for f32 */
    double min_normal;
    bool scaled;
    mxc_format scale_format;
    double scale_min_normal; /* 0 unless a tensor core aligns by the scale's exponent field */
    double *scales;          /* rows x blocks; 1 where there are none */
    int64_t blocks;
    int block_shift;
    double alpha; /* multiplies the finished sum; a code, its scale and this still fit a double */
    const float *row_alphas; /* in its place, unless this is NULL */
} operand;

static inline double operand_alpha_at(const operand *x, int64_t row) {
    return x->row_alphas ? x->row_alphas[row] : x->alpha;
}

/*
 * A kernel applies these in fp32 arithmetic of its own; a tensor core applies the others exactly.
 */
static inline bool has_software_scales(const operand *x) {
    return x->scaled && x->scale_format == MXC_F32;
}

SHARED_FN double operand_scale(const operand *x, int64_t row, int64_t k) {
    return x->scales[row * x->blocks + (k >> x->block_shift)];
}

/*
 * A product of two weights is at least the magnitude of the product, and at least the power of two
 * by which a tensor core aligns it, unless that widens a value below 2^-126 (docs/auditing.md).
 * Rounding up to 24 bits makes that product exact.
 */
SHARED_FN double operand_weight(const operand *x, double element, double scale, double alpha) {
    const uint64_t dropped = (1U << 29) - 1;
    const double weight = greater(fabs(element), x->min_normal) *
                          greater(fabs(scale), x->scale_min_normal) * fabs(alpha);
    const double magnitude = fabs(element * scale * alpha);
    return magnitude > 0 && magnitude < (double)INFINITY
               ? double_of((double_bits(weight) + dropped) & ~dropped)
               : 0;
}

static inline double operand_element(const operand *x, int64_t row, int64_t k) {
    return code_value(x->values, matrix_element(&x->codes, row, k));
}

static inline double operand_value(const operand *x, int64_t row, int64_t k) {
    return operand_element(x, row, k) * operand_scale(x, row, k) * operand_alpha_at(x, row);
}

#endif
