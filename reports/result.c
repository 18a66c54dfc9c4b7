#include "reports/result.h"

#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"

const char *const verdict_names[VERDICT_COUNT] = {"pass", "fail", "unsupported", "error",
                                                  "expected_failure"};
const char *const grade_names[GRADE_COUNT] = {NULL,
                                              "same value",
                                              "equally near",
                                              "less accurate",
                                              "value lost",
                                              "NaN or Inf invented or hidden",
                                              "crash, error or stray write"};
const char *const weakness_names[WEAKNESS_COUNT] = {
    NULL, "empty", "all_nan", "all_zero", "few_draws", "wide_bound", "no_memory"};
const char *const error_bin_names[ERROR_BINS] = {"0", "+-0", "1", "2", "3-8", ">8", "NaN"};
const char *const loss_bin_names[LOSS_BINS] = {"0",     "<=1/8", "<=1/4", "<=3/8",
                                               "<=1/2", "<=1",   ">1"};

const char *const sum_check_names[SUM_CHECKS] = {"exact", "model", "bound"};
const char *const sum_bin_names[SUM_BINS] = {"0", "<=1/2", "<=1", "<=4", "<=16", "<=256", ">256"};

int error_bin(int64_t ulps) {
    if (ulps < 0)
        return 6;
    if (ulps <= 2)
        return 1 + (int)ulps;
    return ulps <= 8 ? 4 : 5;
}

int64_t histogram_total(const int64_t *bins, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += bins[i];
    return total;
}

int64_t wrong_count(const output_errors *output) {
    return histogram_total(output->ulps + 1, ERROR_BINS - 1);
}

double sqnr(square_sums energy) {
    if (energy.noise == 0)
        return energy.signal == 0 ? (double)NAN : (double)INFINITY;
    return 10 * log10(energy.signal / energy.noise);
}

void add_loss(quantization_loss *total, const quantization_loss *part) {
    for (int bin = 0; bin < LOSS_BINS; bin++)
        total->ulps[bin] += part->ulps[bin];
    total->saturated += part->saturated;
    total->flushed += part->flushed;
    total->not_finite += part->not_finite;
    add_square_sums(&total->energy, part->energy);
}

double loss_share(const quantization_loss *loss, int64_t count) {
    return (double)count / (double)max64(histogram_total(loss->ulps, LOSS_BINS), 1);
}

void sum_errors_add(sum_errors *total, const sum_errors *part) {
    for (int check = 0; check < SUM_CHECKS; check++)
        total->checked[check] += part->checked[check];
    total->may_overflow += part->may_overflow;
    total->block_outputs += part->block_outputs;
    total->ambiguous += part->ambiguous;
    total->nonzero += part->nonzero;
    total->zero_allowed += part->zero_allowed;
    for (int bin = 0; bin < SUM_BINS; bin++)
        total->ulps[bin] += part->ulps[bin];
    total->most_ulps = fmax(total->most_ulps, part->most_ulps);
    total->outward_error += part->outward_error;
    total->magnitude += part->magnitude;
    add_square_sums(&total->energy, part->energy);
    total->rounding_noise += part->rounding_noise;
    total->bound_used = fmax(total->bound_used, part->bound_used);
}

double sum_bias(const sum_errors *errors) {
    return errors->magnitude > 0 ? errors->outward_error / errors->magnitude : 0;
}

double sum_rms_error(const sum_errors *errors) {
    return errors->energy.signal > 0 ? sqrt(errors->energy.noise) / sqrt(errors->energy.signal) : 0;
}

void result_conclude(case_result *result, verdict outcome, const char *reason) {
    result->verdict = outcome;
    if (reason && !result->reason)
        result->reason = text_printable(reason);
}

static void mismatch_free(mismatch *wrong) {
    free(wrong->where);
    free(wrong->input);
    free(wrong->expected);
    free(wrong->actual);
}

static void finding_free(finding *found) {
    free(found->text);
    free(found->small_case);
    free(found->small_file);
    free(found->small_replay);
}

output_errors *result_add_output(case_result *result, const char *name) {
    result->outputs =
        array_grow(result->outputs, (size_t)result->output_count, sizeof *result->outputs);
    output_errors *added = &result->outputs[result->output_count++];
    *added = (output_errors){.name = name};
    return added;
}

void result_free(case_result *result) {
    char *const texts[] = {result->text,   result->kernel,      result->replay, result->tensor,
                           result->path,   result->reason,      result->known,  result->accumulator,
                           result->series, result->harm.example};
    for (int i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    for (int i = 0; i < result->output_count; i++)
        for (int j = 0; j < result->outputs[i].mismatch_count; j++)
            mismatch_free(&result->outputs[i].mismatches[j]);
    free(result->outputs);
    for (int i = 0; i < result->finding_count; i++)
        finding_free(&result->findings[i]);
}
