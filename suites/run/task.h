/* One verdict to be given. It holds no memory of its own, so it can be sent to another process. */
#ifndef SUITES_RUN_TASK_H
#define SUITES_RUN_TASK_H

#include "suites/run/runner.h"
#include "suites/run/sieve.h"

/* The last two give a bare result, with only a verdict and the kernel's count of variants. */
typedef enum task_kind {
    TASK_JUDGE,
    TASK_ASK,  /* whether the kernel takes the case, as far as it says so without being run */
    TASK_SIEVE /* which fails if the case is worth judging */
} task_kind;

enum { LONGEST_TASK_TEXT = 767 };

typedef struct task {
    const planned_case *planned;
    const mxc_kernel *kernel;
    task_kind kind;
    int variant;       /* as case_variant gives it */
    bool keeps_stream; /* so a sieve need not wait before the kernel, or after it */
    /*
     * To shrink a failure: another shape, and maybe one block over and over in place of the data.
     */
    bool reshaped;
    int64_t shape[MAX_DIMENSIONS];
    sample_block block;
    char text[LONGEST_TASK_TEXT + 1]; /* of a case in place of the planned one; or empty */
} task;

task task_for(const planned_case *planned, const mxc_kernel *kernel);

/* Another complete case in place of the planned one. False if its text is too long. */
bool task_replace_case(task *t, const test_case *c);

/* False if there is no such case. It points into the task; free its `c` either way. */
bool task_case(const task *t, planned_case *planned);

typedef struct task_outcome {
    case_result result;
    uint64_t path_digest;
    bool data_failed;   /* and `err` says why */
    bool device_failed; /* for good, in the process that ran it */
    error err;
} task_outcome;

void task_run(const run_settings *settings, sieve_memory *memory, const task *t,
              task_outcome *outcome);

/* For a task that gave no result. */
void task_abandon(const task *t, const char *reason, task_outcome *outcome);

#endif
