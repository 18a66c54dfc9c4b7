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

/* `replayed` names the case in the replay command. */
static bool check_one(const workbench *w, const options *o, const planned_case *planned,
                      const planned_case *replayed, const mxc_kernel *kernel, run_results *results,
                      error *err) {
    case_result result;
    if (!run_case(&w->settings, planned, kernel, &result, err)) {
        result_free(&result);
        return false;
    }
    result.replay = replay_command(w, o, replayed, kernel);
    results_add(results, &result);
    console_case(results, o->verbose);
    return true;
}

/* With variant=all, the first variant's result tells how many more there are. */
static bool check(const workbench *w, const options *o, const planned_case *planned,
                  const mxc_kernel *kernel, run_results *results, error *err) {
    if (planned->c.value[KEY_VARIANT] != VARIANT_ALL)
        return check_one(w, o, planned, planned, kernel, results, err);
    int64_t count = 1;
    bool checked = true;
    for (int variant = 0; checked && variant < count && !w->device.fault(); variant++) {
        planned_case one = *planned;
        one.c = case_with(&planned->c, KEY_VARIANT, VARIANT_FIRST + variant);
        checked = check_one(w, o, &one, planned->golden ? planned : &one, kernel, results, err);
        if (checked && variant == 0)
            count = min64(results->cases[results->count - 1].variant_count, MAX_VARIANTS);
        case_free(&one.c);
    }
    return checked;
}

/* A plug-in is not asked for the levels' other operations, but is for cases that the user chose. */
static bool check_with_each_kernel(const workbench *w, const options *o,
                                   const planned_case *planned, run_results *results, error *err) {
    static const mxc_kernel absent = {.name = "none", .supports = decline_for_want_of_a_kernel};
    bool wanted = o->chosen.cases.count > 0 || o->chosen.suite || planned->path;
    for (int i = 0; i < w->kernels.count; i++) {
        if (!kernel_takes(&w->kernels.kernels[i], planned))
            continue;
        wanted = false;
        if (!check(w, o, planned, &w->kernels.kernels[i], results, err))
            return false;
    }
    return !wanted || check(w, o, planned, &absent, results, err);
}

static void check_all(const workbench *w, const options *o, run_results *results) {
    error err;
    progress_start(w->plan.count);
    for (size_t i = 0; i < w->plan.count && !results->unchecked; i++) {
        progress_case(i);
        if (w->device.fault())
            results->unchecked =
                text_format("the last %zu cases did not run: the device has failed (%s)",
                            w->plan.count - i, w->device.fault());
        else if (!check_with_each_kernel(w, o, &w->plan.cases[i], results, &err))
            results->unchecked = text_printable(err.text);
    }
    if (results->unchecked)
        return;
    if (results->verdicts[VERDICT_UNSUPPORTED] == results->count)
        results->unchecked = text_copy("no case was checked");
    else if (o->strict && results->verdicts[VERDICT_UNSUPPORTED])
        results->unchecked = text_copy("--strict allows no unsupported cases");
}

int conclude_run(run_results *results, double started, const options *o, error *err) {
    results->seconds = seconds_now() - started;
    console_summary(results);
    int status = results_exit_status(results);
    if (o->report && write_reports(o->report, results, err))
        printf("report: %s/index.html\n", o->report);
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
    run_results results = {.generator = generator_name(),
                           .device = w.device.name,
                           .device_software = w.device.software,
                           .command = o->command_line,
                           .seed = o->seed};
    check_all(&w, o, &results);
    const int status = conclude_run(&results, started, o, err);
    workbench_close(&w);
    return status;
}
