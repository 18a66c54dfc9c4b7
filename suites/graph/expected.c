#include "suites/graph/expected.h"

#include "suites/case/accum_bits.h"
#include "suites/graph/evaluation.h"
#include "suites/graph/primitive.h"

void add_bounds(const graph *g, region area, tensor_list *list) {
    if (!g->matmul)
        return;
    const stored_tensor *result = g->tensors;
    while (!result->holds->is_enclosed)
        result++;
    /* Under a block scale, the bounds are on the fp32 value that is cast. */
    const quant_type *type = &result->holds->type;
    for (stored_bound bound = LOWER_BOUND; bound <= UPPER_BOUND; bound++)
        list->spec[list->count++] =
            (tensor_spec){.name = result->name,
                          .format = type->scaling == SCALING_NONE ? type->element : MXC_F32,
                          .window = area,
                          .is_output = true,
                          .bound = bound};
}

static void store_bounds(const mxc_tensor *bounds, const patch *values) {
    const overflow_mode overflow = mxc_unit_bytes(bounds->format) > 1 ? OVERFLOW_TO_INF : SATURATE;
    for (int64_t i = 0; i < values->area.rows * values->area.cols; i++) {
        const int64_t row = i / values->area.cols;
        const int64_t col = i % values->area.cols;
        const interval *range = &values->value[row][col].range;
        const double ends[] = {
            range->may_reach_minus_inf || range->may_be_nan ? -(double)INFINITY : range->low,
            range->may_reach_plus_inf || range->may_be_nan ? (double)INFINITY : range->high};
        for (int end = 0; end < 2; end++)
            matrix_set(&bounds[end], values->area.row + row, values->area.col + col,
                       format_from_double(bounds->format, ends[end], overflow));
    }
}

static void expect_patch(const evaluation *e, region area) {
    const tile *part = e->part;
    const int last = part->tensors.count - 1;
    patch values;
    evaluate_patch(e, area, &values, &(sum_errors){0});
    if (part->tensors.spec[last].bound)
        store_bounds(&part->matrix[last - 1], &values);
    for (const enclosed_output *out = e->outputs; out < e->outputs + e->output_count; out++)
        for (int i = 0; i < patch_block_count(out, &values); i++) {
            const enclosed_block block = patch_block_at(out, &values, i);
            const stored_block centres =
                block_of_centres(&out->encoding, block.values, block.count);
            block_store(out, part->matrix, &block, &centres);
        }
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

void fill_expected(const tile *part) {
    if (part->graph->matmul)
        expect_sums(part);
    else
        evaluate_exact_nodes(part);
}
