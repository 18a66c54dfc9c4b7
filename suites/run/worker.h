/*
 * Runs tasks in a child process, which a kernel can crash, hang or leave with a dead GPU context.
 * The next task then gets a new one. This process neither starts CUDA nor loads a plug-in, since a
 * child could inherit neither the GPU nor the plug-in's threads.
 */
#ifndef SUITES_RUN_WORKER_H
#define SUITES_RUN_WORKER_H

#include "suites/run/child.h"
#include "suites/run/kernel_set.h"
#include "suites/run/task.h"

typedef struct worker {
    run_settings settings;
    device device; /* here, only its kind and names, unless `in_process` */
    bool in_process;
    double timeout;      /* for each call into a kernel; 0 for one that grows with the case */
    kernel_set *kernels; /* for each child to bind; NULL if the tasks' kernels have functions */
    int threads;         /* of each child; or 0 for all */
    child child;
    sieve_memory memory;
    bool hung; /* in the last task */
} worker;

/* Opens the device. The tasks' cases and kernels must exist by now. Stop the worker either way. */
bool worker_start(worker *w, error *err);
void worker_run(worker *w, const task *t, task_outcome *outcome);

/*
 * The same in steps, for a child that works beside others. It may be sent tasks before it has
 * greeted, and before it has answered earlier ones. Once it has gone, `child.pid` is 0.
 */
bool worker_spawn(worker *w, error *err);
void worker_send(worker *w, const task *t);
bool worker_greet(worker *w, error *err);
void worker_await(worker *w, const task *t, task_outcome *outcome);

/* False if the child did not end well. */
bool worker_stop(worker *w, error *err);

#endif
