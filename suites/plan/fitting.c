#include "suites/plan/fitting.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/size_class.h"
#include "common/text.h"
#include "common/util.h"

enum { REFUSED = INT32_MAX, PRODUCTION_LEVEL = 2 };

typedef struct taken_contract {
    test_case anchor; /* which the kernel takes, with the plainest swept keys that it can */
    bool has_rules;
    size_rules rules;
    string_map values; /* from "KEY=VALUE" to whether it takes the anchor with that */
} taken_contract;

/* The case may be settled at other sizes. */
static bool takes(const kernel_fit *fit, test_case *c) {
    const bool taken = settle_under(fit->pins, c) && fit->takes(c, fit->context);
    free(c->text);
    c->text = NULL;
    return taken;
}

static bool is_open_swept_key(const kernel_fit *fit, int key) {
    const key_spec *k = &fit->pins->c.syntax.keys[key];
    return k->flags & SWEPT && k[1].name && !is_pinned(fit->pins, key);
}

static test_case plainest(const kernel_fit *fit, const test_case *contract) {
    test_case c = *contract;
    int key = 0;
    for (; c.syntax.keys[key + 1].name; key++)
        if (is_open_swept_key(fit, key))
            c.value[key] = (key_value){0};
    c.value[key] = sharpest_data(fit->pins);
    c.shape_kind = SHAPE_GIVEN;
    case_fill_defaults(&c);
    return c;
}

static bool try_anchor(kernel_fit *fit, test_case c, const int64_t *size) {
    for (int i = 0; c.syntax.dimensions[i]; i++)
        c.size[i] = size_fitted(&fit->stated.of[i], size[i]);
    if (!takes(fit, &c))
        return false;
    fit->taken = array_grow(fit->taken, (size_t)fit->taken_count, sizeof *fit->taken);
    fit->taken[fit->taken_count++] = (taken_contract){.anchor = c};
    return true;
}

/* Once the kernel has taken some shape, the others' contracts are likely to take that one. */
static bool try_usual_shapes(kernel_fit *fit, const test_case *c) {
    static const int64_t shapes[][MAX_DIMENSIONS] = {
        {128, 128, 128}, {256, 768, 256}, {16, 256, 256}};
    if (fit->taken_count && try_anchor(fit, *c, fit->taken[0].anchor.size))
        return true;
    for (int i = 0; i < (has_pinned_shape(fit->pins) ? 1 : COUNT_OF(shapes)); i++)
        if (try_anchor(fit, *c, shapes[i]))
            return true;
    return false;
}

static void collect_production_size(const test_case *c, int level, void *context) {
    case_list *list = context;
    (void)level;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].cols == c->cols && list->items[i].k == c->k)
            return;
    case_list_add(list, c);
}

static bool try_hinted_sizes(kernel_fit *fit, const test_case *c) {
    int count = 0;
    while (count < MOST_HINTS && fit->hints[count])
        count++;
    const int choices = count + 1;
    for (int mix = 1; mix < choices * choices * (has_k(c) ? choices : 1); mix++) {
        int64_t size[MAX_DIMENSIONS];
        for (int i = 0, rest = mix; i < MAX_DIMENSIONS; i++, rest /= choices)
            size[i] = rest % choices ? fit->hints[rest % choices - 1] : 128;
        test_case sized = *c;
        memcpy(sized.size, size, (has_k(c) ? 3 : 2) * sizeof *size);
        if (case_work(&sized) < 0x1p30 && try_anchor(fit, *c, size))
            return true;
    }
    return false;
}

/* The kernel may need some strides or groups, or be made for the sizes of one model. */
static bool try_unusual_cases(kernel_fit *fit, const test_case *c, const case_list *production) {
    static const int64_t shapes[][MAX_DIMENSIONS] = {
        {1, 512, 512}, {32, 32, 32}, {512, 1024, 1024}, {1024, 2048, 2048}};
    for (int key = 0; c->syntax.keys[key].name; key++) {
        key_value samples[MAX_SAMPLES];
        const int count =
            is_open_swept_key(fit, key) ? key_samples(&c->syntax.keys[key], samples) : 0;
        test_case other = *c;
        for (int i = 0; i < count; i++) {
            other.value[key] = samples[i];
            if (try_usual_shapes(fit, &other))
                return true;
        }
    }
    if (has_pinned_shape(fit->pins))
        return false;
    if (try_hinted_sizes(fit, c))
        return true;
    for (int i = 0; i < COUNT_OF(shapes); i++)
        if (try_anchor(fit, *c, shapes[i]))
            return true;
    for (int i = 0; i < 2 * production->count; i++) {
        const test_case *like = &production->items[i % production->count];
        const int64_t size[] = {i < production->count ? 128 : 16, like->cols, like->k};
        if (has_k(like) == has_k(c) && try_anchor(fit, *c, size))
            return true;
    }
    return false;
}

static const char *digest_key(const test_case *c, char key[static 17]) {
    snprintf(key, 17, "%016" PRIx64, case_contract_digest(c));
    return key;
}

/* Returns its place in `taken`, or REFUSED. */
static int64_t ask_contract(kernel_fit *fit, const test_case *c) {
    char key[17];
    if (!string_map_has(&fit->nearest, digest_key(c, key))) {
        const test_case plain = plainest(fit, c);
        string_map_set(&fit->nearest, key,
                       try_usual_shapes(fit, &plain) ? fit->taken_count - 1 : REFUSED);
    }
    return string_map_get(&fit->nearest, key);
}

static void search_plan(kernel_fit *fit) {
    enum { MOST_SLOW_SEARCHES = 4 };
    case_list contracts = {0};
    string_map seen = {0};
    for (const planned_case *other = fit->p->cases; other < fit->p->cases + fit->p->count;
         other++) {
        char key[17];
        if (other->pins != fit->pins || other->c.tensor ||
            string_map_has(&seen, digest_key(&other->c, key)))
            continue;
        string_map_set(&seen, key, 1);
        ask_contract(fit, &other->c);
        const test_case plain = plainest(fit, &other->c);
        case_list_add(&contracts, &plain);
    }
    case_list production = {0};
    if (!fit->taken_count)
        suite_read_builtin(PRODUCTION_LEVEL, collect_production_size, &production, &(error){""});
    for (int i = 0; production.count && i < contracts.count; i++) {
        const test_case *c = &contracts.items[i];
        if (fit->taken_count)
            try_anchor(fit, *c, fit->taken[0].anchor.size);
        else if (!fit->must_run || i < MOST_SLOW_SEARCHES)
            try_unusual_cases(fit, c, &production);
    }
    free(production.items);
    free(contracts.items);
    string_map_free(&seen);
    fit->has_searched = true;
}

static int keys_apart(const test_case *a, const test_case *b) {
    int count = 0;
    for (int i = 0; a->syntax.keys[i].name; i++)
        count += !(a->syntax.keys[i].flags & SWEPT) && (!a->value[i].text != !b->value[i].text ||
                                                        a->value[i].number != b->value[i].number);
    return count;
}

/* Or NULL. Among equals, the contract's digest picks one, so that they all get their share. */
static taken_contract *nearest_taken(kernel_fit *fit, const test_case *c) {
    const int64_t own = ask_contract(fit, c);
    if (own != REFUSED)
        return &fit->taken[own];
    if (fit->keeps_contracts)
        return NULL;
    if (!fit->has_searched)
        search_plan(fit);
    taken_contract *nearest = NULL;
    uint64_t least = UINT64_MAX;
    for (taken_contract *t = fit->taken; t != END_OF(fit->taken, fit->taken_count); t++) {
        const uint64_t apart = (uint64_t)keys_apart(c, &t->anchor) << 32;
        if (apart > least)
            continue;
        const uint64_t distance =
            apart +
            scramble((uint32_t)(case_contract_digest(c) + case_contract_digest(&t->anchor)));
        nearest = distance < least ? t : nearest;
        least = distance < least ? distance : least;
    }
    char key[17];
    if (nearest)
        string_map_set(&fit->nearest, digest_key(c, key), nearest - fit->taken);
    return nearest;
}

static bool takes_size(const kernel_fit *fit, const test_case *anchor, int dimension,
                       int64_t size) {
    test_case c = *anchor;
    c.size[dimension] = size;
    const size_rules own = operation_sizes(&c);
    return size > 0 && size % max64(own.of[dimension].multiple, 1) == 0 && takes(fit, &c);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The least step from a size that it takes to another gives the multiple. */
static size_rule learn_rule(const kernel_fit *fit, const test_case *anchor, int dimension) {
    const int64_t size = anchor->size[dimension];
    const int64_t steps[] = {1,  2,   4,   8,   16,  32,  48,       64,
                             96, 128, 192, 256, 384, 512, size / 2, size};
    int64_t other = 0;
    for (int i = 0; !other && i < 2 * COUNT_OF(steps); i++) {
        const int64_t tried = size + (i % 2 ? -1 : 1) * steps[i / 2];
        other = tried != size && takes_size(fit, anchor, dimension, tried) ? tried : 0;
    }
    if (!other)
        return (size_rule){.least = size, .most = size};
    size_rule rule = fit->stated.of[dimension];
    rule.multiple = rule.multiple ? rule.multiple : common_divisor(size, other);
    rule.powers_of_two |= is_power_of_two(size) && is_power_of_two(other) &&
                          !takes_size(fit, anchor, dimension, 3 * min64(size, other));
    int64_t least = size_rounded(&rule, 1, false);
    while (least < min64(size, other) && !takes_size(fit, anchor, dimension, least))
        least *= 2;
    rule.least = min64(least, min64(size, other));
    return rule;
}

static void fit_swept_keys(const kernel_fit *fit, taken_contract *t, bool keeps_any, test_case *c) {
    for (int key = 0; c->syntax.keys[key].name; key++) {
        const key_value plain = t->anchor.value[key];
        if (!is_open_swept_key(fit, key) || !plain.text || !c->value[key].text ||
            c->value[key].number == plain.number)
            continue;
        /* Whether a kernel has a variant depends on the shape. */
        if (keeps_any && strcmp(c->syntax.keys[key].name, "variant") == 0)
            continue;
        char *name = text_format("%d=%s", key, c->value[key].text);
        if (keeps_any && !string_map_has(&t->values, name)) {
            test_case tried = t->anchor;
            tried.value[key] = c->value[key];
            string_map_set(&t->values, name, takes(fit, &tried));
        }
        if (!keeps_any || !string_map_get(&t->values, name))
            c->value[key] = plain;
        free(name);
    }
}

/* Of those that `rules` do not fix, if they are given; or -1. */
static int longest_dimension(const test_case *c, const size_rules *rules, int other_than) {
    int longest = -1;
    for (int i = 0; c->syntax.dimensions[i]; i++)
        if (i != other_than && (!rules || c->size[i] > size_rounded(&rules->of[i], 1, false)) &&
            (longest < 0 || c->size[i] > c->size[longest]))
            longest = i;
    return longest;
}

/* A tensor near 2^31 elements stays on its side of that, and one with shorter rows gets more. */
static void keep_extent(const size_rules *rules, const test_case *declined, test_case *c) {
    int free_side = longest_dimension(declined, NULL, -1);
    int other = longest_dimension(declined, NULL, free_side);
    const int64_t elements = declined->size[free_side] * declined->size[other];
    const bool is_near_limit = elements >= (int64_t)1 << 30;
    if (!is_near_limit && (has_k(c) || c->cols >= declined->cols))
        return;
    if (rules->of[free_side].most || (!is_near_limit && free_side != 0)) {
        const int fixed = free_side;
        free_side = other;
        other = fixed;
    }
    const bool stays_under = is_near_limit && elements < (int64_t)1 << 31;
    const int64_t size =
        stays_under ? elements / c->size[other] : ceil_div(elements, c->size[other]);
    c->size[free_side] = size_rounded(&rules->of[free_side], size, stays_under);
}

/* One long dimension may cost what it must; with other data or strides, it gets shorter. */
static void limit_work(const kernel_fit *fit, const size_rules *rules, const test_case *declined,
                       test_case *c) {
    const int second = longest_dimension(declined, NULL, longest_dimension(declined, NULL, -1));
    const bool stands_alone = declined->size[second] <= 128 && case_strides(c) == STRIDES_DENSE &&
                              case_pattern(c) == sharpest_data(fit->pins).number;
    const double most = fmax(4 * case_work(declined), stands_alone ? 0x1p28 : 0x1p23);
    for (int i; case_work(c) > most && (i = longest_dimension(c, rules, -1)) >= 0;)
        c->size[i] = size_rounded(&rules->of[i], c->size[i] / 2, true);
}

static void fit_sizes(const kernel_fit *fit, taken_contract *t, const test_case *declined,
                      int attempt, test_case *c) {
    for (int i = 0; !t->has_rules && c->syntax.dimensions[i]; i++)
        t->rules.of[i] = learn_rule(fit, &t->anchor, i);
    t->has_rules = true;
    for (int i = 0; c->syntax.dimensions[i]; i++)
        c->size[i] = size_fitted(&t->rules.of[i], c->size[i]);
    if (memcmp(c->size, declined->size, sizeof c->size) != 0) {
        keep_extent(&t->rules, declined, c);
        limit_work(fit, &t->rules, declined, c);
    }
    for (int i = 0; c->syntax.dimensions[i]; i++)
        if (attempt == 2 + i)
            c->size[i] = t->anchor.size[i];
        else if (attempt == FIT_ATTEMPTS - 1)
            c->size[i] = min64(c->size[i], t->anchor.size[i]);
}

bool fit_case(kernel_fit *fit, const test_case *declined, int attempt, test_case *fitted) {
    *fitted = (test_case){0};
    taken_contract *t = declined->tensor ? NULL : nearest_taken(fit, declined);
    if (!t)
        return false;
    /* An exhaustive pattern is made for its own formats, and each of them has its case. */
    if (patterns[case_pattern(declined)].exhaustive && keys_apart(declined, &t->anchor))
        return false;
    *fitted = *declined;
    for (int key = 0; fitted->syntax.keys[key].name; key++)
        if (!(fitted->syntax.keys[key].flags & SWEPT))
            fitted->value[key] = t->anchor.value[key];
    fit_swept_keys(fit, t, attempt == 0, fitted);
    if (!has_pinned_shape(fit->pins))
        fit_sizes(fit, t, declined, attempt, fitted);
    return settle_under(fit->pins, fitted);
}

void fit_note_decline(kernel_fit *fit, const case_result *declined) {
    /* What was learned by only asking such a kernel is worth nothing. */
    if (declined->declined_by_run && !fit->must_run) {
        fit->must_run = true;
        fit_forget(fit);
    }
    if (!declined->reason || fit->has_searched)
        return;
    memset(fit->hints, 0, sizeof fit->hints);
    char *at = declined->reason;
    for (int count = 0; count < MOST_HINTS && *(at += strcspn(at, "0123456789"));) {
        const long long number = strtoll(at, &at, 10);
        if (number > 0 && number < 1 << 20)
            fit->hints[count++] = number;
    }
}

void fit_forget(kernel_fit *fit) {
    for (int i = 0; i < fit->taken_count; i++)
        string_map_free(&fit->taken[i].values);
    free(fit->taken);
    string_map_free(&fit->nearest);
    *fit = (kernel_fit){fit->p,
                        fit->pins,
                        fit->stated,
                        fit->takes,
                        fit->context,
                        fit->keeps_contracts,
                        .must_run = fit->must_run};
}
