#include "suites/gate/checks.h"

#include <stdlib.h>

#include "common/interrupt.h"
#include "common/text.h"
#include "common/util.h"
#include "suites/gate/replay.h"
#include "suites/run/shard.h"

typedef struct fitter {
    kernel_fit fit;
    run_state *job;
    const mxc_kernel *kernel;
    const planned_case *planned; /* that is being fitted */
    string_map offered; /* from the text of a case that has been run to whether it was taken */
} fitter;

static const char *decline_for_want_of_a_kernel(const mxc_call *call) {
    (void)call;
    return "no chosen kernel has this operation";
}

static const mxc_kernel absent = {.name = NO_KERNEL, .supports = decline_for_want_of_a_kernel};

void checks_open(run_state *job) {
    const plan *p = &job->w.plan;
    job->crew = xcalloc(1, sizeof *job->crew);
    job->hangs = xcalloc((size_t)job->w.kernels.count, sizeof *job->hangs);
    job->fitters =
        xcalloc((size_t)job->w.kernels.count * (size_t)p->pin_count, sizeof *job->fitters);
    for (size_t i = 0; i < p->count && !job->request->chosen.hunts; i++)
        string_map_set(&job->planned_texts, p->cases[i].c.text, 1);
}

void checks_close(run_state *job) {
    for (int i = 0; job->fitters && i < job->w.kernels.count * job->w.plan.pin_count; i++) {
        fit_forget(&job->fitters[i].fit);
        string_map_free(&job->fitters[i].offered);
    }
    if (job->crew)
        crew_dismiss(job->crew);
    free(job->crew);
    free(job->fitters);
    free(job->hangs);
    string_map_free(&job->planned_texts);
}

void stop_run(run_state *job, const char *reason) {
    job->stopped = true;
    job->gate.results.trouble = reason ? text_interned(reason) : NULL;
}

/* Each hang costs a whole timeout. */
bool has_hung_too_often(const run_state *job, const mxc_kernel *kernel) {
    enum { MOST_HANGS = 3 };
    return kernel != &absent && job->hangs[kernel - job->w.kernels.kernels] >= MOST_HANGS;
}

static bool is_same_task(const task *a, const task *b) {
    return a && a->planned == b->planned && a->kernel == b->kernel && a->kind == b->kind &&
           a->variant == b->variant && strcmp(a->text, b->text) == 0;
}

bool run_task(run_state *job, const task *t, task_outcome *outcome) {
    if (job->stopped)
        return false;
    const worker *used =
        is_same_task(crew_next(job->crew), t) ? crew_take(job->crew, outcome) : NULL;
    if (!used && has_hung_too_often(job, t->kernel)) {
        task_abandon(t, "not run, since the kernel has hung three times", outcome);
        return true;
    }
    if (!used) {
        used = &job->w.worker;
        worker_run(&job->w.worker, t, outcome);
    }
    if (used->hung)
        job->hangs[t->kernel - job->w.kernels.kernels]++;
    if (outcome->data_failed || was_interrupted()) {
        stop_run(job, was_interrupted() ? NULL : outcome->err.text);
        result_free(&outcome->result);
        return false;
    }
    if (outcome->device_failed)
        stop_run(job, "any later cases did not run: the device has failed, and with the kernels in "
                      "this process it cannot be reopened");
    return true;
}

void complete_result(run_state *job, const task *t, case_result *result) {
    planned_case planned;
    task_case(t, &planned);
    /* A golden file knows the case only by its own text. */
    result->replay =
        replay_line(&job->w, job->request, planned.golden ? t->planned : &planned, t->kernel, NULL);
    gate_excuse(&job->gate, &planned, result);
    case_free(&planned.c);
}

typedef enum keeping { KEEP_ALL, KEEP_TAKEN, KEEP_NONE } keeping;

/*
 * With variant=all, the first variant's result tells how many more there are. Returns whether the
 * kernel took that one. `fit` may be NULL.
 */
static bool check_variants(run_state *job, task t, keeping kept, kernel_fit *fit) {
    const bool all = t.variant == VARIANT_ALL;
    bool is_taken = true;
    for (int variant = 0, count = 1; variant < count; variant++) {
        task_outcome outcome;
        t.variant = all ? VARIANT_FIRST + variant : t.variant;
        if (!run_task(job, &t, &outcome))
            break;
        const bool declined = outcome.result.verdict == VERDICT_UNSUPPORTED;
        if (variant == 0) {
            is_taken = !declined || outcome.result.weakness == WEAK_NO_MEMORY;
            count = all && kept != KEEP_NONE
                        ? (int)min64(outcome.result.variant_count, MAX_VARIANTS)
                        : 1;
        }
        if (declined && fit)
            fit_note_decline(fit, &outcome.result);
        if (kept == KEEP_NONE || (kept == KEEP_TAKEN && !is_taken)) {
            result_free(&outcome.result);
            continue;
        }
        complete_result(job, &t, &outcome.result);
        gate_add(&job->gate, &outcome.result);
    }
    return is_taken;
}

/* Whatever is run and taken is a result, unless the plan has that case anyway. */
static bool offer(fitter *f, const test_case *c, bool only_asks) {
    task t = task_for(f->planned, f->kernel);
    if (!task_replace_case(&t, c))
        return false;
    const bool is_planned = string_map_has(&f->job->planned_texts, c->text);
    if ((only_asks || is_planned) && !f->fit.must_run) {
        t.kind = TASK_ASK;
        return check_variants(f->job, t, KEEP_NONE, NULL);
    }
    if (!string_map_has(&f->offered, c->text))
        string_map_set(&f->offered, c->text,
                       check_variants(f->job, t, is_planned ? KEEP_NONE : KEEP_TAKEN,
                                      only_asks ? NULL : &f->fit));
    return string_map_get(&f->offered, c->text);
}

static bool ask_kernel(const test_case *c, void *f) {
    return offer(f, c, true);
}

static fitter *fitter_for(run_state *job, const planned_case *planned, const mxc_kernel *kernel) {
    const plan *p = &job->w.plan;
    fitter *f =
        &job->fitters[(kernel - job->w.kernels.kernels) * p->pin_count + (planned->pins - p->pins)];
    if (!f->job) {
        *f = (fitter){{p, planned->pins, .takes = ask_kernel, .context = f,
                       .keeps_contracts = !job->gate.results.facts.kernels_named},
                      job,
                      .kernel = kernel};
        size_rules_parse(&f->fit.stated, kernel->sizes, planned->c.syntax.dimensions, &(error){""});
    }
    f->planned = planned;
    return f;
}

kernel_fit *fit_for(run_state *job, const planned_case *planned, const mxc_kernel *kernel) {
    return &fitter_for(job, planned, kernel)->fit;
}

static bool check_fitted(fitter *f) {
    for (int attempt = 0; attempt < FIT_ATTEMPTS && !f->job->stopped; attempt++) {
        const bool had_to_run = f->fit.must_run;
        test_case c;
        const bool is_taken = fit_case(&f->fit, &f->planned->c, attempt, &c) &&
                              strcmp(c.text, f->planned->c.text) != 0 && offer(f, &c, false);
        case_free(&c);
        if (is_taken)
            return true;
        attempt = had_to_run == f->fit.must_run ? attempt : -1;
    }
    return false;
}

/* A level's case that is outside a kernel's stated sizes was never the kernel's to decline. */
static void check_with(run_state *job, const planned_case *planned, const mxc_kernel *kernel) {
    const task t = task_for(planned, kernel);
    if (!planned->pins || planned->level == NO_LEVEL) {
        check_variants(job, t, KEEP_ALL, NULL);
        return;
    }
    fitter *f = fitter_for(job, planned, kernel);
    const bool is_empty = case_is_empty(&planned->c);
    if (!sizes_are_allowed(&f->fit.stated, planned->c.size) && !case_is_sweep(&planned->c)) {
        if (!is_empty && !check_fitted(f))
            check_variants(job, t, KEEP_ALL, NULL);
    } else if (!check_variants(job, t, KEEP_ALL, is_empty ? NULL : &f->fit) && !is_empty) {
        check_fitted(f);
    }
}

/* A sweep keeps the GPU busy, and a file is read by one process. Host memory is not shared out. */
static bool suits_a_helper(const run_state *job, const planned_case *planned) {
    const double most_work = job->w.worker.device.kind == MXC_CUDA ? 0x1p34 : 0x1p24;
    return !planned->path && !case_is_sweep(&planned->c) && case_work(&planned->c) <= most_work;
}

size_t stretch_for_crew(const run_state *job, size_t first, bool *is_worth_it) {
    enum { FEWEST_CASES = 256 };
    const double least_cost = 8e9;
    const plan *p = &job->w.plan;
    double cost = 0;
    size_t end = first;
    for (; end < p->count && suits_a_helper(job, &p->cases[end]); end++)
        cost += cost_on(&p->cases[end].c, MXC_CUDA);
    *is_worth_it = end - first >= FEWEST_CASES && cost >= least_cost;
    return end;
}

void send_ahead(run_state *job, const planned_case *planned) {
    const kernel_set *set = &job->w.kernels;
    crew_choose(job->crew, cost_on(&planned->c, job->w.worker.device.kind));
    for (int i = 0; i < set->count; i++) {
        task t = task_for(planned, &set->kernels[i]);
        t.variant = t.variant == VARIANT_ALL ? VARIANT_FIRST : t.variant;
        if (kernel_takes(t.kernel, planned))
            crew_send(job->crew, &t);
    }
}

/*
 * A plug-in is not asked for a suite's other operations, unless the user wants just those, or all.
 */
void check_planned_case(run_state *job, const planned_case *planned) {
    const kernel_set *set = &job->w.kernels;
    const selection *chosen = &job->request->chosen;
    bool wanted = chosen->cases.count > 0 || planned->file ||
                  (job->request->strict && (chosen->suite || chosen->golden));
    for (int i = 0; i < set->count; i++)
        if (kernel_takes(&set->kernels[i], planned)) {
            wanted = false;
            if (!chosen->hunts)
                check_with(job, planned, &set->kernels[i]);
        }
    if (wanted)
        check_variants(job, task_for(planned, &absent), KEEP_ALL, NULL);
}
