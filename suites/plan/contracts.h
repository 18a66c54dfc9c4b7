/* What --case leaves open for generated cases, and random contracts within that. */
#ifndef SUITES_PLAN_CONTRACTS_H
#define SUITES_PLAN_CONTRACTS_H

#include "suites/plan/sizes.h"

/* A --case, or an operation with no key set. */
typedef struct case_pins {
    test_case c;
    bool is_contract; /* so the keys that are not swept keep their defaults */
} case_pins;

/* `key` is a place among the operation's keys. */
static inline bool is_pinned(const case_pins *pins, int key) {
    return pins->c.value[key].text ||
           (pins->is_contract && !(pins->c.syntax.keys[key].flags & SWEPT));
}

static inline bool has_pinned_shape(const case_pins *pins) {
    return pins->c.shape_kind != SHAPE_UNSET;
}

/* Completes a case that has no text yet: at the pinned shape, or else as case_settle does. */
bool settle_under(const case_pins *pins, test_case *c);

/* Complete but for their texts. */
typedef struct case_list {
    test_case *items; /* for the caller to free */
    int count;
} case_list;

void case_list_add(case_list *list, const test_case *c);

/* SplitMix64: a number below `count`, which is the same on every machine. */
static inline int64_t pick(uint64_t *state, int64_t count) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (int64_t)((bits ^ bits >> 31) % (uint64_t)count);
}

/* The one in which a misplaced or dropped element shows best, unless another is pinned. */
key_value sharpest_data(const case_pins *pins);

/*
 * Up to `most` contracts, at a shape of whole tiles and with the sharpest data. The first has the
 * defaults, if that is a contract. Those near it come up most, and so may come up again.
 */
case_list draw_contracts(const case_pins *pins, int most, int tries, error *why_none);

#endif
