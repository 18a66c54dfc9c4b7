#include "suites/plan/plan.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/string_map.h"
#include "common/text.h"
#include "common/util.h"
#include "suites/case/model_file.h"
#include "suites/graph/tile_id.h"
#include "suites/ops/catalogue.h"
#include "suites/plan/generated.h"
#include "suites/plan/planner.h"

enum { DEFAULT_LEVEL = 1 };

bool planner_add_case(planner *state, const planned_case *entry) {
    if (json_object_get(state->seen, entry->c.text))
        return false;
    plan *p = state->p;
    json_object_set_new_nocheck(state->seen, entry->c.text, json_integer((json_int_t)p->count));
    p->cases = array_grow(p->cases, p->count, sizeof *p->cases);
    p->cases[p->count] = *entry;
    p->cases[p->count].place = (int64_t)p->count;
    p->cases[p->count].c = case_copy(&entry->c);
    p->cases[p->count++].declined = entry->declined ? text_copy(entry->declined) : NULL;
    return true;
}

void plan_add_path(plan *p, const char *path) {
    p->paths = array_grow((void *)p->paths, (size_t)p->path_count, sizeof *p->paths);
    p->paths[p->path_count++] = text_copy(path);
}

/* Those of the first filter that it passes; or NULL. */
static const case_pins *pins_passed(planner *state, const test_case *c) {
    const case_pins *passed = NULL;
    for (int i = state->p->pin_count - 1; i >= 0; i--) {
        const bool passes = state->filter_count ? case_matches(c, &state->filters[i])
                                                : c->op == state->p->pins[i].c.op;
        if (passes)
            passed = &state->p->pins[i];
        if (passes && state->filter_count)
            state->filter_used[i] = true;
    }
    return passed;
}

static bool in_levels(const selection *chosen, int level) {
    if (chosen->level == NO_LEVEL)
        return true;
    return chosen->only ? level == chosen->level : level <= chosen->level;
}

/* The suite's shape, data, strides, launch and variant, where the contract leaves them open. */
static test_case under_contract(const test_case *contract, const test_case *swept) {
    test_case c = *contract;
    /* A case's own text leaves out a default launch and variant, and must stay that one case. */
    const bool is_one_case =
        c.shape_kind != SHAPE_UNSET && case_is_set(&c, "data") && case_is_set(&c, "strides");
    for (int i = 0; !is_one_case && c.syntax.keys[i].name; i++)
        if (c.syntax.keys[i].flags & SWEPT && !c.value[i].text)
            c.value[i] = swept->value[i];
    if (c.shape_kind == SHAPE_UNSET) {
        c.shape_kind = case_has_whole_shape(swept) ? SHAPE_WHOLE : SHAPE_GIVEN;
        c.rows = swept->rows;
        c.cols = swept->cols;
        c.k = swept->k;
    }
    return c;
}

static void add_under_contract(planner *state, int contract, const test_case *swept, int level) {
    test_case c = under_contract(&state->filters[contract], swept);
    /* Some data does not exist for the contract's formats. */
    if (!c.tensor && case_complete(&c, &state->contract_errors[contract])) {
        state->filter_used[contract] = true;
        planner_add_case(state, &(planned_case){.c = c,
                                                .level = level,
                                                .pins = &state->p->pins[contract],
                                                .is_generated = state->is_generating,
                                                .is_at_a_limit = state->is_at_limits});
        case_free(&c);
    }
}

static void visit_suite_case(const test_case *c, int level, void *context) {
    planner *state = context;
    if (!in_levels(state->chosen, level))
        return;
    for (int i = 0; state->chosen->contracts && i < state->filter_count; i++)
        if (state->filters[i].op == c->op)
            add_under_contract(state, i, c, level);
    const case_pins *pins = state->chosen->contracts ? NULL : pins_passed(state, c);
    if (pins)
        planner_add_case(state, &(planned_case){.c = *c,
                                                .level = level,
                                                .pins = pins,
                                                .is_generated = state->is_generating,
                                                .is_at_a_limit = state->is_at_limits});
}

static void plan_generated(planner *state, int level, level_part part) {
    state->is_generating = true;
    for (int i = 0; i < state->p->pin_count; i++) {
        const case_pins *pins = &state->p->pins[i];
        const bool is_named = i < state->filter_count && !state->ignores_pins;
        state->is_at_limits = part == LIMIT_CASES && !has_pinned_shape(pins);
        /* A filter that is complete has named one case. */
        if (!is_named || !state->filters[i].text)
            generate_level(level, part, is_named ? pins : &(case_pins){.c = case_of(pins->c.op)},
                           is_named, visit_suite_case, state);
    }
    state->is_generating = state->is_at_limits = false;
}

static bool plan_hunt(planner *state, error *err) {
    enum { CONTRACTS = 256 };
    for (int i = 0; i < state->p->pin_count; i++) {
        const case_pins *pins = &state->p->pins[i];
        if (pins->c.tensor)
            return FAIL(err, "a hunt makes its own data, so it takes no data=@%s", pins->c.tensor);
        if (pins->c.op->on_request && !state->filter_count)
            continue;
        const case_list drawn = draw_contracts(
            pins, CONTRACTS, 4 * CONTRACTS, &state->contract_errors[min64(i, state->filter_count)]);
        for (test_case *c = drawn.items; c != END_OF(drawn.items, drawn.count); c++) {
            c->text = case_text(c, 0);
            planner_add_case(
                state,
                &(planned_case){.c = *c, .level = NO_LEVEL, .pins = pins, .is_generated = true});
            case_free(c);
        }
        state->filter_used[min64(i, state->filter_count)] = drawn.count > 0;
        free(drawn.items);
    }
    return true;
}

static bool plan_levels(planner *state, error *err) {
    const selection *chosen = state->chosen;
    if (chosen->own_suite && chosen->level == NO_LEVEL)
        return suite_read_builtin(chosen->own_suite, visit_suite_case, state, err);
    const int last = chosen->level == NO_LEVEL ? DEFAULT_LEVEL : chosen->level;
    for (int level = chosen->only ? last : 0; level <= last; level++) {
        if (!suite_read_builtin(level, visit_suite_case, state, err))
            return false;
        plan_generated(state, level, USUAL_CASES);
        plan_generated(state, level, LIMIT_CASES);
    }
    return true;
}

/* With no level, a --case that has a shape is one case, whether or not a suite holds it. */
static bool plan_named_cases(planner *state, error *err) {
    bool any_filter = state->filter_count == 0;
    for (int i = 0; i < state->filter_count; i++) {
        test_case *named = &state->filters[i];
        if (named->tensor)
            return FAIL(err, "data=@%s needs --input or --golden", named->tensor);
        any_filter = any_filter || named->shape_kind == SHAPE_UNSET;
        if (named->shape_kind == SHAPE_UNSET)
            continue;
        if (!case_complete(named, err))
            return FAIL_IN(err, "--case %s", state->chosen->cases.items[i]);
        state->filter_used[i] = true;
        planner_add_case(state, &(planned_case){.c = *named, .level = NO_LEVEL});
    }
    return !any_filter || plan_levels(state, err);
}

tensor_list stored_tensors(const test_case *c) {
    graph g;
    graph_open(&g, c);
    return listed_tensors(&g, (region){0, 0, c->rows, c->cols}, true);
}

static bool contract_means(const test_case *contract, const test_case *stored) {
    if (contract->op != stored->op)
        return false;
    test_case open = under_contract(contract, stored);
    if (stored->tensor && case_pattern(contract) == KEY_UNSET) {
        /* As under --input, a real tensor brings its name and its type. */
        if (!case_is_set(&open, "in"))
            case_choose(&open, "in", case_number(stored, "in"));
        open.tensor = open.tensor ? open.tensor : stored->tensor;
    }
    test_case meant = case_copy(&open);
    error ignored;
    const bool same = case_complete(&meant, &ignored) && strcmp(meant.text, stored->text) == 0;
    case_free(&meant);
    return same;
}

/* NULL if the case is not chosen. */
static const case_pins *pins_of_stored(planner *state, const test_case *c, bool in_level) {
    const bool level_allows = in_level || state->chosen->level == NO_LEVEL;
    if (!state->chosen->contracts)
        return level_allows ? pins_passed(state, c) : NULL;
    const case_pins *chosen = NULL;
    for (int i = 0; i < state->filter_count; i++) {
        /* No level has a named tensor, so a contract that names one asks for just that. */
        const test_case *contract = &state->filters[i];
        if ((level_allows || contract->tensor) && contract_means(contract, c)) {
            state->filter_used[i] = true;
            chosen = &state->p->pins[i];
        }
    }
    return chosen;
}

static bool plan_golden_case(planner *state, int index, const planner *level, error *err) {
    planned_case entry = {.level = NO_LEVEL,
                          .golden = state->p->golden,
                          .path = state->chosen->golden,
                          .index = index};
    bool sound =
        case_parse(&entry.c, golden_case_text(entry.golden, index), err) &&
        (!has_model_file(&entry.c) || FAIL(err, "a stored case cannot refer to a model file")) &&
        case_complete(&entry.c, err) &&
        (!case_is_sweep(&entry.c) || FAIL(err, "a large sweep cannot be stored"));
    const json_t *place = sound ? json_object_get(level->seen, entry.c.text) : NULL;
    const planned_case *listed = place ? &level->p->cases[json_integer_value(place)] : NULL;
    if (listed) {
        entry.level = listed->level;
        entry.is_generated = listed->is_generated;
    }
    entry.pins = sound ? pins_of_stored(state, &entry.c, place != NULL) : NULL;
    if (entry.pins) {
        const tensor_list whole = stored_tensors(&entry.c);
        sound = golden_check_case(entry.golden, index, &whole, &entry.digests, err) &&
                (planner_add_case(state, &entry) || FAIL(err, "the file holds this case twice"));
    }
    case_free(&entry.c);
    return sound || FAIL_IN(err, "%s: %s", entry.path, golden_case_text(entry.golden, index));
}

/* With a level, a file that lacks some of it must not pass for it. */
static bool check_level_is_stored(const planner *state, const plan *level, error *err) {
    for (size_t i = 0; i < level->count; i++)
        if (!json_object_get(state->seen, level->cases[i].c.text))
            return FAIL(err,
                        "%s lacks %s, which the level needs; write it with the same --level%s, or "
                        "give no level to run what it holds",
                        state->chosen->golden, level->cases[i].c.text,
                        state->chosen->contracts ? ", --contract and --case" : "");
    return true;
}

/* What the same options would choose without the file. Close it either way. */
static bool open_level(planner *level, const planner *state, bool ignores_pins, error *err) {
    *level = *state;
    level->p = xcalloc(1, sizeof *level->p);
    *level->p = (plan){.pins = state->p->pins, .pin_count = state->p->pin_count};
    level->ignores_pins = ignores_pins;
    level->seen = check_alloc(json_object());
    return state->chosen->level == NO_LEVEL || plan_levels(level, err);
}

static void close_level(planner *level) {
    *level->p = (plan){.cases = level->p->cases, .count = level->p->count};
    plan_free(level->p);
    free(level->p);
    json_decref(level->seen);
}

static bool holds_all_of(golden_file *golden, const planner *level) {
    size_t held = 0;
    for (int i = 0; i < golden_case_count(golden); i++)
        held += json_object_get(level->seen, golden_case_text(golden, i)) != NULL;
    return held >= level->p->count;
}

/* A file's own definition is what its cases mean, so one from --op has to be the same. */
static bool define_stored(const selection *chosen, const char *name, const char *text, error *err) {
    const operation *given = operation_named(name);
    yaml_file file;
    const operation *stored = yaml_file_parse(&file, chosen->golden, text, strlen(text), err)
                                  ? operation_define(&file)
                                  : NULL;
    return stored && (!given || given == stored || chosen->definitions.count == 0 ||
                      FAIL(err, "%s defines %s otherwise than --op does", chosen->golden, name));
}

/* Before any --case is read, since that may name an operation which the file defines. */
static bool open_golden(plan *p, const selection *chosen, error *err) {
    plan_add_path(p, chosen->golden);
    p->golden = golden_open(chosen->golden, err);
    string_map seen = {0};
    bool sound = p->golden != NULL;
    for (int i = 0; sound && i < golden_case_count(p->golden); i++) {
        char *name = text_copy(golden_case_text(p->golden, i));
        name[strcspn(name, ":")] = '\0';
        char *text =
            string_map_has(&seen, text_interned(name)) ? NULL : golden_definition(p->golden, name);
        string_map_set(&seen, text_interned(name), 1);
        sound = !text || define_stored(chosen, name, text, err);
        free(text);
        free(name);
    }
    string_map_free(&seen);
    return sound;
}

static bool plan_golden(planner *state, error *err) {
    golden_file *golden = state->p->golden;
    planner level;
    bool planned = open_level(&level, state, false, err);
    /* A file that was written for the whole level has no cases made for one filter. */
    if (planned && state->filter_count && !state->chosen->contracts &&
        !holds_all_of(golden, &level)) {
        close_level(&level);
        planned = open_level(&level, state, true, err);
    }
    for (int i = 0; planned && i < golden_case_count(golden); i++)
        planned = plan_golden_case(state, i, &level, err);
    planned = planned && check_level_is_stored(state, level.p, err);
    close_level(&level);
    return planned;
}

static bool plan_source(planner *state, error *err) {
    const selection *chosen = state->chosen;
    if ((chosen->inputs.count > 0) + (chosen->suite != NULL) + (chosen->golden != NULL) > 1)
        return FAIL(err, "--input, --suite and --golden each supply the cases; give one of them");
    if (chosen->inputs.count > 0 && chosen->level != NO_LEVEL)
        return FAIL(err,
                    "with --input the file's tensors are the cases, so a level has no meaning");
    if (chosen->skips.count > 0 && chosen->inputs.count == 0)
        return FAIL(err, "--skip leaves out tensors of --input, which is not given");
    if (chosen->hunts)
        return plan_hunt(state, err);
    if (chosen->contracts && chosen->cases.count == 0)
        return FAIL(err, "--contract needs a --case");
    if (chosen->inputs.count > 0 || chosen->tensors)
        return plan_inputs(state, err);
    if (chosen->golden)
        return plan_golden(state, err);
    if (chosen->suite)
        return suite_read_file(chosen->suite, visit_suite_case, state, err);
    return chosen->level == NO_LEVEL && !chosen->contracts ? plan_named_cases(state, err)
                                                           : plan_levels(state, err);
}

static void keep_pins(const planner *state) {
    plan *p = state->p;
    for (int i = 0; state->filter_count ? i < state->filter_count : operation_at(i) != NULL; i++) {
        p->pins = array_grow(p->pins, (size_t)i, sizeof *p->pins);
        p->pins[p->pin_count++] = state->filter_count ? (case_pins){case_copy(&state->filters[i]),
                                                                    state->chosen->contracts}
                                                      : (case_pins){.c = case_of(operation_at(i))};
    }
}

bool plan_make(plan *p, const selection *chosen, error *err) {
    *p = (plan){0};
    const size_t room = (size_t)chosen->cases.count + 1;
    planner state = {p,
                     chosen,
                     0,
                     xcalloc(room, sizeof(test_case)),
                     xcalloc(room, sizeof(bool)),
                     xcalloc(room, sizeof(error)),
                     .seen = check_alloc(json_object())};
    bool planned = !chosen->golden || open_golden(p, chosen, err);
    for (int i = 0; planned && i < chosen->cases.count; i++)
        planned = case_parse(&state.filters[state.filter_count++], chosen->cases.items[i], err) ||
                  FAIL_IN(err, "--case %s", chosen->cases.items[i]);
    if (planned)
        keep_pins(&state);
    planned = planned && plan_source(&state, err);
    for (int i = 0; planned && i < chosen->cases.count; i++)
        planned = state.filter_used[i] ||
                  FAIL(err, "no case matches --case %s; %s", chosen->cases.items[i],
                       *state.contract_errors[i].text
                           ? state.contract_errors[i].text
                           : "`mxcheck list` with the other options shows what there is");
    for (int i = 0; i < state.filter_count; i++)
        case_free(&state.filters[i]);
    free(state.filters);
    free(state.filter_used);
    free(state.contract_errors);
    json_decref(state.seen);
    return planned && (p->count > 0 || FAIL(err, "the suite has no case at that level"));
}

void plan_free(plan *p) {
    for (size_t i = 0; i < p->count; i++) {
        case_free(&p->cases[i].c);
        free(p->cases[i].declined);
        free((void *)p->cases[i].other_paths.items);
    }
    for (int i = 0; i < p->pin_count; i++)
        case_free(&p->pins[i].c);
    free(p->pins);
    checkpoint_close(&p->checkpoint);
    left_out_free(&p->left_out);
    for (int i = 0; i < p->path_count; i++)
        free(p->paths[i]);
    free((void *)p->paths);
    golden_close(p->golden);
    free(p->cases);
}
