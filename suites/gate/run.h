/* Whole runs. Each returns the exit status, and sets `err` if it could not do its work. */
#ifndef SUITES_GATE_RUN_H
#define SUITES_GATE_RUN_H

#include "suites/gate/request.h"

/* Checks the request's kernels on its cases, or hunts for others. */
int run_kernels(const run_request *request, error *err);

/* Judges what another program computed from the request's golden file. */
int verify_results(const run_request *request, const char *results_path, error *err);

#endif
