/* A run on results that another program has computed. */
#include "suites/run/verify.h"

#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/files.h"
#include "suites/gate/facts.h"
#include "suites/gate/gate.h"
#include "suites/gate/replay.h"
#include "suites/gate/run.h"

static char *replay_for(const run_request *request, const char *results_path,
                        const planned_case *planned) {
    char *command = text_shell_word(request->program);
    text_append(&command, " verify");
    append_option(&command, "--case", planned->c.text);
    append_option(&command, "--", request->chosen.golden);
    char *word = text_shell_word(results_path);
    text_append(&command, " %s", word);
    free(word);
    return command;
}

static void verify_all(const plan *p, const result_file *given, const char *results_path, gate *g) {
    const run_request *request = g->request;
    run_results *results = &g->results;
    case_outputs *sorted = sort_outputs(p, given, &results->trouble);
    bool readable = true;
    progress_start(p->count);
    size_t i = 0;
    for (; readable && i < p->count && !gate_fails_fast(g); i++) {
        progress_case(i);
        case_result result;
        error err;
        readable = verify_case(&p->cases[i], given, sorted[i], &result, &err);
        if (readable) {
            result.replay = replay_for(request, results_path, &p->cases[i]);
            gate_excuse(g, &p->cases[i], &result);
            gate_add(g, &result);
        } else {
            result_free(&result);
            results->trouble = text_interned(err.text);
        }
    }
    results->complete = readable && i == p->count;
    sorted_outputs_free(sorted, p->count);
}

int verify_results(const run_request *request, const char *results_path, error *err) {
    const double started = seconds_now();
    plan p = {0};
    result_file given = {0};
    int status = EXIT_UNCHECKED;
    gate g = {0};
    if (check_baseline_is_safe(request, err) &&
        (!request->report || prepare_report_folder(request->report, err)) &&
        gate_open(&g, request, err) && make_plan(&p, &request->chosen, console_stream(), err) &&
        result_file_open(&given, results_path, err) &&
        gather_facts(&g.results.facts, request, &p, NULL, err)) {
        g.results.facts.device = text_interned(results_path);
        verify_all(&p, &given, results_path, &g);
        g.results.seconds = seconds_now() - started;
        status = gate_conclude(&g, err);
    }
    gate_close(&g);
    result_file_close(&given);
    plan_free(&p);
    return status;
}
