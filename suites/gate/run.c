#include "suites/gate/run.h"

#include <stdlib.h>

#include "common/atomic_file.h"
#include "common/interrupt.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/files.h"
#include "reports/journal.h"
#include "suites/gate/facts.h"
#include "suites/gate/hunt.h"
#include "suites/gate/reproductions.h"
#include "suites/run/shard.h"

static void check_and_record(run_state *job, journal *log, const planned_case *planned) {
    const run_results *results = &job->gate.results;
    const size_t first = results->count;
    error err;
    check_planned_case(job, planned);
    if (!job->stopped && !journal_add(log, results, first, results->count, &err))
        stop_run(job, err.text);
}

/* Places in the plan: of the next case to be sent, and the end of those that may be. */
typedef struct look_ahead {
    size_t next, end;
    bool uses_crew;
} look_ahead;

/* A plug-in may keep state from case to case, and shards have shared out the cores already. */
static void keep_crew_busy(run_state *job, look_ahead *ahead, size_t current) {
    const run_request *request = job->request;
    if (request->plugin || request->shard.count > 1 || request->chosen.hunts)
        return;
    if (current >= ahead->end) {
        ahead->next = current;
        ahead->end = stretch_for_crew(job, current, &ahead->uses_crew);
        if (ahead->uses_crew)
            crew_hire(job->crew, &job->w.worker);
    }
    while (ahead->uses_crew && job->crew->count && ahead->next < ahead->end &&
           crew_has_room(job->crew))
        send_ahead(job, &job->w.plan.cases[ahead->next++]);
}

static void check_all(run_state *job, journal *log) {
    run_results *results = &job->gate.results;
    const run_request *request = job->request;
    const plan *p = &job->w.plan;
    int *shard_of = assign_shards(p, &job->w.kernels, request->shard.count);
    const size_t resumed =
        results->count ? (size_t)results->cases[results->count - 1].index + 1 : 0;
    progress_start(p->count);
    look_ahead ahead = {0};
    for (size_t next = resumed; next < p->count && !job->stopped && !gate_fails_fast(&job->gate);
         next++) {
        progress_case(next);
        keep_crew_busy(job, &ahead, next);
        if (shard_of[next] == request->shard.index)
            check_and_record(job, log, &p->cases[next]);
    }
    free(shard_of);
    /* It is not journaled: a resumed run makes the same draws again. */
    if (!job->stopped && !results->trouble)
        hunt_if_asked(job);
    crew_dismiss(job->crew);
    results_drop_repeats(results);
    results->complete = !job->stopped && !results->trouble;
    const bool shrinks = (request->report || request->chosen.hunts) && !request->chosen.golden;
    error err;
    if (!job->stopped && ((shrinks && !save_reproductions(&job->w, request, results, &err)) ||
                          !worker_stop(&job->w.worker, &err)))
        stop_run(job, err.text);
}

/*
 * An unknown operation may be a mistyped one, so a run that is meant for every kernel cannot pass.
 */
static void report_unknown_operation(run_state *job) {
    run_results *results = &job->gate.results;
    error why;
    if (kernel_set_is_all_known(&job->w.kernels, &why))
        return;
    char *text = text_printable(why.text);
    if (job->request->chosen.cases.count > 0 || results->trouble)
        say("note: %s\n", text);
    else
        results->trouble = text_interned(text);
    free(text);
}

static bool has_only_planned_cases(const run_results *results, const plan *p) {
    for (size_t i = 0; i < results->count; i++)
        if ((size_t)results->cases[i].index >= p->count)
            return false;
    return true;
}

/*
 * An interrupted run has a journal, and a finished one only its report. With neither, the run
 * begins.
 */
static bool take_up_earlier_run(run_state *job, const journal *log, error *err) {
    const char *folder = job->request->report;
    run_results *results = &job->gate.results;
    const run_facts own = results->facts;
    results->facts = (run_facts){0};
    if (!journal_read(log->stream, results, err))
        return FAIL_IN(err, "%s", folder);
    if (!results->facts.generator && has_report(folder)) {
        char *path = text_format("%s/report.json", folder);
        const bool read = read_report(results, path, err);
        free(path);
        if (!read)
            return false;
        if (!results->complete)
            results_free(results);
    }
    const char *difference =
        results->facts.generator ? facts_difference(&results->facts, &own) : NULL;
    if (results->facts.generator && !difference &&
        (results->facts.shard != own.shard || !has_only_planned_cases(results, &job->w.plan)))
        difference = "shard";
    results->facts = own;
    if (results->count && !difference)
        say("resuming after %zu results\n", results->count);
    return !difference ||
           FAIL(err, "cannot resume the run in %s: the %s differs", folder, difference);
}

/* Until the run ends, the reports there say that it is incomplete. */
static bool begin_reports(run_state *job, journal *log, error *err) {
    const run_request *request = job->request;
    const run_results *results = &job->gate.results;
    if (request->resume && !take_up_earlier_run(job, log, err))
        return false;
    if (results->complete)
        return true;
    remove_reproductions(request->report, &job->w.plan);
    return write_reports(request->report, results, err) && journal_begin(log, &results->facts, err);
}

static bool open_run(run_state *job, journal *log, error *err) {
    const run_request *request = job->request;
    if (request->report &&
        !(check_baseline_is_safe(request, err) && make_folder(request->report, err) &&
          journal_open(log, request->report, err) &&
          (request->resume || prepare_report_folder(request->report, err))))
        return false;
    return gate_open(&job->gate, request, err) && run_context_open(&job->w, request, err) &&
           gather_facts(&job->gate.results.facts, request, &job->w.plan, &job->w, err) &&
           (!request->report || begin_reports(job, log, err));
}

static int run_shard(const run_request *request, const void *unused, double started, error *err) {
    (void)unused;
    /* A program that gives its own kernels has its own way with signals. */
    const bool catches = request->report && !request->given_kernels;
    if (catches)
        catch_interrupts(true);
    run_state job = {.request = request};
    run_results *results = &job.gate.results;
    int status = EXIT_UNCHECKED;
    journal log = {0};
    if (open_run(&job, &log, err)) {
        checks_open(&job);
        if (!results->complete)
            check_all(&job, &log);
        report_unknown_operation(&job);
        results->seconds += seconds_now() - started;
        status = gate_conclude(&job.gate, err);
    }
    journal_close(&log, results->complete && !err->text[0]);
    checks_close(&job);
    gate_close(&job.gate);
    run_context_close(&job.w);
    if (catches)
        catch_interrupts(false);
    return status;
}

int run_kernels(const run_request *request, error *err) {
    return run_as_shard(request, run_shard, NULL, err);
}
