#include "reference/define/formula.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"

/* It limits the parser's recursion. */
enum { LONGEST_FORMULA = 200 };

static const char all_letters[] = "aGSsr";

/* Each function that takes one returns false with `at` on the character that it cannot take. */
typedef struct parser {
    const char *at, *letters;
    const formula_variables *variables;
} parser;

static bool read_sum(parser *p, mpfr_ptr value);

static void read_number(parser *p, mpfr_ptr value) {
    char *end = NULL;
    mpfr_set_flt(value, (float)strtod(p->at, &end), MPFR_RNDN);
    p->at = end;
}

static bool read_letter(parser *p, mpfr_ptr value) {
    const formula_variables *v = p->variables;
    const uint32_t bits[] = {v->a, v->G, v->S, v->s, v->r};
    const mxc_format largest_of[] = {v->element, MXC_F32, v->input};
    static const char largest[] = "MFL";
    if (*p->at == 'E')
        mpfr_set_ui_2exp(value, 1, -format_of(v->input)->fraction_bits, MPFR_RNDN);
    else if (*p->at && strchr(largest, *p->at)) {
        const mxc_format format = largest_of[strchr(largest, *p->at) - largest];
        format_decode(value, format, format_max_code(format));
    } else if (*p->at && strchr(p->letters, *p->at))
        format_decode(value, MXC_F32, bits[strchr(all_letters, *p->at) - all_letters]);
    else
        return false;
    p->at++;
    return true;
}

static void to_power_of_two(mpfr_ptr value, bool upward) {
    if (!mpfr_regular_p(value))
        return;
    const long below = mpfr_get_exp(value) - 1;
    mpfr_set_ui_2exp(value, 1, below + (upward && mpfr_cmp_ui_2exp(value, 1, below) > 0),
                     MPFR_RNDN);
}

/* Ties go up, as they do where a kernel adds half a step to the bits, and masks the rest. */
static void to_fraction_bits(mpfr_ptr value, mpfr_srcptr count) {
    if (!mpfr_regular_p(value))
        return;
    const long shift =
        (long)min64(max64(mpfr_get_si(count, MPFR_RNDN), 0), 23) + 1 - mpfr_get_exp(value);
    mpfr_mul_2si(value, value, shift, MPFR_RNDN);
    mpfr_round(value, value);
    mpfr_mul_2si(value, value, -shift, MPFR_RNDN);
}

static void to_format(mpfr_ptr value, mxc_format format) {
    format_decode(value, format, format_encode(format, value, OVERFLOW_TO_INF));
}

/* Those before CEIL take two arguments. */
typedef enum function {
    MAX,
    MIN,
    FINITE,
    BITS,
    CEIL,
    FLOOR,
    CEIL2,
    FLOOR2,
    LOG2,
    EXP2,
    BF16,
    F16,
    T
} function;

static const char *const function_names[] = {"max(",   "min(",   "finite(", "bits(", "ceil(",
                                             "floor(", "ceil2(", "floor2(", "log2(", "exp2(",
                                             "bf16(",  "f16(",   "T("};

static void apply(function f, mpfr_ptr value, mpfr_srcptr second, mxc_format input) {
    if (f == MAX || f == MIN)
        (f == MAX ? mpfr_max : mpfr_min)(value, value, second, MPFR_RNDN);
    else if (f == FINITE && mpfr_inf_p(value))
        mpfr_set(value, second, MPFR_RNDN);
    else if (f == BITS)
        to_fraction_bits(value, second);
    else if (f == CEIL || f == FLOOR)
        mpfr_rint(value, value, f == CEIL ? MPFR_RNDU : MPFR_RNDD);
    else if (f == CEIL2 || f == FLOOR2)
        to_power_of_two(value, f == CEIL2);
    else if (f == LOG2 || f == EXP2)
        (f == LOG2 ? mpfr_log2 : mpfr_exp2)(value, value, MPFR_RNDN);
    else if (f >= BF16)
        to_format(value, f == T ? input : f == BF16 ? MXC_BF16 : MXC_F16);
    round_to_f32(value);
}

static bool skip(parser *p, char wanted) {
    const bool is_there = *p->at == wanted;
    p->at += is_there;
    return is_there;
}

static bool read_call(parser *p, function f, mpfr_ptr value) {
    REAL(second);
    p->at += strlen(function_names[f]);
    if (!read_sum(p, value) || (f < CEIL && !(skip(p, ',') && read_sum(p, second))))
        return false;
    apply(f, value, second, p->variables->input);
    return skip(p, ')');
}

static bool read_factor(parser *p, mpfr_ptr value) {
    if (isdigit((unsigned char)*p->at)) {
        read_number(p, value);
        return true;
    }
    if (skip(p, '('))
        return read_sum(p, value) && skip(p, ')');
    const bool is_word = *p->at && (isalnum((unsigned char)p->at[1]) || p->at[1] == '(');
    for (int f = 0; is_word && f < COUNT_OF(function_names); f++)
        if (strncasecmp(p->at, function_names[f], strlen(function_names[f])) == 0)
            return read_call(p, (function)f, value);
    return !is_word && read_letter(p, value);
}

static bool read_product(parser *p, mpfr_ptr value) {
    if (!read_factor(p, value))
        return false;
    while (*p->at == '*' || *p->at == '/') {
        const bool multiplies = *p->at++ == '*';
        REAL(factor);
        if (!read_factor(p, factor))
            return false;
        (multiplies ? mpfr_mul : mpfr_div)(value, value, factor, MPFR_RNDN);
        round_to_f32(value);
    }
    return true;
}

static bool read_sum(parser *p, mpfr_ptr value) {
    if (!read_product(p, value))
        return false;
    while (*p->at == '+' || *p->at == '-') {
        const bool adds = *p->at++ == '+';
        REAL(term);
        if (!read_product(p, term))
            return false;
        (adds ? mpfr_add : mpfr_sub)(value, value, term, MPFR_RNDN);
        round_to_f32(value);
    }
    return true;
}

char *formula_tidied(const char *formula) {
    char *tidied = text_copy(formula);
    char *end = tidied;
    for (const char *at = formula; *at; at++)
        if (!isspace((unsigned char)*at))
            *end++ = (char)(*at == ':' ? '/' : *at == ';' ? ',' : *at);
    *end = '\0';
    return tidied;
}

bool formula_is_factor(const char *formula) {
    int depth = 0;
    for (const char *at = formula; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth == 0 && strchr("+-*/", *at))
            return false;
    }
    return true;
}

bool formula_check(const char *formula, const char *letters, error *err) {
    if (strlen(formula) > LONGEST_FORMULA)
        return FAIL(err, "a formula is over the limit of %d characters", LONGEST_FORMULA);
    parser p = {formula, letters, &(formula_variables){0}};
    REAL(value);
    if (read_sum(&p, value) && !*p.at)
        return true;
    if (!*p.at)
        return FAIL(err, "'%s' ends too soon", formula);
    return FAIL(err,
                "'%s' goes wrong at '%s': it may have numbers, the letters '%sMFLE', +, -, *, /, "
                "brackets, and "
                "max, min, finite, bits, ceil, floor, ceil2, floor2, log2, exp2, bf16, f16 and T",
                formula, p.at, letters);
}

uint32_t formula_evaluate(const char *formula, const formula_variables *variables) {
    parser p = {formula, all_letters, variables};
    REAL(value);
    if (!read_sum(&p, value) || *p.at)
        internal_error("a formula that was not checked is malformed");
    return format_encode(MXC_F32, value, OVERFLOW_TO_INF);
}
