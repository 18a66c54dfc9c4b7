#include "suites/sum/sum_judge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/util.h"
#include "suites/run/judge.h"
#include "suites/sum/search.h"

/* Above this many products, the model covers one row of each tile. */
#define FULLY_MODELLED 0x1p36

enum { CROSS_CHECKS = 8, NOWHERE = -1 };

typedef struct row_findings {
    sum_errors errors;
    int64_t wrong_col;         /* the start of a run that the first launch has wrong */
    int64_t contradiction_col; /* where the model is outside its own bound */
} row_findings;

static bool contains(const interval *range, double value) {
    if (isnan(value))
        return isnan(range->low) || range->may_be_nan;
    return (value >= range->low && value <= range->high) ||
           (isinf(value) && (value > 0 ? range->may_reach_plus_inf : range->may_reach_minus_inf));
}

static void measure(const result_form *form, double exact, double radius, double value,
                    double scale, sum_errors *errors) {
    if (!isfinite(exact) || !isfinite(value) || scale == 0)
        return;
    const double difference = value - exact;
    const double ulp = grid_spacing(&form->grid, exact / scale) * scale;
    sum_errors_add_ulps(errors, fabs(difference) / ulp);
    errors->outward_error += exact < 0 ? -difference : difference;
    errors->magnitude += fabs(exact);
    add_square_sums(&errors->energy, (square_sums){exact * exact, difference * difference});
    /* Only what rounding to the output cannot explain. Saturation hides even that. */
    const double rounding = form->format == MXC_F32 ? 0 : grid_spacing(&form->grid, value) / 2;
    if (radius > 0 && mxc_unit_bytes(form->format) > 1)
        errors->bound_used = greater((fabs(difference) - rounding) / radius, errors->bound_used);
}

static void gather_run(const evaluation *e, int64_t row, int64_t col, int count,
                       const stored_run *stored, allowed *sums, row_findings *found) {
    const double scale = run_scale(&e->form, stored);
    sum_errors *errors = &found->errors;
    for (int i = 0; i < count; i++) {
        const interval range = evaluation_interval(e, row, col + i);
        const bool modelled = is_modelled(e, row, col + i);
        sums[i] = evaluation_allowed(e, row, col + i, range);
        errors->checked[range.radius == 0 ? CHECK_EXACT : CHECK_BOUND]++;
        errors->checked[CHECK_MODEL] += modelled;
        errors->may_overflow +=
            !modelled && (range.may_reach_plus_inf || range.may_reach_minus_inf);
        if (modelled && !contains(&range, sums[i].centre))
            found->contradiction_col = col + i;
        measure(&e->form, e->sums.exact[row * e->sums.cols + col + i], range.radius,
                code_value(e->form.values, stored->codes[i]) * scale, scale, errors);
    }
}

/* However wide its interval, an element that still holds both poisons was never written. */
static bool has_unwritten(const result_form *form, const stored_run stored[LAUNCHES], int count) {
    const int unused_bits = 32 - 8 * mxc_unit_bytes(form->format);
    bool found = stored[0].scale == output_poisons[0] && stored[1].scale == output_poisons[1];
    for (int i = 0; i < count; i++)
        found |= stored[0].codes[i] == output_poisons[0] * 0x01010101U >> unused_bits &&
                 stored[1].codes[i] == output_poisons[1] * 0x01010101U >> unused_bits;
    return found;
}

static void settle_row(const evaluation *e, const chunk *part, const mxc_tensor *const *actual,
                       int64_t row, row_findings *found) {
    const result_form *form = &e->form;
    *found = (row_findings){.wrong_col = NOWHERE, .contradiction_col = NOWHERE};
    for (int64_t col = 0; col < part->area.cols; col += form->run) {
        const int count = (int)min64(form->run, part->area.cols - col);
        const stored_run stored[LAUNCHES] = {run_load(form, actual[0], row, col, count),
                                             run_load(form, actual[1], row, col, count)};
        allowed sums[LONGEST_RUN];
        gather_run(e, row, col, count, &stored[0], sums, found);
        stored_run expected = stored[0];
        if (!run_correct(form, sums, count, &expected)) {
            found->wrong_col = col;
        } else if (memcmp(&stored[0], &stored[1], sizeof *stored) != 0) {
            /* A kernel may add in another order each time. */
            expected = stored[1];
            if (!has_unwritten(form, stored, count) && run_correct(form, sums, count, &expected))
                run_store(form, actual[0], row, col, count, &expected);
        }
        run_store(form, part->plane, row, col, count, &expected);
    }
}

static bool cross_check(const sum_judge *judge, const evaluation *e, region area, error *err) {
    const uint32_t salt = scramble((uint32_t)(judge->seed + (uint64_t)(area.row * 31 + area.col)));
    int64_t wrong = NOWHERE;
    const int64_t elements = area.rows * area.cols;
#pragma omp parallel for reduction(max : wrong) if (e->a.length > PARALLEL_ELEMENTS / 64)
    for (int64_t i = 0; i < min64(CROSS_CHECKS, elements); i++) {
        const int64_t at = scramble(salt + (uint32_t)i) % elements;
        if (!sums_agree_with_definition(&e->sums, at / area.cols, at % area.cols))
            wrong = at;
    }
    return wrong == NOWHERE ||
           FAIL(err,
                "the exact sum that the %s made for d[%" PRId64 ",%" PRId64 "] is not MPFR's%s",
                e->sums.on_device ? "GPU" : "CPU", area.row + wrong / area.cols,
                area.col + wrong % area.cols,
                e->sums.on_device ? "; --reference cpu keeps the reference off the GPU" : "");
}

/* Probe data can leave several schedules. Returns whether another of them fits where this fails. */
static bool tries_another(claim *held, const evaluation *e, const mxc_tensor *first,
                          const row_findings *found) {
    const int before = held->candidate_count;
    for (int64_t row = 0; before > 1 && row < e->sums.rows; row++)
        if (found[row].wrong_col != NOWHERE)
            return keep_fitting(held, &e->a, &e->b, &e->form, first, row, found[row].wrong_col) &&
                   held->candidate_count < before;
    return false;
}

static bool add_findings(const chunk *part, const row_findings *found, sum_errors *total,
                         error *err) {
    const int64_t bounded_before = total->checked[CHECK_BOUND];
    for (int64_t row = 0; row < part->area.rows; row++) {
        sum_errors_add(total, &found[row].errors);
        if (found[row].contradiction_col != NOWHERE)
            return FAIL(err, "the model's d[%" PRId64 ",%" PRId64 "] is outside the model's bound",
                        part->area.row + row, part->area.col + found[row].contradiction_col);
    }
    return part->c->value[KEY_DATA] != PATTERN_EXACT ||
           part->evaluation->held->bound.exact_bits < 13 ||
           total->checked[CHECK_BOUND] == bounded_before ||
           FAIL(err, "data=exact has a sum that is not exact in 13 bits");
}

bool settle_sums(sum_judge *judge, evaluation *e, chunk *part, const mxc_tensor *first,
                 const mxc_tensor *second, case_result *result, error *err) {
    const test_case *c = part->c;
    const mxc_tensor *const actual[LAUNCHES] = {first, second};
    const model_sample sample = {(double)c->rows * (double)c->cols * (double)c->depth >
                                     FULLY_MODELLED,
                                 scramble((uint32_t)judge->seed)};
    evaluation_open(e, part, &judge->held, judge->device);
    part->evaluation = e;
    result->sums_on_gpu |= e->sums.on_device;
    if (!cross_check(judge, e, part->area, err))
        return false;
    row_findings *found = zeroed((size_t)part->area.rows, sizeof *found);
    do {
        if (judge->held.candidate_count)
            evaluation_model(e, sample);
#pragma omp parallel for if (part->area.rows * part->area.cols > PARALLEL_ELEMENTS / 16)
        for (int64_t row = 0; row < part->area.rows; row++)
            settle_row(e, part, actual, row, &found[row]);
    } while (tries_another(&judge->held, e, first, found));
    const bool consistent = add_findings(part, found, &result->sums, err);
    free(found);
    return consistent;
}
