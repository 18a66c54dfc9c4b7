#include "suites/gate/mutants.h"

#include <stdlib.h>

#include "common/util.h"
#include "reports/console.h"
#include "suites/graph/computed.h"
#include "suites/graph/expected.h"
#include "suites/plan/case_data.h"
#include "suites/plan/sizes.h"

typedef struct mutant_fate {
    const test_case *caught_by; /* or NULL */
    bool differs;               /* from the reference, in some bit */
} mutant_fate;

/* The kernel that it stands for has no error but its one mistake. */
static void try_mutant(const tile *part, const program *mutant, mutant_fate *fate) {
    mxc_tensor outputs[MAX_TENSORS];
    for (int i = 0; i < part->tensors.count; i++)
        outputs[i] = matrix_new(part->matrix[i].format, part->matrix[i].rows, part->matrix[i].cols);
    expect_program(part, mutant, outputs);
    bool differs = false;
    for (int i = 0; i < part->tensors.count; i++)
        differs |= part->tensors.spec[i].is_output && !matrix_equal(&outputs[i], &part->matrix[i]);
    const arithmetic how = case_arithmetic(part->c);
    fate->differs |= differs;
    if (differs && !program_allows(part, part->graph->program, &how, outputs, NULL))
        fate->caught_by = part->graph->c;
    for (int i = 0; i < part->tensors.count; i++)
        matrix_free(&outputs[i]);
}

static bool try_case(const planned_case *planned, uint64_t seed, mutant_fate *fates, error *err) {
    case_data data;
    case_data_open(&data, planned, seed);
    const program *p = data.graph.program;
    const bool loaded = case_data_load(&data, (tile_id){.area = data.area}, true, err);
    for (int i = 0; loaded && i < p->mutant_count; i++)
        if (!fates[i].caught_by && program_mutant(p, i))
            try_mutant(&data.tile, program_mutant(p, i), &fates[i]);
    case_data_close(&data);
    return loaded;
}

static void print_fates(const program *p, const mutant_fate *fates, int cases) {
    int caught = 0;
    int missed = 0;
    for (int i = 0; i < p->mutant_count; i++)
        if (fates[i].caught_by) {
            const char *text = fates[i].caught_by->text;
            say("caught  %s (%s)\n", program_mutant(p, i)->mutation, strstr(text, "shape="));
            caught++;
        }
    for (int i = 0; i < p->mutant_count; i++)
        if (!fates[i].caught_by && fates[i].differs) {
            say("MISSED  %s\n", program_mutant(p, i)->mutation);
            missed++;
        }
    say("%s: the %d small cases catch %d of %d mutants; %d more change no output\n",
        p->contract.syntax.name, cases, caught, caught + missed, p->mutant_count - caught - missed);
}

/* A mutant does not depend on the shape, so the larger cases would only take time. */
static bool report_contract(const plan *p, const case_pins *pins, uint64_t seed, error *err) {
    const planned_case *first = p->cases;
    while (first < p->cases + p->count && first->pins != pins)
        first++;
    if (!pins->c.op->definition)
        return FAIL(err, "%s is not defined by a file, and has planted faults instead",
                    pins->c.op->name);
    if (first == p->cases + p->count)
        return true;
    const program *own = program_of(&first->c);
    const double most_work = fmax(0x1p15, case_work(&first->c));
    mutant_fate *fates = xcalloc((size_t)own->mutant_count, sizeof *fates);
    int cases = 0;
    bool tried = true;
    for (const planned_case *c = first; tried && c < p->cases + p->count; c++)
        if (c->pins == pins && !case_is_empty(&c->c) && case_work(&c->c) <= most_work) {
            tried = try_case(c, seed, fates, err);
            cases++;
        }
    if (tried)
        print_fates(own, fates, cases);
    free(fates);
    return tried;
}

int report_mutants(const run_request *request, error *err) {
    selection chosen = request->chosen;
    chosen.contracts = true;
    plan p = {0};
    bool done = (chosen.cases.count > 0 || FAIL(err, "mutants needs --op or --case")) &&
                plan_make(&p, &chosen, err);
    for (int i = 0; done && i < p.pin_count; i++)
        done = report_contract(&p, &p.pins[i], request->seed, err);
    plan_free(&p);
    return done ? EXIT_PASSED : EXIT_UNCHECKED;
}
