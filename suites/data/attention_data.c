/*
 * Queries, keys and values that pin down attention's answer, at the usual scale. Each key has a
 * code of ones and minus ones that its position decides, so a query can pick it out by having the
 * same.
 */
#include <math.h>

#include "common/util.h"
#include "suites/data/hashed.h"
#include "suites/data/step_data.h"

static double code_of(const input_terms *t, int64_t key, int64_t col) {
    return hash_at(hashed_salt(t->seed), key, col) & 1 ? -1 : 1;
}

/* On or beside an edge of a mask or a tile, so that it may be a masked decoy; or else any. */
static int64_t chosen_key(const input_terms *t, token own, uint32_t bits) {
    const int64_t diagonal = own.position + own.keys - own.queries;
    const int64_t reach =
        (int64_t)lesser(t->constants[(bits >> 5 & 63) % (uint32_t)t->constant_count], 0x1p30);
    const int64_t any = (bits >> 11) % max64(own.keys, 1);
    const int64_t places[] = {diagonal,
                              own.position,
                              diagonal - reach,
                              (bits & 32 ? diagonal : own.position) + (bits & 64 ? reach : -reach),
                              bits & 32 ? 0 : own.keys - 1,
                              any / 16 * 16,
                              any,
                              any};
    static const int beside[] = {0, 0, 1, -1};
    return max64(min64(places[bits & 7] + beside[bits >> 3 & 3], own.keys - 1), 0);
}

static bool is_hot(token own) {
    const int64_t places[] = {0, own.keys - 1, own.keys / 3};
    return own.position == places[scramble((uint32_t)(own.keys + own.queries)) % 3];
}

/* The largest that a key of `rising` or `hot` is. */
#define PEAK 4.0

static double query_value(const input_terms *t, token own, uint32_t bits, int64_t col) {
    enum { WINNING_LOGIT = 24 };
    const double unit = 1 / sqrt((double)t->cols);
    const double needle = code_of(t, chosen_key(t, own, bits), col);
    switch (t->pattern) {
    case PATTERN_NEEDLE:
        return WINNING_LOGIT * unit * needle;
    case PATTERN_PAIR:
        return WINNING_LOGIT * unit *
               (needle + 0.875 * code_of(t, chosen_key(t, own, scramble(bits)), col));
    case PATTERN_RISING:
        return (bits & 1 ? -1 : 1) * (2 << (bits >> 1) % 5) * unit / PEAK * code_of(t, 0, col);
    case PATTERN_HOT:
        return (5 + bits % 64 / 10.0) * unit / PEAK * code_of(t, 0, col);
    default:
        return 0;
    }
}

static double key_value(const input_terms *t, token own, int64_t col) {
    if (t->pattern == PATTERN_RISING)
        return PEAK * (double)(own.position + 1) / (double)max64(own.keys, 1) * code_of(t, 0, col);
    if (t->pattern == PATTERN_HOT)
        return is_hot(own) ? PEAK * code_of(t, 0, col) : 0;
    return code_of(t, own.position, col);
}

/* Where the strongest key's value is zero, an output shows the weaker ones' weights alone. */
double attention_value(const input_terms *t, token own, uint32_t of_row, int64_t col,
                       double normal) {
    if (t->role != VALUES)
        return t->role == QUERIES ? query_value(t, own, of_row, col) : key_value(t, own, col);
    if (t->pattern == PATTERN_HOT)
        return is_hot(own) && col % 2 ? 0 : 1;
    if (t->pattern == PATTERN_FLAT)
        return col == own.position % t->cols ? 1 + (of_row & 3) : 0;
    const uint32_t bits = hash_at(of_row, 0, col);
    if (t->pattern == PATTERN_NEEDLE)
        return bits & 7 ? normal : 0;
    return bits & 1 ? 0.25 + fabs(normal) : 0;
}
