/* A value of accum that states an accumulator in any order, such as bits13 or bits23-bf16x4. */
#ifndef SUITES_CASE_ACCUM_BITS_H
#define SUITES_CASE_ACCUM_BITS_H

#include "mxcheck/plugin.h"
#include "suites/case/case.h"

enum { FEWEST_BITS = 7, FAST_BITS = 13, FP32_BITS = 23, MOST_ROUNDINGS = 1 << 10 };

/* Reads such a value, or else the name of a model. */
value_reader read_accum;

/* False if the text is not one. */
bool accum_bits_parse(const char *text, mxc_accumulator *stated);

#endif
