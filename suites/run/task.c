#include "suites/run/task.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/digest.h"
#include "common/text.h"
#include "suites/ops/catalogue.h"

task task_for(const planned_case *planned, const mxc_kernel *kernel) {
    const test_case *c = &planned->c;
    return (task){.planned = planned,
                  .kernel = kernel,
                  .variant = case_variant(c),
                  .shape = {c->rows, c->cols, c->k}};
}

bool task_replace_case(task *t, const test_case *c) {
    t->variant = case_variant(c);
    memcpy(t->shape, c->size, sizeof t->shape);
    return snprintf(t->text, sizeof t->text, "%s", c->text) <= LONGEST_TASK_TEXT;
}

bool task_case(const task *t, planned_case *planned) {
    *planned = *t->planned;
    test_case *c = &planned->c;
    error ignored;
    if (*t->text) {
        case_parse(c, t->text, &ignored);
        planned->golden = NULL;
        planned->path = NULL;
        planned->is_generated = true;
    } else {
        *c = case_copy(c);
    }
    case_set_variant(c, t->variant);
    free(c->text);
    c->text = NULL;
    if (!t->reshaped) {
        case_fill_defaults(c);
        c->text = case_text(c, 0);
        return true;
    }
    planned->level = NO_LEVEL;
    planned->is_at_a_limit = false;
    if (t->block.count) {
        planned->file = NULL;
        planned->path = NULL;
        planned->block = &t->block;
        free(c->tensor);
        c->tensor = text_copy("block");
    }
    memcpy(c->size, t->shape, sizeof c->size);
    return case_complete(c, &ignored);
}

static void run_briefly(run_settings settings, sieve_memory *memory, const task *t,
                        const planned_case *planned, task_outcome *outcome) {
    trial asked;
    settings.asks_only = true;
    if (trial_open(&asked, &settings, planned, t->kernel, &outcome->result, &outcome->err) &&
        t->kind == TASK_SIEVE)
        sieve_trial(&asked, memory, t->keeps_stream);
    trial_close(&asked);
}

void task_run(const run_settings *settings, sieve_memory *memory, const task *t,
              task_outcome *outcome) {
    planned_case planned;
    task_case(t, &planned);
    if (t->kind == TASK_JUDGE)
        outcome->data_failed =
            !run_case(settings, &planned, t->kernel, &outcome->result, &outcome->err);
    else
        run_briefly(*settings, memory, t, &planned, outcome);
    outcome->path_digest = outcome->result.path ? digest_text(0, outcome->result.path) : 0;
    outcome->device_failed = settings->device->fault() != NULL;
    case_free(&planned.c);
}

void task_abandon(const task *t, const char *reason, task_outcome *outcome) {
    planned_case planned;
    case_data p;
    task_case(t, &planned);
    case_data_open(&p, &planned, 0);
    *outcome = (task_outcome){.result = start_result(&p, t->kernel->name)};
    result_conclude(&outcome->result, VERDICT_ERROR, reason);
    case_data_close(&p);
    case_free(&planned.c);
}
