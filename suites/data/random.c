/* Normal data and its variations, from a quantile table made by MPFR and integer arithmetic. */
#include "common/util.h"
#include "reference/format.h"
#include "suites/data/elements.h"

/* Tail probabilities are tabulated like floats: 8 steps in each of 32 octaves. */
enum { STEP_BITS = 3, STEPS = 1 << STEP_BITS, KNOTS = 32 * STEPS + 1, POINT = 28 };

/* The z, times 2^POINT, that |N(0,1)| exceeds with each tabulated probability. */
static uint32_t quantiles[KNOTS];

static void fill_quantiles(void) {
    enum { NEWTON_STEPS = 4 };
    REAL(u); /* z / sqrt(2) */
    REAL(step);
    REAL(slope);
    REAL(half_root_pi);
    mpfr_const_pi(half_root_pi, MPFR_RNDN);
    mpfr_sqrt(half_root_pi, half_root_pi, MPFR_RNDN);
    mpfr_div_2ui(half_root_pi, half_root_pi, 1, MPFR_RNDN);
    mpfr_set_zero(u, 1);
    for (int knot = KNOTS - 2; knot >= 0; knot--) {
        REAL(probability);
        mpfr_set_ui_2exp(probability, (unsigned long)(STEPS + knot % STEPS),
                         knot / STEPS - 32 - STEP_BITS, MPFR_RNDN);
        for (int i = 0; i < NEWTON_STEPS; i++) {
            mpfr_erf(step, u, MPFR_RNDN);
            mpfr_ui_sub(step, 1, step, MPFR_RNDN);
            mpfr_sub(step, step, probability, MPFR_RNDN);
            mpfr_sqr(slope, u, MPFR_RNDN);
            mpfr_exp(slope, slope, MPFR_RNDN);
            mpfr_mul(step, step, slope, MPFR_RNDN);
            mpfr_fma(u, step, half_root_pi, u, MPFR_RNDN);
        }
        mpfr_sqrt_ui(step, 2, MPFR_RNDN);
        mpfr_mul(step, step, u, MPFR_RNDN);
        mpfr_mul_2ui(step, step, POINT, MPFR_RNDN);
        quantiles[knot] = (uint32_t)mpfr_get_ui(step, MPFR_RNDN);
    }
    mpfr_free_cache();
}

void prepare_normal(generator *g) {
    (void)g;
    if (!quantiles[0])
        fill_quantiles();
}

/* magnitude * 2^(exponent - POINT), cut toward zero and held within the format's range. */
static uint32_t cut_to_format(mxc_format format, uint32_t magnitude, int exponent, bool negative) {
    const int fraction_bits = format == MXC_F32 ? 23 : (format == MXC_BF16 ? 7 : 10);
    const int exponent_bits = format == MXC_F16 ? 5 : 8;
    const int spare = __builtin_clz(magnitude | 1);
    const int biased = 31 - spare + exponent - POINT + (1 << (exponent_bits - 1)) - 1;
    const int64_t significand = (magnitude << spare) >> (31 - fraction_bits);
    const int64_t code = biased > 0 ? ((int64_t)(biased - 1) << fraction_bits) + significand
                                    : significand >> min64(1 - biased, 63);
    const int64_t largest = (((int64_t)(1 << exponent_bits) - 1) << fraction_bits) - 1;
    return (uint32_t)min64(code, largest) | (uint32_t)negative << (exponent_bits + fraction_bits);
}

static uint32_t scaled_normal(const generator *g, uint32_t word, int exponent) {
    const uint32_t tail = word | 1;
    const int spare = __builtin_clz(tail);
    const uint32_t fraction = tail << spare << 1;
    const uint32_t *knot = &quantiles[(31 - spare) * STEPS + (int)(fraction >> (32 - STEP_BITS))];
    const uint64_t between = (uint64_t)(knot[0] - knot[1]) * (fraction << STEP_BITS) >> 32;
    return cut_to_format(g->format, knot[0] - (uint32_t)between, exponent, word & 1);
}

uint32_t normal_element(const generator *g, int64_t row, int64_t col, uint32_t word) {
    (void)row, (void)col;
    return scaled_normal(g, word, 0);
}

/* Each doubling is an eighth as likely, which gives the tail of Student's t with 3 degrees. */
uint32_t heavy_element(const generator *g, int64_t row, int64_t col, uint32_t word) {
    (void)row, (void)col;
    return scaled_normal(g, word, __builtin_clz(scramble(word) | 1) / 3);
}

static uint32_t place_hash(const generator *g, uint32_t purpose, int64_t a, int64_t b) {
    const uint32_t high = (uint32_t)((a >> 32) * 256 + (b >> 32)) + (uint32_t)(g->seed >> 32);
    return scramble(scramble((uint32_t)a + scramble((uint32_t)g->seed + 4 * high + purpose)) +
                    (uint32_t)b);
}

uint32_t outlier_element(const generator *g, int64_t row, int64_t col, uint32_t word) {
    (void)row;
    return scaled_normal(g, word, place_hash(g, 0, 0, col) % 128 == 0 ? 6 : 0);
}

static int spread(uint32_t hash, int reach) {
    return (int)((uint64_t)hash * (uint64_t)(2 * reach + 1) >> 32) - reach;
}

uint32_t varied_element(const generator *g, int64_t row, int64_t col, uint32_t word) {
    /* f16 and NVFP4's scales have a narrow range; past it, all would be zero or saturated. */
    const int tile_reach = g->nvfp4 || g->format == MXC_F16 ? 5 : 110;
    return scaled_normal(g, word,
                         spread(place_hash(g, 1, row >> 5, col >> 5), tile_reach) +
                             spread(place_hash(g, 2, row, col >> 4), 2) +
                             spread(place_hash(g, 3, row >> 4, col), 2));
}
