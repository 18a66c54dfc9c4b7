/* One case in JSON. Each part is written with figures derived from it, which reading ignores. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/tensor_spec.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/fields.h"
#include "reports/json.h"

static const field mismatch_fields[] = {
    FIELD("where", mismatch, where, TEXT),        FIELD("input", mismatch, input, TEXT),
    FIELD("expected", mismatch, expected, TEXT),  FIELD("actual", mismatch, actual, TEXT),
    OPTIONAL_FIELD("hint", mismatch, hint, NAME), {0}};

static const field output_fields[] = {
    HISTOGRAM_FIELD("ulp_histogram", output_errors, ulps, error_bin_names), {0}};

static const field map_fields[] = {FIELD("rows", output_errors, rows.size, COUNT),
                                   FIELD("columns", output_errors, cols.size, COUNT),
                                   {0}};

static const field energy_fields[] = {
    FIELD("signal", square_sums, signal, REAL), FIELD("noise", square_sums, noise, REAL), {0}};

static const field loss_fields[] = {
    HISTOGRAM_FIELD("ulp_histogram", quantization_loss, ulps, loss_bin_names),
    FIELD("saturated", quantization_loss, saturated, COUNT),
    FIELD("flushed", quantization_loss, flushed, COUNT),
    FIELD("not_finite", quantization_loss, not_finite, COUNT),
    FIELD("signal", quantization_loss, energy.signal, REAL),
    FIELD("noise", quantization_loss, energy.noise, REAL),
    {0}};

static const field sum_fields[] = {
    FIELD("accumulator", case_result, accumulator, TEXT),
    ADDED_FIELD("accumulator_bits", case_result, accumulator_bits, COUNT),
    HISTOGRAM_FIELD("checks", case_result, sums.checked, sum_check_names),
    FIELD("may_overflow", case_result, sums.may_overflow, COUNT),
    HISTOGRAM_FIELD("ulp_histogram", case_result, sums.ulps, sum_bin_names),
    FIELD("max_ulps", case_result, sums.most_ulps, REAL),
    FIELD("bound_used", case_result, sums.bound_used, REAL),
    FIELD("block_outputs", case_result, sums.block_outputs, COUNT),
    FIELD("ambiguous", case_result, sums.ambiguous, COUNT),
    FIELD("outward_error", case_result, sums.outward_error, REAL),
    FIELD("magnitude", case_result, sums.magnitude, REAL),
    FIELD("signal", case_result, sums.energy.signal, REAL),
    FIELD("noise", case_result, sums.energy.noise, REAL),
    ADDED_FIELD("plain_rms_error", case_result, plain_error, REAL),
    ADDED_FIELD("rounding_noise", case_result, sums.rounding_noise, REAL),
    {0}};

static const field draw_fields[] = {FIELD("draws", case_result, draws, COUNT),
                                    FIELD("limit_used", case_result, draw_limit_used, REAL),
                                    {0}};

static const field finding_fields[] = {
    FIELD("text", finding, text, TEXT), FIELD("is_cause", finding, is_cause, FLAG), {0}};

static const field harm_fields[] = {
    FIELD("extremity", harm, extremity, REAL), OPTIONAL_FIELD("example", harm, example, TEXT), {0}};

static const field shrunk_fields[] = {FIELD("case", finding, small_case, TEXT),
                                      FIELD("file", finding, small_file, TEXT),
                                      FIELD("replay", finding, small_replay, TEXT),
                                      {0}};

static const field case_fields[] = {
    FIELD("case", case_result, text, TEXT),
    FIELD("kernel", case_result, kernel, TEXT),
    FIELD("op", case_result, op, NAME),
    FIELD("index", case_result, index, COUNT),
    OPTIONAL_FIELD("reason", case_result, reason, TEXT),
    OPTIONAL_FIELD("known_failure", case_result, known, TEXT),
    OPTIONAL_FIELD("path", case_result, path, TEXT),
    OPTIONAL_FIELD("tensor", case_result, tensor, TEXT),
    FIELD("seconds", case_result, seconds, REAL),
    FIELD("elements", case_result, elements, COUNT),
    FIELD("screened_on_gpu", case_result, compared_on_gpu, COUNT),
    OPTIONAL_FIELD("replay", case_result, replay, TEXT),
    FIELD("input_digest", case_result, input_digest, DIGEST),
    FIELD("output_digest", case_result, output_digest, DIGEST),
    ADDED_FIELD("contract_digest", case_result, contract_digest, DIGEST),
    OPTIONAL_FIELD("series", case_result, series, TEXT),
    FIELD("k", case_result, k, COUNT),
    ADDED_FIELD("input_noise", case_result, input_noise, REAL),
    {0}};

static json_t *extended(json_t *object, json_t *more) {
    json_object_update(object, check_alloc(more));
    json_decref(more);
    return object;
}

static json_t *words_array(const uint32_t *words, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_integer(words[i]));
    return array;
}

/* Null for a share of nothing. */
static json_t *figure(double value) {
    return isnan(value) ? json_null() : real_value(value);
}

static json_t *output_to_json(const output_errors *output) {
    json_t *mismatches = json_array();
    for (int i = 0; i < output->mismatch_count; i++)
        json_array_append_new(mismatches, fields_write(mismatch_fields, &output->mismatches[i]));
    json_t *map = wrong_count(output)
                      ? extended(fields_write(map_fields, output),
                                 json_pack("{so}", "cells", words_array(output->map, MAP_SIDE)))
                      : json_null();
    return extended(fields_write(output_fields, output),
                    json_pack("{sI so so}", "wrong", (json_int_t)wrong_count(output), "mismatches",
                              mismatches, "map", map));
}

static json_t *loss_to_json(const quantization_loss *loss) {
    return extended(fields_write(loss_fields, loss),
                    json_pack("{so sf sf}", "sqnr_db", figure(sqnr(loss->energy)),
                              "saturated_share", loss_share(loss, loss->saturated), "flushed_share",
                              loss_share(loss, loss->flushed)));
}

static json_t *sums_to_json(const case_result *result) {
    const sum_errors *sums = &result->sums;
    if (!has_sums(result))
        return json_null();
    return extended(fields_write(sum_fields, result),
                    json_pack("{ss so so so}", "reference", result->sums_on_gpu ? "gpu" : "cpu",
                              "rms_error", figure(sum_rms_error(sums)), "bias",
                              figure(sum_bias(sums)), "ambiguous_share",
                              figure(ambiguous_share(sums))));
}

static json_t *finding_to_json(const finding *found) {
    return extended(
        fields_write(finding_fields, found),
        json_pack("{s{sb so} so}", "block", "columnwise", found->block.columnwise, "codes",
                  words_array(found->block.codes, found->block.count), "shrunk",
                  found->small_case ? fields_write(shrunk_fields, found) : json_null()));
}

static json_t *harm_to_json(const harm *found) {
    if (found->grade == GRADE_NONE)
        return json_null();
    return extended(fields_write(harm_fields, found),
                    json_pack("{ss}", "grade", grade_names[found->grade]));
}

json_t *case_to_json(const case_result *result) {
    json_t *outputs = json_object();
    for (int i = 0; i < result->output_count; i++)
        json_object_set_new(outputs, result->outputs[i].name, output_to_json(&result->outputs[i]));
    json_t *losses = json_object();
    for (int i = 0; i < result->loss_count; i++)
        json_object_set_new(losses, result->losses[i].name, loss_to_json(&result->losses[i]));
    json_t *findings = json_array();
    for (int i = 0; i < result->finding_count; i++)
        json_array_append_new(findings, finding_to_json(&result->findings[i]));
    json_t *kernel_error = extended(
        fields_write(energy_fields, &result->kernel_energy),
        json_pack("{so so}", "sqnr_db",
                  figure(sqnr(has_sums(result) ? result->sums.energy : result->kernel_energy)),
                  "outputs", outputs));
    return extended(fields_write(case_fields, result),
                    json_pack("{ss ss? so so so so so so so}", "verdict",
                              verdict_names[result->verdict], "weakness",
                              weakness_names[result->weakness], "level",
                              result->level < 0 ? json_null() : json_sprintf("L%d", result->level),
                              "kernel_error", kernel_error, "quantization_loss", losses, "sums",
                              sums_to_json(result), "stochastic",
                              result->draws ? fields_write(draw_fields, result) : json_null(),
                              "diagnosis", findings, "harm", harm_to_json(&result->harm)));
}

static void read_words(const json_t *array, uint32_t *words, int count) {
    for (int i = 0; i < count; i++)
        words[i] = (uint32_t)json_integer_value(json_array_get(array, (size_t)i));
}

/* An array or object of at most that many members; else NULL. */
static json_t *list_in(const json_t *object, const char *name, json_type type, size_t most,
                       error *err) {
    json_t *list = json_object_get(object, name);
    if (list && json_typeof(list) == type && json_array_size(list) + json_object_size(list) <= most)
        return list;
    refuse_field(name, err);
    return NULL;
}

/* Null leaves the fields as they are. */
static bool read_part(const json_t *object, const char *name, const field *fields, void *record,
                      error *err) {
    const json_t *part = json_object_get(object, name);
    return json_is_null(part) || fields_read(fields, part, record, err) || FAIL_IN(err, "%s", name);
}

static bool output_from_json(output_errors *output, const json_t *object, error *err) {
    const json_t *mismatches = list_in(object, "mismatches", JSON_ARRAY, MISMATCHES_KEPT, err);
    bool sound = mismatches && fields_read(output_fields, object, output, err) &&
                 read_part(object, "map", map_fields, output, err);
    for (size_t i = 0; sound && i < json_array_size(mismatches); i++)
        sound = fields_read(mismatch_fields, json_array_get(mismatches, i),
                            &output->mismatches[output->mismatch_count++], err);
    read_words(json_object_get(json_object_get(object, "map"), "cells"), output->map, MAP_SIDE);
    return sound;
}

static bool finding_from_json(finding *found, const json_t *object, error *err) {
    const json_t *block = json_object_get(object, "block");
    const json_t *codes = list_in(block, "codes", JSON_ARRAY, COUNT_OF(found->block.codes), err);
    found->block.count = (int)json_array_size(codes);
    found->block.columnwise = json_is_true(json_object_get(block, "columnwise"));
    read_words(codes, found->block.codes, found->block.count);
    return codes && fields_read(finding_fields, object, found, err) &&
           read_part(object, "shrunk", shrunk_fields, found, err);
}

static bool lists_from_json(case_result *result, const json_t *object, error *err) {
    json_t *outputs =
        list_in(json_object_get(object, "kernel_error"), "outputs", JSON_OBJECT, MAX_TENSORS, err);
    json_t *losses = list_in(object, "quantization_loss", JSON_OBJECT, MAX_LOSSES, err);
    const json_t *findings = list_in(object, "diagnosis", JSON_ARRAY, MAX_FINDINGS, err);
    bool sound = outputs && losses && findings;
    for (void *at = json_object_iter(outputs); sound && at;
         at = json_object_iter_next(outputs, at)) {
        output_errors *output = result_add_output(result, text_interned(json_object_iter_key(at)));
        sound = output_from_json(output, json_object_iter_value(at), err);
    }
    for (void *at = json_object_iter(losses); sound && at; at = json_object_iter_next(losses, at)) {
        quantization_loss *loss = &result->losses[result->loss_count++];
        loss->name = text_interned(json_object_iter_key(at));
        sound = fields_read(loss_fields, json_object_iter_value(at), loss, err);
    }
    for (size_t i = 0; sound && i < json_array_size(findings); i++)
        sound = finding_from_json(&result->findings[result->finding_count++],
                                  json_array_get(findings, i), err);
    return sound;
}

static bool choices_from_json(case_result *result, const json_t *object, error *err) {
    static const char *const levels[] = {"L0", "L1", "L2", "L3", "L4"};
    result->level = COUNT_OF(levels) - 1;
    while (result->level >= 0 && !has_text(object, "level", levels[result->level]))
        result->level--;
    result->sums_on_gpu = has_text(json_object_get(object, "sums"), "reference", "gpu");
    for (weakness stated = WEAK_EMPTY; stated < WEAKNESS_COUNT; stated++)
        if (has_text(object, "weakness", weakness_names[stated]))
            result->weakness = stated;
    const json_t *found = json_object_get(object, "harm");
    for (grade stated = GRADE_SAME_VALUE; stated < GRADE_COUNT; stated++)
        if (has_text(found, "grade", grade_names[stated]))
            result->harm.grade = stated;
    if (result->harm.grade != GRADE_NONE &&
        !read_part(object, "harm", harm_fields, &result->harm, err))
        return false;
    if (has_text(object, "verdict", "pass") && !result->elements)
        result->weakness = WEAK_EMPTY;
    for (verdict given = 0; given < VERDICT_COUNT; given++)
        if (has_text(object, "verdict", verdict_names[given])) {
            result->verdict = given;
            return true;
        }
    return refuse_field("verdict", err);
}

static bool read_case(case_result *result, const json_t *object, error *err) {
    const bool read =
        fields_read(case_fields, object, result, err) && choices_from_json(result, object, err) &&
        read_part(object, "kernel_error", energy_fields, &result->kernel_energy, err) &&
        read_part(object, "sums", sum_fields, result, err) &&
        read_part(object, "stochastic", draw_fields, result, err) &&
        lists_from_json(result, object, err);
    if (!read)
        return false;
    if (!result->reason && !has_figures(result))
        return refuse_field("reason", err);
    if (!result->known && result->verdict == VERDICT_EXPECTED_FAILURE)
        return refuse_field("known_failure", err);
    if (!result->series && result->accumulator)
        return refuse_field("series", err);
    return true;
}

bool case_from_json(case_result *result, const json_t *object, error *err) {
    *result = (case_result){0};
    if (read_case(result, object, err))
        return true;
    result_free(result);
    return false;
}

bool add_case_from_json(run_results *results, const json_t *object, error *err) {
    case_result result;
    /* Only a result that is not yet in a run may lack it. */
    const bool has_replay = json_is_string(json_object_get(object, "replay"));
    if (!(has_replay ? case_from_json(&result, object, err) : refuse_field("replay", err)))
        return FAIL_IN(err, "case %zu", results->count + 1);
    results_add(results, &result);
    return true;
}
