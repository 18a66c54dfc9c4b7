#include "suites/graph/evaluation.h"

#include <stdlib.h>

#include "common/text.h"
#include "suites/graph/primitive.h"
#include "suites/graph/sum_primitives.h"

void evaluation_open(evaluation *e, const tile *part, const accum_spec *accum) {
    *e = (evaluation){.part = part, .accum = accum};
    product_operands(part, &e->a, &e->b);
    e->output_count = enclosed_outputs_of(part, e->outputs);
}

void evaluation_close(evaluation *e) {
    sums_free(&e->sums);
    operand_close(&e->a);
    operand_close(&e->b);
    free(e->modelled);
}

void evaluation_model(evaluation *e, model_sample sample) {
    if (!e->modelled)
        e->modelled = xcalloc((size_t)(e->sums.rows * e->sums.cols), sizeof(float));
    e->sample = sample;
    model_multiply(e->accum->candidates, &e->a, &e->b, sample, e->modelled);
}

/* By the exact and bound checks alone. */
static interval interval_of(const evaluation *e, int64_t row, int64_t col) {
    const int64_t at = sum_index(e, row, col);
    if (e->accum->rounds_once)
        return allow_only(e->sums.exact[at], false).range;
    if (e->sums.cols != e->part->area.cols)
        return bound_interval(&e->accum->bound, &e->sums, at / e->sums.cols, at % e->sums.cols);
    return bound_interval(&e->accum->bound, &e->sums, row, col);
}

static bool contains(const interval *range, double value) {
    if (isnan(value))
        return isnan(range->low) || range->may_be_nan;
    return (value >= range->low && value <= range->high) ||
           (isinf(value) && (value > 0 ? range->may_reach_plus_inf : range->may_reach_minus_inf));
}

void finish_patch(const tile *part, patch *sums) {
    const graph *g = part->graph;
    for (const node *n = g->matmul; n < g->nodes + g->node_count; n++)
        if (n->primitive->enclose)
            n->primitive->enclose(part, n, sums);
}

bool evaluate_patch(const evaluation *e, region area, patch *values, sum_errors *errors) {
    bool consistent = true;
    values->area = area;
    for (int64_t row = area.row; row < area.row + area.rows; row++)
        for (int64_t col = area.col; col < area.col + area.cols; col++) {
            const int64_t at = sum_index(e, row, col);
            const interval range = interval_of(e, row, col);
            enclosure *value = &values->value[row - area.row][col - area.col];
            errors->checked[range.radius == 0 ? CHECK_EXACT : CHECK_BOUND]++;
            if (is_modelled(e, row, col)) {
                *value = allow_modelled(e->accum, e->modelled[at]);
                value->range.radius = range.radius;
                consistent = consistent && contains(&range, value->centre);
                errors->checked[CHECK_MODEL]++;
            } else {
                *value = (enclosure){range, e->sums.exact[at], false};
                errors->may_overflow += range.may_reach_plus_inf || range.may_reach_minus_inf;
            }
        }
    finish_patch(e->part, values);
    return consistent;
}

char *describe_check(const evaluation *e, int64_t row, int64_t col) {
    const interval range = interval_of(e, row, col);
    const int64_t at = sum_index(e, row, col);
    char *text = text_format("its exact sum is %.17g; ", e->sums.exact[at]);
    char *accum = accum_text(e->accum);
    if (e->accum->rounds_once)
        text_append(&text, "exact check: that is to be rounded once");
    else if (range.radius == 0)
        text_append(&text, "exact check: every order of addition gives that");
    else if (is_modelled(e, row, col))
        text_append(&text, "model check: %s gives %.9g", accum, e->modelled[at]);
    else
        text_append(&text, "bound check: with %s, the error is at most %.3g", accum, range.radius);
    free(accum);
    return text;
}

static void evaluate_around(const evaluation *e, position at, patch *values) {
    evaluate_patch(e, patch_area(e->part, patch_holding(e->part, at.row, at.col)), values,
                   &(sum_errors){0});
}

enclosure enclosure_at(const evaluation *e, position at) {
    patch values;
    evaluate_around(e, at, &values);
    return values.value[at.row % PATCH_ROWS][at.col % PATCH_COLS];
}

/* The element that decides the scale of the block which starts at `first`. */
static position largest_in_block(const evaluation *e, const quant_type *type, position first) {
    patch values;
    evaluate_around(e, first, &values);
    const position step = orient(type, (position){0, 1});
    position largest = first;
    double most = -1;
    for (int i = 0; i < 1 << type->col_shift; i++) {
        const position at = {first.row + i * step.row, first.col + i * step.col};
        if (at.row >= e->part->area.rows || at.col >= e->part->area.cols)
            break;
        const double magnitude =
            fabs(values.value[at.row % PATCH_ROWS][at.col % PATCH_COLS].centre);
        if (isnan(magnitude) || magnitude > most) {
            largest = at;
            most = magnitude;
        }
    }
    return largest;
}

char *explain_enclosure(const tile *part, const node *cast, position at, bool is_scale) {
    const node *source = cast->from[0];
    while (!source->primitive->explain)
        source = source->from[0];
    if (is_scale && part->evaluation)
        at = largest_in_block(part->evaluation, &cast->type, at);
    return source->primitive->explain(part, source, at, is_scale);
}
