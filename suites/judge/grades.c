#include "suites/judge/grades.h"

#include <stdlib.h>

#include "common/text.h"
#include "reference/enclose/sound.h"
#include "suites/graph/evaluation.h"
#include "suites/graph/primitive.h"
#include "suites/judge/cast_grades.h"

/* An output whose elements are each graded on their own. */
typedef struct graded_output {
    const tile *part;
    const node *n;
    quant_view expected, actual, source; /* the last is what is dequantized or converted */
    const double *values, *scales, *source_values, *source_scales;
    double tensor_scale, slack;
    float_grid grid;
    bool accepts_any;
    double typical; /* in the row being graded, of an expression */
} graded_output;

static double scale_in(const quant_view *view, const double *scales, position at) {
    return view->type->scaling == SCALING_NONE
               ? 1
               : code_value(scales, view_scale(view, at.row, at.col));
}

static double decoded(const quant_view *view, const double *values, const double *scales,
                      position at) {
    return element_value(view->codes.format, values, matrix_element(&view->codes, at.row, at.col)) *
           scale_in(view, scales, at);
}

/* The size that a sum of such terms has when they cancel at random. */
static double typical_sum(const graded_output *g, position at) {
    const evaluation *e = g->part->evaluation;
    if (!e)
        return g->typical;
    const position own = orient(&g->n->type, at);
    return e->sums.weight[sum_index(e, own.row, own.col)] / sqrt(greater((double)e->a.length, 1));
}

/* The judge of sums has rejected this value, so it does some harm unless it decodes alike. */
static grade grade_sum(const graded_output *g, position at, const difference *found) {
    const double scale = scale_in(&g->expected, g->scales, at);
    float_grid grid = g->grid;
    if (isfinite(scale) && scale > 0)
        grid = (float_grid){grid.epsilon, grid.min_normal * scale, INFINITY, INFINITY};
    return worse_grade(grade_rounded(&grid, found->expected, found->value, 0,
                                     greater(typical_sum(g, at), fabs(found->expected))),
                       GRADE_LESS_ACCURATE);
}

static difference grade_element(const graded_output *g, position at) {
    difference found = {.at = orient(&g->n->type, at),
                        .value = decoded(&g->actual, g->values, g->scales, at),
                        .expected = decoded(&g->expected, g->values, g->scales, at)};
    const double exact =
        g->source.type ? g->tensor_scale * decoded(&g->source, g->source_values, g->source_scales,
                                                   orient(g->source.type, at))
                       : found.expected;
    found.extremity =
        extremity_of(g->n->is_enclosed && isfinite(exact) ? typical_sum(g, at) : exact);
    if (found.value == found.expected || (isnan(found.value) && isnan(found.expected)))
        found.grade = GRADE_SAME_VALUE;
    else if (g->n->is_enclosed)
        found.grade = grade_sum(g, at, &found);
    else if (g->accepts_any && g->n->primitive == &convert_primitive &&
             is_overflow(g->n->type.element, exact, found.value))
        found.grade = GRADE_EQUALLY_NEAR;
    else
        found.grade = grade_rounded(&g->grid, exact, found.value, g->slack, fabs(exact));
    return found;
}

static graded_output open_output(const tile *part, const node *n, const mxc_tensor *actual) {
    graded_output g = {part,
                       n,
                       node_view(part, n, part->matrix),
                       node_view(part, n, actual),
                       .values = format_values(n->type.element),
                       .scales = format_values(n->type.scale),
                       .tensor_scale = 1,
                       .grid = format_grid(n->type.element)};
    const node *from = n->from[0];
    if (n->is_enclosed || part->graph->product || n->type.element == MXC_E8M0)
        return g;
    g.source = node_view(part, from, part->matrix);
    g.source_values = format_values(from->type.element);
    g.source_scales = format_values(from->type.scale);
    if (from->type.two_level)
        g.tensor_scale = f32_from_bits(node_scalar(part, n->from[1])) / 2688;
    const bool is_inexact = from->type.two_level ||
                            (from->type.scaling != SCALING_NONE && !has_byte_scales(&from->type));
    g.slack = is_inexact ? FORMULA_SLACK : 0;
    g.accepts_any = quantizer_of(&from->type, 0).rules->accepts_any;
    return g;
}

static double row_rms(const graded_output *g, int64_t row) {
    double sum = 0;
    for (int64_t col = 0; col < g->expected.cols; col++) {
        const double value = decoded(&g->expected, g->values, g->scales, (position){row, col});
        sum += isfinite(value) ? value * value : 0;
    }
    return sqrt(sum / (double)max64(g->expected.cols, 1));
}

static difference grade_elements(const tile *part, const node *n, const mxc_tensor *actual) {
    graded_output g = open_output(part, n, actual);
    const bool has_scales = n->type.scaling != SCALING_NONE;
    difference worst = {0};
    for (int64_t row = 0; row < g.expected.rows; row++) {
        g.typical = part->graph->program ? row_rms(&g, row) : 0;
        for (int64_t col = 0; col < g.expected.cols; col++) {
            const uint32_t code = matrix_element(&g.actual.codes, row, col);
            if (code == matrix_element(&g.expected.codes, row, col) &&
                (!has_scales ||
                 view_scale(&g.actual, row, col) == view_scale(&g.expected, row, col)))
                continue;
            const difference found = grade_element(&g, (position){row, col});
            keep_worse(&worst, &found);
            if (g.accepts_any && is_harmless(found.grade))
                matrix_set_element(&g.expected.codes, row, col, code);
        }
    }
    return worst;
}

static bool differs(const tile *part, const mxc_tensor *actual, int tensor) {
    return tensor != NOT_STORED && part->tensors.spec[tensor].is_output &&
           !matrix_equal(&part->matrix[tensor], &actual[tensor]);
}

static void keep_harm(const tile *part, int tensor, const difference *found, harm *kept) {
    const unsigned signs = found->grade == kept->grade ? kept->signs & found->signs : found->signs;
    kept->signs = found->grade >= kept->grade ? signs : kept->signs;
    if (found->grade < kept->grade ||
        (found->grade == kept->grade && found->extremity >= kept->extremity))
        return;
    char *place = describe_place(part, tensor, found->at.row, found->at.col);
    char *input = explain_output(part, tensor, found->at);
    free(kept->example);
    *kept = (harm){found->grade, found->extremity,
                   text_format("%s is %.9g, and the reference's is %.9g; input: %s", place,
                               found->value, found->expected, input),
                   found->block, signs};
    free(place);
    free(input);
}

void grade_tile(const tile *part, const mxc_tensor *actual, harm *found) {
    const graph *g = part->graph;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        if (n->codes == NOT_STORED || !g->tensors[n->codes].is_output || n->role != ROLE_VALUES)
            continue;
        if (!differs(part, actual, n->codes) && !differs(part, actual, n->scales) &&
            !(n->from[1] && differs(part, actual, n->from[1]->codes)))
            continue;
        const bool is_cast =
            !n->is_enclosed && (n->primitive == &quantize_primitive || is_fake_cast(n));
        const difference worst = (is_cast ? grade_cast : grade_elements)(part, n, actual);
        if (worst.grade != GRADE_NONE)
            keep_harm(part, n->codes, &worst, found);
    }
}
