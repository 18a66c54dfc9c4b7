/* Conversions of single values, compiled for both the CPU and the GPU. */
#ifndef KERNELS_CORE_SCALAR_H
#define KERNELS_CORE_SCALAR_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "mxcheck/kernels.h"

#ifdef __CUDACC__
#define KERNEL_FN static __device__ __forceinline__
#define KERNEL_HOST_FN static __host__ __device__ __forceinline__
#else
#define KERNEL_FN static inline
#define KERNEL_HOST_FN static inline
#endif

#define F32_MAGNITUDE 0x7FFFFFFFU
#define F32_INF 0x7F800000U
#define F32_NAN 0x7FC00000U
#define F32_FRACTION 0x007FFFFFU
#define F32_MAX 0x7F7FFFFFU

KERNEL_HOST_FN uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

KERNEL_HOST_FN float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

KERNEL_HOST_FN uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

KERNEL_HOST_FN uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

/* Unlike fminf, it keeps a NaN. */
KERNEL_FN float capped(float x, float limit) {
    return x > limit ? limit : x;
}

typedef enum sign_style { SIGNED_ZERO, NAN_FOR_MINUS_ZERO, TWOS_COMPLEMENT } sign_style;

typedef struct element_type {
    uint32_t fraction_bits, sign_bit;
    uint32_t min_normal, max; /* as fp32 bits */
    uint32_t inf_code;        /* 0 if there is none */
    uint32_t nan_code;        /* 0 if there is none */
    sign_style style;
} element_type;

/* sign_bit is 0 for a format that is no element type. */
KERNEL_HOST_FN element_type element_type_of(mxc_format format) {
    const element_type types[] = {
        /* E4M3 */ {3, 0x80, 0x3C800000, 0x43E00000, 0, 0x7F, SIGNED_ZERO},
        /* E5M2 */ {2, 0x80, 0x38800000, 0x47600000, 0x7C, 0x7F, SIGNED_ZERO},
        /* E2M3 */ {3, 0x20, 0x3F800000, 0x40F00000, 0, 0, SIGNED_ZERO},
        /* E3M2 */ {2, 0x20, 0x3E800000, 0x41E00000, 0, 0, SIGNED_ZERO},
        /* E2M1 */ {1, 0x08, 0x3F800000, 0x40C00000, 0, 0, SIGNED_ZERO},
        /* E4M3FNUZ */ {3, 0x80, 0x3C000000, 0x43700000, 0, 0x80, NAN_FOR_MINUS_ZERO},
        /* E5M2FNUZ */ {2, 0x80, 0x38000000, 0x47600000, 0, 0x80, NAN_FOR_MINUS_ZERO},
        /* INT8 */ {6, 0x80, 0x3F800000, 0x3FFE0000, 0, 0, TWOS_COMPLEMENT},
    };
    const element_type none = {0, 0, 0, 0, 0, 0, SIGNED_ZERO};
    return format >= MXC_E4M3 && format <= MXC_INT8 ? types[format - MXC_E4M3] : none;
}

/* Nearest-even. Adding a power of two whose ulp is the target's step lets the FPU round. */
KERNEL_FN uint32_t round_magnitude(uint32_t magnitude, uint32_t fraction_bits,
                                   uint32_t min_normal) {
    const uint32_t binade = larger(magnitude & F32_INF, min_normal);
    const uint32_t rounder = binade + ((23 - fraction_bits) << 23);
    const uint32_t steps = bits_of(float_of(magnitude) + float_of(rounder)) - rounder;
    return steps + ((binade - min_normal) >> (23 - fraction_bits));
}

/* Nearest-even and saturating. */
KERNEL_FN uint32_t encode_element(float value, const element_type *type) {
    const uint32_t bits = bits_of(value);
    const uint32_t magnitude = bits & F32_MAGNITUDE;
    const uint32_t negative = bits >> 31;
    const uint32_t code =
        round_magnitude(smaller(magnitude, type->max), type->fraction_bits, type->min_normal);
    if (magnitude > F32_INF)
        return type->nan_code;
    if (type->style == TWOS_COMPLEMENT)
        return ((code ^ (0 - negative)) + negative) & 0xFF;
    if (type->style == NAN_FOR_MINUS_ZERO && code == 0)
        return 0;
    return code | negative * type->sign_bit;
}

/* Placed under fp32's smallest exponent, a code's subnormals line up with fp32's own. */
KERNEL_FN float decode_magnitude(uint32_t code, uint32_t fraction_bits, uint32_t min_normal) {
    return float_of(code << (23 - fraction_bits)) * float_of(min_normal + (126U << 23));
}

KERNEL_FN float decode_element(uint32_t code, const element_type *type) {
    if (type->style == TWOS_COMPLEMENT)
        return (float)(int8_t)code * 0x1p-6F;
    const uint32_t unsigned_code = code & (type->sign_bit - 1);
    uint32_t bits = bits_of(decode_magnitude(unsigned_code, type->fraction_bits, type->min_normal));
    if (bits > type->max)
        bits = unsigned_code == type->inf_code ? F32_INF : F32_NAN;
    if (type->style == NAN_FOR_MINUS_ZERO && code == type->nan_code)
        bits = F32_NAN;
    return float_of(code & type->sign_bit ? bits | 0x80000000U : bits);
}

KERNEL_FN float widen_f16(uint32_t code) {
    const uint32_t magnitude = code & 0x7FFF;
    const uint32_t bits = magnitude >= 0x7C00
                              ? F32_INF | magnitude << 13
                              : bits_of(decode_magnitude(magnitude, 10, 113U << 23));
    return float_of(bits | (code & 0x8000) << 16);
}

KERNEL_FN uint16_t narrow_to_f16(float value) {
    const uint32_t magnitude = bits_of(value) & F32_MAGNITUDE;
    const uint32_t overflow = bits_of(65536.0F);
    if (magnitude > F32_INF)
        return 0x7FFF;
    return (uint16_t)(round_magnitude(smaller(magnitude, overflow), 10, 113U << 23) |
                      (bits_of(value) >> 31) << 15);
}

KERNEL_FN uint16_t narrow_to_bf16(float value) {
    const uint32_t bits = bits_of(value);
    if ((bits & F32_MAGNITUDE) > F32_INF)
        return 0x7FFF;
    return (uint16_t)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

KERNEL_FN float load_wide(const mxc_tensor *x, int64_t row, int64_t col) {
    const int64_t at = row * x->row_stride + col * x->col_stride;
    if (x->format == MXC_F32)
        return ((const float *)x->data)[at];
    const uint32_t code = ((const uint16_t *)x->data)[at];
    return x->format == MXC_BF16 ? float_of(code << 16) : widen_f16(code);
}

KERNEL_FN void store_wide(const mxc_tensor *y, int64_t row, int64_t col, float value) {
    const int64_t at = row * y->row_stride + col * y->col_stride;
    if (y->format == MXC_F32)
        ((float *)y->data)[at] = value;
    else
        ((uint16_t *)y->data)[at] =
            y->format == MXC_BF16 ? narrow_to_bf16(value) : narrow_to_f16(value);
}

KERNEL_FN uint8_t *byte_at(const mxc_tensor *tensor, int64_t row, int64_t col) {
    return (uint8_t *)tensor->data + row * tensor->row_stride + col * tensor->col_stride;
}

/* Element `index` of a row of narrow codes. */
KERNEL_FN uint32_t code_at(const mxc_tensor *data, int64_t row, int64_t index) {
    if (data->format != MXC_E2M1)
        return *byte_at(data, row, index);
    return (uint32_t)*byte_at(data, row, index / 2) >> (index % 2 * 4) & 0xF;
}

#endif
