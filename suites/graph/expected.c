#include "suites/graph/expected.h"

#include "suites/case/accum_bits.h"
#include "suites/graph/computed.h"
#include "suites/graph/evaluation.h"
#include "suites/graph/primitive.h"

void add_bounds(const graph *g, region area, tensor_list *list) {
    if (!has_enclosures(g))
        return;
    const stored_tensor *result = g->tensors;
    while (!result->holds->is_enclosed)
        result++;
    /* Under a block scale, the bounds are on the fp32 value that is cast. */
    const quant_type *type = &result->holds->type;
    const bool is_plain = type->scaling == SCALING_NONE && format_per_unit(type->element) == 1;
    for (stored_bound bound = LOWER_BOUND; bound <= UPPER_BOUND; bound++)
        list->spec[list->count++] = (tensor_spec){.name = result->name,
                                                  .format = is_plain ? type->element : MXC_F32,
                                                  .window = node_window(g, result->holds, area),
                                                  .flat = result->holds->is_flat,
                                                  .is_output = true,
                                                  .bound = bound};
}

static void store_bounds(const tile *part, const enclosed_output *out,
                         const enclosed_window *values) {
    const mxc_tensor *bounds = &part->matrix[part->tensors.count - 2];
    if (!part->tensors.spec[part->tensors.count - 1].bound)
        return;
    const overflow_mode overflow = format_overflow(bounds->format);
    for (enclosed_block block = {0}; next_block(out, values, &block);)
        for (int i = 0; i < block.results.count; i++) {
            const result_block *x = &block.results;
            const double ends[] = {
                (x->may_reach_minus_inf | x->may_be_nan) >> i & 1 ? -UNBOUNDED : x->low[i],
                (x->may_reach_plus_inf | x->may_be_nan) >> i & 1 ? UNBOUNDED : x->high[i]};
            const position at = orient(&out->cast->type, (position){block.row, block.start + i});
            for (int end = 0; end < 2; end++)
                matrix_set(&bounds[end], at.row, at.col,
                           format_from_double(bounds->format, ends[end], overflow));
        }
}

static void expect_patch(const evaluation *e, region area) {
    const tile *part = e->part;
    patch values;
    evaluate_patch(e, area, &values, &(sum_errors){0});
    const enclosed_window window = patch_window(&values);
    store_bounds(part, e->outputs, &window);
    for (const enclosed_output *out = e->outputs; out < e->outputs + e->output_count; out++)
        store_centres(out, &window, part->matrix);
}

/*
 * With no kernel to ask, `declared` means fp32 sums, and a search means all that it could find.
 */
static void expect_sums(const tile *part) {
    accum_spec accum;
    error ignored;
    accum_open(&accum, part->graph, (mxc_accumulator){.fraction_bits = FP32_BITS}, &ignored);
    evaluation e;
    evaluation_open(&e, part, &accum);
    e.sums = sums_compute(&e.a, &e.b, NULL);
    if (accum.candidate_count && !strstr(accum.stated, "-search"))
        evaluation_model(&e, (model_sample){0});
#pragma omp parallel for if (patch_count(part) > 1)
    for (int64_t i = 0; i < patch_count(part); i++)
        expect_patch(&e, patch_area(part, i));
    evaluation_close(&e);
    accum_close(&accum);
}

static bool expect_computed(const computed_walk *walk, const enclosed_output *out,
                            const enclosed_window *values, int64_t piece) {
    (void)piece;
    store_centres(out, values, walk->expected);
    return true;
}

void expect_program(const tile *part, const program *p, const mxc_tensor *matrices) {
    walk_outputs(&(computed_walk){part, p, case_arithmetic(part->c), .expected = matrices,
                                  .visit = expect_computed, .visit_first = store_bounds});
}

void fill_expected(const tile *part) {
    if (part->graph->program)
        expect_program(part, part->graph->program, part->matrix);
    else if (part->graph->matmul)
        expect_sums(part);
    else
        evaluate_exact_nodes(part);
}
