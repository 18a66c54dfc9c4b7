/* Builds up a case's result from its outputs, wherever they came from. */
#ifndef SUITES_RUN_CHUNK_JUDGE_H
#define SUITES_RUN_CHUNK_JUDGE_H

#include "suites/problem.h"
#include "suites/sum/sum_judge.h"

/* A pass, so far. */
case_result start_result(const problem *p, const char *kernel);

/* The planes are numbered like the chunk's. Fails only if the reference contradicts itself. */
bool judge_chunk(chunk *part, sum_judge *sums, const mxc_tensor *first, const mxc_tensor *second,
                 case_result *result, error *err);

/* Records what the sums were held to, if anything, and closes the claim. */
void finish_sums(sum_judge *sums, case_result *result);

#endif
