/* Each command returns the exit status, and sets `err` if it could not do its work. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include "suites/run/kernel_set.h"
#include "suites/run/worker.h"
#include "tools/options.h"

int command_run(const options *o, error *err);
int command_golden(const options *o, error *err);
int command_export(const options *o, error *err);
int command_verify(const options *o, error *err);
int command_habits(const options *o, error *err);
int command_list(const options *o, error *err);
int command_bench(const options *o, error *err);

/* This program and the MPFR that it runs with. */
const char *generator_name(void);

/* Makes the plan, and says if it involves rounding the user's tensors. */
bool make_plan(plan *p, const options *o, error *err);

/* Prints the summary, writes any reports, frees the results, and returns the exit status. */
int conclude_run(run_results *results, double started, const options *o, error *err);

/* The cases, kernels and device that `run` and `bench` work with. */
typedef struct workbench {
    plan plan;
    kernel_set kernels;
    worker worker;
} workbench;

/* Close it either way. */
bool workbench_open(workbench *w, const options *o, error *err);
void workbench_close(workbench *w);

bool kernel_takes(const mxc_kernel *kernel, const planned_case *planned);

/* With `golden`, it replays from that file. */
char *replay_command(const workbench *w, const options *o, const planned_case *planned,
                     const mxc_kernel *kernel, const char *golden);

/* `tasks` has one entry for each result. */
bool save_reproductions(workbench *w, const options *o, const task *tasks, run_results *results,
                        error *err);
void remove_reproductions(const char *folder);

bool was_interrupted(void);

#endif
