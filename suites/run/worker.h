/*
 * Runs tasks in a child process, which a kernel can crash, hang or leave with a dead GPU context.
 * The next task then gets a new one. This process never starts CUDA, which a child could not
 * inherit.
 */
#ifndef SUITES_RUN_WORKER_H
#define SUITES_RUN_WORKER_H

#include <sys/types.h>

#include "suites/run/task.h"

typedef struct worker {
    run_settings settings;
    device device; /* here, only its kind and names, unless `in_process` */
    bool in_process;
    double timeout; /* for each call into a kernel; 0 for one that grows with the case */
    pid_t child;
    int socket;
    struct worker_state *shared;
    bool hung; /* in the last task */
} worker;

/* Opens the device. The tasks' cases and kernels must exist by now. Stop the worker either way. */
bool worker_start(worker *w, error *err);
void worker_run(worker *w, const task *t, task_outcome *outcome);

/* False if the child did not end well. */
bool worker_stop(worker *w, error *err);

#endif
