/* The error of a plain implementation, which rounds every step to the output's type. */
#ifndef SUITES_JUDGE_PLAIN_ERROR_H
#define SUITES_JUDGE_PLAIN_ERROR_H

#include "reference/enclose/sum_range.h"
#include "suites/graph/tile.h"

/* The relative RMS error on a sample of the first output's rows; 0 unless its type has 16 bits. */
double plain_rms_error(const tile *part, const arithmetic *how);

#endif
