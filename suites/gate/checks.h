/* The steps that a run and a hunt share: one kernel on one case, or on the nearest that it takes.
 */
#ifndef SUITES_GATE_CHECKS_H
#define SUITES_GATE_CHECKS_H

#include "suites/gate/gate.h"
#include "suites/gate/run_context.h"
#include "suites/plan/fitting.h"
#include "suites/run/crew.h"

typedef struct run_state {
    const run_request *request;
    run_context w;
    crew *crew;
    gate gate;
    bool stopped;
    int *hangs;               /* by kernel */
    struct fitter *fitters;   /* by kernel, and then by the plan's pins */
    string_map planned_texts; /* a set */
} run_state;

/* Once the context is open. Close it either way. */
void checks_open(run_state *job);
void checks_close(run_state *job);

/* With no reason, the run is just incomplete. */
void stop_run(run_state *job, const char *reason);

bool has_hung_too_often(const run_state *job, const mxc_kernel *kernel);

/* Takes the crew's outcome, if that is its oldest task. False once the run has stopped. */
bool run_task(run_state *job, const task *t, task_outcome *outcome);

/* Gives a judged task's result its replay, and holds it to the known failures. */
void complete_result(run_state *job, const task *t, case_result *result);

/* For a case that has pins. */
kernel_fit *fit_for(run_state *job, const planned_case *planned, const mxc_kernel *kernel);

/* Where the cases from `first` that a helper could run end, and whether they are worth a crew. */
size_t stretch_for_crew(const run_state *job, size_t first, bool *is_worth_it);

/* Sends the case's first tasks to the crew, which must have room. */
void send_ahead(run_state *job, const planned_case *planned);

/* Adds the results of each kernel that has the case's operation. */
void check_planned_case(run_state *job, const planned_case *planned);

#endif
