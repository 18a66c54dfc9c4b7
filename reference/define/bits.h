/* Exact operations on the bits of floats and doubles. The same on the CPU and the GPU. */
#ifndef REFERENCE_DEFINE_BITS_H
#define REFERENCE_DEFINE_BITS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED_FN static __host__ __device__ __forceinline__
#else
#define SHARED_FN static inline
#endif

#define F32_ONE 0x3F800000U
#define F32_SMALLEST_NORMAL 0x00800000U
#define F32_LARGEST 0x7F7FFFFFU
#define F32_INFINITY 0x7F800000U
#define F32_ALL_BUT_SIGN 0x7FFFFFFFU

SHARED_FN bool is_f32_nan(uint32_t bits) {
    return (bits & F32_ALL_BUT_SIGN) > F32_INFINITY;
}

SHARED_FN double f32_from_bits(uint32_t bits) {
    float single = 0;
    memcpy(&single, &bits, sizeof single);
    return single;
}

SHARED_FN uint32_t single_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED_FN uint32_t scramble(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x9E3779B1U;
    bits = (bits ^ bits >> 15) * 0xD2511F53U;
    return bits ^ bits >> 16;
}

#define F64_EXPONENT 0x7FF0000000000000ULL

SHARED_FN uint64_t double_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED_FN double double_of(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Unlike fmax, these vectorise. A NaN in `a` gives `b`. */
SHARED_FN double greater(double a, double b) {
    return a > b ? a : b;
}

SHARED_FN double lesser(double a, double b) {
    return a < b ? a : b;
}

SHARED_FN double power_of_two(int exponent) {
    return double_of((uint64_t)(exponent + 1023) << 52);
}

/* The power of two at or below |value|: 0 for zero, and Inf for Inf and NaN. */
SHARED_FN double binade(double value) {
    return double_of(double_bits(value) & F64_EXPONENT);
}

SHARED_FN int exponent_of(double value) {
    return (int)((double_bits(value) & F64_EXPONENT) >> 52) - 1023;
}

/* The exponent of the lowest set bit of a finite, nonzero value. */
static inline int lowest_bit_of(double value) {
    return exponent_of(value) - 52 + __builtin_ctzll(double_bits(value) | 1ULL << 52);
}

/* The values of a floating-point format. */
typedef struct float_grid {
    double epsilon; /* the spacing at 1 */
    double min_normal, largest;
    double overflow; /* what a larger magnitude becomes: Inf, or `largest` */
} float_grid;

SHARED_FN double grid_spacing(const float_grid *g, double value) {
    return greater(lesser(binade(value), 0x1p600), g->min_normal) * g->epsilon;
}

SHARED_FN double grid_limit(const float_grid *g, double value) {
    return fabs(value) > g->largest ? copysign(g->overflow, value) : value;
}

SHARED_FN double grid_nearest(const float_grid *g, double value) {
    const double spacing = grid_spacing(g, value);
    return grid_limit(g, rint(value / spacing) * spacing);
}

#endif
