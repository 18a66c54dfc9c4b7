#include "reference/define/function.h"

#include <math.h>

const function_info functions[FN_COUNT] = {
    [FN_COPY] = {NULL, 1, 0, 0, true},
    [FN_NEGATE] = {NULL, 1, 0, 0, true},
    [FN_ABS] = {"abs", 1, 0, 0, true},
    [FN_SQUARE] = {NULL, 1, 0, 0, true},
    [FN_SQRT] = {"sqrt", 1, 0, 0, false},
    [FN_RSQRT] = {"rsqrt", 1, 0, 0, false},
    [FN_EXP] = {"exp", 1, 0, 0, false},
    [FN_EXP2] = {"exp2", 1, 0, 0, true},
    [FN_LOG] = {"log", 1, 0, 0, false},
    [FN_LOG2] = {"log2", 1, 0, 0, false},
    [FN_TANH] = {"tanh", 1, 0, 0, false},
    [FN_ERF] = {"erf", 1, 0, 0, false},
    [FN_SIGMOID] = {"sigmoid", 1, 0, 0, false},
    [FN_SIN] = {"sin", 1, 0, 0, false},
    [FN_COS] = {"cos", 1, 0, 0, false},
    [FN_FLOOR] = {"floor", 1, 0, 0, true},
    [FN_RINT] = {"rint", 1, 0, 0, true},
    [FN_CENTRE] = {"_centre", 1, 0, 0, true},
    [FN_ROUND] = {"round", 1, 1, 1, false},
    [FN_MAYBE_ROUND] = {"maybe", 1, 1, 1, false},
    [FN_CHOP] = {"chop", 1, 1, 1, false},
    [FN_ENCODE] = {"encode", 1, 1, 1, true},
    [FN_DECODE] = {"decode", 1, 1, 1, false},
    [FN_ADD] = {NULL, 2, 0, 0, true},
    [FN_SUBTRACT] = {NULL, 2, 0, 0, true},
    [FN_MULTIPLY] = {NULL, 2, 0, 0, true},
    [FN_DIVIDE] = {NULL, 2, 0, 0, false},
    [FN_MIN] = {"min", 2, 0, 0, true},
    [FN_MAX] = {"max", 2, 0, 0, true},
    [FN_LESS] = {NULL, 2, 0, 0, true},
    [FN_LESS_EQUAL] = {NULL, 2, 0, 0, true},
    [FN_EQUAL] = {NULL, 2, 0, 0, true},
    [FN_AND] = {NULL, 2, 0, 0, true},
    [FN_OR] = {NULL, 2, 0, 0, true},
    [FN_XOR] = {NULL, 2, 0, 0, true},
    [FN_WHERE] = {"where", 3, 0, 0, true},
    [FN_SUM] = {"sum", 1, 0, 2, true},
    [FN_AMAX] = {"amax", 1, 0, 2, true},
    [FN_ARGMAX] = {"argmax", 1, 0, 2, true},
    [FN_WEIGHTS] = {"weights", 1, 2, 2, false},
    [FN_MATMUL] = {NULL, 2, 0, 0, true},
    [FN_RESHAPE] = {"reshape", 1, 0, MAX_AXES, true},
    [FN_EXPAND] = {"expand", 1, 0, MAX_AXES, true},
    [FN_PERMUTE] = {"permute", 1, 0, MAX_AXES, true},
    [FN_TRANSPOSE] = {"transpose", 1, 0, 0, true},
    [FN_SLICE] = {"slice", 1, 3, 4, true},
    [FN_CONCAT] = {"concat", 2, 1, 1, true},
    [FN_GATHER] = {"gather", 2, 1, 1, true},
    [FN_SIZE] = {"size", 1, 0, 2, true},
    [FN_ARANGE] = {"arange", 0, 1, 1, true},
    [FN_INPUT] = {NULL, 0, 0, MAX_AXES, false},
};

static void define_rounding(function_id id, mxc_format format, mpfr_ptr result, mpfr_srcptr x) {
    /* Cut to 64 bits with a sticky last one, x rounds to any format as it would itself. */
    REAL(odd);
    if (mpfr_set(odd, x, MPFR_RNDZ) && mpfr_min_prec(odd) < WORKING_PRECISION)
        (mpfr_sgn(odd) > 0 ? mpfr_nextabove : mpfr_nextbelow)(odd);
    const uint32_t code = format_encode(format, odd, format_overflow(format));
    format_decode(result, format, code);
    if (id == FN_CHOP && mpfr_cmpabs(result, x) > 0)
        format_decode(result, format, code - 1);
    if (id == FN_ENCODE)
        mpfr_set_ui(result, code, MPFR_RNDN);
    if (mpfr_nan_p(x))
        mpfr_set_nan(result);
}

static void define_bits(function_id id, mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y) {
    const long a = mpfr_get_si(x, MPFR_RNDZ);
    const long b = mpfr_get_si(y, MPFR_RNDZ);
    mpfr_set_si(result, id == FN_AND ? a & b : id == FN_OR ? a | b : a ^ b, MPFR_RNDN);
}

static void define_binary(function_id id, mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y) {
    static int (*const arithmetic[FN_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        [FN_ADD] = mpfr_add,    [FN_SUBTRACT] = mpfr_sub, [FN_MULTIPLY] = mpfr_mul,
        [FN_DIVIDE] = mpfr_div, [FN_MIN] = mpfr_min,      [FN_MAX] = mpfr_max};
    static int (*const comparisons[FN_COUNT])(mpfr_srcptr, mpfr_srcptr) = {
        [FN_LESS] = mpfr_less_p, [FN_LESS_EQUAL] = mpfr_lessequal_p, [FN_EQUAL] = mpfr_equal_p};
    if (comparisons[id])
        mpfr_set_si(result, comparisons[id](x, y) != 0, MPFR_RNDN);
    else if (mpfr_unordered_p(x, y)) /* as in PyTorch, min and max keep a NaN too */
        mpfr_set_nan(result);
    else if (arithmetic[id])
        arithmetic[id](result, x, y, MPFR_RNDN);
    else
        define_bits(id, result, x, y);
}

void function_define(function_id id, mxc_format format, mpfr_ptr result, const mpfr_srcptr *x) {
    static int (*const unary[FN_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [FN_COPY] = mpfr_set,   [FN_NEGATE] = mpfr_neg, [FN_ABS] = mpfr_abs,
        [FN_SQUARE] = mpfr_sqr, [FN_SQRT] = mpfr_sqrt,  [FN_RSQRT] = mpfr_rec_sqrt,
        [FN_EXP] = mpfr_exp,    [FN_EXP2] = mpfr_exp2,  [FN_LOG] = mpfr_log,
        [FN_LOG2] = mpfr_log2,  [FN_TANH] = mpfr_tanh,  [FN_ERF] = mpfr_erf,
        [FN_SIN] = mpfr_sin,    [FN_COS] = mpfr_cos,    [FN_FLOOR] = mpfr_rint_floor,
        [FN_RINT] = mpfr_rint,  [FN_CENTRE] = mpfr_set};
    if (unary[id]) {
        unary[id](result, x[0], MPFR_RNDN);
    } else if (id == FN_SIGMOID) {
        mpfr_neg(result, x[0], MPFR_RNDN);
        mpfr_exp(result, result, MPFR_RNDN);
        mpfr_add_ui(result, result, 1, MPFR_RNDN);
        mpfr_ui_div(result, 1, result, MPFR_RNDN);
    } else if (id == FN_WHERE) {
        mpfr_set(result, x[mpfr_zero_p(x[0]) ? 2 : 1], MPFR_RNDN);
    } else if (id == FN_DECODE) {
        format_decode(result, format, (uint32_t)mpfr_get_ui(x[0], MPFR_RNDZ));
    } else if (functions[id].operands == 1) {
        define_rounding(id, format, result, x[0]);
    } else {
        define_binary(id, result, x[0], x[1]);
    }
}
