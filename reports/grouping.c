#include "reports/grouping.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/string_map.h"
#include "common/text.h"
#include "common/util.h"

group_list group_members(const result_group *group, group_key *key) {
    group_list groups = {0};
    string_map places = {0};
    for (size_t i = 0; i < group->count; i++) {
        char *name = key(group->members[i]);
        if (!name)
            continue;
        const int64_t place = string_map_get(&places, name);
        const size_t at = place >= 0 ? (size_t)place : groups.count;
        if (at < groups.count) {
            free(name);
        } else {
            string_map_set(&places, name, (int64_t)at);
            groups.items = array_grow(groups.items, groups.count, sizeof *groups.items);
            groups.items[groups.count++] = (result_group){.key = name};
        }
        result_group *own = &groups.items[at];
        own->members = array_grow((void *)own->members, own->count, sizeof(const case_result *));
        own->members[own->count++] = group->members[i];
    }
    string_map_free(&places);
    return groups;
}

group_list group_results(const run_results *results, group_key *key) {
    const result_group all = {NULL, results->count,
                              xcalloc(results->count, sizeof(const case_result *))};
    for (size_t i = 0; i < all.count; i++)
        all.members[i] = &results->cases[i];
    const group_list groups = group_members(&all, key);
    free((void *)all.members);
    return groups;
}

void groups_free(group_list *groups) {
    for (size_t i = 0; i < groups->count; i++) {
        free(groups->items[i].key);
        free((void *)groups->items[i].members);
    }
    free(groups->items);
}

static int by_size(const void *first, const void *second) {
    const result_group *a = first;
    const result_group *b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->members[0] > b->members[0]) - (a->members[0] < b->members[0]);
}

void largest_groups_first(group_list *groups) {
    if (groups->count)
        qsort(groups->items, groups->count, sizeof *groups->items, by_size);
}

char *untested_reason(const case_result *result) {
    static const char partly[] = "memory checks not run";
    if (result->verdict == VERDICT_UNSUPPORTED)
        return text_copy(result->reason);
    return result->path && strncmp(result->path, partly, strlen(partly)) == 0
               ? text_format("values were checked, but %s", result->path)
               : NULL;
}

/* Past a figure that starts a word there, if there is one. */
static const char *skip_figure(const char *text, const char *at) {
    return at == text || !isalnum((unsigned char)at[-1]) ? at + strspn(at, "0123456789") : at;
}

void drop_figures(char *text) {
    char *copy = text_copy(text);
    for (const char *at = skip_figure(copy, copy); (*text++ = *at);)
        at = skip_figure(copy, at + 1);
    free(copy);
}

bool is_same_but_for_figures(const char *a, const char *b) {
    for (const char *in_a = a, *in_b = b;; in_a++, in_b++) {
        in_a = skip_figure(a, in_a);
        in_b = skip_figure(b, in_b);
        if (*in_a != *in_b || !*in_a)
            return *in_a == *in_b;
    }
}

char *known_reason(const case_result *result) {
    return result->verdict == VERDICT_EXPECTED_FAILURE ? text_copy(result->known) : NULL;
}

char *kernel_name(const case_result *result) {
    return text_copy(result->kernel);
}

char *operation_name(const case_result *result) {
    return text_copy(result->op);
}

char *value_in_case(const case_result *result, const char *key) {
    const size_t length = strlen(key);
    for (const char *at = strchr(result->text, ':'); at; at = strchr(at + 1, ','))
        if (strncmp(at + 1, key, length) == 0 && at[1 + length] == '=')
            return text_format("%.*s", (int)strcspn(at + length + 2, ","), at + length + 2);
    return text_copy("");
}

char *format_label(const case_result *result) {
    enum { A, B, SCALE, FMT, OUT, IN, SCALES, KEYS };
    static const char *const keys[KEYS] = {"a", "b", "scale", "fmt", "out", "in", "scales"};
    char *value[KEYS];
    for (int key = 0; key < KEYS; key++)
        value[key] = value_in_case(result, keys[key]);
    int chosen = FMT;
    while (chosen < SCALES && !*value[chosen])
        chosen++;
    char *label = NULL;
    if (*value[A])
        label = strcmp(value[A], value[B]) ? text_format("%s x %s", value[A], value[B])
                                           : text_copy(value[A]);
    else if (strstr(result->op, "nvfp4"))
        label = text_copy("nvfp4");
    else
        label = text_copy(*value[chosen] ? value[chosen] : "blocked");
    if (*value[SCALE] && strcmp(value[SCALE], "none") != 0)
        text_append(&label, ", %s", value[SCALE]);
    for (int key = 0; key < KEYS; key++)
        free(value[key]);
    return label;
}
