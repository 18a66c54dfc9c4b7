/* Sorts results into groups, and names what they have in common. */
#ifndef REPORTS_GROUPING_H
#define REPORTS_GROUPING_H

#include "reports/run.h"

typedef struct result_group {
    char *key;
    size_t count;
    const case_result **members;
} result_group;

typedef struct group_list {
    size_t count;
    result_group *items; /* in the order in which their keys first came up */
} group_list;

/* Returns text to be freed, or NULL to leave the result out. */
typedef char *group_key(const case_result *result);

group_list group_results(const run_results *results, group_key *key);
group_list group_members(const result_group *group, group_key *key);
void groups_free(group_list *groups);

/* Keeps the order among equals. */
void largest_groups_first(group_list *groups);

/* For cases that were declined or only partly checked, and for expected failures. */
group_key untested_reason, known_reason;

/* As are "the last 8 of K are dropped" and "the last 16 of K are dropped", but not "bits13" and
 * "bits10". */
bool is_same_but_for_figures(const char *a, const char *b);

void drop_figures(char *text);

group_key kernel_name, operation_name;

/* Such as "e4m3", "nvfp4" or "e4m3 x e2m1, mx". */
group_key format_label;

/* The value of a key in the case's text, or "" if it has none; for the caller to free. */
char *value_in_case(const case_result *result, const char *key);

#endif
