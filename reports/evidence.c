#include "reports/evidence.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/grouping.h"

enum { MOST_GAPS = 3, MOST_NAMES = 5 };

typedef struct gaps {
    char *text;
    int count;
} gaps;

/* Takes over `sentence`, which may be NULL. */
static void add_gap(gaps *found, char *sentence) {
    if (sentence && found->count++ < MOST_GAPS)
        text_append(&found->text, "%s%s", found->text ? " " : "", sentence);
    free(sentence);
}

static bool is_evidence(const case_result *result) {
    return result->verdict == VERDICT_PASS && !result->weakness;
}

static const case_result *find(const result_group *group, bool (*fits)(const case_result *)) {
    for (size_t i = 0; i < group->count; i++)
        if (fits(group->members[i]))
            return group->members[i];
    return NULL;
}

static bool was_taken(const case_result *result) {
    return result->verdict != VERDICT_UNSUPPORTED;
}

static bool was_declined(const case_result *result) {
    return !was_taken(result) && result->weakness != WEAK_EMPTY;
}

static bool failed_as_expected(const case_result *result) {
    return result->verdict == VERDICT_EXPECTED_FAILURE;
}

/* Why a kernel's results for one operation hold no evidence. */
static char *describe_lack(const result_group *own) {
    static const char *const weak_passes[WEAKNESS_COUNT] = {
        [WEAK_ALL_NAN] = "every block was NaN; add a case with finite data",
        [WEAK_ALL_ZERO] = "every result was zero; add a case with data=exact",
        [WEAK_FEW_DRAWS] = "it made too few draws; add a case of 2048 normal values or more",
        [WEAK_WIDE_BOUND] = "zeros would have passed too"};
    const case_result *first = own->members[0];
    const case_result *judged = find(own, was_judged);
    const case_result *declined = find(own, was_declined);
    if (strcmp(first->kernel, NO_KERNEL) == 0)
        return text_format("No chosen kernel has the operation %s; choose another --device or "
                           "--plugin, or leave it out.",
                           first->op);
    char *text = text_format("Nothing shows that %s is right for %s: ", first->kernel, first->op);
    if (find(own, failed_as_expected))
        text_append(&text, "its cases failed as expected; mend one, or leave the kernel out");
    else if (judged)
        text_append(&text, "%s", weak_passes[judged->weakness]);
    else if (declined)
        text_append(&text,
                    "every case with elements was declined (%s); give a --case with keys and a "
                    "shape that it takes, or choose another --kernel",
                    declined->reason);
    else
        text_append(&text, "its cases are empty; add one with elements");
    text_append(&text, ".");
    return text;
}

/* A built-in kernel that takes nothing is one offer among several, unless it was asked for. */
static void check_kernels(gaps *found, const result_group *operation, bool kernels_named) {
    const bool another_will_do = !kernels_named && find(operation, is_evidence);
    group_list kernels = group_members(operation, kernel_name);
    for (const result_group *own = kernels.items; own != END_OF(kernels.items, kernels.count);
         own++)
        if (!find(own, is_evidence) && !(another_will_do && !find(own, was_judged)))
            add_gap(found, describe_lack(own));
    groups_free(&kernels);
}

static char *contract_in_level(const case_result *result) {
    if (result->level < 0 || !result->contract_digest || result->weakness == WEAK_EMPTY)
        return NULL;
    return text_format("%016" PRIx64 " %s", result->contract_digest, result->kernel);
}

static char *data_pattern(const case_result *result) {
    return value_in_case(result, "data");
}

/* A kernel that takes a contract at all has to be judged on each of its patterns. */
static char *describe_missed_patterns(const result_group *contract) {
    if (!find(contract, was_judged))
        return NULL;
    group_list patterns = group_members(contract, data_pattern);
    const case_result *first = NULL;
    char *names = NULL;
    for (const result_group *own = patterns.items; own != END_OF(patterns.items, patterns.count);
         own++)
        if (!find(own, was_judged)) {
            text_append(&names, "%s%s", first ? ", " : "", own->key);
            first = first ? first : own->members[0];
        }
    groups_free(&patterns);
    char *text = NULL;
    if (first)
        text = text_format("%s was never judged on data=%s, as in %s (%s); it must take that data "
                           "on some shape, or --case must leave it out.",
                           first->kernel, names, first->text, first->reason);
    free(names);
    return text;
}

static bool passed_on_a_wide_bound(const case_result *result) {
    return result->verdict == VERDICT_PASS && result->weakness == WEAK_WIDE_BOUND;
}

static bool is_exact_evidence(const case_result *result) {
    char *data = data_pattern(result);
    const bool exact = strcmp(data, "exact") == 0;
    free(data);
    return exact && is_evidence(result);
}

static char *product_without_data(const case_result *result) {
    const char *data = strstr(result->text, ",data=");
    if (!result->accumulator || !data)
        return NULL;
    return text_format("%.*s %s", (int)(data - result->text), result->text, result->kernel);
}

static char *describe_wide_bound(const result_group *product) {
    const case_result *wide = find(product, passed_on_a_wide_bound);
    if (!wide || find(product, is_exact_evidence))
        return NULL;
    return text_format("Zeros would pass for %s on %s, with %s; it must also pass that shape with "
                       "data=exact, which takes an accumulator of 13 bits or more, or a model.",
                       wide->kernel, wide->text, wide->accumulator);
}

static char *tensor_case(const case_result *result) {
    return result->tensor ? text_copy(result->text) : NULL;
}

static char *describe_unchecked_tensors(const run_results *results) {
    group_list cases = group_results(results, tensor_case);
    char *names = NULL;
    size_t count = 0;
    for (const result_group *own = cases.items; own != END_OF(cases.items, cases.count); own++) {
        const case_result *first = own->members[0];
        if (!find(own, was_taken) && count++ < MOST_NAMES)
            text_append(&names, "%s'%s'", names ? ", " : "", first->tensor);
    }
    groups_free(&cases);
    char *text = NULL;
    if (count)
        text = text_format("%zu tensor%s could not be checked (%s%s); --skip NAME leaves tensors "
                           "out, and data=@NAME picks one.",
                           count, count > 1 ? "s" : "", names, count > MOST_NAMES ? ", ..." : "");
    free(names);
    return text;
}

static char *describe_lack_of_memory(const run_results *results) {
    for (const case_result *r = results->cases; r != END_OF(results->cases, results->count); r++)
        if (r->weakness == WEAK_NO_MEMORY)
            return text_format("%s did not run, as %s; free some memory, and run it again.",
                               r->text, r->reason);
    return NULL;
}

static void check_each(gaps *found, const run_results *results, group_key *key,
                       char *(*describe)(const result_group *)) {
    group_list groups = group_results(results, key);
    for (size_t i = 0; i < groups.count; i++)
        add_gap(found, describe(&groups.items[i]));
    groups_free(&groups);
}

static void check_whole_run(gaps *found, const run_results *results) {
    group_list operations = group_results(results, operation_name);
    for (size_t i = 0; i < operations.count; i++)
        check_kernels(found, &operations.items[i], results->facts.kernels_named);
    groups_free(&operations);
    check_each(found, results, contract_in_level, describe_missed_patterns);
}

/* The other shards may hold what this one lacks, so the rest is left to their merged report. */
static char *describe_idle_shard(const run_results *results) {
    for (size_t i = 0; i < results->count; i++)
        if (is_evidence(&results->cases[i]))
            return NULL;
    return text_copy("No case of this shard shows anything; `mxcheck report` judges all of them.");
}

const char *missing_evidence(const run_results *results) {
    if (failure_count(results))
        return NULL;
    gaps found = {0};
    if (results->verdicts[VERDICT_UNSUPPORTED] == results->count)
        add_gap(&found, text_copy("no case was checked."));
    add_gap(&found, describe_lack_of_memory(results));
    add_gap(&found, describe_unchecked_tensors(results));
    check_each(&found, results, product_without_data, describe_wide_bound);
    if (results->facts.shards > 1)
        add_gap(&found, describe_idle_shard(results));
    else
        check_whole_run(&found, results);
    if (found.count > MOST_GAPS)
        text_append(&found.text, " There are %d more such gaps.", found.count - MOST_GAPS);
    const char *text = found.text ? text_interned(found.text) : NULL;
    free(found.text);
    return text;
}
