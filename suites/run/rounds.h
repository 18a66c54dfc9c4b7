/* The rounds in which a kernel is launched and judged: one, or several under load. */
#ifndef SUITES_RUN_ROUNDS_H
#define SUITES_RUN_ROUNDS_H

#include "suites/run/trial.h"

/* For a slab that has been uploaded. Returns whether the trial can go on. */
bool check_rounds(trial *t);

#endif
