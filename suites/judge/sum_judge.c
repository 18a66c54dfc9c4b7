#include "suites/judge/sum_judge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/util.h"
#include "suites/judge/block_judge.h"
#include "suites/judge/schedule_fit.h"

enum { CROSS_CHECKS = 8, NOWHERE = -1 };

typedef struct patch_findings {
    sum_errors errors;
    bool first_is_wrong;
    bool consistent; /* the model is within its own bound */
} patch_findings;

static patch_findings settle_patch(const evaluation *e, region area,
                                   const mxc_tensor *const *actual) {
    patch_findings found = {0};
    patch values;
    found.consistent = evaluate_patch(e, area, &values, &found.errors);
    const enclosed_window window = patch_window(&values);
    for (const enclosed_output *out = e->outputs; out < e->outputs + e->output_count; out++) {
        /* Where other nodes follow the matmul, the value that is cast stands in for the sum. */
        const bool is_sum =
            out->cast->from[0] == e->part->graph->matmul && !out->cast->type.columnwise;
        const window_judging job = {
            out,         actual, e->part->matrix, out == e->outputs, is_sum ? e->sums.exact : NULL,
            e->sums.cols};
        found.first_is_wrong |= !judge_window(&job, &window, &found.errors);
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
