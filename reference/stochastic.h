/* Stochastic rounding: the two codes that a scaled value may take, and how often each. */
#ifndef REFERENCE_STOCHASTIC_H
#define REFERENCE_STOCHASTIC_H

#include <math.h>

#include "reference/format.h"
#include "reference/lookup.h"

typedef struct neighbours {
    uint32_t inner; /* the code toward zero, with the value's sign; the outer one is the next */
    double chance;  /* of the outer one: 0 for a value that is exact, or saturates */
} neighbours;

/* The plain MPFR definition, for the fp32 product of x and the multiplier, which is not NaN. */
neighbours e2m1_neighbours_by_definition(uint32_t x, uint32_t multiplier);

/* The same on the CPU's own fp32 arithmetic. `values` are those of E2M1's codes. */
static inline neighbours e2m1_neighbours(const double *values, float scaled) {
    const double magnitude = fabsf(scaled);
    uint32_t inner = 0;
    for (int code = 1; code < FP4_MAGNITUDES; code++)
        inner += magnitude >= values[code];
    const double chance = inner + 1 == FP4_MAGNITUDES
                              ? 0
                              : (magnitude - values[inner]) / (values[inner + 1] - values[inner]);
    return (neighbours){inner + (signbit(scaled) ? FP4_MAGNITUDES : 0), chance};
}

#endif
