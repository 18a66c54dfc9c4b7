/* A cast as look-ups in tables made by MPFR. Integers only, and the same on the CPU and the GPU. */
#ifndef REFERENCE_FAST_LOOKUP_H
#define REFERENCE_FAST_LOOKUP_H

#include "reference/define/bits.h"

/*
 * An MX code is looked up by the scaled value's exponent and 8 fraction bits, the last of which is
 * sticky: enough to round to any element format. Scaled values below 2^-20 all round to zero and
 * those from 2^18 all saturate.
 */
enum { MX_KEY_BITS = 8, BINADES_BELOW_ONE = 20, MX_KEYS = 38 << MX_KEY_BITS };

enum { NVFP4_SCALES = 128, FP4_MAGNITUDES = 8 };

typedef struct cast_tables {
    uint32_t first_amax[256];     /* the smallest finite maximum to reach each scale, or Inf */
    uint8_t binade_scale[256];    /* the scale at the bottom of each fp32 binade */
    uint32_t nan_codes[256 / 32]; /* the set of element codes that are NaN */
    uint8_t inf_scale, nan_scale, nan_code;
    uint32_t least_input, least_amax; /* below which an element, or a block, counts as zero */
    uint8_t zero_scale, zero_code[2]; /* the second for 0 and -0 */
    uint8_t tiny_negative_code;
    bool skips_nan, nvfp4, keys_serve_zeros;
    uint8_t mx_code[2 * MX_KEYS];                       /* positive keys, then negative */
    uint32_t first_input[NVFP4_SCALES][FP4_MAGNITUDES]; /* the smallest |x| to reach each code */
} cast_tables;

SHARED_FN uint32_t lookup_amax(const cast_tables *tables, uint32_t amax, uint32_t x) {
    const uint32_t magnitude = x & F32_ALL_BUT_SIGN;
    return magnitude > amax && !(tables->skips_nan && magnitude > F32_INFINITY) ? magnitude : amax;
}

/* For a finite maximum, and with no regard for a zero block's own scale. */
SHARED_FN uint32_t lookup_rising_scale(const cast_tables *tables, uint32_t amax) {
    uint32_t scale = tables->binade_scale[amax >> 23];
    /* An MX binade has one step at most, and taking it without a branch is much faster. */
    scale += amax >= tables->first_amax[scale + 1];
    while (amax >= tables->first_amax[scale + 1])
        scale++;
    return scale;
}

SHARED_FN uint32_t lookup_scale(const cast_tables *tables, uint32_t amax) {
    if (amax >= F32_INFINITY)
        return amax == F32_INFINITY ? tables->inf_scale : tables->nan_scale;
    return amax < tables->least_amax ? tables->zero_scale : lookup_rising_scale(tables, amax);
}

/* Under a NaN scale, and under NVFP4's zero, every code stands for the same value. */
SHARED_FN bool codes_matter(const cast_tables *tables, uint32_t scale) {
    return scale != tables->nan_scale && !(tables->nvfp4 && scale == 0);
}

/* For finite x; a subnormal one needs a scale above BINADES_BELOW_ONE, where it rounds to zero. */
SHARED_FN int32_t mx_key(uint32_t x, int32_t scale) {
    const uint32_t dropped = (1U << (23 - MX_KEY_BITS)) - 1;
    const int32_t unscaled =
        (int32_t)(((x | ((x & dropped) + dropped)) & F32_ALL_BUT_SIGN) >> (23 - MX_KEY_BITS));
    int32_t key = unscaled - (scale - BINADES_BELOW_ONE) * (1 << MX_KEY_BITS);
    key = key < 0 ? 0 : key;
    key = key < MX_KEYS ? key : MX_KEYS - 1;
    return key + (int32_t)((0 - (x >> 31)) & MX_KEYS);
}

/* Whether mx_key alone serves every element, given the largest magnitude with NaN counted. */
SHARED_FN bool is_ordinary_block(const cast_tables *tables, uint32_t scale, uint32_t largest) {
    return tables->keys_serve_zeros && scale > BINADES_BELOW_ONE && largest < F32_INFINITY;
}

SHARED_FN uint32_t lookup_code(const cast_tables *tables, uint32_t x, uint32_t scale) {
    const uint32_t sign = x & ~F32_ALL_BUT_SIGN;
    uint32_t magnitude = x & F32_ALL_BUT_SIGN;
    if (scale == tables->nan_scale)
        return 0;
    if (magnitude < tables->least_input)
        return tables->zero_code[x >> 31];
    if (tables->nvfp4) {
        uint32_t code = 0;
        for (int i = 1; i < FP4_MAGNITUDES; i++)
            code += magnitude >= tables->first_input[scale][i];
        const uint32_t negative = code ? code + FP4_MAGNITUDES : tables->tiny_negative_code;
        return sign ? negative : code;
    }
    if (magnitude > F32_INFINITY)
        return tables->nan_code;
    if (magnitude == F32_INFINITY)
        return tables->mx_code[(sign ? MX_KEYS : 0) + MX_KEYS - 1];
    int32_t raised_scale = (int32_t)scale;
    for (; magnitude < F32_SMALLEST_NORMAL; magnitude *= 2)
        raised_scale++;
    return tables->mx_code[mx_key(sign | magnitude, raised_scale)];
}

#endif
