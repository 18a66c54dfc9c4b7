/* What each code of each format means, and which code a value rounds to, defined with MPFR. */
#ifndef REFERENCE_DEFINE_FORMAT_H
#define REFERENCE_DEFINE_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#include <mpfr.h>

#include "common/matrix.h"
#include "reference/define/bits.h"

/*
 * A product of two fp32 values is exact at this precision. A sum or quotient is not, but with
 * more than 2 * 24 + 2 bits, rounding it again to fp32 gives the correctly rounded result.
 */
enum { WORKING_PRECISION = 64 };
#define REAL(name) MPFR_DECL_INIT(name, WORKING_PRECISION)

typedef enum format_specials {
    NO_SPECIALS,
    IEEE_SPECIALS,    /* the top exponent holds Inf and NaN */
    ALL_ONES_IS_NAN,  /* and there is no Inf */
    MINUS_ZERO_IS_NAN /* likewise */
} format_specials;

typedef enum format_sign { SIGN_BIT, TWOS_COMPLEMENT_SIGN, IGNORED_SIGN, NO_SIGN } format_sign;

typedef enum format_class {
    WIDE_FORMAT,    /* what is cast, and what sums are kept in */
    ELEMENT_FORMAT, /* what a cast gives */
    SCALE_FORMAT,   /* of a block's scale */
    INTEGER_FORMAT  /* whole numbers */
} format_class;

typedef struct format_info {
    const char *name;
    format_class kind;
    int bits; /* of storage for one element: 4, 8, 16, 32 or 64 */
    int exponent_bits, fraction_bits, bias;
    format_specials specials;
    format_sign sign;
    const char *safetensors_name; /* or NULL */
} format_info;

typedef enum overflow_mode { SATURATE, OVERFLOW_TO_INF } overflow_mode;

/* A format's number is its place here. It is in view only so that loops can inline format_of. */
extern const format_info format_records[];

int format_count(void);
bool format_by_name(const char *name, mxc_format *format);

static inline const format_info *format_of(mxc_format format) {
    return &format_records[format];
}

static inline int format_bits(mxc_format format) {
    return format_of(format)->bits;
}

/* The elements in one unit of storage. */
static inline int format_per_unit(mxc_format format) {
    return format_bits(format) == 4 ? 2 : 1;
}

static inline bool format_is_wide(mxc_format format) {
    return format_of(format)->kind == WIDE_FORMAT;
}

static inline bool format_is_element(mxc_format format) {
    return format_of(format)->kind == ELEMENT_FORMAT;
}

static inline bool format_is_scale(mxc_format format) {
    return format_of(format)->kind == SCALE_FORMAT;
}

static inline bool format_is_integer(mxc_format format) {
    return format_of(format)->kind == INTEGER_FORMAT;
}

/* Wide formats overflow to Inf, and the others saturate. */
static inline overflow_mode format_overflow(mxc_format format) {
    return format_is_wide(format) ? OVERFLOW_TO_INF : SATURATE;
}

/* The bits of a code, with its sign: 6 for FP6, whose storage has 8. */
int format_code_bits(mxc_format format);
uint32_t format_sign_bit(mxc_format format);
uint32_t format_max_code(mxc_format format);
int format_max_exponent(mxc_format format);
bool format_has_nan(mxc_format format);
uint32_t format_nan_code(mxc_format format);
bool format_is_nan(mxc_format format, uint32_t code);

void format_decode(mpfr_ptr value, mxc_format format, uint32_t code);
double format_to_double(mxc_format format, uint32_t code);

/* Nearest, ties to the even significand. Not for E8M0, whose rounding is a scale rule. */
uint32_t format_encode(mxc_format format, mpfr_srcptr value, overflow_mode overflow);
uint32_t format_from_double(mxc_format format, double value, overflow_mode overflow);

/* Rounds in place to fp32, subnormals kept. */
void round_to_f32(mpfr_ptr value);

/* The position of a code among its format's values, with zero at 0. */
int64_t format_ordinal(mxc_format format, uint32_t code);

/* What each code stands for, by MPFR; NULL for over 16 bits. Call it from one thread. */
const double *format_values(mxc_format format);

/* `values` are a format's, from format_values. */
SHARED_FN double code_value(const double *values, uint32_t code) {
    return values ? values[code] : f32_from_bits(code);
}

/* The same for a format that may be int32. */
static inline double element_value(mxc_format format, const double *values, uint32_t code) {
    return format == MXC_INT32 ? (int32_t)code : code_value(values, code);
}

/* Its finite limits. */
double format_largest(mxc_format format);
double format_lowest(mxc_format format);

float_grid format_grid(mxc_format format);

/* Element `index` of a row, where 4-bit pairs run along the rows, low nibble first. */
static inline uint32_t matrix_element(const mxc_tensor *matrix, int64_t row, int64_t index) {
    if (format_per_unit(matrix->format) == 1)
        return matrix_get(matrix, row, index);
    return matrix_get(matrix, row, index / 2) >> (index % 2 * 4) & 0xF;
}

static inline void matrix_set_element(const mxc_tensor *matrix, int64_t row, int64_t index,
                                      uint32_t code) {
    if (format_per_unit(matrix->format) == 1) {
        matrix_set(matrix, row, index, code);
        return;
    }
    const uint32_t pair = matrix_get(matrix, row, index / 2);
    matrix_set(matrix, row, index / 2,
               index % 2 ? (pair & 0x0F) | code << 4 : (pair & 0xF0) | code);
}

#endif
