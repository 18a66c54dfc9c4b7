/* mxcheck verify */
#include "suites/run/verify.h"

#include <jansson.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/files.h"
#include "tools/commands.h"
#include "tools/gate.h"

enum { NOT_CHOSEN = -1 };

/* From each stored case's group name and text to its place in the plan. */
static json_t *index_cases(const plan *p) {
    json_t *places = allocated(json_object());
    for (int i = 0; i < golden_case_count(p->golden); i++) {
        json_object_set_new_nocheck(places, golden_case_group(p->golden, i),
                                    json_integer(NOT_CHOSEN));
        json_object_set_new_nocheck(places, golden_case_text(p->golden, i),
                                    json_integer(NOT_CHOSEN));
    }
    for (size_t i = 0; i < p->count; i++) {
        const planned_case *planned = &p->cases[i];
        const char *names[] = {golden_case_group(p->golden, planned->index),
                               golden_case_text(p->golden, planned->index), planned->c.text};
        for (int name = 0; name < COUNT_OF(names); name++)
            json_object_set_new_nocheck(places, names[name], json_integer((json_int_t)i));
    }
    return places;
}

/* Returns what is wrong with the answers that belong to no case, or NULL. */
static const char *sort_answers(const plan *p, const answers *given, case_answers *sorted) {
    json_t *places = index_cases(p);
    const answer *first_stray = NULL;
    int strays = 0;
    for (const answer *item = given->items; item < given->items + given->count; item++) {
        const json_t *place = item->owner ? json_object_get(places, item->owner) : NULL;
        if (!place && strays++ == 0)
            first_stray = item;
        if (!place || json_integer_value(place) == NOT_CHOSEN)
            continue;
        case_answers *own = &sorted[json_integer_value(place)];
        own->items = grown((void *)own->items, (size_t)own->count, sizeof(const answer *));
        own->items[own->count++] = item;
    }
    json_decref(places);
    if (!first_stray)
        return NULL;
    char *text = text_format("%d extra results are no output of a golden case, such as %s%s%s",
                             strays, first_stray->owner ? first_stray->owner : "",
                             first_stray->owner ? "/output/" : "", first_stray->name);
    const char *printable = text_interned(text);
    free(text);
    return printable;
}

static char *replay_for(const options *o, const planned_case *planned) {
    char *command = text_shell_word(o->program);
    text_append(&command, " verify");
    append_option(&command, "--case", planned->c.text);
    append_option(&command, "--", o->chosen.golden);
    char *word = text_shell_word(o->results);
    text_append(&command, " %s", word);
    free(word);
    return command;
}

static void verify_all(const plan *p, const answers *given, const options *o, gate *g) {
    run_results *results = &g->results;
    case_answers *sorted = zeroed(p->count, sizeof *sorted);
    results->trouble = sort_answers(p, given, sorted);
    bool readable = true;
    progress_start(p->count);
    for (size_t i = 0; readable && i < p->count; i++) {
        progress_case(i);
        case_result result;
        error err;
        readable = verify_case(&p->cases[i], given, sorted[i], &result, &err);
        if (readable) {
            result.replay = replay_for(o, &p->cases[i]);
            gate_add(g, &p->cases[i].c, &result);
        } else {
            result_free(&result);
            results->trouble = text_interned(err.text);
        }
    }
    results->complete = readable;
    for (size_t i = 0; i < p->count; i++)
        free((void *)sorted[i].items);
    free(sorted);
}

int command_verify(const options *o, error *err) {
    const double started = seconds_now();
    plan p = {0};
    answers given = {0};
    int status = EXIT_UNCHECKED;
    gate g = {0};
    if (check_baseline_is_safe(o, err) && (!o->report || prepare_report_folder(o->report, err)) &&
        gate_open(&g, o, err) && make_plan(&p, o, err) && answers_open(&given, o->results, err) &&
        gather_facts(&g.results.facts, o, &p, NULL, err)) {
        verify_all(&p, &given, o, &g);
        g.results.seconds = seconds_now() - started;
        status = gate_conclude(&g, err);
    }
    gate_close(&g);
    answers_close(&given);
    plan_free(&p);
    return status;
}
