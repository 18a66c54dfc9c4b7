/* The plain MPFR definition of every scaled cast: the authority on what is right. */
#ifndef REFERENCE_DEFINE_QUANTIZER_H
#define REFERENCE_DEFINE_QUANTIZER_H

#include "reference/define/conventions.h"
#include "reference/define/format.h"

typedef enum scale_rule { RULE_FLOOR, RULE_CEIL, RULE_EVEN, RULE_RCEIL, RULE_COUNT } scale_rule;

/* NULL past the last. */
const char *scale_rule_name(int rule);

/* Wide values are passed as fp32 bits throughout; bf16 and f16 widen exactly. */
typedef struct quantizer {
    mxc_format element;
    mxc_format scale; /* E8M0 for MX, UE4M3 for NVFP4, and else fp32 */
    const cast_rules *rules;
    int block_rows, block_length;
    scale_rule rule;      /* MX */
    bool two_level;       /* NVFP4 */
    uint32_t tensor_amax; /* two-level NVFP4 */
    bool power_of_two;    /* fp32 scales */
    bool may_overflow;    /* since no scale is fitted to the values */
    mxc_format input;     /* where the rules depend on it; else fp32 */
} quantizer;

quantizer mx_quantizer(mxc_format element, scale_rule rule, convention_id id);

/* A NULL `tensor_amax` selects one level. */
quantizer nvfp4_quantizer(const uint32_t *tensor_amax, int block_rows, convention_id id);

/* FP8 under an fp32 scale: for a tensor or a row, or else `in_blocks`. */
quantizer fp8_quantizer(mxc_format element, bool in_blocks, convention_id id);

/* One that only rounds, as under a scale of 1, and that the convention may keep from saturating. */
quantizer rounding_quantizer(mxc_format element, convention_id id);

/* Whether a section's scales are finite, and rise with a block's maximum. */
bool check_section(const convention *rules, section_id section, error *err);

/* Larger magnitudes, as fp32 bits, stay out of the maximum of a whole tensor. */
uint32_t quantizer_amax_limit(const quantizer *q);

/* Whether NaN stays out of a block's maximum, to be kept by its own element. */
bool quantizer_skips_nan(const quantizer *q);

/* The scale's code, for a block whose largest magnitude is `amax`. */
uint32_t quantizer_scale(const quantizer *q, uint32_t amax);

/* The same for a finite block, but with no scale of its own for zeros, so that it never falls. */
uint32_t quantizer_rising_scale(const quantizer *q, uint32_t amax);

/*
 * What elements are multiplied or divided by before they are rounded. Under an fp32 scale that may
 * depend on the block's `amax` too, which is NULL if the scale was given.
 */
uint32_t quantizer_factor(const quantizer *q, uint32_t scale, const uint32_t *amax);

static inline bool quantizer_divides(const quantizer *q) {
    return q->rules->divides || q->power_of_two;
}

/* What codes are multiplied by after they are decoded. */
uint32_t quantizer_decoded_scale(const quantizer *q, uint32_t scale);

uint32_t quantizer_element(const quantizer *q, uint32_t x, uint32_t factor);
uint32_t quantizer_decode(const quantizer *q, uint32_t code, uint32_t decoded_scale,
                          mxc_format out);

/* Casts one block and returns its scale's code. Under a NaN scale every code is 0. */
uint32_t quantize_block(const quantizer *q, const uint32_t *x, int count, uint8_t *codes);

/* NVFP4's S. */
uint32_t quantizer_tensor_scale(const quantizer *q);

#endif
