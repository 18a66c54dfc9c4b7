/* Learning a schedule: keeping those of a claim's candidates that give a kernel's bits. */
#ifndef SUITES_SUM_SEARCH_H
#define SUITES_SUM_SEARCH_H

#include "suites/sum/evaluation.h"

/* Judges by a few runs from (row, col). If no candidate fits, only the first is kept. */
bool keep_fitting(claim *held, const operand *a, const operand *b, const result_form *form,
                  const mxc_tensor *actual, int64_t row, int64_t col);

/* The same for the corner of a chunk of probe data. */
bool learn_from_probe(claim *held, const chunk *probe, const mxc_tensor *actual);

#endif
