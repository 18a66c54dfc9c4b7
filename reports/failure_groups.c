#include "reports/failure_groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"

/* A reason up to where its figures begin, so that its variations fall together. */
static int length_of_gist(const char *reason) {
    const char *figures = strstr(reason, ", a");
    const bool has_counts = strstr(reason, " +- ") != NULL;
    if (has_counts)
        return (int)strcspn(reason, ":");
    return strncmp(reason, "wrote ", strlen("wrote ")) == 0 && figures ? (int)(figures - reason)
                                                                       : (int)strlen(reason);
}

static int by_text(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static char *causes_of(const case_result *result) {
    if (result->reason)
        return text_format("%.*s", length_of_gist(result->reason), result->reason);
    /* In a fixed order, so that the same causes make one group. */
    const char **causes = xcalloc((size_t)result->finding_count + 1, sizeof(const char *));
    size_t count = 0;
    for (int i = 0; i < result->finding_count; i++)
        if (result->findings[i].is_cause)
            causes[count++] = result->findings[i].text;
    qsort((void *)causes, count, sizeof(const char *), by_text);
    char *text = NULL;
    for (size_t i = 0; i < count; i++)
        text_append(&text, "%s%s", text ? "; " : "", causes[i]);
    free((void *)causes);
    return text ? text
                : text_copy(is_harmless(failure_grade(result))
                                ? "a habit that the contract does not have"
                                : "wrong values, of no known cause");
}

static char *title_with(const case_result *result, char *causes) {
    const bool is_graded = result->harm.grade != GRADE_NONE || result->verdict == VERDICT_ERROR;
    char *title =
        text_format("%s%s%s [%s]: %s", is_graded ? grade_names[failure_grade(result)] : "",
                    is_graded ? ": " : "", result->op, result->kernel, causes);
    free(causes);
    return title;
}

static char *kind_of_failure(const case_result *result) {
    if (!is_failure(result))
        return NULL;
    char *causes = causes_of(result);
    drop_figures(causes);
    return title_with(result, causes);
}

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

/* To a whole binade, so that the plan's order decides among inputs that are much alike. */
static int least_extreme_first(const void *first, const void *second) {
    const case_result *a = *(const case_result *const *)first;
    const case_result *b = *(const case_result *const *)second;
    const int order = compare(floor(a->harm.extremity), floor(b->harm.extremity));
    return order ? order : (a > b) - (a < b);
}

static int worst_first(const void *first, const void *second) {
    const result_group *a = first;
    const result_group *b = second;
    const int orders[] = {
        compare(failure_grade(b->members[0]), failure_grade(a->members[0])),
        compare(floor(a->members[0]->harm.extremity), floor(b->members[0]->harm.extremity)),
        compare((double)b->count, (double)a->count)};
    for (int i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return (a->members[0] > b->members[0]) - (a->members[0] < b->members[0]);
}

group_list group_failures(const run_results *results) {
    group_list groups = group_results(results, kind_of_failure);
    for (result_group *own = groups.items; own != END_OF(groups.items, groups.count); own++) {
        qsort((void *)own->members, own->count, sizeof(const case_result *), least_extreme_first);
        free(own->key);
        own->key = title_with(own->members[0], causes_of(own->members[0]));
    }
    if (groups.count)
        qsort(groups.items, groups.count, sizeof *groups.items, worst_first);
    return groups;
}

static bool has_value(const case_result *result, const char *key, const char *wanted) {
    char *value = value_in_case(result, key);
    const bool has = strcmp(value, wanted) == 0;
    free(value);
    return has;
}

/* The largest case of the same contract stands for it. */
const char *describe_accuracy(const run_results *results, const case_result *like) {
    const case_result *chosen = NULL;
    for (const case_result *r = results->cases; r != END_OF(results->cases, results->count); r++)
        if (r->contract_digest == like->contract_digest && (like->contract_digest || r == like) &&
            has_figures(r) && strcmp(r->kernel, like->kernel) == 0 &&
            (!chosen || r->elements > chosen->elements) && has_value(r, "data", "normal"))
            chosen = r;
    const case_result *r = chosen ? chosen : like;
    const bool is_product = has_sums(r);
    const square_sums own =
        is_product ? r->sums.energy : (square_sums){r->losses[0].energy.signal, r->input_noise};
    const double reference = is_product ? r->sums.rounding_noise : r->losses[0].energy.noise;
    if (!has_figures(r) || r->harm.grade == GRADE_UNSAFE || !(own.signal > 0) ||
        (own.noise == 0 && reference > 0))
        return NULL;
    return text_intern(text_format("SQNR on %s: %.2f dB, and the reference's %.2f dB",
                                   chosen ? "normal data" : "that case", sqnr(own),
                                   sqnr((square_sums){own.signal, reference})));
}

/* Such as "rule=ceil", if that is the one cause of every failure. */
static const char *matched_key(const run_results *results) {
    static const char lead[] = "matches ";
    const char *matched = NULL;
    for (const case_result *r = results->cases; r != END_OF(results->cases, results->count); r++) {
        if (!is_failure(r))
            continue;
        const char *cause = r->finding_count == 1 ? r->findings[0].text : "";
        if (strncmp(cause, lead, strlen(lead)) != 0 ||
            (matched && strcmp(matched, cause + strlen(lead)) != 0))
            return NULL;
        matched = cause + strlen(lead);
    }
    return matched;
}

/* The case's keys without those that a suite sweeps, and with one set anew. */
static char *contract_with(const case_result *result, const char *changed) {
    static const char swept[] = "shape data strides launch variant tables groups sizes pass";
    char *copy = text_copy(strchr(result->text, ':') ? strchr(result->text, ':') + 1 : "");
    char *text = text_format("%s:", result->op);
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");
        const bool is_changed =
            strncmp(changed, name, strlen(name)) == 0 && changed[strlen(name)] == '=';
        if (value && !is_changed && !text_has_word(swept, name))
            text_append(&text, "%s=%s,", name, value);
    }
    text_append(&text, "%s", changed);
    free(copy);
    return text;
}

const char *describe_passing_contract(const run_results *results) {
    const case_result *first = NULL;
    for (const case_result *r = results->cases; r != END_OF(results->cases, results->count); r++) {
        if (is_failure(r) && !is_harmless(failure_grade(r)))
            return NULL;
        first = first || !is_failure(r) ? first : r;
    }
    if (!first || has_value(first, "convention", "any"))
        return NULL;
    const char *matched = matched_key(results);
    char *contract = contract_with(first, matched ? matched : "convention=any");
    char *text = text_format("No failure does harm. These cases would pass under %s%s", contract,
                             matched ? "" : "; `habits` writes the kernel's own convention");
    free(contract);
    return text_intern(text);
}
