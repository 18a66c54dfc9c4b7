/* A whole run in JSON. */
#include "reports/json.h"

#include "common/util.h"
#include "reports/baseline.h"
#include "reports/fields.h"
#include "reports/files.h"
#include "reports/growth.h"
#include "reports/size_coverage.h"

static const field fact_fields[] = {FIELD("generator", run_facts, generator, NAME),
                                    FIELD("command", run_facts, command, NAME),
                                    FIELD("device", run_facts, device, NAME),
                                    FIELD("driver", run_facts, driver, NAME),
                                    FIELD("libraries", run_facts, libraries, NAME),
                                    OPTIONAL_FIELD("left_out", run_facts, left_out, NAME),
                                    FIELD("cases_digest", run_facts, cases_digest, DIGEST),
                                    FIELD("kernels_digest", run_facts, kernels_digest, DIGEST),
                                    FIELD("files_digest", run_facts, files_digest, DIGEST),
                                    FIELD("shard", run_facts, shard, COUNT),
                                    FIELD("shards", run_facts, shards, COUNT),
                                    FIELD("strict", run_facts, strict, FLAG),
                                    ADDED_FIELD("selection", run_facts, selection, NAME),
                                    ADDED_FIELD("kernels_named", run_facts, kernels_named, FLAG),
                                    {0}};

static const field run_fields[] = {FIELD("complete", run_results, complete, FLAG),
                                   OPTIONAL_FIELD("trouble", run_results, trouble, NAME),
                                   ADDED_FIELD("missing_evidence", run_results, missing, NAME),
                                   FIELD("seconds", run_results, seconds, REAL),
                                   {0}};

static const field hunt_fields[] = {FIELD("seed", hunt_totals, seed, COUNT),
                                    FIELD("sieved", hunt_totals, sieved, COUNT),
                                    FIELD("judged", hunt_totals, judged, COUNT),
                                    FIELD("declined", hunt_totals, declined, COUNT),
                                    FIELD("failed", hunt_totals, failed, COUNT),
                                    FIELD("set_aside", hunt_totals, set_aside, COUNT),
                                    FIELD("paths", hunt_totals, paths, COUNT),
                                    FIELD("seconds", hunt_totals, seconds, REAL),
                                    {0}};

static const field comparison_fields[] = {
    FIELD("file", comparison, file, NAME),
    FIELD("rms_ratio", comparison, limits.rms_ratio, REAL),
    FIELD("min_outputs", comparison, limits.min_outputs, COUNT),
    FIELD("same_bits", comparison, limits.same_bits, FLAG),
    {0}};

json_t *facts_to_json(const run_facts *facts) {
    json_t *object = check_alloc(
        json_pack("{si sI}", "version", REPORT_VERSION, "seed", (json_int_t)facts->seed));
    json_object_update_new(object, fields_write(fact_fields, facts));
    return object;
}

bool facts_from_json(run_facts *facts, const json_t *object, error *err) {
    const json_int_t version = json_integer_value(json_object_get(object, "version"));
    const json_t *seed = json_object_get(object, "seed");
    if (version > REPORT_VERSION)
        return FAIL(err,
                    "its version is %" JSON_INTEGER_FORMAT
                    ", newer than the %d that this mxcheck reads; upgrade mxcheck",
                    version, REPORT_VERSION);
    facts->seed = (uint64_t)json_integer_value(seed);
    if (version < 1)
        return refuse_field("version", err);
    if (!json_is_integer(seed))
        return refuse_field("seed", err);
    if (!fields_read(fact_fields, object, facts, err))
        return false;
    facts->selection = facts->selection ? facts->selection : facts->command;
    return facts->shard < facts->shards || refuse_field("shard", err);
}

static void add_series(growth_series series, void *all) {
    json_t *points = json_array();
    for (size_t i = 0; i < series.count; i++) {
        const sum_errors *sums = &series.points[i]->sums;
        json_array_append_new(
            points, json_pack("{sI so so so so}", "k", (json_int_t)series.points[i]->k, "rms_error",
                              real_value(sum_rms_error(sums)), "bias", real_value(sum_bias(sums)),
                              "bound_used", real_value(sums->bound_used), "plain_rms_error",
                              real_value(series.points[i]->plain_error)));
    }
    json_array_append_new(all, json_pack("{ss ss so}", "case", series.points[0]->series, "kernel",
                                         series.points[0]->kernel, "points", points));
}

/*
 * Each change carries the baseline's own record, so that it can be found again from this file
 * alone.
 */
static json_t *comparison_to_json(const comparison *c) {
    if (!c)
        return json_null();
    json_t *changes = json_array();
    for (const change *found = c->changes; found != END_OF(c->changes, c->count); found++)
        json_array_append_new(changes,
                              json_pack("{ss sb ss ss so}", "kind", change_names[found->kind],
                                        "fails", found->fails, "case", change_subject(found)->text,
                                        "kernel", change_subject(found)->kernel, "before",
                                        found->before ? case_to_json(found->before) : json_null()));
    json_t *object = fields_write(comparison_fields, c);
    json_object_update_new(object, json_pack("{so sI so}", "run", facts_to_json(&c->earlier.facts),
                                             "regressions", (json_int_t)c->regressions, "changes",
                                             changes));
    return object;
}

static void add_size_coverage(const size_coverage *own, void *all) {
    json_t *dimensions = json_object();
    for (int i = 0; i < own->dimensions; i++) {
        json_t *counts = json_object();
        for (size_class class = 0; class < SIZE_CLASSES; class ++)
            json_object_set_new(counts, size_class_names[class],
                                json_integer(own->judged[i][class]));
        json_object_set_new(dimensions, dimension_names[i], counts);
    }
    json_array_append_new(
        all, json_pack("{ss ss so}", "op", own->op, "kernel", own->kernel, "judged", dimensions));
}

static json_t *summary_to_json(const run_results *results) {
    json_t *counts = json_object();
    for (int i = 0; i < VERDICT_COUNT; i++)
        json_object_set_new(counts, verdict_names[i],
                            json_integer((json_int_t)results->verdicts[i]));
    json_t *growth = json_array();
    visit_growth(results, add_series, growth);
    const int status = results_exit_status(results);
    json_t *report = facts_to_json(&results->facts);
    json_object_update_new(report, fields_write(run_fields, results));
    json_object_update_new(
        report, check_alloc(json_pack("{sb si ss? ss? so so so}", "passed", status == EXIT_PASSED,
                                      "exit_status", status, "unchecked",
                                      results_unchecked(results), "accumulator",
                                      results_accumulators(results), "counts", counts, "baseline",
                                      comparison_to_json(results->baseline), "growth", growth)));
    json_t *size_classes = json_array();
    visit_size_coverage(results, add_size_coverage, size_classes);
    json_object_set_new(report, "size_classes", size_classes);
    json_object_set_new(report, "hunt",
                        results->hunt.seconds > 0 ? fields_write(hunt_fields, &results->hunt)
                                                  : json_null());
    return report;
}

static void dump(json_t *value, FILE *stream, size_t flags) {
    json_dumpf(value, stream, flags);
    json_decref(value);
}

/* A line to a case, which needs no memory for all of them at once. */
void write_json(FILE *stream, const run_results *results) {
    fputc('{', stream);
    dump(summary_to_json(results), stream, JSON_INDENT(1) | JSON_EMBED);
    fputs(",\"cases\": [", stream);
    for (size_t i = 0; i < results->count; i++) {
        fputs(i ? ",\n" : "\n", stream);
        dump(case_to_json(&results->cases[i]), stream, JSON_COMPACT);
    }
    fputs("\n]}\n", stream);
}

static bool comparison_from_json(run_results *results, const json_t *object, error *err) {
    comparison *c = xcalloc(1, sizeof *c);
    const json_t *changes = json_object_get(object, "changes");
    bool sound = fields_read(comparison_fields, object, c, err) &&
                 facts_from_json(&c->earlier.facts, json_object_get(object, "run"), err) &&
                 (json_is_array(changes) || refuse_field("changes", err));
    for (size_t i = 0; sound && i < json_array_size(changes); i++) {
        const json_t *found = json_array_get(changes, i);
        const json_t *before = json_object_get(found, "before");
        if (json_is_null(before))
            continue;
        sound = add_case_from_json(&c->earlier, before, err);
        if (sound)
            c->earlier.cases[c->earlier.count - 1].dropped =
                has_text(found, "kind", change_names[CHANGE_DROPPED]);
    }
    compare_with_baseline(results, c);
    return sound || FAIL_IN(err, "baseline");
}

static bool check_counts(const run_results *results, const json_t *counts, error *err) {
    for (int i = 0; i < VERDICT_COUNT; i++)
        if (json_integer_value(json_object_get(counts, verdict_names[i])) !=
            (json_int_t)results->verdicts[i])
            return FAIL(err, "its counts are not those of its cases");
    return true;
}

bool run_from_json(run_results *results, const json_t *report, error *err) {
    const json_t *cases = json_object_get(report, "cases");
    const json_t *baseline = json_object_get(report, "baseline");
    const json_t *hunt = json_object_get(report, "hunt");
    bool sound = facts_from_json(&results->facts, report, err) &&
                 (!json_is_object(hunt) || fields_read(hunt_fields, hunt, &results->hunt, err)) &&
                 fields_read(run_fields, report, results, err) &&
                 (json_is_array(cases) || refuse_field("cases", err));
    for (size_t i = 0; sound && i < json_array_size(cases); i++)
        sound = add_case_from_json(results, json_array_get(cases, i), err);
    return sound && check_counts(results, json_object_get(report, "counts"), err) &&
           (json_is_null(baseline) || comparison_from_json(results, baseline, err));
}
