/* mxcheck screen */
#include "suites/bringup/screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/files.h"
#include "reports/journal.h"
#include "suites/bringup/probe.h"
#include "suites/bringup/reach.h"
#include "suites/gate/facts.h"
#include "suites/gate/gate.h"
#include "suites/gate/replay.h"
#include "tools/cli/commands.h"

typedef struct assignment {
    const mxc_mma_instruction *instruction;
    const planned_case *planned;
} assignment;

/* The first of the probe's questions for each kind of input that an instruction takes. */
static assignment *list_work(const run_context *w, const options *o, size_t *count) {
    assignment *work = NULL;
    for (const mxc_mma_instruction *const *each = w->worker.device.screens->instructions; *each;
         each++)
        for (size_t i = 0; i < w->plan.count; i += QUESTIONS)
            if ((!o->run.kernel || strcasecmp(o->run.kernel, (*each)->name) == 0) &&
                !screen_declines(*each, &w->plan.cases[i].c)) {
                work = array_grow(work, *count, sizeof *work);
                work[(*count)++] = (assignment){*each, &w->plan.cases[i]};
            }
    return work;
}

static bool check_work(const options *o, const assignment *work, size_t count, error *err) {
    if (count == 0)
        return FAIL(err, "this device has none of the chosen instructions");
    return !o->model || work[0].instruction == work[count - 1].instruction ||
           FAIL(err, "a model is of one instruction, so --model needs --kernel");
}

static const char *device_name(const device *d, const options *o) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    char *text = text_format("%s (%s", d->identity, host);
    if (o->run.shard.count > 1)
        text_append(&text, ", rank %d", o->run.shard.index);
    text_append(&text, ")");
    return text_intern(text);
}

static char *replay_for(const options *o, const device *d, const assignment *job) {
    const test_case *c = &job->planned->c;
    char *command = text_shell_word(o->run.program);
    text_append(&command,
                " screen --device %s --kernel %s --case mma:in=%s,scale=%s --seed %" PRIu64,
                device_kind_name(d->kind), job->instruction->name, case_value(c, "in"),
                case_value(c, "scale"), o->run.seed);
    append_option(&command, "--model", o->model);
    append_option(&command, "--inject", o->inject);
    return command;
}

static void screen_all(gate *g, const options *o, const device *d, const assignment *work,
                       size_t count) {
    const screening settings = {
        d,        device_name(d, o),        o->run.seed,    o->run.seconds / (double)count,
        o->model, o->faulty_multiprocessor, o->flipped_bits};
    run_results *results = &g->results;
    double dot_products = 0;
    double seconds = 0;
    for (size_t i = 0; i < count && !d->fault(); i++) {
        case_result result;
        error err;
        if (!screen_case(&settings, work[i].instruction, work[i].planned, &result, &err)) {
            results->trouble = text_interned(err.text);
            continue;
        }
        result.index = o->run.shard.index * (int64_t)count + (int64_t)i;
        result.replay = replay_for(o, d, &work[i]);
        dot_products += (double)result.elements;
        seconds += result.seconds;
        gate_add(g, &result);
    }
    results->complete = !d->fault();
    if (!results->trouble)
        results->trouble = unreached_tensor_cores(d);
    if (seconds > 0)
        say("%s: %.3g dot products of %d on %d %s, %.3g a second\n", settings.name, dot_products,
            MXC_MMA_K, d->screens->multiprocessors(),
            d->kind == MXC_CUDA ? "multiprocessors" : "cores", dot_products / seconds);
}

/* The journal stays empty, and only shows other ranks that this one is at work. */
static int screen_shard(const run_request *request, const void *context, double started,
                        error *err) {
    const options *o = context;
    const char *folder = request->report;
    run_request any_kernel = *request;
    any_kernel.kernel = NULL;
    run_context w = {0};
    gate g = {0};
    journal lock = {0};
    int status = EXIT_UNCHECKED;
    if ((!folder || (make_folder(folder, err) && journal_open(&lock, folder, err) &&
                     prepare_report_folder(folder, err))) &&
        gate_open(&g, request, err) && run_context_open_in_process(&w, &any_kernel, err) &&
        check_questions(&w.plan, err) &&
        gather_facts(&g.results.facts, request, &w.plan, &w, err)) {
        size_t count = 0;
        assignment *work = list_work(&w, o, &count);
        g.results.facts.left_out = text_interned("all but the screen for silent corruption");
        if (check_work(o, work, count, err)) {
            screen_all(&g, o, &w.worker.device, work, count);
            g.results.seconds = seconds_now() - started;
            status = gate_conclude(&g, err);
        }
        free(work);
    }
    journal_close(&lock, true);
    gate_close(&g);
    run_context_close(&w);
    return status;
}

int command_screen(const options *o, error *err) {
    return run_as_shard(&o->run, screen_shard, o, err);
}
