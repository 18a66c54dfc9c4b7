/* mxc_run, mxc_hunt, mxc_bench, mxc_mutants and mxc_habits. */
#include <stdlib.h>

#include "reports/files.h"
#include "suites/gate/gate.h"
#include "suites/gate/habits.h"
#include "suites/gate/mutants.h"
#include "suites/gate/run.h"
#include "suites/graph/operation.h"
#include "suites/ops/catalogue.h"
#include "tools/api/entry.h"
#include "tools/bench/bench.h"

typedef struct check {
    const mxc_request *asked;
    int (*work)(struct check *job, error *err);
    run_request request;
    const char *case_text;
    mxc_kernel kernel; /* the subject's, with the two functions below */
    mxc_plugin plugin;
    mxc_cast_habits habits;
} check;

/* Of the process's one check, since a kernel's functions take no context. */
static const mxc_subject *running;

/* The kernel may wait for a thread that asks for reference values. */
static const char *run_unlocked(const mxc_call *call) {
    library_unlock();
    const char *reply = running->kernel->run(call);
    library_lock();
    return reply;
}

static mxc_accumulator ask_for_accumulator(const mxc_call *call) {
    mxc_accumulator declared = {0};
    running->declare(call, &declared);
    return declared;
}

static bool take_subject(check *job, error *err) {
    const mxc_subject *subject = &job->asked->subject;
    if (!subject->kernel)
        return true;
    if (!subject->allocate != !subject->release)
        return FAIL(err, "allocate and release go together");
    test_case c = {0};
    const bool parsed = case_parse(&c, job->case_text, err);
    job->kernel = *subject->kernel;
    if (parsed && !job->kernel.op)
        job->kernel.op = c.op->name;
    case_free(&c);
    if (!parsed)
        return FAIL_IN(err, "%s", job->case_text);
    running = subject;
    if (job->kernel.run)
        job->kernel.run = run_unlocked;
    if (subject->declare)
        job->kernel.accumulator = ask_for_accumulator;
    job->plugin = (mxc_plugin){MXC_PLUGIN_ABI, 1, &job->kernel};
    job->request.given_kernels = &job->plugin;
    job->request.origin = subject->origin;
    job->request.allocate = subject->allocate;
    job->request.release = subject->release;
    return true;
}

static text_list borrow(mxc_texts texts) {
    return (text_list){(const char **)texts.items, texts.count};
}

static bool make_request(check *job, error *err) {
    const mxc_request *asked = job->asked;
    run_request *request = &job->request;
    *request = default_request();
    job->case_text = asked->case_text;
    request->chosen = (selection){.level = NO_LEVEL,
                                  .only = asked->only,
                                  .cases = {&job->case_text, 1},
                                  .inputs = borrow(asked->inputs),
                                  .skips = borrow(asked->skips),
                                  .golden = asked->golden};
    request->seed = asked->seed;
    request->in_process = true; /* the caller may have started CUDA, which no child inherits */
    request->baseline = asked->baseline;
    request->known_failures = asked->known_failures;
    request->fail_fast = asked->fail_fast;
    request->report = asked->report;
    request->omits_report_path = true;
    request->command = asked->command ? asked->command : "mxc_run";
    request->write_replay = asked->write_replay;
    if (!asked->case_text)
        return FAIL(err, "the request has no case");
    if (asked->seed > INT64_MAX)
        return FAIL(err, "the seed is a whole number from 0, below 2^63");
    const char *level = asked->only && !asked->level ? "L1" : asked->level;
    if (level && !level_parse(level, &request->chosen.level))
        return FAIL(err, "there is no level '%s'; choose from L0 to L4", level);
    return take_subject(job, err);
}

static int start_check(void *context, error *err) {
    check *job = context;
    if (make_request(job, err))
        return job->work(job, err);
    /* An earlier PASS must not stand for a request that is refused. */
    error ignored;
    if (job->request.report && check_baseline_is_safe(&job->request, &ignored))
        remove_reports(job->request.report, &ignored);
    return EXIT_UNCHECKED;
}

static mxc_result result_of(check *job) {
    mxc_result result = {0};
    error err = {""};
    result.outcome = (mxc_outcome)as_only_check(start_check, job, &result.summary, &err);
    hand_over_error(&result.error, &err);
    return result;
}

static int run_contract(check *job, error *err) {
    job->request.chosen.contracts = job->request.chosen.inputs.count == 0;
    return run_kernels(&job->request, err);
}

mxc_result mxc_run(const mxc_request *request) {
    return result_of(&(check){.asked = request, .work = run_contract});
}

static int hunt_contract(check *job, error *err) {
    const mxc_request *asked = job->asked;
    run_request *request = &job->request;
    if (asked->level || asked->only || asked->inputs.count || asked->golden || asked->baseline ||
        !(asked->seconds >= 0)) {
        error_set(err,
                  "a hunt takes seconds from 0, and no level, inputs, golden file or baseline");
        return EXIT_UNCHECKED;
    }
    if (asked->seconds > 0 && asked->draws) {
        error_set(err, "a hunt takes seconds or draws, but not both");
        return EXIT_UNCHECKED;
    }
    request->chosen.hunts = request->chosen.contracts = true;
    request->draws = asked->draws;
    request->seconds = asked->seconds > 0 ? asked->seconds : request->seconds;
    request->is_seeded = asked->is_seeded || asked->seed;
    request->finds = asked->out;
    return run_kernels(request, err);
}

mxc_result mxc_hunt(const mxc_request *request) {
    return result_of(&(check){.asked = request, .work = hunt_contract});
}

static int time_case(check *job, error *err) {
    job->request.chosen.own_suite = BENCH_SUITE;
    return run_benchmark(&job->request, &(bench_files){0}, err);
}

mxc_result mxc_bench(const mxc_request *request) {
    return result_of(&(check){.asked = request, .work = time_case});
}

static int try_mutants(check *job, error *err) {
    return report_mutants(&job->request, err);
}

mxc_result mxc_mutants(const mxc_request *request) {
    return result_of(&(check){.asked = request, .work = try_mutants});
}

static void keep_habits(const mxc_kernel *kernel, const mxc_cast_habits *found, void *kept) {
    (void)kernel;
    *(mxc_cast_habits *)kept = *found;
}

static int probe_cast(check *job, error *err) {
    if (!job->request.given_kernels) {
        error_set(err, "mxc_habits needs a kernel");
        return EXIT_UNCHECKED;
    }
    return find_habits(&job->request, job->asked->out, keep_habits, &job->habits, err)
               ? EXIT_PASSED
               : EXIT_UNCHECKED;
}

bool mxc_habits(const mxc_subject *subject, const char *case_text, const char *out,
                mxc_cast_habits *habits, mxc_error *why) {
    const mxc_request request = {.subject = *subject, .case_text = case_text, .out = out};
    check job = {.asked = &request, .work = probe_cast};
    const mxc_result result = result_of(&job);
    free(result.summary);
    *habits = job.habits;
    if (why)
        *why = result.error;
    return result.outcome == MXC_PASS;
}
