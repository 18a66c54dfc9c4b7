/* A whole run: what ran where, and each case's result. */
#ifndef REPORTS_RUN_H
#define REPORTS_RUN_H

#include "common/error.h"
#include "reports/result.h"

/* Texts are interned. */
typedef struct run_facts {
    const char *generator, *command;
    const char *device, *driver, *libraries;
    const char *left_out;  /* what the run was not asked to test; or NULL */
    const char *selection; /* a command line with the options that chose the cases */
    uint64_t seed;
    /*
     * With the above, these tell whether two shards, or an interrupted run and its rest, belong
     * together.
     */
    uint64_t cases_digest, kernels_digest, files_digest;
    int64_t shard, shards;
    bool strict;
    bool kernels_named; /* by the user, who then wants a verdict on each */
} run_facts;

/* Of a hunt, whose results are only its finds and some of its passes. */
typedef struct hunt_totals {
    int64_t seed;                     /* of its draws */
    int64_t sieved, judged, declined; /* cases */
    int64_t failed, set_aside;        /* the second seemed wrong too, but were not judged */
    int64_t paths;
    double seconds;
} hunt_totals;

typedef struct run_results {
    run_facts facts;
    hunt_totals hunt; /* zero without one */
    bool complete;
    const char *trouble; /* why the run cannot pass whatever its verdicts are, interned; or NULL */
    const char *missing; /* evidence, likewise; known only once the run is over */
    double seconds;
    size_t count;
    case_result *cases;
    size_t verdicts[VERDICT_COUNT];
    struct comparison *baseline; /* or NULL. With one, no more results can be added */
} run_results;

/* Takes over the result's memory. */
void results_add(run_results *results, const case_result *result);
void results_free(run_results *results);

/* Two declined cases may be fitted to the same one, by two shards or across a resumption. */
void results_drop_repeats(run_results *results);

static inline size_t failure_count(const run_results *results) {
    return results->verdicts[VERDICT_FAIL] + results->verdicts[VERDICT_ERROR];
}

/* Why the run cannot pass even with no failure, or NULL. */
const char *results_unchecked(const run_results *results);
int results_exit_status(const run_results *results);
const char *outcome_name(int exit_status);
const char *results_outcome(const run_results *results);

/* What sums were held to, the narrowest first, interned; or NULL if there were none. */
const char *results_accumulators(const run_results *results);

/* The facts as names and interned texts. */
enum { LISTED_FACTS = 7 };
typedef struct fact_list {
    const char *names[LISTED_FACTS], *values[LISTED_FACTS];
} fact_list;

fact_list list_facts(const run_facts *facts);

/* What sets two runs apart, other than their shard; or NULL. */
const char *facts_difference(const run_facts *a, const run_facts *b);

#endif
