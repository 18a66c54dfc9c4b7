#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "common/util.h"
#include "reports/files.h"
#include "reports/growth.h"

enum { REPORT_VERSION = 1 };

static json_t *histogram(const int64_t *bins, const char *const *names, int count) {
    json_t *object = json_object();
    for (int i = 0; i < count; i++)
        json_object_set_new(object, names[i], json_integer(bins[i]));
    return object;
}

/* JSON has no infinity. */
static json_t *decibels(square_sums energy) {
    const double value = sqnr(energy);
    if (isnan(value))
        return json_null();
    if (isinf(value))
        return json_string(value > 0 ? "inf" : "-inf");
    return json_real(value);
}

static json_t *output_object(const output_errors *output) {
    json_t *mismatches = json_array();
    for (int i = 0; i < output->mismatch_count; i++) {
        const mismatch *wrong = &output->mismatches[i];
        json_array_append_new(mismatches,
                              json_pack("{ss ss ss ss ss?}", "where", wrong->where, "input",
                                        wrong->input, "expected", wrong->expected, "actual",
                                        wrong->actual, "hint", wrong->hint));
    }
    return json_pack("{sI so so}", "wrong", (json_int_t)wrong_count(output), "ulp_histogram",
                     histogram(output->ulps, error_bin_names, ERROR_BINS), "mismatches",
                     mismatches);
}

static json_t *loss_object(const quantization_loss *loss) {
    return json_pack("{so so sf sf sI}", "ulp_histogram",
                     histogram(loss->ulps, loss_bin_names, LOSS_BINS), "sqnr_db",
                     decibels(loss->energy), "saturated_share", loss_share(loss, loss->saturated),
                     "flushed_share", loss_share(loss, loss->flushed), "not_finite",
                     (json_int_t)loss->not_finite);
}

/* Null for a share of nothing, or where squares have left a double's range. */
static json_t *figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *sums_object(const case_result *result) {
    const sum_errors *sums = &result->sums;
    if (!has_sums(result))
        return json_null();
    return json_pack("{ss so sI ss so so so so so so}", "accumulator", result->accumulator,
                     "checks", histogram(sums->checked, sum_check_names, SUM_CHECKS),
                     "may_overflow", (json_int_t)sums->may_overflow, "reference",
                     result->sums_on_gpu ? "gpu" : "cpu", "ulp_histogram",
                     histogram(sums->ulps, sum_bin_names, SUM_BINS), "max_ulps",
                     figure(sums->most_ulps), "rms_error", figure(sum_rms_error(sums)), "bias",
                     figure(sum_bias(sums)), "bound_used", figure(sums->bound_used),
                     "ambiguous_share", figure(ambiguous_share(sums)));
}

static void add_series(growth_series series, void *all) {
    json_t *points = json_array();
    for (size_t i = 0; i < series.count; i++) {
        const case_result *point = series.points[i];
        json_array_append_new(points, json_pack("{sI so so so}", "k", (json_int_t)point->depth,
                                                "rms_error", figure(sum_rms_error(&point->sums)),
                                                "bias", figure(sum_bias(&point->sums)),
                                                "bound_used", figure(point->sums.bound_used)));
    }
    json_array_append_new(all, json_pack("{ss ss so}", "case", series.points[0]->series, "kernel",
                                         series.points[0]->kernel, "points", points));
}

static json_t *diagnosis_array(const case_result *result) {
    json_t *findings = json_array();
    for (const finding *found = result->findings; found < result->findings + result->finding_count;
         found++)
        json_array_append_new(
            findings,
            json_pack("{ss sb so}", "text", found->text, "is_cause", found->is_cause, "shrunk",
                      found->small_case
                          ? json_pack("{ss ss ss}", "case", found->small_case, "file",
                                      found->small_file, "replay", found->small_replay)
                          : json_null()));
    return findings;
}

static json_t *case_object(const case_result *result) {
    json_t *outputs = json_object();
    for (int i = 0; i < result->output_count; i++)
        json_object_set_new(outputs, result->outputs[i].name, output_object(&result->outputs[i]));
    json_t *losses = json_object();
    for (int i = 0; i < result->loss_count; i++)
        json_object_set_new(losses, result->losses[i].name, loss_object(&result->losses[i]));
    return json_pack(
        "{ss ss ss ss? ss? ss? so sf sI sI ss s{so so} so so so so}", "case", result->text,
        "kernel", result->kernel, "verdict", verdict_names[result->verdict], "reason",
        result->reason, "path", result->path, "tensor", result->tensor, "level",
        result->level < 0 ? json_null() : json_sprintf("L%d", result->level), "seconds",
        result->seconds, "elements", (json_int_t)result->elements, "screened_on_gpu",
        (json_int_t)result->screened, "replay", result->replay, "kernel_error", "sqnr_db",
        decibels(has_sums(result) ? result->sums.energy : result->kernel_energy), "outputs",
        outputs, "quantization_loss", losses, "sums", sums_object(result), "stochastic",
        result->draws ? json_pack("{sI sf}", "draws", (json_int_t)result->draws, "limit_used",
                                  result->draw_limit_used)
                      : json_null(),
        "diagnosis", diagnosis_array(result));
}

void write_json(FILE *stream, const run_results *results) {
    json_t *counts = json_object();
    for (int i = 0; i < VERDICT_COUNT; i++)
        json_object_set_new(counts, verdict_names[i],
                            json_integer((json_int_t)results->verdicts[i]));
    json_t *cases = json_array();
    for (size_t i = 0; i < results->count; i++)
        json_array_append_new(cases, allocated(case_object(&results->cases[i])));
    json_t *growth = json_array();
    visit_growth(results, add_series, growth);
    json_t *report = allocated(
        json_pack("{si ss ss ss ss sI sb si ss? sf so so so}", "version", REPORT_VERSION,
                  "generator", results->generator, "command", results->command, "device",
                  results->device, "device_software", results->device_software, "seed",
                  (json_int_t)results->seed, "passed", results_exit_status(results) == EXIT_PASSED,
                  "exit_status", results_exit_status(results), "unchecked", results->unchecked,
                  "seconds", results->seconds, "counts", counts, "cases", cases, "growth", growth));
    json_dumpf(report, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(8));
    fputc('\n', stream);
    json_decref(report);
}
