#include "suites/data/domain.h"

#include <float.h>

#include "common/util.h"

const char *const domain_names[] = {"full", "finite", "ordinary", NULL};

/* Ordinary magnitudes run from 2^-14 up to 2^15. */
enum { LEAST_EXPONENT = -14, BINADES = 29 };

domain_id narrowest_domain(pattern_id id) {
    if (id == PATTERN_SPECIALS || (id >= PATTERN_LONE_NAN && id <= PATTERN_NAN_IN_B_SCALE))
        return DOMAIN_FULL;
    if (id == PATTERN_SUBNORMALS || id == PATTERN_EXTREMES || id == PATTERN_RANGE)
        return DOMAIN_FINITE;
    return DOMAIN_ORDINARY;
}

/*
 * A value keeps its sign and its fraction, and its exponent wraps around. One that is only a little
 * too small becomes zero, since it would else be the largest of an ordinary block.
 */
static uint32_t ordinary_code(const format_info *format, uint32_t code) {
    enum { NEAR_BELOW = 26 };
    const uint32_t sign_bit = 1U << (format->exponent_bits + format->fraction_bits);
    const int field = (int)((code & (sign_bit - 1)) >> format->fraction_bits);
    const int place = field - format->bias - LEAST_EXPONENT;
    if (field == 0 || (place < 0 && place >= -NEAR_BELOW))
        return code & sign_bit;
    const int wrapped = (place % BINADES + BINADES) % BINADES;
    return code + ((uint32_t)(wrapped - place) << format->fraction_bits);
}

void confine_wide(domain_id domain, const mxc_tensor *x) {
    const format_info *format = format_of(x->format);
    const uint32_t magnitude = format_sign_bit(x->format) - 1;
    const uint32_t first = (uint32_t)(format->bias + LEAST_EXPONENT) << format->fraction_bits;
    const uint32_t least = domain == DOMAIN_ORDINARY ? first : 0;
    const uint32_t most = domain == DOMAIN_ORDINARY
                              ? first + ((uint32_t)BINADES << format->fraction_bits) - 1
                              : format_max_code(x->format);
    const int64_t count = domain == DOMAIN_FULL ? 0 : x->rows * x->cols;
    const mxc_tensor own = *x;
#pragma omp parallel for firstprivate(own) if (count > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < count; i++) {
        const uint32_t code = matrix_get(&own, 0, i);
        if ((code & magnitude) - least > most - least)
            matrix_set(&own, 0, i, ordinary_code(format, code));
    }
}

/* Ordinary scales leave most codes ordinary. */
void confine_scales(domain_id domain, const mxc_tensor *scales) {
    enum { LEAST_BYTE = 127 - 13, BYTES = 20 };
    if (scales->format == MXC_F32) {
        confine_wide(domain, scales);
        return;
    }
    for (int64_t i = 0; domain != DOMAIN_FULL && i < scales->rows * scales->cols; i++) {
        uint32_t code = matrix_get(scales, 0, i) & (format_nan_code(scales->format) | 0x7F);
        if (scales->format == MXC_E8M0 && domain == DOMAIN_ORDINARY)
            code = LEAST_BYTE + code % BYTES;
        matrix_set(scales, 0, i, code - (code == format_nan_code(scales->format)));
    }
}

void confine_codes(domain_id domain, const quant_view *view, double tensor_scale) {
    if (domain == DOMAIN_FULL)
        return;
    const quant_type *type = view->type;
    const double *values = format_values(type->element);
    const double *scales = format_values(type->scale);
    const double least = domain == DOMAIN_ORDINARY ? power_of_two(LEAST_EXPONENT) : 0;
    const double most =
        domain == DOMAIN_ORDINARY ? power_of_two(LEAST_EXPONENT + BINADES) : FLT_MAX;
#pragma omp parallel for if (view->rows * view->cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < view->rows; row++)
        for (int64_t col = 0; col < view->cols; col++) {
            const double scale =
                type->scaling == SCALING_NONE ? 1 : code_value(scales, view_scale(view, row, col));
            const double magnitude = fabs(
                code_value(values, matrix_element(&view->codes, row, col)) * scale * tensor_scale);
            if (magnitude != 0 && !(magnitude >= least && magnitude <= most))
                matrix_set_element(&view->codes, row, col,
                                   type->element == MXC_E8M0 ? (uint32_t)format_of(MXC_E8M0)->bias
                                                             : 0);
        }
}
