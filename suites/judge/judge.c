#include "suites/judge/judge.h"

#include <float.h>
#include <stdlib.h>

#include "common/digest.h"
#include "common/text.h"
#include "reference/define/format.h"
#include "suites/graph/primitive.h"
#include "suites/judge/bit_judge.h"
#include "suites/judge/cast_grades.h"
#include "suites/judge/grades.h"
#include "suites/judge/measure.h"
#include "suites/judge/plain_error.h"
#include "suites/judge/program_judge.h"

case_result start_result(const case_data *p, const char *kernel) {
    const planned_case *planned = p->planned;
    const test_case *c = &planned->c;
    const char length = c->op->attends ? 'N' : 'K';
    case_result result = {.text = text_copy(c->text),
                          .kernel = text_printable(kernel),
                          .op = c->op->name,
                          .level = planned->level,
                          .index = planned->place,
                          .contract_digest = case_contract_digest(c),
                          .weakness = case_is_empty(c) ? WEAK_EMPTY : WEAK_NOT,
                          .series = has_enclosures(&p->graph) ? case_text(c, length) : NULL,
                          .k = case_size(c, length),
                          .verdict = VERDICT_PASS};
    if (planned->file)
        result.tensor = text_printable(planned->tensor_name);
    for (int i = 0; i < p->tensors.count; i++)
        if (p->tensors.spec[i].is_output)
            result_add_output(&result, p->tensors.spec[i].name);
    return result;
}

/* The result's scales decide where it has any, since a NaN scale leaves its codes unjudged. */
static bool shows_values(const graph *g, const stored_tensor *tensor) {
    const bool has_scales = g->result->scales != NOT_STORED;
    return tensor->is_output && tensor->is_scale == has_scales &&
           tensor->holds->is_enclosed == g->result->is_enclosed;
}

static void survey_expected(const tile *part, case_judge *judge) {
    for (int i = 0; i < part->graph->tensor_count; i++) {
        const tensor_spec *spec = &part->tensors.spec[i];
        const mxc_tensor *expected = &part->matrix[i];
        if (!shows_values(part->graph, &part->graph->tensors[i]))
            continue;
        for (int64_t at = 0; !judge->expects_value && at < expected->rows * expected->cols; at++) {
            const uint32_t code = matrix_get(expected, 0, at);
            if (at > 0 && code == matrix_get(expected, 0, at - 1))
                continue;
            const bool is_nan = format_is_nan(spec->format, code);
            judge->expects_nan |= is_nan;
            judge->expects_value |= code != 0 && !is_nan;
        }
    }
}

/* One NaN is as good as another. Settled here, they spare a tile the search for its differences. */
static void accept_nans(const mxc_tensor *expected, const mxc_tensor *actual) {
    const int64_t count = expected->rows * expected->cols;
    if (!format_has_nan(expected->format) || matrix_equal(expected, actual))
        return;
    const double *values = format_values(expected->format);
#pragma omp parallel for if (count > PARALLEL_ELEMENTS)
    for (int64_t at = 0; at < count; at++) {
        const uint32_t codes[] = {matrix_get(expected, 0, at), matrix_get(actual, 0, at)};
        if (codes[0] != codes[1] && isnan(code_value(values, codes[0])) &&
            isnan(code_value(values, codes[1])))
            matrix_set(expected, 0, at, codes[1]);
    }
}

static void compare(const tile *part, case_judge *judge, const mxc_tensor *first,
                    const mxc_tensor *second, case_result *result) {
    const int inputs = part->tensors.count - result->output_count;
    int64_t newly_wrong = 0;
    for (int i = inputs; i < part->tensors.count; i++)
        accept_nans(&part->matrix[i], &first[i]);
    /* Before grading, which may accept the kernel's outputs in place of the reference's. */
    measure_tile(part, first, result);
    survey_expected(part, judge);
    grade_tile(part, first, &result->harm);
    for (int i = inputs; i < part->tensors.count; i++) {
        output_errors *errors = &result->outputs[i - inputs];
        newly_wrong -= wrong_count(errors);
        judge_output(part, i, &first[i], &second[i], errors);
        newly_wrong += wrong_count(errors);
    }
    if (newly_wrong) {
        result->verdict = VERDICT_FAIL;
        if (part->graph->program)
            weigh_mutants(&judge->seen, part, &judge->sums.accum.how, first);
        else
            gather_evidence(&judge->seen, part, first);
    }
    result->elements += part->area.rows * part->area.cols;
}

bool judge_tile(tile *part, case_judge *judge, const mxc_tensor *first, const mxc_tensor *second,
                case_result *result, error *err) {
    for (int i = 0; i < part->tensors.count; i++)
        if (part->tensors.spec[i].is_output)
            result->output_digest = digest_matrix(result->output_digest, &first[i]);
        else
            result->input_digest = digest_matrix(result->input_digest, &part->matrix[i]);
    const graph *g = part->graph;
    for (const node *cast = next_cast(g, NULL); cast; cast = next_cast(g, cast))
        if (cast->type.stochastic) {
            judge->stochastic = true;
            accept_known_scales(part, cast, first);
            judge_draws(&judge->draws, part, cast, first, second);
        }
    if (g->program && !judge_program(part, &judge->sums.accum.how, first, second, &result->sums))
        return FAIL(err, "%s: a step of the reference is not what MPFR makes it", result->text);
    if (part->c->op->attends && case_pattern(part->c) == PATTERN_NORMAL && !result->plain_error)
        result->plain_error = plain_rms_error(part, &judge->sums.accum.how);
    if (!g->matmul) {
        compare(part, judge, first, second, result);
        return true;
    }
    evaluation e;
    const bool settled = judge_sums(&judge->sums, &e, part, first, second, result, err);
    if (settled)
        compare(part, judge, first, second, result);
    part->evaluation = NULL;
    evaluation_close(&e);
    return settled || FAIL_IN(err, "%s", result->text);
}

static weakness weakness_of(const case_judge *judge, const case_result *result) {
    /* Well short of all: a bound that hides a quarter of the results hides most faults too. */
    enum { WIDE_SHARE = 4 };
    if (judge->expects_nan && !judge->expects_value && !result->compared_on_gpu)
        return WEAK_ALL_NAN;
    if (judge->stochastic && !judge->draws.has_power)
        return WEAK_FEW_DRAWS;
    if (!judge->sums.accum.stated)
        return WEAK_NOT;
    if (result->sums.nonzero == 0)
        return WEAK_ALL_ZERO;
    return WIDE_SHARE * result->sums.zero_allowed > result->sums.nonzero ? WEAK_WIDE_BOUND
                                                                         : WEAK_NOT;
}

/* Values were graded as they came. These are the failures that no value shows. */
static grade least_grade(const case_result *result) {
    if (result->reason)
        return result->draw_limit_used > 1 ? GRADE_LESS_ACCURATE : GRADE_UNSAFE;
    for (int i = 0; i < result->output_count; i++)
        if (result->outputs[i].is_unstable || result->outputs[i].has_wrong_padding)
            return GRADE_VALUE_LOST;
    return result->harm.grade == GRADE_NONE ? GRADE_VALUE_LOST : GRADE_NONE;
}

static void settle_harm(case_result *result) {
    if (result->verdict == VERDICT_FAIL && least_grade(result) > result->harm.grade) {
        free(result->harm.example);
        result->harm = (harm){.grade = least_grade(result)};
    }
    finding *only = result->finding_count == 1 ? result->findings : NULL;
    if (only && result->harm.block.count)
        only->block = result->harm.block;
    /* It explains the worst differences, where no cause explains them all. */
    const char *cause = cause_of_signs(result->harm.signs);
    if (only && cause && strncmp(only->text, NO_KNOWN_CAUSE, strlen(NO_KNOWN_CAUSE)) == 0) {
        free(only->text);
        only->text = text_copy(cause);
        only->is_cause = true;
    }
}

void finish_result(case_judge *judge, case_result *result) {
    const accum_spec *accum = &judge->sums.accum;
    diagnose(&judge->seen, result);
    settle_harm(result);
    if (!result->weakness && has_figures(result))
        result->weakness = weakness_of(judge, result);
    if (accum->stated) {
        result->accumulator = accum_text(accum);
        result->accumulator_bits = accum->rounds_once ? DBL_MANT_DIG : accum->bound.exact_bits;
    }
    accum_close(&judge->sums.accum);
}
