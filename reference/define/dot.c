#include "reference/define/dot.h"

/* Scaled operands have their bits between 2^-298 and 2^256, and MAX_K is 2^20. */
enum { SUM_PRECISION = 2 * (298 + 256) + 21 };

static void decode(mpfr_ptr value, const operand *x, int64_t row, int64_t k) {
    format_decode(value, x->codes.format, matrix_element(&x->codes, row, k));
    mpfr_mul_d(value, value, operand_scale(x, row, k), MPFR_RNDN);
    mpfr_mul_d(value, value, operand_alpha_at(x, row), MPFR_RNDN);
}

double exact_dot(const operand *a, int64_t row, const operand *b, int64_t col) {
    MPFR_DECL_INIT(sum, SUM_PRECISION);
    REAL(left);
    REAL(right);
    mpfr_set_zero(sum, 1);
    for (int64_t k = 0; k < a->length; k++) {
        decode(left, a, row, k);
        decode(right, b, col, k);
        mpfr_fma(sum, left, right, sum, MPFR_RNDN);
    }
    const double cut = mpfr_get_d(sum, MPFR_RNDZ);
    const bool inexact = mpfr_number_p(sum) && mpfr_cmp_d(sum, cut) != 0;
    return double_of(double_bits(cut) | inexact);
}
