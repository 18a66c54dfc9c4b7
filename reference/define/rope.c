#include "reference/define/rope.h"

double rotation_by_definition(fma_variant variant, double x, double c, double y, double s) {
    /* Enough for the exact sum of any two fp32 products. */
    MPFR_DECL_INIT(sum, 640);
    REAL(cos_term);
    REAL(sin_term);
    mpfr_set_d(cos_term, x, MPFR_RNDN);
    mpfr_mul_d(cos_term, cos_term, c, MPFR_RNDN);
    mpfr_set_d(sin_term, y, MPFR_RNDN);
    mpfr_mul_d(sin_term, sin_term, s, MPFR_RNDN);
    if (variant != FUSE_COS)
        round_to_f32(cos_term);
    if (variant != FUSE_SIN)
        round_to_f32(sin_term);
    mpfr_add(sum, cos_term, sin_term, MPFR_RNDN);
    return mpfr_get_flt(sum, MPFR_RNDN);
}

/* 10000^(-j/32), slowed 40 times from pair 23 on, and by a ramp from pair 10 to there. */
static void set_frequency(mpfr_ptr frequency, long pair) {
    enum { RAMP_START = 10, RAMP_LENGTH = 13, FACTOR = 40 };
    const long along = pair < RAMP_START ? 0 : pair - RAMP_START;
    const long ramp = along < RAMP_LENGTH ? along : RAMP_LENGTH;
    mpfr_set_si_2exp(frequency, -pair, -5, MPFR_RNDN);
    mpfr_ui_pow(frequency, 10000, frequency, MPFR_RNDN);
    mpfr_mul_si(frequency, frequency, FACTOR * (RAMP_LENGTH - ramp) + ramp, MPFR_RNDN);
    mpfr_div_si(frequency, frequency, FACTOR * RAMP_LENGTH, MPFR_RNDN);
}

double yarn_frequency(long pair) {
    REAL(frequency);
    set_frequency(frequency, pair);
    return mpfr_get_d(frequency, MPFR_RNDN);
}

uint32_t yarn_by_definition(bool sines, int64_t token, long pair) {
    REAL(value);
    set_frequency(value, pair);
    mpfr_mul_si(value, value, token, MPFR_RNDN);
    (sines ? mpfr_sin : mpfr_cos)(value, value, MPFR_RNDN);
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
    return format_encode(MXC_BF16, value, SATURATE);
}
