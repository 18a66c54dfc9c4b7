/* Judges the blocks of an output against the enclosures of their values. */
#ifndef SUITES_JUDGE_BLOCK_JUDGE_H
#define SUITES_JUDGE_BLOCK_JUDGE_H

#include "suites/graph/blocks.h"
#include "suites/judge/bit_judge.h"

typedef struct window_judging {
    const enclosed_output *out;
    const mxc_tensor *const *actual; /* of each launch */
    const mxc_tensor *expected;
    bool measures; /* its errors */
    /* What errors are measured from, with the pitch of its rows; or NULL for the centres. */
    const double *exact;
    int64_t exact_pitch;
} window_judging;

/*
 * Stores what is expected: the kernel's own result, wherever both launches gave an allowed one.
 * Returns whether the first launch did throughout.
 */
bool judge_window(const window_judging *job, const enclosed_window *window, sum_errors *errors);

#endif
