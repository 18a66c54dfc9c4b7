/* Judges the outputs of an operation that a file defines, and looks for the change that explains
 * them. */
#ifndef SUITES_JUDGE_PROGRAM_JUDGE_H
#define SUITES_JUDGE_PROGRAM_JUDGE_H

#include "suites/graph/computed.h"
#include "suites/judge/diagnosis.h"

/* It leaves the tile as judge_sums does. Fails only if the reference differs from MPFR. */
bool judge_program(tile *part, const arithmetic *how, const mxc_tensor *first,
                   const mxc_tensor *second, sum_errors *errors);

/* For a tile with differences. */
void weigh_mutants(evidence *seen, const tile *part, const arithmetic *how,
                   const mxc_tensor *actual);

#endif
