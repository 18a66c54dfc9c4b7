/* What a run is asked to do, by the command line or by a program. It owns none of its strings. */
#ifndef SUITES_GATE_REQUEST_H
#define SUITES_GATE_REQUEST_H

#include "mxcheck/api.h"
#include "reports/baseline.h"
#include "suites/gate/launcher.h"
#include "suites/plan/plan.h"

typedef enum device_choice { DEVICE_OF_KERNELS, DEVICE_CPU, DEVICE_CUDA } device_choice;

/* A pointer is NULL for what is not asked. */
typedef struct run_request {
    selection chosen;
    uint64_t seed;
    shard_choice shard;
    /* For a hunt. Without a seed, it draws other cases each time. */
    double seconds;
    uint64_t draws; /* of each kernel under each --case, in place of the time; or 0 */
    bool is_seeded;
    const char *finds; /* a suite file to write */

    /* The built-in kernels, unless one of these two replaces them. */
    const char *plugin;
    const mxc_plugin *given_kernels;
    const char *origin; /* tells given kernels from others of their names, where no file does */
    const char *kernel; /* the name of the only one to run */

    device_choice device;
    void *(*allocate)(size_t bytes); /* the kernels' buffers, in place of the device's own way */
    void (*release)(void *memory);
    uint64_t timeout; /* in seconds; 0 for one that grows with the case */
    bool reference_on_cpu, exact_buffers, in_process;

    const char *baseline, *known_failures;
    gate_limits limits;
    bool fail_fast, strict;

    const char *report; /* a folder */
    bool resume, verbose;
    bool omits_report_path; /* from what is printed */
    const char *command;    /* how the run was asked for, as its reports show it */
    /* A replay is a command line of `program`, unless `write_replay` writes it. */
    const char *program;
    const char *(*write_replay)(const mxc_replay *replay);
} run_request;

static inline run_request default_request(void) {
    return (run_request){.chosen.level = NO_LEVEL,
                         .shard.count = 1,
                         .seconds = 60,
                         .limits = {.rms_ratio = 1.25, .min_outputs = 4096},
                         .program = "mxcheck"};
}

#endif
