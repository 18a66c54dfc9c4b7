#include "suites/graph/piece_values.h"

#include <omp.h>
#include <stdlib.h>

#include "suites/graph/pieces.h"

static int output_count(const program *p) {
    return p->tensor_count - p->input_count;
}

static region output_window(const piece_values *values, int output, region piece) {
    const node *n = values->part->graph->nodes;
    while (!n->is_enclosed || n->from[0] || n->parameter != values->p->input_count + output)
        n++;
    return node_window(values->part->graph, n, piece);
}

/* A tensor is cut along its first axis, or its last. */
static step_box output_box(const piece_values *values, int output, region piece) {
    const int step = values->p->tensors[values->p->input_count + output].step;
    const tensor_shape *whole = &values->bound.shapes[step];
    const region window = output_window(values, output, piece);
    const int64_t inner = max64(size_between(whole, 1, whole->rank - 1), 1);
    step_box wanted = {step, whole_box(whole)};
    if (whole->rank > 1 && whole->count > 0)
        box_set_axis(&wanted.box, 0, window.row / inner, window.rows / inner);
    if (whole->rank > 0)
        box_set_axis(&wanted.box, whole->rank - 1, window.col, window.cols);
    return wanted;
}

/* Threads take a piece each, unless more of them can share the parts of one. */
static void share_out(piece_values *values, region first, int64_t pieces) {
    enum { WHOLE_BYTES = 1 << 23 };
    const double all_bytes = 0x1p31;
    step_box wanted[MAX_OUTPUTS] = {0};
    for (int i = 0; i < output_count(values->p); i++)
        wanted[i] = output_box(values, i, first);
    double bytes = size_of_run(&values->bound, wanted, output_count(values->p)).bytes;
    values->is_in_parts = bytes > WHOLE_BYTES;
    bytes = values->is_in_parts ? 0 : bytes;
    double result_bytes = 0;
    int64_t parts = 1;
    for (int i = 0; values->is_in_parts && i < output_count(values->p); i++) {
        values->room[i] = wanted[i].box.shape.count;
        if (values->room[i] == 0)
            continue;
        values->plans[i] = plan_parts(&values->bound, &wanted[i]);
        parts = max64(parts, part_count(&values->plans[i], &wanted[i].box));
        bytes = greater(values->plans[i].size.bytes, bytes);
        result_bytes += (double)values->room[i] * sizeof(value_range);
    }
    const double cores = omp_get_max_threads();
    const int64_t by_pieces =
        min64(pieces / 2, (int64_t)lesser(all_bytes / (bytes + result_bytes + 1), cores));
    const int64_t by_parts = min64(parts, (int64_t)lesser(all_bytes / (bytes + 1), cores));
    values->threads = (int)(by_pieces >= by_parts ? max64(by_pieces, 1) : 1);
    values->team = (int)(by_pieces >= by_parts ? 1 : by_parts);
}

bound_expression bind_to_tile(const expression *e, const arithmetic *how, const tile *part) {
    int64_t variables[MAX_VARIABLES];
    piece_variables(part->c, part->area, variables);
    bound_expression bound = expression_bind(e, how, variables, part->matrix);
    bound.starts[0] = part->area.row;
    bound.starts[1] = part->area.col;
    return bound;
}

void piece_values_open(piece_values *values, const tile *part, const program *p,
                       const arithmetic *how, region first, int64_t pieces) {
    *values = (piece_values){part, p, .bound = bind_to_tile(&p->e, how, part)};
    share_out(values, first, pieces);
    values->evaluators = xcalloc((size_t)values->threads * (size_t)values->team, sizeof(evaluator));
    values->results = xcalloc((size_t)values->threads * MAX_OUTPUTS, sizeof *values->results);
    for (int i = 0; i < values->threads * values->team; i++)
        values->evaluators[i] = evaluator_open(&values->bound);
}

void piece_values_close(piece_values *values) {
    for (int i = 0; i < values->threads * values->team; i++)
        evaluator_close(&values->evaluators[i]);
    for (int i = 0; i < values->threads * MAX_OUTPUTS; i++)
        free(values->results[i]);
    free(values->results);
    free(values->evaluators);
    expression_unbind(&values->bound);
}

static ranges result_room(piece_values *values, int thread, int output) {
    const int64_t count = values->room[output] + 1;
    double **memory = &values->results[thread * MAX_OUTPUTS + output];
    if (!*memory)
        *memory = xcalloc((size_t)count, sizeof(value_range));
    return (ranges){*memory, *memory + count, *memory + 2 * count};
}

bool evaluate_piece(piece_values *values, int thread, region piece, uint32_t salt,
                    enclosed_window windows[MAX_OUTPUTS]) {
    const int count = output_count(values->p);
    evaluator *team = &values->evaluators[thread * values->team];
    step_box wanted[MAX_OUTPUTS] = {0};
    for (int i = 0; i < count; i++)
        wanted[i] = output_box(values, i, piece);
    bool agrees = values->is_in_parts || evaluator_run(team, wanted, count, salt);
    for (int i = 0; i < count; i++) {
        windows[i] = (enclosed_window){.area = output_window(values, i, piece)};
        windows[i].values = values->is_in_parts
                                ? result_room(values, thread, i)
                                : values_in(team, wanted[i].step, &wanted[i].box).values;
        if (values->is_in_parts && wanted[i].box.shape.count > 0)
            agrees &= evaluate_in_parts(team, values->team, &wanted[i], &values->plans[i], salt,
                                        windows[i].values);
    }
    return agrees;
}
