#include "suites/graph/computed.h"

#include <omp.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/enclose/fp32_scale.h"
#include "suites/graph/piece_values.h"
#include "suites/graph/primitive.h"

static bool settle_scale(const computed_walk *walk, const node *cast, const enclosed_window *y,
                         region block) {
    const quantizer q = node_quantizer(walk->part, cast);
    block_maximum maximum = {0};
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++)
            include_in_maximum(&maximum, range_at(y->values, row * y->area.cols + col));
    const position at = view_scale_position(&(quant_view){.type = &cast->type},
                                            y->area.row + block.row, y->area.col + block.col);
    uint32_t scale = walk->given ? matrix_get(&walk->given[cast->scales], at.row, at.col) : 0;
    const bool is_possible = walk->given && is_possible_scale(&q, &maximum, scale);
    scale = is_possible ? scale : expected_scale(&q, &maximum);
    if (walk->expected)
        matrix_set(&walk->expected[cast->scales], at.row, at.col, scale);
    const block_scaling scaling = scaling_under(&q, &maximum, scale);
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++) {
            const int64_t index = row * y->area.cols + col;
            set_range(y->values, index, scaled_range(&scaling, range_at(y->values, index)));
        }
    return is_possible || walk->expected || !walk->given;
}

static bool settle_scales(const computed_walk *walk, const node *cast, const enclosed_window *y) {
    const mxc_tensor whole = {.rows = y->area.rows, .cols = y->area.cols};
    const position block = block_shape(&cast->type);
    bool settled = true;
    for (int64_t i = 0; settled && i < tile_count(&whole, block.row, block.col); i++)
        settled = settle_scale(walk, cast, y, tile_at(&whole, block.row, block.col, i));
    return settled;
}

static bool visit_output(const computed_walk *walk, const enclosed_output *out, bool is_first,
                         const enclosed_window *y, int64_t piece) {
    const quant_type *type = &out->cast->type;
    if (is_first && walk->visit_first)
        walk->visit_first(walk->part, out, y);
    return (type->scaling == SCALING_NONE || has_byte_scales(type) ||
            settle_scales(walk, out->cast, y)) &&
           walk->visit(walk, out, y, piece);
}

static int64_t pieces_in(const tile *part, region size) {
    if (size.rows == 0 || size.cols == 0)
        return 0;
    return tile_count(&(mxc_tensor){.rows = part->area.rows, .cols = part->area.cols}, size.rows,
                      size.cols);
}

int64_t piece_count(const tile *part) {
    return pieces_in(part, piece_shape(part->graph, part->area));
}

bool walk_outputs(const computed_walk *walk) {
    const tile *part = walk->part;
    enclosed_output outputs[MAX_TENSORS];
    const int output_count = enclosed_outputs_of(part, outputs);
    const region size = walk->only ? *walk->only : piece_shape(part->graph, part->area);
    const int64_t pieces = walk->only ? 1 : pieces_in(part, size);
    if (pieces == 0)
        return true;
    piece_values values;
    piece_values_open(&values, part, walk->p, &walk->how, size, pieces);
    _Atomic bool goes_on = true;
#pragma omp parallel for schedule(guided) num_threads(values.threads)
    for (int64_t index = 0; index < pieces; index++) {
        const int thread = omp_get_thread_num();
        const region piece =
            walk->only ? size
                       : tile_at(&(mxc_tensor){.rows = part->area.rows, .cols = part->area.cols},
                                 size.rows, size.cols, index);
        enclosed_window windows[MAX_OUTPUTS];
        bool is_sound =
            goes_on && evaluate_piece(&values, thread, piece,
                                      index == walk->salt % pieces ? walk->salt : 0, windows);
        for (const enclosed_output *out = outputs; is_sound && out < outputs + output_count; out++)
            is_sound =
                visit_output(walk, out, out == outputs,
                             &windows[out->cast->from[0]->parameter - walk->p->input_count], index);
        if (!is_sound)
            goes_on = false;
    }
    piece_values_close(&values);
    return goes_on;
}

static bool allows_window(const computed_walk *walk, const enclosed_output *out,
                          const enclosed_window *values, int64_t piece) {
    (void)piece;
    return window_allows(out, values, walk->given);
}

bool program_allows(const tile *part, const program *p, const arithmetic *how,
                    const mxc_tensor *matrices, const region *piece) {
    return walk_outputs(
        &(computed_walk){part, p, *how, .given = matrices, .visit = allows_window, .only = piece});
}

static bool count_free(const computed_walk *walk, const enclosed_output *out,
                       const enclosed_window *values, int64_t piece) {
    (void)out, (void)piece;
    for (int64_t i = 0; i < values->area.rows * values->area.cols; i++)
        if (is_anything(range_at(values->values, i)))
            ++*(_Atomic int64_t *)walk->context;
    return true;
}

int64_t free_outputs(const tile *part, const program *p, const arithmetic *how,
                     const region *piece) {
    _Atomic int64_t count = 0;
    walk_outputs(&(computed_walk){part, p, *how, .visit = count_free, .context = (void *)&count,
                                  .only = piece});
    return count;
}

static int64_t place_along(const tile *part, const node *n, position at, int dimension) {
    const char letter = part->c->syntax.dimensions[dimension];
    if (n->rows.dimension == letter)
        return at.row / max64(n->rows.size, 1);
    return n->cols.dimension == letter ? at.col : 0;
}

region piece_holding(const tile *part, const node *n, position at) {
    const region size = smallest_piece_shape(part->graph, part->area);
    const int64_t row =
        min64(place_along(part, n, at, 0), part->area.rows - 1) / size.rows * size.rows;
    const int64_t col =
        min64(place_along(part, n, at, 1), part->area.cols - 1) / size.cols * size.cols;
    return (region){row, col, min64(size.rows, part->area.rows - row),
                    min64(size.cols, part->area.cols - col)};
}

/* Each input that has an element in the same place, as most that it depends on will. */
static void describe_inputs(char **text, const tile *part, const node *n, position at) {
    const region own = node_window(part->graph, n, part->area);
    for (int i = 0; i < part->graph->program->input_count && !part->graph->program->has_matmul;
         i++) {
        const region window = node_window(part->graph, part->graph->tensors[i].holds, part->area);
        if ((window.rows != own.rows && window.rows != 1) ||
            (window.cols != own.cols && window.cols != 1))
            continue;
        char *element = describe_element(part, i, at.row % window.rows, at.col % window.cols);
        text_append(text, "%s; ", element);
        free(element);
    }
}

static char *explain_computed(const tile *part, const node *n, position at, bool is_scale) {
    if (is_scale)
        return text_copy("the largest magnitude among the elements that it scales");
    const graph *g = part->graph;
    const region piece = piece_holding(part, n, at);
    const arithmetic how = part->how ? *part->how : case_arithmetic(part->c);
    piece_values values;
    enclosed_window windows[MAX_OUTPUTS];
    piece_values_open(&values, part, g->program, &how, piece, 1);
    evaluate_piece(&values, 0, piece, 0, windows);
    const enclosed_window *y = &windows[n->parameter - g->program->input_count];
    const value_range x =
        range_at(y->values, (at.row - y->area.row) * y->area.cols + at.col - y->area.col);
    piece_values_close(&values);
    char *text = NULL;
    describe_inputs(&text, part, n, at);
    if (x.low < x.high)
        text_append(&text, "before it is stored it lies from %.9g to %.9g", x.low, x.high);
    else
        text_append(&text, "before it is stored it is %.9g", x.low);
    return text;
}

node *computed(graph *g, int tensor, extent rows, extent cols) {
    static const primitive is = {.explain = explain_computed};
    const expression *e = &g->program->e;
    const mxc_format known = known_format(e, e->steps[g->program->tensors[tensor].step].from[0]);
    node *added = graph_add(g, &is, NULL, unscaled(format_is_wide(known) ? known : MXC_F32));
    added->rows = rows;
    added->cols = cols;
    added->parameter = tensor;
    added->is_enclosed = true;
    return added;
}
