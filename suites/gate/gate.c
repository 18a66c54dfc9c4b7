#include "suites/gate/gate.h"

#include <stdlib.h>

#include "common/atomic_file.h"
#include "common/interrupt.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/evidence.h"
#include "reports/files.h"
#include "reports/finds_file.h"
#include "reports/grouping.h"
#include "reports/merge.h"
#include "suites/gate/dropped_cases.h"
#include "suites/graph/operation.h"

/* Or a second run would compare a regression with itself, and pass. */
bool check_baseline_is_safe(const run_request *request, error *err) {
    if (!request->baseline || !request->report)
        return true;
    char *target = text_format("%s/report.json", request->report);
    const bool same =
        is_same_file(request->baseline, target) || is_same_file(request->baseline, request->report);
    free(target);
    return !same || FAIL(err, "--report %s would replace the baseline; copy that elsewhere first",
                         request->report);
}

static bool open_baseline(gate *g, error *err) {
    if (!comparison_open(&g->baseline, g->request->baseline, g->request->limits, err))
        return false;
    run_results *earlier = &g->baseline->earlier;
    mark_dropped_cases(earlier);
    for (size_t i = 0; i < earlier->count; i++)
        if (!earlier->cases[i].dropped)
            return true;
    return FAIL(err,
                "--baseline: none of the cases of %s is in this release's levels; make a new one",
                g->request->baseline);
}

bool gate_open(gate *g, const run_request *request, error *err) {
    g->request = request;
    if (request->finds && !check_finds_file(request->finds, err))
        return false;
    if (request->known_failures && !known_failures_read(&g->known, request->known_failures, err))
        return false;
    return !request->baseline || open_baseline(g, err);
}

void gate_close(gate *g) {
    known_failures_free(&g->known);
    comparison_free(g->baseline);
    results_free(&g->results);
}

/* A kernel's own choice of variant is what its users get, so nothing excuses that. */
static void apply_known_fault(const test_case *c, case_result *result) {
    const char *label = result->path ? strstr(result->path, MXC_KNOWN_FAULT) : NULL;
    if (!label || !is_failure(result) || case_variant(c) < VARIANT_FIRST)
        return;
    result->known = text_copy(label);
    result->verdict = VERDICT_EXPECTED_FAILURE;
}

void gate_excuse(gate *g, const planned_case *planned, case_result *result) {
    apply_known_fault(&planned->c, result);
    if (!result->known)
        known_failures_apply(&g->known, &planned->c, g->results.facts.device, result);
    /* A level's shapes may be too small to show the fault, and a hunt's too. */
    if (result->known && result->verdict == VERDICT_PASS && planned->level == NO_LEVEL &&
        !planned->is_generated)
        result_conclude(result, VERDICT_FAIL, UNEXPECTED_PASS);
}

void gate_add(gate *g, const case_result *result) {
    results_add(&g->results, result);
    console_case(&g->results, g->request->verbose);
}

static char *known_for_kernel(const case_result *result) {
    return result->known && result->level >= 0 ? text_format("%s %s", result->kernel, result->known)
                                               : NULL;
}

/* So such passes are unexpected only where all of an entry's cases pass, in every shard. */
static void fail_mended_entries(run_results *results) {
    group_list entries = group_results(results, known_for_kernel);
    for (const result_group *own = entries.items; own != END_OF(entries.items, entries.count);
         own++) {
        size_t passes = 0;
        while (passes < own->count && own->members[passes]->verdict == VERDICT_PASS)
            passes++;
        if (passes < own->count)
            continue;
        const size_t place = (size_t)(own->members[0] - results->cases);
        result_conclude(&results->cases[place], VERDICT_FAIL, UNEXPECTED_PASS);
        results->verdicts[VERDICT_PASS]--;
        results->verdicts[VERDICT_FAIL]++;
    }
    groups_free(&entries);
}

bool gate_fails_fast(gate *g) {
    if (!g->request->fail_fast || failure_count(&g->results) == 0)
        return false;
    g->results.trouble = text_interned("--fail-fast stopped the run at its first failure");
    return true;
}

int gate_conclude(gate *g, error *err) {
    const char *folder = g->request->report;
    if (g->results.complete && g->results.facts.shards == 1 && !g->results.baseline)
        fail_mended_entries(&g->results);
    if (g->baseline)
        compare_with_baseline(&g->results, g->baseline);
    g->baseline = NULL;
    g->results.missing = missing_evidence(&g->results);
    console_summary(&g->results);
    const int status = results_exit_status(&g->results);
    if ((folder && !write_reports(folder, &g->results, err)) ||
        (g->request->finds && !write_finds_file(g->request->finds, &g->results, err)))
        return status == EXIT_PASSED ? EXIT_UNCHECKED : status;
    if (folder && !g->request->omits_report_path)
        say("report: %s/index.html\n", text_interned(folder));
    return status;
}

/* A launcher gives every rank the same arguments, so each takes a subfolder of its own. */
int run_as_shard(const run_request *request, shard_work *work, const void *context, error *err) {
    const double started = seconds_now();
    if (!request->shard.from_launcher || !request->report)
        return work(request, context, started, err);
    if (!check_baseline_is_safe(request, err) || !prepare_report_folder(request->report, err))
        return EXIT_UNCHECKED;
    char *folder = shard_folder(request->report, request->shard.index, request->shard.count);
    run_request own = *request;
    own.report = folder;
    const int status = work(&own, context, started, err);
    fflush(console_stream());
    if (status != EXIT_PASSED && !was_interrupted())
        await_other_shards(&request->shard, request->report, started);
    free(folder);
    return status;
}
