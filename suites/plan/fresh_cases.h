/* The random cases of a hunt. */
#ifndef SUITES_PLAN_FRESH_CASES_H
#define SUITES_PLAN_FRESH_CASES_H

#include "suites/plan/contracts.h"

typedef struct draw_terms {
    const case_pins *pins;
    double most_work;
    int pattern;  /* or KEY_UNSET, for any that is not exhaustive */
    int variants; /* that the kernel has been seen to have */
} draw_terms;

/* Each changes a complete case with no text, which is then to be settled. */

/* Its shape and its swept keys, where they are not pinned. */
void draw_case(test_case *c, const draw_terms *terms, uint64_t *dice);

/* One of its sizes, to another that is as well aligned. */
void draw_neighbour(test_case *c, const draw_terms *terms, uint64_t *dice);

/* Its shape, so that some tensor has just under or just over 2^31 elements. */
void draw_near_limit(test_case *c, uint64_t *dice);

#endif
