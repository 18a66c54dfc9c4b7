#include "suites/sum/evaluation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/layout.h"

void evaluation_open(evaluation *e, const chunk *part, const claim *held, sum_engine *device) {
    *e = (evaluation){.held = held, .form = result_form_of(part)};
    part->c->op->summation->operands(part, &e->a, &e->b);
    e->sums = sums_compute(&e->a, &e->b, device);
}

void evaluation_close(evaluation *e) {
    sums_free(&e->sums);
    operand_close(&e->a);
    operand_close(&e->b);
    free(e->modelled);
}

void evaluation_model(evaluation *e, model_sample sample) {
    if (!e->modelled)
        e->modelled = zeroed((size_t)(e->sums.rows * e->sums.cols), sizeof(float));
    e->sample = sample;
    model_multiply(e->held->candidates, &e->a, &e->b, sample, e->modelled);
}

interval evaluation_interval(const evaluation *e, int64_t row, int64_t col) {
    if (e->held->rounds_once)
        return allow_only(e->sums.exact[row * e->sums.cols + col], false).range;
    return bound_interval(&e->held->bound, &e->sums, row, col);
}

allowed evaluation_allowed(const evaluation *e, int64_t row, int64_t col, interval range) {
    const int64_t at = row * e->sums.cols + col;
    return is_modelled(e, row, col) ? allow_modelled(e->held, e->modelled[at])
                                    : (allowed){range, e->sums.exact[at], false};
}

/* Under a block scale, the bounds are on the fp32 value that is cast. */
static mxc_format bound_format(const test_case *c) {
    return c->value[KEY_OUT_SCALE] > SCALING_NONE ? MXC_F32 : (mxc_format)c->value[KEY_OUT];
}

void add_bounds(const test_case *c, region area, tensor_list *list) {
    for (stored_bound bound = LOWER_BOUND; c->op->summation && bound <= UPPER_BOUND; bound++)
        tensors_add(list, (tensor_spec){.name = "d",
                                        .format = bound_format(c),
                                        .window = area,
                                        .is_output = true,
                                        .bound = bound});
}

static void store_bounds(const mxc_tensor *bounds, int64_t row, int64_t col, interval range) {
    const overflow_mode overflow = mxc_unit_bytes(bounds->format) > 1 ? OVERFLOW_TO_INF : SATURATE;
    const double low =
        range.may_reach_minus_inf || range.may_be_nan ? -(double)INFINITY : range.low;
    const double high =
        range.may_reach_plus_inf || range.may_be_nan ? (double)INFINITY : range.high;
    plane_set(&bounds[0], row, col, format_from_double(bounds->format, low, overflow));
    plane_set(&bounds[1], row, col, format_from_double(bounds->format, high, overflow));
}

static void expect_row(const evaluation *e, const chunk *part, int64_t row) {
    const int last = part->tensors.count - 1;
    for (int64_t col = 0; col < part->area.cols; col += e->form.run) {
        const int count = (int)min64(e->form.run, part->area.cols - col);
        allowed sums[LONGEST_RUN];
        for (int i = 0; i < count; i++) {
            sums[i] = evaluation_allowed(e, row, col + i, evaluation_interval(e, row, col + i));
            if (part->tensors.spec[last].bound)
                store_bounds(&part->plane[last - 1], row, col + i, sums[i].range);
        }
        const stored_run centres = run_of_centres(&e->form, sums, count);
        run_store(&e->form, part->plane, row, col, count, &centres);
    }
}

/* With no kernel to ask, `declared` means the default, and a search means all that it could find.
 */
void expect_sums(const chunk *part) {
    claim held;
    error ignored;
    claim_open(&held, part->c, (mxc_accumulator){0}, &ignored);
    evaluation e;
    evaluation_open(&e, part, &held, NULL);
    if (held.candidate_count && !strstr(held.stated, "-search"))
        evaluation_model(&e, (model_sample){0});
#pragma omp parallel for if (part->area.rows * part->area.cols > PARALLEL_ELEMENTS / 64)
    for (int64_t row = 0; row < part->area.rows; row++)
        expect_row(&e, part, row);
    evaluation_close(&e);
    claim_close(&held);
}

static char *explain_element(const evaluation *e, const chunk *part, int64_t row, int64_t col) {
    const interval range = evaluation_interval(e, row, col);
    char *text = text_format(
        "row %" PRId64 " of a and row %" PRId64 " of b, whose exact sum is %.17g; ",
        part->area.row + row, part->area.col + col, e->sums.exact[row * e->sums.cols + col]);
    char *held = claim_text(e->held);
    if (e->held->rounds_once)
        text_append(&text, "exact check: it is to be rounded once");
    else if (range.radius == 0)
        text_append(&text, "exact check: every order of addition gives it");
    else if (is_modelled(e, row, col))
        text_append(&text, "model check: %s gives %.9g", held,
                    e->modelled[row * e->sums.cols + col]);
    else
        text_append(&text, "bound check: with %s, the error is at most %.3g", held, range.radius);
    free(held);
    return text;
}

char *explain_sum(const chunk *part, int tensor, int64_t row, int64_t col) {
    const evaluation *e = part->evaluation;
    if (tensor == e->form.codes_index)
        return col < part->area.cols ? explain_element(e, part, row, col)
                                     : text_copy("none; this nibble pads an odd length");
    const position block =
        e->form.blocked ? plain_position((position){row, col}) : (position){row, col};
    const int64_t start = block.col * e->form.run;
    if (block.row >= part->area.rows || start >= part->area.cols)
        return text_copy("none; this byte pads the blocked layout");
    const double *exact = e->sums.exact + block.row * e->sums.cols;
    int64_t largest = start;
    for (int64_t i = start; i < min64(start + e->form.run, part->area.cols); i++)
        largest = isnan(exact[i]) || fabs(exact[i]) > fabs(exact[largest]) ? i : largest;
    return explain_element(e, part, block.row, largest);
}
