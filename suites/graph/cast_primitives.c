/* The primitives that change a matrix's format or layout. */
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/fast/bulk.h"
#include "reference/fast/conversion_table.h"
#include "suites/graph/evaluation.h"
#include "suites/graph/operation.h"
#include "suites/graph/primitive.h"

static uint32_t whole_amax(const tile *part, const node *n) {
    (void)n;
    return part->source->tensor_amax[0];
}

static void store_amax(const tile *part, const node *n) {
    if (n->codes != NOT_STORED)
        matrix_set(&part->matrix[n->codes], 0, 0, whole_amax(part, n));
}

static char *explain_amax(const tile *part, const node *n, position at, bool is_scale) {
    (void)at, (void)is_scale;
    return text_format("all of %s", part->graph->tensors[n->from[0]->codes].name);
}

const node *amax(graph *g, const node *x) {
    static const primitive is = {
        .evaluate = store_amax, .scalar = whole_amax, .explain = explain_amax};
    node *added = graph_add(g, &is, x, unscaled(MXC_F32));
    added->rows = added->cols = (extent){.size = 1};
    added->role = ROLE_SCALAR;
    return added;
}

static mxc_tensor oriented_values(const tile *part, const node *n, const quant_type *type) {
    const mxc_tensor x = node_values(part, n);
    return type->columnwise ? matrix_transposed(&x) : x;
}

const node *next_cast(const graph *g, const node *after) {
    for (const node *n = after ? after + 1 : g->nodes; n < g->nodes + g->node_count; n++)
        if (n->primitive == &quantize_primitive && !n->is_enclosed && n->codes != NOT_STORED)
            return n;
    return NULL;
}

mxc_tensor cast_values(const tile *part, const node *cast) {
    return oriented_values(part, cast->from[0], &cast->type);
}

static void cast_tile(const tile *part, const node *n) {
    if (n->codes == NOT_STORED)
        return;
    const quant_view view = node_view(part, n, part->matrix);
    const mxc_tensor x = cast_values(part, n);
    const region blocks = scale_window(&n->type, (region){0, 0, view.rows, view.cols});
    mxc_tensor plain =
        n->type.layout ? matrix_new(n->type.scale, blocks.rows, blocks.cols) : view.scales;
    quantize_plain(&n->type, node_scalar(part, n->from[1]), &x, &view.codes, &plain);
    if (n->type.layout) {
        view_store_scales(&view, &plain);
        matrix_free(&plain);
    }
}

static char *explain_block_scale(const tile *part, const node *n, position first) {
    const quant_type *type = &n->type;
    const mxc_tensor x = cast_values(part, n);
    const int64_t rows = type->square_blocks ? MXC_NVFP4_BLOCK : 1;
    const int64_t top = first.row / rows * rows;
    const uint32_t magnitude = format_sign_bit(x.format) - 1;
    position largest = first;
    for (int64_t row = top; row < min64(top + rows, x.rows); row++)
        for (int64_t col = first.col; col < min64(first.col + block_shape(type).col, x.cols); col++)
            if ((matrix_get(&x, row, col) & magnitude) >
                (matrix_get(&x, largest.row, largest.col) & magnitude))
                largest = (position){row, col};
    char *text = describe_value(part, n->from[0], orient(type, largest));
    text_append(&text, ", the largest in its block");
    return text;
}

static char *explain_cast(const tile *part, const node *n, position at, bool is_scale) {
    if (n->is_enclosed)
        return explain_enclosure(part, n, at, is_scale);
    const quant_view view = node_view(part, n, part->matrix);
    const position own = orient(&n->type, at);
    const bool in_blocks = has_byte_scales(&n->type);
    if (is_scale)
        return in_blocks ? explain_block_scale(part, n, own)
                         : text_copy("the largest magnitude among the elements that it scales");
    char *text = describe_value(part, n->from[0], at);
    const bool is_given = n->type.has_given_scale;
    char *scale = describe_code(n->type.scale, is_given ? node_scalar(part, n->from[1])
                                                        : view_scale(&view, own.row, own.col));
    text_append(&text, ", %swhose scale %s %s", in_blocks ? "in a block " : "",
                is_given ? "is" : "should be", scale);
    if (n->type.stochastic)
        text_append(&text, "; only the code on either side of the scaled value passes");
    if (n->from[0]->primitive == &transpose_primitive)
        text_append(&text, ", in the column-wise cast");
    free(scale);
    return text;
}

const primitive quantize_primitive = {
    .evaluate = cast_tile, .as_operand = stored_operand, .explain = explain_cast};

const node *quantize(graph *g, const node *x, quant_type type, const node *tensor_amax) {
    node *added = graph_add(g, &quantize_primitive, x, type);
    added->from[1] = tensor_amax;
    added->type.input = format_is_wide(x->type.element) ? x->type.element : MXC_F32;
    g->whole_rows |= type.scaling == SCALING_OUTER || (type.group && LAYOUT_STEP % type.group);
    if (x->is_enclosed && has_byte_scales(&type))
        g->col_step = max64(g->col_step, LAYOUT_STEP);
    return added;
}

bool is_fake_cast(const node *n) {
    return n->primitive == &dequantize_primitive && n->from[0]->codes == NOT_STORED;
}

static void cast_and_decode(const tile *part, const node *n) {
    const quant_type *type = &n->from[0]->type;
    const mxc_tensor x = cast_values(part, n->from[0]);
    const mxc_tensor y = oriented_values(part, n, type);
    const region blocks = scale_window(type, (region){0, 0, x.rows, x.cols});
    mxc_tensor codes =
        matrix_new(type->element, x.rows, ceil_div(x.cols, format_per_unit(type->element)));
    mxc_tensor scales = matrix_new(type->scale, blocks.rows, blocks.cols);
    quantize_plain(type, node_scalar(part, n->from[1]), &x, &codes, &scales);
    dequantize_plain(type, node_scalar(part, n->from[1]), &codes, &scales, &y);
    matrix_free(&codes);
    matrix_free(&scales);
}

static void decode_tile(const tile *part, const node *n) {
    if (is_fake_cast(n)) {
        cast_and_decode(part, n);
        return;
    }
    const quant_view view = node_view(part, n->from[0], part->matrix);
    const mxc_tensor y = oriented_values(part, n, view.type);
    mxc_tensor plain = view_plain_scales(&view);
    dequantize_plain(view.type, node_scalar(part, n->from[1]), &view.codes, &plain, &y);
    matrix_free(&plain);
}

static char *explain_decoding(const tile *part, const node *n, position at, bool is_scale) {
    (void)is_scale;
    const node *x = n->from[0];
    if (is_fake_cast(n))
        return describe_value(part, x->from[0], at);
    const quant_view view = node_view(part, x, part->matrix);
    const position own = orient(&x->type, at);
    position place = view_scale_position(&view, own.row, own.col);
    place = x->type.layout ? place : orient(&x->type, place);
    char *text = describe_value(part, x, at);
    char *scale = describe_element(part, x->scales, place.row, place.col);
    text_append(&text, ", %s", scale);
    free(scale);
    return text;
}

const primitive dequantize_primitive = {.evaluate = decode_tile, .explain = explain_decoding};

const node *dequantize(graph *g, const node *x, mxc_format format, const node *tensor_amax) {
    node *added = graph_add(g, &dequantize_primitive, x, unscaled(format));
    added->from[1] = tensor_amax;
    g->nodes[x - g->nodes].type.input = format;
    g->whole_rows |= x->type.group && LAYOUT_STEP % x->type.group;
    return added;
}

static void swizzle_tile(const tile *part, const node *n) {
    const node *from = n->from[0];
    if (n->type.layout)
        layout_swizzle(n->type.layout, &part->matrix[from->codes], &part->matrix[n->codes]);
    else
        layout_unswizzle(from->type.layout, &part->matrix[from->codes], &part->matrix[n->codes]);
}

static char *explain_swizzle(const tile *part, const node *n, position at, bool is_scale) {
    (void)is_scale;
    const node *from = n->from[0];
    if (!n->type.layout)
        return describe_value(part, from, blocked_position(from->type.layout, at.row, at.col));
    const position plain = plain_position(n->type.layout, at);
    if (plain.row >= part->area.rows || plain.col >= part->area.cols)
        return text_copy("none; this byte pads the blocked layout");
    return describe_value(part, from, plain);
}

const node *swizzle(graph *g, const node *scales, quant_type type) {
    static const primitive is = {.evaluate = swizzle_tile, .explain = explain_swizzle};
    return graph_add(g, &is, scales, type);
}

static void convert_tile(const tile *part, const node *n) {
    const mxc_tensor x = node_values(part, n->from[0]);
    const mxc_tensor *y = &part->matrix[n->codes];
    const conversion how = {x.format, y->format, n->parameter != 0,
                            quantizer_of(&n->from[0]->type, 0).rules};
    const region area = part->area;
    const bool is_scattered = case_pattern(part->c) != PATTERN_EVERY &&
                              area.rows * area.cols > 4 * (int64_t)CONVERSION_KEYS;
    conversion_table *table = is_scattered ? conversion_table_for(&how) : NULL;
#pragma omp parallel for if (area.rows * area.cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < area.rows; row++) {
        uint32_t *codes = xcalloc(2 * (size_t)area.cols, sizeof *codes);
        uint32_t *results = codes + area.cols;
        for (int64_t col = 0; col < area.cols; col++)
            codes[col] = matrix_element(&x, row, col);
        if (!table)
            convert_codes(&how, codes, area.cols, results);
        for (int64_t col = 0; col < area.cols; col++)
            matrix_set_element(y, row, col,
                               table ? lookup_conversion(table, codes[col]) : results[col]);
        free(codes);
    }
    free(table);
}

static char *explain_conversion(const tile *part, const node *n, position at, bool is_scale) {
    (void)is_scale;
    return describe_value(part, n->from[0], at);
}

const primitive convert_primitive = {.evaluate = convert_tile, .explain = explain_conversion};

const node *convert(graph *g, const node *x, mxc_format format, bool upward) {
    node *added = graph_add(g, &convert_primitive, x, unscaled(format));
    added->parameter = upward;
    return added;
}
