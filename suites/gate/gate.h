/* What every run that reports shares: the known failures, the baseline, and the ending. */
#ifndef SUITES_GATE_GATE_H
#define SUITES_GATE_GATE_H

#include "suites/gate/request.h"
#include "suites/plan/known_failures.h"

typedef struct gate {
    const run_request *request;
    known_failures known;
    comparison *baseline; /* or NULL */
    run_results results;
} gate;

/* Before the report folder is touched. */
bool check_baseline_is_safe(const run_request *request, error *err);

/*
 * Reads the request's files, so that a bad one shows before any case is run. Close it either way.
 */
bool gate_open(gate *g, const run_request *request, error *err);
void gate_close(gate *g);

/* Holds the result to the known failures and faults. */
void gate_excuse(gate *g, const planned_case *planned, case_result *result);

/* Takes over a result that has been held so, and prints it if it is worth that. */
void gate_add(gate *g, const case_result *result);

/* Whether --fail-fast ends the run here; if so, the results say that it did. */
bool gate_fails_fast(gate *g);

/* Prints the summary, writes any reports, and returns the exit status. */
int gate_conclude(gate *g, error *err);

/* Does the work with the report folder of this rank, if a launcher started it. */
typedef int shard_work(const run_request *request, const void *context, double started, error *err);
int run_as_shard(const run_request *request, shard_work *work, const void *context, error *err);

#endif
