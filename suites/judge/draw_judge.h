/* Judges stochastic rounding, whatever random numbers a kernel uses. See docs/training.md. */
#ifndef SUITES_JUDGE_DRAW_JUDGE_H
#define SUITES_JUDGE_DRAW_JUDGE_H

#include "reference/enclose/draws.h"
#include "suites/graph/operation.h"

/* Each draw counts in one stratum of each of the first kinds. */
enum {
    OVERALL = 0,
    BY_CHANCE = OVERALL + 1,
    BY_CODE = BY_CHANCE + 8,
    BY_COLUMN = BY_CODE + 16,
    BY_ROW = BY_COLUMN + 32,
    TO_THE_FARTHER = BY_ROW + 32, /* here a hit is the farther neighbour, not the outer one */
    /* From here on, a hit is two draws that differ: of one element, or of two that lie 2^n apart.
     */
    BETWEEN_SEEDS,
    BETWEEN_COLUMNS,
    BETWEEN_ROWS = BETWEEN_COLUMNS + 13,
    STRATA = BETWEEN_ROWS + 9
};

/* Start it zeroed. */
typedef struct draw_judge {
    draw_tally tally[STRATA];
    bool has_power; /* rounding to nearest would have failed */
} draw_judge;

/*
 * Counts each of a kernel's codes that is a neighbour of its value, and replaces it by the expected
 * one, so that judge_output finds just the others. Two sets of matrices are from two seeds.
 */
void judge_draws(draw_judge *judge, const tile *part, const node *n, const mxc_tensor *first,
                 const mxc_tensor *second);

/* Tests the frequencies so far, and starts afresh: another round would repeat the same draws. */
void conclude_draws(draw_judge *judge, case_result *result);

#endif
