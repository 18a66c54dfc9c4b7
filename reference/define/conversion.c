#include "reference/define/conversion.h"

#include "common/util.h"
#include "reference/define/bits.h"

static uint32_t to_power_of_two(mpfr_ptr value, bool upward) {
    const uint32_t largest = format_max_code(MXC_E8M0);
    if (!mpfr_regular_p(value))
        return mpfr_inf_p(value) ? largest : 0;
    mpfr_abs(value, value, MPFR_RNDN);
    const long exponent = mpfr_get_exp(value) - 1;
    const long biased =
        exponent + format_of(MXC_E8M0)->bias + (upward && mpfr_cmp_ui_2exp(value, 1, exponent) > 0);
    return (uint32_t)min64(max64(biased, 0), largest);
}

uint32_t convert_code(const conversion *how, uint32_t code) {
    REAL(value);
    format_decode(value, how->from, code);
    if (mpfr_nan_p(value))
        return format_has_nan(how->to) ? format_nan_code(how->to) : format_max_code(how->to);
    if (how->to == MXC_E8M0)
        return to_power_of_two(value, how->upward);
    if (how->rules && format_is_element(how->to)) {
        const quantizer q = {how->to, MXC_F32, how->rules, .may_overflow = true};
        return quantizer_element(&q, format_encode(MXC_F32, value, OVERFLOW_TO_INF), F32_ONE);
    }
    return format_encode(how->to, value, format_overflow(how->to));
}

/* Rounding is monotonic, so a span whose ends give one result gives it throughout. */
static void convert_span(const conversion *how, uint32_t first, int64_t count, uint32_t *results) {
    for (int64_t done = 0; done < count;) {
        const uint32_t result = convert_code(how, first + (uint32_t)done);
        int64_t same = done;
        int64_t other = count;
        for (int64_t at = count - 1; other - same > 1; at = (same + other) / 2)
            if (convert_code(how, first + (uint32_t)at) == result)
                same = at;
            else
                other = at;
        while (done <= same)
            results[done++] = result;
    }
}

void convert_codes(const conversion *how, const uint32_t *codes, int64_t count, uint32_t *results) {
    for (int64_t first = 0, end = 0; first < count; first = end) {
        const uint32_t start = codes[first];
        end = first + 1;
        while (how->from == MXC_F32 && end < count && codes[end] == codes[end - 1] + 1 &&
               is_f32_nan(codes[end]) == is_f32_nan(start))
            end++;
        convert_span(how, start, end - first, results + first);
    }
}
