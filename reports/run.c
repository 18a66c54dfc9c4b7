#include "reports/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/string_map.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/baseline.h"
#include "reports/grouping.h"

void results_add(run_results *results, const case_result *result) {
    results->cases = array_grow(results->cases, results->count, sizeof *results->cases);
    results->cases[results->count++] = *result;
    results->verdicts[result->verdict]++;
}

void results_free(run_results *results) {
    for (size_t i = 0; i < results->count; i++)
        result_free(&results->cases[i]);
    free(results->cases);
    comparison_free(results->baseline);
    *results = (run_results){0};
}

void results_drop_repeats(run_results *results) {
    string_map seen = {0};
    size_t kept = 0;
    for (case_result *r = results->cases; r != END_OF(results->cases, results->count); r++) {
        char *key = text_format("%s %d %s", r->text, r->verdict, r->kernel);
        if (r->level < 0 || !string_map_has(&seen, key)) {
            string_map_set(&seen, key, 1);
            results->cases[kept++] = *r;
        } else {
            results->verdicts[r->verdict]--;
            result_free(r);
        }
        free(key);
    }
    results->count = kept;
    string_map_free(&seen);
}

const char *results_unchecked(const run_results *results) {
    if (results->trouble)
        return results->trouble;
    if (!results->complete)
        return "the run is incomplete: it was interrupted, or is still going";
    if (results->missing)
        return results->missing;
    if (results->verdicts[VERDICT_UNSUPPORTED] == results->count)
        return "no case was checked";
    if (results->facts.strict && results->verdicts[VERDICT_UNSUPPORTED])
        return "--strict allows no unsupported cases";
    return results->baseline ? comparison_gap(results->baseline, &results->facts) : NULL;
}

static char *accumulator_of(const case_result *result) {
    return has_sums(result) ? text_copy(result->accumulator) : NULL;
}

static int narrowest_first(const void *first, const void *second) {
    const case_result *a = ((const result_group *)first)->members[0];
    const case_result *b = ((const result_group *)second)->members[0];
    if (a->accumulator_bits != b->accumulator_bits)
        return a->accumulator_bits < b->accumulator_bits ? -1 : 1;
    return (a > b) - (a < b);
}

const char *results_accumulators(const run_results *results) {
    enum { MOST_SHOWN = 3 };
    group_list groups = group_results(results, accumulator_of);
    if (groups.count == 0)
        return NULL;
    qsort(groups.items, groups.count, sizeof *groups.items, narrowest_first);
    char *text = NULL;
    for (size_t i = 0; i < groups.count && i < MOST_SHOWN; i++)
        text_append(&text, "%s%s", i ? " | " : "", groups.items[i].key);
    if (groups.count > MOST_SHOWN)
        text_append(&text, " | %zu more, none narrower", groups.count - MOST_SHOWN);
    const char *interned = text_intern(text);
    groups_free(&groups);
    return interned;
}

int results_exit_status(const run_results *results) {
    if (failure_count(results) || regression_count(results->baseline))
        return EXIT_NONCONFORMING;
    return results_unchecked(results) ? EXIT_UNCHECKED : EXIT_PASSED;
}

const char *outcome_name(int exit_status) {
    static const char *const outcomes[] = {
        [EXIT_PASSED] = "PASS", [EXIT_NONCONFORMING] = "FAIL", [EXIT_UNCHECKED] = "NOT CHECKED"};
    return outcomes[exit_status];
}

const char *results_outcome(const run_results *results) {
    return outcome_name(results_exit_status(results));
}

fact_list list_facts(const run_facts *facts) {
    char seed[24];
    char digests[100];
    snprintf(seed, sizeof seed, "%" PRIu64, facts->seed);
    const int length =
        snprintf(digests, sizeof digests, "cases %016" PRIx64 ", kernels %016" PRIx64,
                 facts->cases_digest, facts->kernels_digest);
    if (facts->files_digest)
        snprintf(digests + length, sizeof digests - (size_t)length, ", files %016" PRIx64,
                 facts->files_digest);
    return (fact_list){{"device", "driver", "libraries", "generator", "command", "seed", "digests"},
                       {facts->device, facts->driver, facts->libraries, facts->generator,
                        facts->command, text_interned(seed), text_interned(digests)}};
}

const char *facts_difference(const run_facts *a, const run_facts *b) {
    const struct {
        bool same;
        const char *name;
    } facts[] = {
        {a->generator == b->generator, "version of mxcheck"},
        {a->seed == b->seed, "seed"},
        {a->cases_digest == b->cases_digest, "set of cases"},
        {a->files_digest == b->files_digest, "--input, --golden or --known-failures file"},
        {a->device == b->device, "device"},
        {a->kernels_digest == b->kernels_digest, "choice or build of the kernels"},
        {a->driver == b->driver && a->libraries == b->libraries, "driver or library version"},
        {a->shards == b->shards, "number of shards"},
        {a->strict == b->strict, "--strict"},
    };
    for (int i = 0; i < COUNT_OF(facts); i++)
        if (!facts[i].same)
            return facts[i].name;
    return NULL;
}
