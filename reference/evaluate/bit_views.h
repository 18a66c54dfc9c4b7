/* Ranges of values as ranges of their codes, and back. Within one sign, a code rises with the
 * magnitude. */
#ifndef REFERENCE_EVALUATE_BIT_VIEWS_H
#define REFERENCE_EVALUATE_BIT_VIEWS_H

#include "reference/enclose/range.h"
#include "reference/fast/grid_code.h"

/* An end that is exactly zero has the centre's sign. A NaN may have any code. */
static inline value_range range_encode(value_range x, const rounding_target *to) {
    if (must_be_nan(x) || is_anything(x) || isnan(x.centre))
        return anything(0);
    const double ends[] = {x.low == 0 ? copysign(0, x.centre) : x.low,
                           x.high == 0 ? copysign(0, x.centre) : x.high, x.centre};
    double codes[COUNT_OF(ends)];
    for (int i = 0; i < COUNT_OF(ends); i++)
        codes[i] = grid_code(to->format, copysign(rounded_to(to, ends[i], false), ends[i]));
    return (value_range){x.low < 0 && x.high >= 0 ? 0 : lesser(codes[0], codes[1]),
                         greater(codes[0], codes[1]), codes[2]};
}

static inline value_range range_decode(value_range codes, mxc_format format) {
    const format_info *info = format_of(format);
    const double count =
        power_of_two(info->exponent_bits + info->fraction_bits + (info->sign != NO_SIGN));
    if (!(codes.low >= 0 && codes.high < count && codes.centre >= 0 && codes.centre < count))
        return anything(0);
    const double *values = format_values(format);
    const double a = code_value(values, (uint32_t)codes.low);
    const double b = code_value(values, (uint32_t)codes.high);
    const double centre = code_value(values, (uint32_t)codes.centre);
    if (codes.low == codes.high)
        return only(a);
    const bool changes_sign =
        info->sign != NO_SIGN && codes.low < count / 2 && codes.high >= count / 2;
    return anything_if(isnan(a) || isnan(b) || changes_sign,
                       (value_range){lesser(a, b), greater(a, b), centre});
}

#endif
