/* The exponential, in a form that vectorises and gives the same bits on every machine. */
#ifndef REFERENCE_FAST_VECTOR_EXP_H
#define REFERENCE_FAST_VECTOR_EXP_H

#include "common/util.h"
#include "reference/define/bits.h"

/* Within 2^-51 of e^x for |x| up to 700, and 0 or Inf beyond. */
ALWAYS_INLINE double vector_exp(double x) {
    /* Adding this leaves a whole number in the low bits. */
    const double shifter = 0x1.8p52 + 1023;
    const double within = lesser(700, greater(-700, x));
    const double shifted = within * M_LOG2E + shifter;
    const double whole = shifted - shifter;
    /* The first part of log(2) is short enough for its multiples to be exact. */
    const double r = within - whole * 0x1.62e42feep-1 - whole * 0x1.a39ef35793c76p-33;
    /* Taylor's series, whose next term is under 2^-57 for |r| up to log(2) / 2. */
    const double r2 = r * r;
    const double r4 = r2 * r2;
    const double early = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double late =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    const double series = 1 + (r + r2 * (early + r4 * (middle + r4 * late)));
    const double y = series * double_of(double_bits(shifted) << 52);
    return x < -700 ? 0 : x > 700 ? (double)INFINITY : y;
}

#endif
