#include "reference/define/format.h"

#include <strings.h>

#include "common/util.h"

/* clang-format off */
const format_info format_records[] = {
    /* name, class, storage bits, exponent bits, fraction bits, bias, specials, sign, safetensors */
    [MXC_F32] = {"f32", WIDE_FORMAT, 32, 8, 23, 127, IEEE_SPECIALS, SIGN_BIT, "F32"},
    [MXC_BF16] = {"bf16", WIDE_FORMAT, 16, 8, 7, 127, IEEE_SPECIALS, SIGN_BIT, "BF16"},
    [MXC_F16] = {"f16", WIDE_FORMAT, 16, 5, 10, 15, IEEE_SPECIALS, SIGN_BIT, "F16"},
    [MXC_E4M3] = {"e4m3", ELEMENT_FORMAT, 8, 4, 3, 7, ALL_ONES_IS_NAN, SIGN_BIT, "F8_E4M3"},
    [MXC_E5M2] = {"e5m2", ELEMENT_FORMAT, 8, 5, 2, 15, IEEE_SPECIALS, SIGN_BIT, "F8_E5M2"},
    [MXC_E2M3] = {"e2m3", ELEMENT_FORMAT, 8, 2, 3, 1, NO_SPECIALS, SIGN_BIT, "F6_E2M3"},
    [MXC_E3M2] = {"e3m2", ELEMENT_FORMAT, 8, 3, 2, 3, NO_SPECIALS, SIGN_BIT, "F6_E3M2"},
    [MXC_E2M1] = {"e2m1", ELEMENT_FORMAT, 4, 2, 1, 1, NO_SPECIALS, SIGN_BIT, "F4"},
    [MXC_E4M3FNUZ] = {"e4m3fnuz", ELEMENT_FORMAT, 8, 4, 3, 8, MINUS_ZERO_IS_NAN, SIGN_BIT,
                      "F8_E4M3FNUZ"},
    [MXC_E5M2FNUZ] = {"e5m2fnuz", ELEMENT_FORMAT, 8, 5, 2, 16, MINUS_ZERO_IS_NAN, SIGN_BIT,
                      "F8_E5M2FNUZ"},
    /* The multiples of 1/64 below 2 are the subnormals and one binade of a float. */
    [MXC_INT8] = {"int8", ELEMENT_FORMAT, 8, 1, 6, 1, NO_SPECIALS, TWOS_COMPLEMENT_SIGN, NULL},
    [MXC_E8M0] = {"e8m0", SCALE_FORMAT, 8, 8, 0, 127, ALL_ONES_IS_NAN, NO_SIGN, "F8_E8M0"},
    [MXC_UE4M3] = {"ue4m3", SCALE_FORMAT, 8, 4, 3, 7, ALL_ONES_IS_NAN, IGNORED_SIGN, NULL},
    /* Likewise the whole numbers. An unsigned one's sign would lie past its bits. */
    [MXC_INT32] = {"int32", INTEGER_FORMAT, 32, 1, 30, -29, NO_SPECIALS, TWOS_COMPLEMENT_SIGN, NULL},
    [MXC_INT64] = {.name = "int64", INTEGER_FORMAT, 64},
    [MXC_S8] = {"s8", INTEGER_FORMAT, 8, 1, 6, -5, NO_SPECIALS, TWOS_COMPLEMENT_SIGN, NULL},
    [MXC_U8] = {"u8", INTEGER_FORMAT, 8, 1, 7, -6, NO_SPECIALS, IGNORED_SIGN, NULL},
    [MXC_S4] = {"s4", INTEGER_FORMAT, 4, 1, 2, -1, NO_SPECIALS, TWOS_COMPLEMENT_SIGN, NULL},
    [MXC_U4] = {"u4", INTEGER_FORMAT, 4, 1, 3, -2, NO_SPECIALS, IGNORED_SIGN, NULL},
    /* A new format goes here, and needs no enumerator. */
};
/* clang-format on */

int format_count(void) {
    return COUNT_OF(format_records);
}

bool format_by_name(const char *name, mxc_format *format) {
    for (*format = 0; (int)*format < format_count(); (*format)++)
        if (strcasecmp(name, format_of(*format)->name) == 0)
            return true;
    return false;
}

int format_code_bits(mxc_format format) {
    const format_info *info = format_of(format);
    if (format_is_integer(format))
        return info->bits;
    return (info->sign != NO_SIGN) + info->exponent_bits + info->fraction_bits;
}

uint32_t format_sign_bit(mxc_format format) {
    return 1U << (format_of(format)->exponent_bits + format_of(format)->fraction_bits);
}

uint32_t format_max_code(mxc_format format) {
    const uint32_t all_ones = format_sign_bit(format) - 1;
    switch (format_of(format)->specials) {
    case IEEE_SPECIALS:
        return all_ones - (1U << format_of(format)->fraction_bits);
    case ALL_ONES_IS_NAN:
        return all_ones - 1;
    default:
        return all_ones;
    }
}

int format_max_exponent(mxc_format format) {
    return (int)(format_max_code(format) >> format_of(format)->fraction_bits) -
           format_of(format)->bias;
}

bool format_has_nan(mxc_format format) {
    return format_of(format)->specials != NO_SPECIALS;
}

uint32_t format_nan_code(mxc_format format) {
    if (!format_has_nan(format))
        return 0;
    return format_sign_bit(format) - (format_of(format)->specials == MINUS_ZERO_IS_NAN ? 0 : 1);
}

static bool is_negative(mxc_format format, uint32_t code) {
    const format_sign sign = format_of(format)->sign;
    return (sign == SIGN_BIT || sign == TWOS_COMPLEMENT_SIGN) && (code & format_sign_bit(format));
}

static uint32_t magnitude_code(mxc_format format, uint32_t code) {
    const uint32_t low_bits = code & (format_sign_bit(format) - 1);
    if (format_of(format)->sign == TWOS_COMPLEMENT_SIGN && is_negative(format, code))
        return format_sign_bit(format) - low_bits;
    return low_bits;
}

int64_t format_ordinal(mxc_format format, uint32_t code) {
    const int64_t magnitude = magnitude_code(format, code);
    return is_negative(format, code) ? -magnitude : magnitude;
}

void format_decode(mpfr_ptr value, mxc_format format, uint32_t code) {
    const format_info *info = format_of(format);
    const bool negative = is_negative(format, code);
    const uint32_t magnitude = magnitude_code(format, code);
    const uint32_t hidden_bit = 1U << info->fraction_bits;
    const uint32_t fraction = magnitude % hidden_bit;
    const long exponent = magnitude / hidden_bit;
    const bool special = info->specials != NO_SPECIALS && magnitude > format_max_code(format);

    if (special && info->specials == IEEE_SPECIALS && fraction == 0)
        mpfr_set_inf(value, 1);
    else if (special || (info->specials == MINUS_ZERO_IS_NAN && negative && magnitude == 0))
        mpfr_set_nan(value);
    else if (exponent == 0 && info->sign != NO_SIGN) /* E8M0 has no subnormals and no zero */
        mpfr_set_ui_2exp(value, fraction, 1 - info->bias - info->fraction_bits, MPFR_RNDN);
    else
        mpfr_set_ui_2exp(value, hidden_bit + fraction, exponent - info->bias - info->fraction_bits,
                         MPFR_RNDN);
    mpfr_setsign(value, value, negative, MPFR_RNDN);
}

bool format_is_nan(mxc_format format, uint32_t code) {
    REAL(value);
    format_decode(value, format, code);
    return mpfr_nan_p(value);
}

double format_to_double(mxc_format format, uint32_t code) {
    REAL(value);
    format_decode(value, format, code);
    return mpfr_get_d(value, MPFR_RNDN);
}

/* Rounds as if the exponent range had no top; anything too large comes out above the last code. */
static uint32_t nearest_magnitude(mxc_format format, mpfr_srcptr value) {
    const format_info *info = format_of(format);
    if (mpfr_zero_p(value))
        return 0;
    if (mpfr_inf_p(value) || mpfr_get_exp(value) - 1 > format_max_exponent(format))
        return format_max_code(format) + 1;
    const long min_exponent = 1 - info->bias;
    const long exponent =
        mpfr_get_exp(value) > min_exponent ? mpfr_get_exp(value) - 1 : min_exponent;

    REAL(steps);
    mpfr_abs(steps, value, MPFR_RNDN);
    mpfr_mul_2si(steps, steps, info->fraction_bits - exponent, MPFR_RNDN);
    mpfr_roundeven(steps, steps);
    const unsigned long earlier_binades = (unsigned long)(exponent - min_exponent);
    return (uint32_t)((earlier_binades << info->fraction_bits) + mpfr_get_ui(steps, MPFR_RNDN));
}

uint32_t format_encode(mxc_format format, mpfr_srcptr value, overflow_mode overflow) {
    const format_info *info = format_of(format);
    if (mpfr_nan_p(value))
        return format_nan_code(format);
    const bool is_below_zero = format_is_integer(format) && mpfr_signbit(value);
    if (is_below_zero && info->sign == IGNORED_SIGN)
        return 0;
    const uint32_t limit = format_max_code(format) + (overflow == OVERFLOW_TO_INF || is_below_zero);
    const uint32_t nearest = nearest_magnitude(format, value);
    const uint32_t magnitude = nearest < limit ? nearest : limit;

    const bool has_minus_zero = info->sign == SIGN_BIT && info->specials != MINUS_ZERO_IS_NAN;
    if (!mpfr_signbit(value) || info->sign == IGNORED_SIGN || (magnitude == 0 && !has_minus_zero))
        return magnitude;
    if (info->sign == TWOS_COMPLEMENT_SIGN)
        return 2 * format_sign_bit(format) - magnitude;
    return format_sign_bit(format) | magnitude;
}

uint32_t format_from_double(mxc_format format, double value, overflow_mode overflow) {
    REAL(exact);
    mpfr_set_d(exact, value, MPFR_RNDN);
    return format_encode(format, exact, overflow);
}

void round_to_f32(mpfr_ptr value) {
    format_decode(value, MXC_F32, format_encode(MXC_F32, value, OVERFLOW_TO_INF));
}

const double *format_values(mxc_format format) {
    static double *tables[COUNT_OF(format_records)];
    if (format_bits(format) > 16 || tables[format])
        return tables[format];
    const uint32_t count = format_bits(format) == 16 ? 1 << 16 : 1 << 8;
    tables[format] = xcalloc(count, sizeof(double));
    for (uint32_t code = 0; code < count; code++)
        tables[format][code] = format_to_double(format, code);
    return tables[format];
}

double format_largest(mxc_format format) {
    return format_to_double(format, format_max_code(format));
}

double format_lowest(mxc_format format) {
    if (!format_is_integer(format))
        return -format_largest(format);
    return format_of(format)->sign == IGNORED_SIGN ? 0 : -format_largest(format) - 1;
}

float_grid format_grid(mxc_format format) {
    const format_info *info = format_of(format);
    const double largest = greater(format_largest(format), -format_lowest(format));
    return (float_grid){power_of_two(-info->fraction_bits), power_of_two(1 - info->bias), largest,
                        format_overflow(format) == OVERFLOW_TO_INF ? (double)INFINITY : largest};
}
