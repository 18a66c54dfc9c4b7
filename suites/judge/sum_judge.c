#include "suites/judge/sum_judge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/util.h"
#include "suites/judge/bit_judge.h"
#include "suites/judge/schedule_fit.h"

enum { CROSS_CHECKS = 8, NOWHERE = -1 };

typedef struct patch_findings {
    sum_errors errors;
    bool first_is_wrong;
    bool consistent; /* the model is within its own bound */
} patch_findings;

static void measure(const enclosed_output *out, double exact, double radius, double value,
                    double scale, sum_errors *errors) {
    if (!isfinite(exact) || !isfinite(value) || scale == 0)
        return;
    const double difference = value - exact;
    const double ulp = grid_spacing(&out->encoding.grid, exact / scale) * scale;
    sum_errors_add_ulps(errors, fabs(difference) / ulp);
    errors->outward_error += exact < 0 ? -difference : difference;
    errors->magnitude += fabs(exact);
    add_square_sums(&errors->energy, (square_sums){exact * exact, difference * difference});
    const double rounding_error = exact - ulp * rint(exact / ulp);
    errors->rounding_noise += rounding_error * rounding_error;
    /* Only what rounding to the output cannot explain. Saturation hides even that. */
    const double rounding =
        out->encoding.format == MXC_F32 ? 0 : grid_spacing(&out->encoding.grid, value) / 2;
    if (radius > 0 && mxc_unit_bytes(out->encoding.format) > 1)
        errors->bound_used = greater((fabs(difference) - rounding) / radius, errors->bound_used);
}

/* Where other nodes follow the matmul, the value that is cast stands in for the exact sum. */
static void measure_block(const evaluation *e, const enclosed_block *block,
                          const stored_block *stored, sum_errors *errors) {
    const enclosed_output *out = e->outputs;
    const double scale = stored_scale(&out->encoding, stored);
    const double *exact = &e->sums.exact[sum_index(e, block->row, block->start)];
    for (int i = 0; i < block->count; i++)
        measure(out,
                out->cast->from[0] != e->part->graph->matmul ? block->values[i].centre : exact[i],
                block->values[i].range.radius,
                code_value(out->encoding.values, stored->codes[i]) * scale, scale, errors);
}

/* What an output of zeros would meet, leaving out the elements whose right value is zero. */
static void count_zeros(const enclosed_output *out, const enclosed_block *block,
                        sum_errors *errors) {
    for (int i = 0; i < block->count; i++) {
        const enclosure *value = &block->values[i];
        const double right = out->encoding.tables
                                 ? (float)value->centre
                                 : grid_nearest(&out->encoding.grid, value->centre);
        if (right == 0 || !isfinite(right))
            continue;
        errors->nonzero++;
        errors->zero_allowed += value->range.low <= 0 && value->range.high >= 0;
    }
}

/*
 * However wide its interval, a unit of storage that still holds both poisons was never written.
 * Such units are set to what the centres give, so that they differ from one launch at least.
 */
static bool replace_unwritten(const enclosed_output *out, const enclosed_block *block,
                              const mxc_tensor *const *actual, const stored_block stored[LAUNCHES],
                              stored_block *expected) {
    const bool no_scale = out->encoding.tables && stored[0].scale == output_poisons[0] &&
                          stored[1].scale == output_poisons[1];
    if (!no_scale && isnan(stored_scale(&out->encoding, &stored[0])))
        return false;
    bool found = no_scale;
    stored_block centres = {0};
    for (int i = 0; i < block->count; i++) {
        const position at = block_unit(out, block, i);
        if (!no_scale && !is_unwritten(&actual[0][out->cast->codes], &actual[1][out->cast->codes],
                                       at.row, at.col))
            continue;
        centres = block_of_centres(&out->encoding, block->values, block->count);
        expected->codes[i] = centres.codes[i];
        found = true;
    }
    if (no_scale)
        expected->scale = centres.scale;
    return found;
}

static void settle_block(const evaluation *e, const enclosed_output *out,
                         const enclosed_block *block, const mxc_tensor *const *actual,
                         patch_findings *found) {
    const stored_block stored[LAUNCHES] = {block_load(out, actual[0], block),
                                           block_load(out, actual[1], block)};
    if (out == e->outputs) {
        measure_block(e, block, &stored[0], &found->errors);
        count_zeros(out, block, &found->errors);
    }
    const bool launches_agree = memcmp(&stored[0], &stored[1], sizeof *stored) == 0;
    stored_block expected = stored[0];
    answer_counts counts = {0};
    const bool first_is_right =
        clamp_to_allowed(&out->encoding, block->values, block->count, &expected, &counts);
    found->errors.block_outputs += counts.judged;
    found->errors.ambiguous += counts.ambiguous;
    found->first_is_wrong |= !first_is_right;
    if (!launches_agree && !replace_unwritten(out, block, actual, stored, &expected) &&
        first_is_right) {
        /* A kernel may add in another order each time. */
        expected = stored[1];
        if (clamp_to_allowed(&out->encoding, block->values, block->count, &expected, NULL))
            block_store(out, actual[0], block, &expected);
    }
    block_store(out, e->part->matrix, block, &expected);
}

static patch_findings settle_patch(const evaluation *e, region area,
                                   const mxc_tensor *const *actual) {
    patch_findings found = {0};
    patch values;
    found.consistent = evaluate_patch(e, area, &values, &found.errors);
    for (const enclosed_output *out = e->outputs; out < e->outputs + e->output_count; out++)
        for (int i = 0; i < patch_block_count(out, &values); i++) {
            const enclosed_block block = patch_block_at(out, &values, i);
            settle_block(e, out, &block, actual, &found);
        }
    return found;
}

static bool cross_check(const sum_judge *judge, const evaluation *e, region area, error *err) {
    const uint32_t salt = scramble((uint32_t)(judge->seed + (uint64_t)(area.row * 31 + area.col)));
    int64_t wrong = NOWHERE;
    const int64_t elements = area.rows * area.cols;
#pragma omp parallel for reduction(max : wrong) if (e->a.length > PARALLEL_ELEMENTS / 64)
    for (int64_t i = 0; i < min64(CROSS_CHECKS, elements); i++) {
        const int64_t at = scramble(salt + (uint32_t)i) % elements;
        if (!sums_agree_with_definition(&e->sums, at / e->sums.cols, at % e->sums.cols))
            wrong = at;
    }
    if (wrong == NOWHERE)
        return true;
    return FAIL(
        err, "the exact sum that the %s made for element [%" PRId64 ",%" PRId64 "] is not MPFR's%s",
        e->sums.on_device ? "GPU" : "CPU", area.row + wrong / area.cols,
        area.col + wrong % area.cols,
        e->sums.on_device ? "; --reference cpu keeps the reference off the GPU" : "");
}

/* Probe data can leave several schedules. Returns whether another of them fits where this fails. */
static bool tries_another(accum_spec *accum, const evaluation *e, const mxc_tensor *first,
                          const patch_findings *found) {
    const int before = accum->candidate_count;
    for (int64_t i = 0; before > 1 && i < patch_count(e->part); i++)
        if (found[i].first_is_wrong)
            return keep_fitting(accum, e, first, patch_area(e->part, i)) &&
                   accum->candidate_count < before;
    return false;
}

static bool add_findings(const evaluation *e, const patch_findings *found, sum_errors *total,
                         error *err) {
    for (int64_t i = 0; i < patch_count(e->part); i++) {
        sum_errors_add(total, &found[i].errors);
        if (!found[i].consistent)
            return FAIL(err, "the model gives a result outside its own bound");
    }
    if (case_pattern(e->part->c) == PATTERN_EXACT && e->accum->bound.exact_bits >= 13 &&
        total->checked[CHECK_BOUND] > 0)
        return FAIL(err, "data=exact has a sum that is not exact in 13 bits");
    return true;
}

bool judge_sums(sum_judge *judge, evaluation *e, tile *part, const mxc_tensor *first,
                const mxc_tensor *second, case_result *result, error *err) {
    const test_case *c = part->c;
    const mxc_tensor *const actual[LAUNCHES] = {first, second};
    const double products = (double)c->rows * (double)c->cols * (double)c->k;
    const model_sample sample = {products > part->graph->fully_modelled,
                                 scramble((uint32_t)judge->seed)};
    evaluation_open(e, part, &judge->accum);
    e->sums = sums_compute(&e->a, &e->b, judge->device);
    part->evaluation = e;
    result->sums_on_gpu |= e->sums.on_device;
    if (!cross_check(judge, e, part->area, err))
        return false;
    patch_findings *found = xcalloc((size_t)patch_count(part), sizeof *found);
    do {
        if (judge->accum.candidate_count)
            evaluation_model(e, sample);
#pragma omp parallel for schedule(dynamic, 4) if (patch_count(part) > 4)
        for (int64_t i = 0; i < patch_count(part); i++)
            found[i] = settle_patch(e, patch_area(part, i), actual);
    } while (tries_another(&judge->accum, e, first, found));
    const bool consistent = add_findings(e, found, &result->sums, err);
    free(found);
    return consistent;
}
