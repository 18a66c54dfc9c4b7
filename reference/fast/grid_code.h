/* The code of a value that a format holds exactly, without MPFR. */
#ifndef REFERENCE_FAST_GRID_CODE_H
#define REFERENCE_FAST_GRID_CODE_H

#include "reference/define/format.h"

static inline uint32_t grid_code(mxc_format format, double value) {
    const format_info *info = format_of(format);
    if (!isfinite(value))
        return format_from_double(format, value, format_overflow(format));
    if (info->sign == NO_SIGN)
        return (uint32_t)(exponent_of(value) + info->bias);
    const int least = 1 - info->bias;
    const int exponent = exponent_of(value) > least ? exponent_of(value) : least;
    const uint32_t magnitude =
        ((uint32_t)(exponent - least) << info->fraction_bits) +
        (uint32_t)(fabs(value) * power_of_two(info->fraction_bits - exponent));
    const uint32_t sign_bit = 1U << (info->exponent_bits + info->fraction_bits);
    const bool has_minus_zero = info->sign == SIGN_BIT && info->specials != MINUS_ZERO_IS_NAN;
    if (!signbit(value) || (magnitude == 0 && !has_minus_zero))
        return magnitude;
    return info->sign == TWOS_COMPLEMENT_SIGN ? 2 * sign_bit - magnitude : sign_bit | magnitude;
}

#endif
