/* A defined operation has no planted faults, so mutants of its definition stand in for them. */
#ifndef SUITES_GATE_MUTANTS_H
#define SUITES_GATE_MUTANTS_H

#include "suites/gate/request.h"

/* Prints, for each --case as a contract, the first case that catches each mutant. */
int report_mutants(const run_request *request, error *err);

#endif
