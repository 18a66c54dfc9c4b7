/* Gives one kernel its verdict on one case. */
#ifndef SUITES_RUN_RUNNER_H
#define SUITES_RUN_RUNNER_H

#include "suites/run/trial.h"

/* Fills in all of `result` but its replay command. False if the case's data or reference fails. */
bool run_case(const run_settings *settings, const planned_case *planned, const mxc_kernel *kernel,
              case_result *result, error *err);

#endif
