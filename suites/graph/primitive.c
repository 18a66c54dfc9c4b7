/* What all primitives share, and those that only read or rearrange an input. */
#include "suites/graph/primitive.h"

#include "common/text.h"
#include "reference/fast/bulk.h"

mxc_tensor node_values(const tile *part, const node *n) {
    if (n->primitive != &transpose_primitive)
        return part->matrix[n->codes];
    return matrix_transposed(&part->matrix[n->from[0]->codes]);
}

quant_view node_view(const tile *part, const node *n, const mxc_tensor *matrices) {
    const region window = node_window(part->graph, n, part->area);
    return view_open(&n->type, (position){window.rows, window.cols}, &matrices[n->codes],
                     n->scales == NOT_STORED ? NULL : &matrices[n->scales]);
}

uint32_t node_scalar(const tile *part, const node *n) {
    if (!n)
        return 0;
    /* A golden file supplies even a computed one. */
    if (n->codes != NOT_STORED)
        return widen(n->type.element, matrix_get(&part->matrix[n->codes], 0, 0), f16_widening());
    return n->primitive->scalar(part, n);
}

quantizer node_quantizer(const tile *part, const node *n) {
    const node *codes = n->primitive == &dequantize_primitive ? n->from[0] : n;
    return quantizer_of(&codes->type, codes->type.two_level ? node_scalar(part, n->from[1]) : 0);
}

operand stored_operand(const tile *part, const node *n) {
    const quant_view view = node_view(part, n, part->matrix);
    return view_operand(&view);
}

char *describe_value(const tile *part, const node *n, position at) {
    if (n->primitive == &transpose_primitive)
        return describe_element(part, n->from[0]->codes, at.col, at.row);
    return describe_element(part, n->codes, at.row, at.col);
}

void evaluate_exact_nodes(const tile *part) {
    const graph *g = part->graph;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        if (!n->is_enclosed && n->primitive->evaluate)
            n->primitive->evaluate(part, n);
}

/* A scale stands for the first element that it covers. */
static position element_of(const stored_tensor *stored, position at) {
    const quant_type *type = &stored->holds->type;
    if (!stored->is_scale)
        return at;
    const position plain = type->layout ? plain_position(type->layout, at) : orient(type, at);
    return orient(type,
                  (position){plain.row << type->row_shift, plain.col * block_shape(type).col});
}

bool is_padding(const tile *part, int tensor, position at) {
    const stored_tensor *stored = &part->graph->tensors[tensor];
    const node *n = stored->holds;
    const region window = node_window(part->graph, n, part->area);
    at = element_of(stored, at);
    return n->role == ROLE_VALUES && (at.row >= window.rows || at.col >= window.cols) &&
           (!stored->is_scale || n->type.layout);
}

char *explain_output(const tile *part, int tensor, position at) {
    const stored_tensor *stored = &part->graph->tensors[tensor];
    if (is_padding(part, tensor, at))
        return text_copy(stored->is_scale ? "none; this byte pads the blocked layout"
                                          : "none; this nibble pads an odd length");
    return stored->holds->primitive->explain(part, stored->holds, element_of(stored, at),
                                             stored->is_scale);
}

/* The nibble that pads an odd row is under no scale. */
double scale_of_code(const tile *part, int tensor, position at) {
    const stored_tensor *stored = &part->graph->tensors[tensor];
    const node *n = stored->holds;
    if (stored->is_scale || n->scales == NOT_STORED || n->is_enclosed)
        return 1;
    const quant_view view = node_view(part, n, part->matrix);
    at = orient(&n->type, at);
    if (at.col >= view.cols)
        return 1;
    return code_value(format_values(n->type.scale), view_scale(&view, at.row, at.col));
}

const primitive input_primitive = {.as_operand = stored_operand};
const primitive transpose_primitive = {0};

const node *transpose(graph *g, const node *x) {
    node *added = graph_add(g, &transpose_primitive, x, x->type);
    added->rows = x->cols;
    added->cols = x->rows;
    return added;
}
