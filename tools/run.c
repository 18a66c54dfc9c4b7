/* mxcheck run */
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/files.h"
#include "tools/commands.h"

static const char *decline_for_want_of_a_kernel(const mxc_call *call) {
    (void)call;
    return "no chosen kernel has this operation";
}

typedef struct campaign {
    workbench *w;
    const options *o;
    run_results results;
    task *tasks; /* one for each result */
    int *hangs;  /* by kernel, with the absent one last */
} campaign;

/* Returns how many variants the kernel has for the case. */
static int64_t check_one(campaign *job, const task *t, int *hangs) {
    /* Each hang costs a whole timeout. */
    enum { MOST_HANGS = 3 };
    task_outcome outcome;
    if (*hangs >= MOST_HANGS) {
        task_abandon(t, "not run, since the kernel has hung three times", &outcome);
    } else {
        worker_run(&job->w->worker, t, &outcome);
        *hangs += job->w->worker.hung;
    }
    if (outcome.data_failed || was_interrupted()) {
        job->results.unchecked =
            text_printable(outcome.data_failed ? outcome.err.text : "the run was interrupted");
        result_free(&outcome.result);
        return 0;
    }
    planned_case planned;
    task_case(t, &planned);
    /* A golden file knows the case only by its own text. */
    outcome.result.replay =
        replay_command(job->w, job->o, planned.golden ? t->planned : &planned, t->kernel, NULL);
    case_free(&planned.c);
    job->tasks = grown(job->tasks, job->results.count, sizeof *t);
    job->tasks[job->results.count] = *t;
    const int64_t variant_count = outcome.result.variant_count;
    results_add(&job->results, &outcome.result);
    console_case(&job->results, job->o->verbose);
    if (outcome.device_failed)
        job->results.unchecked =
            text_copy("any later cases did not run: the device has failed, and with the kernels in "
                      "this process it cannot be reopened");
    return variant_count;
}

/* With variant=all, the first variant's result tells how many more there are. */
static void check_variants(campaign *job, task t, int *hangs) {
    const bool all = t.variant == VARIANT_ALL;
    int64_t count = 1;
    for (int variant = 0; variant < count && !job->results.unchecked; variant++) {
        t.variant = all ? VARIANT_FIRST + variant : t.variant;
        const int64_t declared = check_one(job, &t, hangs);
        if (all && variant == 0)
            count = min64(declared, MAX_VARIANTS);
    }
}

/* A plug-in is not asked for the levels' other operations, but is for cases that the user chose. */
static void check_with_each_kernel(campaign *job, const planned_case *planned) {
    static const mxc_kernel absent = {.name = "none", .supports = decline_for_want_of_a_kernel};
    const kernel_set *set = &job->w->kernels;
    bool wanted = job->o->chosen.cases.count > 0 || job->o->chosen.suite || planned->path;
    for (int i = 0; i < set->count; i++)
        if (kernel_takes(&set->kernels[i], planned)) {
            wanted = false;
            check_variants(job, task_for(planned, &set->kernels[i]), &job->hangs[i]);
        }
    if (wanted)
        check_variants(job, task_for(planned, &absent), &job->hangs[set->count]);
}

static void check_all(campaign *job) {
    run_results *results = &job->results;
    const plan *p = &job->w->plan;
    progress_start(p->count);
    for (size_t i = 0; i < p->count && !results->unchecked; i++) {
        progress_case(i);
        check_with_each_kernel(job, &p->cases[i]);
    }
    if (results->unchecked)
        return;
    error err;
    if ((job->o->report && !job->o->chosen.golden &&
         !save_reproductions(job->w, job->o, job->tasks, results, &err)) ||
        !worker_stop(&job->w->worker, &err))
        results->unchecked = text_printable(err.text);
    else if (results->verdicts[VERDICT_UNSUPPORTED] == results->count)
        results->unchecked = text_copy("no case was checked");
    else if (job->o->strict && results->verdicts[VERDICT_UNSUPPORTED])
        results->unchecked = text_copy("--strict allows no unsupported cases");
}

int conclude_run(run_results *results, double started, const options *o, error *err) {
    results->seconds = seconds_now() - started;
    console_summary(results);
    int status = results_exit_status(results);
    if (o->report && write_reports(o->report, results, err))
        say("report: %s/index.html\n", o->report);
    else if (o->report && status == EXIT_PASSED)
        status = EXIT_UNCHECKED;
    results_free(results);
    return status;
}

int command_run(const options *o, error *err) {
    const double started = seconds_now();
    if (o->report && !prepare_report_folder(o->report, err))
        return EXIT_UNCHECKED;
    workbench w;
    if (!workbench_open(&w, o, err)) {
        workbench_close(&w);
        return EXIT_UNCHECKED;
    }
    /* A golden file may be one of them, which is being replayed. */
    if (o->report && !o->chosen.golden)
        remove_reproductions(o->report);
    campaign job = {.w = &w,
                    .o = o,
                    .results = {.generator = generator_name(),
                                .device = w.worker.device.name,
                                .device_software = w.worker.device.software,
                                .command = o->command_line,
                                .seed = o->seed},
                    .hangs = zeroed((size_t)w.kernels.count + 1, sizeof(int))};
    check_all(&job);
    const int status = conclude_run(&job.results, started, o, err);
    free(job.tasks);
    free(job.hangs);
    workbench_close(&w);
    return status;
}
