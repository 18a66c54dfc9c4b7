#include "suites/graph/blocks.h"

#include "common/util.h"
#include "suites/graph/primitive.h"

static block_encoding encoding_of(const tile *part, const node *cast) {
    /* An fp32 scale is settled first, and its elements are then only rounded. */
    if (!has_byte_scales(&cast->type))
        return plain_encoding(cast->type.element);
    const quantizer q = node_quantizer(part, cast);
    return scaled_encoding(&q);
}

int enclosed_outputs_of(const tile *part, enclosed_output outputs[MAX_TENSORS]) {
    const graph *g = part->graph;
    int count = 0;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
        if (n->is_enclosed && n->codes != NOT_STORED)
            outputs[count++] = (enclosed_output){n, encoding_of(part, n)};
    return count;
}

int patch_block_count(const enclosed_output *out, const patch *values) {
    const position size =
        orient(&out->cast->type, (position){values->area.rows, values->area.cols});
    return (int)(size.row * ceil_div(size.col, out->encoding.block_length));
}

enclosed_block patch_block_at(const enclosed_output *out, const patch *values, int index) {
    const quant_type *type = &out->cast->type;
    const position size = orient(type, (position){values->area.rows, values->area.cols});
    const position corner = orient(type, (position){values->area.row, values->area.col});
    const int row = index % (int)size.row;
    const int start = index / (int)size.row * out->encoding.block_length;
    enclosed_block block;
    block.row = corner.row + row;
    block.start = corner.col + start;
    block.count = (int)min64(out->encoding.block_length, size.col - start);
    for (int i = 0; i < block.count; i++)
        block.values[i] =
            type->columnwise ? values->value[start + i][row] : values->value[row][start + i];
    return block;
}

static quant_view view_of(const enclosed_output *out, const mxc_tensor *matrices) {
    const node *cast = out->cast;
    return view_open(&cast->type, (position){0, 0}, &matrices[cast->codes],
                     out->encoding.tables ? &matrices[cast->scales] : NULL);
}

position block_unit(const enclosed_output *out, const enclosed_block *block, int element) {
    const int per_unit = format_per_unit(out->encoding.format);
    return orient(&out->cast->type, (position){block->row, (block->start + element) / per_unit});
}

stored_block block_load(const enclosed_output *out, const mxc_tensor *matrices,
                        const enclosed_block *block) {
    const quant_view view = view_of(out, matrices);
    stored_block stored = {0};
    if (out->encoding.tables)
        stored.scale = view_scale(&view, block->row, block->start);
    for (int i = 0; i < block->count; i++)
        stored.codes[i] = matrix_element(&view.codes, block->row, block->start + i);
    return stored;
}

void block_store(const enclosed_output *out, const mxc_tensor *matrices,
                 const enclosed_block *block, const stored_block *stored) {
    const quant_view view = view_of(out, matrices);
    const position at = view_scale_position(&view, block->row, block->start);
    if (out->encoding.tables)
        matrix_set(&view.scales, at.row, at.col, stored->scale);
    for (int i = 0; i < block->count; i++)
        matrix_set_element(&view.codes, block->row, block->start + i, stored->codes[i]);
}

void store_centres(const enclosed_output *out, const patch *values, const mxc_tensor *matrices) {
    for (int i = 0; i < patch_block_count(out, values); i++) {
        const enclosed_block block = patch_block_at(out, values, i);
        const stored_block centres = block_of_centres(&out->encoding, block.values, block.count);
        block_store(out, matrices, &block, &centres);
    }
}
