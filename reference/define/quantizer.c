#include "reference/define/quantizer.h"

#include "common/util.h"
#include "reference/define/bits.h"
#include "reference/define/formula.h"

const char *scale_rule_name(int rule) {
    static const char *const names[RULE_COUNT] = {"floor", "ceil", "even", "rceil"};
    return (unsigned)rule < RULE_COUNT ? names[rule] : NULL;
}

quantizer mx_quantizer(mxc_format element, scale_rule rule, convention_id id) {
    const section_id section = format_bits(element) == 4 ? SECTION_MXFP4 : SECTION_MX;
    return (quantizer){element, MXC_E8M0,     &convention_of(id)->of[section],
                       1,       MXC_MX_BLOCK, .rule = rule};
}

quantizer nvfp4_quantizer(const uint32_t *tensor_amax, int block_rows, convention_id id) {
    return (quantizer){MXC_E2M1,
                       MXC_UE4M3,
                       &convention_of(id)->of[SECTION_NVFP4],
                       block_rows,
                       MXC_NVFP4_BLOCK,
                       .two_level = tensor_amax != NULL,
                       .tensor_amax = tensor_amax ? *tensor_amax : 0};
}

quantizer fp8_quantizer(mxc_format element, bool in_blocks, convention_id id) {
    return (quantizer){element, MXC_F32,
                       .rules =
                           &convention_of(id)->of[in_blocks ? SECTION_FP8_BLOCKS : SECTION_FP8]};
}

quantizer rounding_quantizer(mxc_format element, convention_id id) {
    quantizer q = fp8_quantizer(element, false, id);
    q.may_overflow = true;
    return q;
}

bool quantizer_skips_nan(const quantizer *q) {
    return q->rules->nan_stays_in_element && format_has_nan(q->element);
}

uint32_t quantizer_amax_limit(const quantizer *q) {
    static const uint32_t limits[] = {[AMAX_OF_FINITE] = F32_LARGEST,
                                      [AMAX_OF_ALL_BUT_NAN] = F32_INFINITY,
                                      [AMAX_OF_ALL] = F32_ALL_BUT_SIGN};
    if (q->scale == MXC_UE4M3)
        return limits[q->rules->amax_over];
    return limits[quantizer_skips_nan(q) ? AMAX_OF_ALL_BUT_NAN : AMAX_OF_ALL];
}

static uint32_t evaluate(const quantizer *q, const char *formula, formula_variables variables) {
    variables.element = q->element;
    variables.input = q->input;
    return formula_evaluate(formula, &variables);
}

static uint32_t constant(const quantizer *q, const char *formula) {
    return strcmp(formula, "0") == 0 ? 0 : evaluate(q, formula, (formula_variables){0});
}

static uint32_t flushed(const quantizer *q, uint32_t x) {
    return q->rules->flushes && !(x & F32_INFINITY) ? x & ~F32_ALL_BUT_SIGN : x;
}

static uint32_t as_f32(mxc_format format, uint32_t code) {
    REAL(value);
    format_decode(value, format, code);
    return format_encode(MXC_F32, value, OVERFLOW_TO_INF);
}

static uint32_t finite_or_nan(uint32_t magnitude) {
    return magnitude == F32_INFINITY ? F32_LARGEST : magnitude;
}

/* Zero gives an exponent far below every scale. */
static long floor_log2(mpfr_srcptr value) {
    return mpfr_zero_p(value) ? -1000 : mpfr_get_exp(value) - 1;
}

static long ceil_log2(mpfr_srcptr value) {
    const long below = floor_log2(value);
    return below + (mpfr_cmp_ui_2exp(value, 1, below) > 0);
}

static long mx_exponent(const quantizer *q, uint32_t amax) {
    const int emax = format_max_exponent(q->element);
    REAL(value);
    format_decode(value, MXC_F32, amax);
    switch (q->rule) {
    case RULE_FLOOR:
        return floor_log2(value) - emax;
    case RULE_CEIL:
        return ceil_log2(value) - emax;
    case RULE_EVEN: {
        MPFR_DECL_INIT(rounded, format_of(q->element)->fraction_bits + 1);
        mpfr_set(rounded, value, MPFR_RNDN);
        return floor_log2(rounded) - emax;
    }
    default:
        format_decode(value, MXC_F32, evaluate(q, q->rules->rceil, (formula_variables){.a = amax}));
        return mpfr_inf_p(value) ? 1000 : ceil_log2(value);
    }
}

static uint32_t e8m0_byte(long exponent) {
    return (uint32_t)min64(max64(exponent + 127, 0), 254);
}

/* The code of a scale that a formula gives. */
static uint32_t scale_code(const quantizer *q, uint32_t f32_bits) {
    REAL(value);
    format_decode(value, MXC_F32, f32_bits);
    if (q->scale == MXC_E8M0)
        return mpfr_number_p(value) ? e8m0_byte(ceil_log2(value)) : format_nan_code(MXC_E8M0);
    return q->scale == MXC_F32 ? f32_bits : format_encode(q->scale, value, SATURATE);
}

uint32_t quantizer_tensor_scale(const quantizer *q) {
    if (!q->two_level || q->tensor_amax == 0)
        return F32_ONE;
    const uint32_t scale =
        evaluate(q, q->rules->tensor_scale, (formula_variables){.G = q->tensor_amax});
    if (scale == 0)
        return F32_ONE;
    return q->tensor_amax < F32_INFINITY ? finite_or_nan(scale) : scale;
}

/* A formula cannot make a finite maximum overflow. */
static formula_variables block_variables(const quantizer *q, uint32_t amax) {
    formula_variables v = {.a = flushed(q, amax), .S = quantizer_tensor_scale(q)};
    if (amax < F32_INFINITY && strcmp(q->rules->amax, "a") != 0)
        v.a = finite_or_nan(evaluate(q, q->rules->amax, v));
    if (q->scale == MXC_F32)
        v.r = evaluate(q, q->rules->ratio, v);
    return v;
}

uint32_t quantizer_rising_scale(const quantizer *q, uint32_t amax) {
    const formula_variables v = block_variables(q, amax);
    uint32_t code = 254;
    if (q->scale != MXC_E8M0)
        code =
            scale_code(q, evaluate(q, q->power_of_two ? q->rules->pow2_scale : q->rules->scale, v));
    else if (v.a < F32_INFINITY)
        code = e8m0_byte(mx_exponent(q, v.a));
    return (uint32_t)max64(code, scale_code(q, constant(q, q->rules->min_scale)));
}

uint32_t quantizer_scale(const quantizer *q, uint32_t amax) {
    if (amax > F32_INFINITY || (amax == F32_INFINITY && !q->rules->inf_by_formula))
        return format_nan_code(q->scale);
    const uint32_t code = quantizer_rising_scale(q, amax);
    const bool is_zero = flushed(q, amax) == 0 || (code == 0 && q->scale != MXC_E8M0);
    const uint32_t for_zeros = is_zero ? constant(q, q->rules->zero_scale) : 0;
    return for_zeros ? scale_code(q, for_zeros) : code;
}

uint32_t quantizer_factor(const quantizer *q, uint32_t scale, const uint32_t *amax) {
    formula_variables v = {.s = as_f32(q->scale, scale), .S = quantizer_tensor_scale(q)};
    if (q->power_of_two)
        return v.s;
    if (q->scale == MXC_F32 && strchr(q->rules->factor, 'r'))
        v.r = amax ? block_variables(q, *amax).r : evaluate(q, "1/s", v);
    const uint32_t factor = evaluate(q, q->scale == MXC_E8M0 ? "1/s" : q->rules->factor, v);
    return quantizer_divides(q) ? factor : finite_or_nan(factor);
}

uint32_t quantizer_decoded_scale(const quantizer *q, uint32_t scale) {
    const formula_variables v = {.s = as_f32(q->scale, scale), .G = q->tensor_amax};
    return q->two_level || q->scale == MXC_F32 ? evaluate(q, q->rules->decoded_scale, v) : v.s;
}

/* Moved by far less than any fp32 step, a tie is one no more, and nothing else changes. */
static void break_tie(mpfr_ptr value, tie_rule ties) {
    if (ties != TIES_EVEN && mpfr_regular_p(value))
        ((ties == TIES_AWAY) == (mpfr_sgn(value) > 0) ? mpfr_nextabove : mpfr_nextbelow)(value);
}

static uint32_t rounded_code(const quantizer *q, mpfr_ptr value) {
    const uint32_t sign_bit = format_sign_bit(q->element);
    break_tie(value, (tie_rule)q->rules->ties);
    if (q->element == MXC_INT8 && q->rules->int8_reaches_minus_2 && mpfr_number_p(value) &&
        mpfr_cmp_si_2exp(value, -255, -7) <= 0)
        return sign_bit;
    const bool overflows = q->may_overflow && q->rules->overflows && format_has_nan(q->element);
    const uint32_t code = format_encode(q->element, value, overflows ? OVERFLOW_TO_INF : SATURATE);
    const bool is_minus_zero = code == sign_bit && !format_is_nan(q->element, code);
    return is_minus_zero && q->rules->zeros == ZEROS_POSITIVE ? 0 : code;
}

/* Zero stays zero whatever the factor is, so a zero scale invents no NaN. */
uint32_t quantizer_element(const quantizer *q, uint32_t x, uint32_t factor) {
    REAL(value);
    REAL(by);
    format_decode(value, MXC_F32, flushed(q, x));
    format_decode(by, MXC_F32, factor);
    if (!mpfr_zero_p(value))
        (quantizer_divides(q) ? mpfr_div : mpfr_mul)(value, value, by, MPFR_RNDN);
    else if (q->rules->zeros >= ZERO_INPUTS_POSITIVE)
        mpfr_set_zero(value, q->rules->zeros == ZERO_INPUTS_POSITIVE ? 1 : -1);
    /* For MX the fp32 product is exact wherever it matters, so that rounds only once. */
    round_to_f32(value);
    if (q->rules->rounds_to_input)
        format_decode(value, q->input, format_encode(q->input, value, OVERFLOW_TO_INF));
    return rounded_code(q, value);
}

uint32_t quantizer_decode(const quantizer *q, uint32_t code, uint32_t decoded_scale,
                          mxc_format out) {
    REAL(value);
    REAL(multiplier);
    format_decode(value, q->element, code);
    format_decode(multiplier, MXC_F32, flushed(q, decoded_scale));
    mpfr_mul(value, value, multiplier, MPFR_RNDN);
    format_decode(value, MXC_F32, flushed(q, format_encode(MXC_F32, value, OVERFLOW_TO_INF)));
    if (mpfr_zero_p(value) && q->rules->zeros == ZEROS_POSITIVE)
        mpfr_set_zero(value, 1);
    return format_encode(out, value, OVERFLOW_TO_INF);
}

uint32_t quantize_block(const quantizer *q, const uint32_t *x, int count, uint8_t *codes) {
    uint32_t amax = 0;
    for (int i = 0; i < count; i++) {
        const uint32_t magnitude = x[i] & F32_ALL_BUT_SIGN;
        if (magnitude > amax && !(magnitude > F32_INFINITY && quantizer_skips_nan(q)))
            amax = magnitude;
    }
    const uint32_t scale = quantizer_scale(q, amax);
    const uint32_t factor = quantizer_factor(q, scale, &amax);
    const bool has_nan_scale = format_is_nan(q->scale, scale);
    for (int i = 0; i < count; i++)
        codes[i] = (uint8_t)(has_nan_scale ? 0 : quantizer_element(q, x[i], factor));
    return scale;
}

/* Sampled at four points of every binade: a formula could still dip between them. */
static bool scales_rise(const quantizer *q, const char *section, error *err) {
    double last = 0;
    for (uint32_t amax = 0; amax < F32_INFINITY; amax += F32_SMALLEST_NORMAL / 4) {
        const double rising = format_to_double(q->scale, quantizer_rising_scale(q, amax));
        if (!(rising >= last) || !isfinite(format_to_double(q->scale, quantizer_scale(q, amax))))
            return FAIL(err, "in %s, a block whose amax is %g gets a scale that is %s", section,
                        f32_from_bits(amax),
                        rising < last ? "less than a smaller one's" : "not finite");
        last = rising;
    }
    return true;
}

bool check_section(const convention *rules, section_id section, error *err) {
    quantizer q = {section == SECTION_MXFP4 || section == SECTION_NVFP4 ? MXC_E2M1 : MXC_E4M3,
                   section < SECTION_NVFP4    ? MXC_E8M0
                   : section == SECTION_NVFP4 ? MXC_UE4M3
                                              : MXC_F32,
                   &rules->of[section], .rule = RULE_RCEIL};
    if (!scales_rise(&q, section_names[section], err))
        return false;
    q.power_of_two = q.scale == MXC_F32;
    q.two_level = q.scale == MXC_UE4M3;
    q.tensor_amax = F32_ONE;
    return q.scale == MXC_E8M0 || scales_rise(&q, section_names[section], err);
}
