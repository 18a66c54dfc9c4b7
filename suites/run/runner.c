#include "suites/run/runner.h"

#include "common/progress.h"
#include "common/text.h"
#include "common/util.h"
#include "reference/fast/bulk.h"
#include "suites/graph/primitive.h"
#include "suites/run/rounds.h"

static bool still_passing(const trial *t) {
    return t->result->verdict == VERDICT_PASS;
}

/* A sweep stops at its first failing slab, since the rest could take minutes. */
static void check_on_host(trial *t) {
    const test_case *c = &t->case_data.planned->c;
    int64_t row = 0;
    do {
        trial_move_to_slab(t, row);
        if (!trial_upload(t) || !check_rounds(t))
            return;
        row += t->slab.rows;
    } while (row < c->rows && still_passing(t));
}

/* The first row of the slab that the GPU finds wrong in a launch's outputs, or -1. */
static int64_t compare_on_gpu(const trial *t, int launch) {
    const graph *g = &t->case_data.graph;
    tile slab = {.c = g->c, .graph = g, .area = t->slab, .tensors = t->slab_tensors};
    for (int i = 0; i < slab.tensors.count; i++)
        slab.matrix[i] = trial_buffer(t, launch, i)->tensor;
    for (const node *cast = next_cast(g, NULL); cast; cast = next_cast(g, cast)) {
        const quant_view view = node_view(&slab, cast, slab.matrix);
        const comparison_job job = {cast_values(&slab, cast), view.codes, view.scales,
                                    1 << cast->type.col_shift, cast->type.columnwise};
        const int64_t row = t->device->sweeps->compare(&job);
        if (row >= 0)
            return row;
    }
    return -1;
}

static tile_id band_around(const trial *t, int64_t row_in_slab) {
    return (tile_id){
        .area = {t->slab.row + row_in_slab / TILE_STEP * TILE_STEP, 0, TILE_STEP, t->slab.cols}};
}

/* The host judges the band again, which gives the details and cross-checks the GPU. */
static void explain_gpu_failure(trial *t, int launch, int64_t row) {
    if (trial_launch(t, 1 - launch) && trial_judge(t, band_around(t, row)) && still_passing(t))
        result_conclude(t->result, VERDICT_ERROR,
                        "the GPU's comparison found a difference that the host's does not");
}

/* Slabs take the two poisons in turn. One seeded band also gets every check that the host makes. */
static void sweep_on_gpu(trial *t, uint64_t seed) {
    const test_case *c = &t->case_data.planned->c;
    const sweep_engine *engine = t->device->sweeps;
    const graph *casts = &t->case_data.graph;
    const quantizer q = quantizer_of(&next_cast(casts, NULL)->type, 0);
    engine->load_tables(tables_for(&q), f16_widening());
    const data_spec data = input_data(casts, c, casts->nodes);
    generator g = generator_open(&data, seed, 0);
    const exhaustive_sweep sweep = g.sweep;
    const int64_t sampled_row = generator_hash(&g, 3, 0, 0) % c->rows;
    generator_close(&g);

    for (int64_t row = 0; row < c->rows && still_passing(t); row += t->slab.rows) {
        progress_within_case((double)row / (double)c->rows);
        trial_move_to_slab(t, row);
        engine->generate(&sweep, row, &trial_buffer(t, 0, 0)->tensor);
        const int launch = (int)(row / t->slab.rows % LAUNCHES);
        const bool sampled = sampled_row / t->slab.rows == row / t->slab.rows;
        if (sampled ? !trial_launch_both(t) : !trial_launch(t, launch))
            return;
        const int64_t wrong_row = compare_on_gpu(t, launch);
        if (t->device->fault()) {
            result_conclude(t->result, VERDICT_ERROR, t->device->fault());
        } else if (wrong_row >= 0) {
            explain_gpu_failure(t, launch, wrong_row);
        } else {
            const int64_t on_host = sampled ? TILE_STEP : 0;
            if (sampled && !trial_judge(t, band_around(t, sampled_row - row)))
                return;
            t->result->compared_on_gpu += (t->slab.rows - on_host) * c->cols;
            t->result->elements += (t->slab.rows - on_host) * c->cols;
        }
    }
}

static bool run_trial(const run_settings *settings, const planned_case *planned,
                      const mxc_kernel *kernel, case_result *result, error *err) {
    trial t;
    if (trial_open(&t, settings, planned, kernel, result, err)) {
        if (is_gpu_sweep(&planned->c) && settings->device->sweeps)
            sweep_on_gpu(&t, settings->seed);
        else
            check_on_host(&t);
    }
    trial_close(&t);
    return !t.data_failed;
}

/* The failure's details become the case's own, under its own name. */
static void take_over_failure(case_result *result, case_result *failure, const char *data) {
    char *reason =
        text_format("its own data shows too little, and on data=%s of the same shape it fails%s%s",
                    data, failure->reason ? ": " : "", failure->reason ? failure->reason : "");
    case_result own = *result;
    *result = *failure;
    result->text = own.text;
    result->tensor = own.tensor;
    result->series = own.series;
    result->reason = reason;
    result->input_digest = own.input_digest;
    own.text = failure->text;
    own.tensor = failure->tensor;
    own.series = failure->series;
    own.reason = failure->reason;
    *failure = own;
}

/* Whether a kernel that writes only zeros, or only NaN, could have passed too. */
static bool passed_blindly(const case_result *result) {
    return result->verdict == VERDICT_PASS &&
           (result->weakness == WEAK_WIDE_BOUND || result->weakness == WEAK_ALL_ZERO ||
            result->weakness == WEAK_ALL_NAN);
}

/* Such a pass stands only if the same shape passes on that data too. */
static bool confirm_pass(const run_settings *settings, const planned_case *planned,
                         const mxc_kernel *kernel, int data, case_result *result, error *err) {
    if (data == case_pattern(&planned->c) ||
        !text_has_word(case_key(&planned->c, "data")->only, patterns[data].name))
        return true;
    planned_case plain = {.c = case_with(&planned->c, "data", data),
                          .level = planned->level,
                          .place = planned->place};
    case_result second;
    const bool ran = run_trial(settings, &plain, kernel, &second, err);
    if (ran && is_failure(&second))
        take_over_failure(result, &second, patterns[data].name);
    else if (second.verdict == VERDICT_PASS && !passed_blindly(&second))
        result->weakness = second.weakness;
    result_free(&second);
    case_free(&plain.c);
    return ran;
}

bool run_case(const run_settings *settings, const planned_case *planned, const mxc_kernel *kernel,
              case_result *result, error *err) {
    const double started = seconds_now();
    bool ran = run_trial(settings, planned, kernel, result, err);
    /* Finite data, at first with exact sums. A few such sums may all cancel, so others follow. */
    static const pattern_id plain[] = {PATTERN_NEEDLE, PATTERN_EXACT, PATTERN_POSITIVE,
                                       PATTERN_NORMAL, PATTERN_ONES,  PATTERN_BITS};
    for (int i = 0; ran && i < COUNT_OF(plain) && passed_blindly(result); i++)
        ran = confirm_pass(settings, planned, kernel, (int)plain[i], result, err);
    result->seconds = seconds_now() - started;
    return ran;
}
