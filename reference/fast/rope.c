#include "reference/fast/rope.h"

#include <math.h>

static uint32_t nearest_bf16(double value) {
    int exponent = 0;
    const double significand = nearbyint(ldexp(frexp(value, &exponent), 8));
    const union {
        float value;
        uint32_t bits;
    } rounded = {(float)ldexp(significand, exponent - 8)};
    return rounded.bits >> 16;
}

/* The angle has two roundings of 2^-53. The rest of the slack is for the C library's sin and cos.
 */
static uint32_t yarn_entry(bool sines, int64_t token, long pair, double frequency) {
    const double angle = (double)token * frequency;
    const double value = sines ? sin(angle) : cos(angle);
    const double slack = (angle + 1) * 0x1p-48;
    const uint32_t code = nearest_bf16(value - slack);
    return code == nearest_bf16(value + slack) ? code : yarn_by_definition(sines, token, pair);
}

void fill_yarn_table(const mxc_tensor *table, bool sines, int64_t first) {
    enum { PAIRS = ROTARY_WIDTH / 2 };
    double frequencies[PAIRS];
    for (long pair = 0; pair < PAIRS; pair++)
        frequencies[pair] = yarn_frequency(pair);
#pragma omp parallel for if (table->rows > 256)
    for (int64_t row = 0; row < table->rows; row++)
        for (long pair = 0; pair < PAIRS; pair++) {
            const uint32_t code = yarn_entry(sines, first + row, pair, frequencies[pair]);
            matrix_set(table, row, pair, code);
            matrix_set(table, row, pair + PAIRS, code);
        }
}
