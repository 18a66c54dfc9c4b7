/*
 * The two patterns whose elements are each a cheap hash of their place, so that a hunt can make
 * them and check their results on a GPU. They are computed alike there and on the CPU.
 */
#ifndef SUITES_DATA_HASHED_H
#define SUITES_DATA_HASHED_H

#include "suites/data/exhaustive.h"

SHARED_FN uint32_t hash_at(uint32_t salt, int64_t row, int64_t index) {
    return scramble(scramble(salt + (uint32_t)row + (uint32_t)(row >> 32)) + (uint32_t)index);
}

/* data=scattered, for one operand: 1 and -1 among zeros, under scales of 2 and 4. */
typedef struct scatter {
    uint32_t element_salt, scale_salt;
    uint32_t density; /* out of 2^16 */
    int64_t k;
} scatter;

/* Most faults of K lie at its ends, so no element is zero there. */
enum { DENSE_HEAD = 8, DENSE_TAIL = 64 };

SHARED_FN int scattered_sign(const scatter *s, int64_t row, int64_t k) {
    const uint32_t bits = hash_at(s->element_salt, row, k);
    if (bits >> 16 >= s->density && k >= DENSE_HEAD && k < s->k - DENSE_TAIL)
        return 0;
    return bits & 1 ? -1 : 1;
}

SHARED_FN int scattered_exponent(const scatter *s, int64_t band, int64_t block) {
    return 1 + (int)(hash_at(s->scale_salt, band, block) >> 31);
}

/* data=hashed. Its first element is the largest, whatever the shape. */
#define HASHED_AMAX 0x41800000U

/* As fp32 bits, of which a format keeps that many. Sizes vary by 16 elements, along both axes. */
SHARED_FN uint32_t hashed_value(uint32_t salt, int fraction_bits, int64_t row, int64_t col) {
    if (row == 0 && col == 0)
        return HASHED_AMAX;
    const uint32_t bits = hash_at(salt, row, col);
    const uint32_t exponent = 121 - (bits >> 23 & 3) +
                              (hash_at(salt + 0x55555555U, row, col >> 4) >> 30) +
                              (hash_at(salt + 0xAAAAAAAAU, row >> 4, col) >> 30);
    const int dropped = 23 - fraction_bits;
    return (bits & 0x807FFFFFU) >> dropped << dropped | exponent << 23;
}

/* Of such a value, in f32, bf16 or f16. */
SHARED_FN uint32_t hashed_code(uint32_t value, int fraction_bits) {
    if (fraction_bits != 10)
        return value >> (23 - fraction_bits);
    return (value >> 16 & 0x8000) | (((value & F32_ALL_BUT_SIGN) >> 13) - (112 << 10));
}

#endif
