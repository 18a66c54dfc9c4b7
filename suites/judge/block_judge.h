/* Judges one block of an output against the enclosures of its values. */
#ifndef SUITES_JUDGE_BLOCK_JUDGE_H
#define SUITES_JUDGE_BLOCK_JUDGE_H

#include "suites/graph/blocks.h"
#include "suites/judge/bit_judge.h"

/* Adds its errors against the exact values; with NULL for those, against the centres. */
void measure_block(const enclosed_output *out, const enclosed_block *block, const double *exact,
                   const mxc_tensor *actual, sum_errors *errors);

/*
 * Stores in `matrices` what is expected: the kernel's own result, wherever both launches gave an
 * allowed one. Returns whether the first launch did throughout.
 */
bool settle_block(const enclosed_output *out, const enclosed_block *block,
                  const mxc_tensor *const *actual, const mxc_tensor *matrices, sum_errors *errors);

#endif
