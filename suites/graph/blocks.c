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

ALWAYS_INLINE void copy_results(ranges x, int64_t stride, int count, result_block *block) {
    int64_t unbounded = 0;
#pragma omp simd reduction(+ : unbounded)
    for (int i = 0; i < count; i++) {
        const value_range value = range_at(x, i * stride);
        set_range((ranges){block->low, block->high, block->centre}, i, value);
        block->radius[i] = greater(greater(value.high - value.centre, value.centre - value.low), 0);
        unbounded += is_anything(value);
    }
    uint32_t is_free = 0;
    for (int i = 0; unbounded && i < count; i++)
        is_free |= (uint32_t)is_anything(range_at(x, i * stride)) << i;
    block->may_reach_plus_inf = block->may_reach_minus_inf = block->may_be_nan = is_free;
    block->signed_zero = 0;
    block->count = count;
}

WIDEST_VECTORS static void read_ranges(ranges x, int64_t stride, int count, result_block *block) {
    if (stride == 1 && count == LONGEST_BLOCK) {
        copy_results(x, 1, LONGEST_BLOCK, block);
        return;
    }
    memset(block, 0, sizeof *block);
    copy_results(x, stride, count, block);
}

bool next_block(const enclosed_output *out, const enclosed_window *window, enclosed_block *block) {
    const quant_type *type = &out->cast->type;
    const region area = window->area;
    const position size = orient(type, (position){area.rows, area.cols});
    const position corner = orient(type, (position){area.row, area.col});
    position at = {0, 0};
    if (block->results.count > 0)
        at = (position){block->row - corner.row, block->start - corner.col + block->results.count};
    if (at.col == size.col)
        at = (position){at.row + 1, 0};
    if (at.row >= size.row || size.col == 0)
        return false;
    block->row = corner.row + at.row;
    block->start = corner.col + at.col;
    const int count = (int)min64(out->encoding.block_length, size.col - at.col);
    at = orient(type, at);
    if (window->sums)
        block->results = results_from(&window->sums->value[at.row][at.col], count,
                                      type->columnwise ? PATCH_COLS : 1);
    else
        read_ranges(ranges_from(window->values, at.row * area.cols + at.col),
                    type->columnwise ? area.cols : 1, count, &block->results);
    return true;
}

quant_view output_view(const enclosed_output *out, const mxc_tensor *matrices) {
    const node *cast = out->cast;
    return view_open(&cast->type, (position){0, 0}, &matrices[cast->codes],
                     out->encoding.tables ? &matrices[cast->scales] : NULL);
}

position block_unit(const enclosed_output *out, const enclosed_block *block, int element) {
    const int per_unit = format_per_unit(out->encoding.format);
    return orient(&out->cast->type, (position){block->row, (block->start + element) / per_unit});
}

/* How many bytes each of the block's codes has, if it is whole and they lie side by side; or 0. */
static int plain_bytes(const mxc_tensor *codes, const enclosed_block *block) {
    const bool is_plain = block->results.count == LONGEST_BLOCK && codes->col_stride == 1 &&
                          format_per_unit(codes->format) == 1;
    return is_plain ? mxc_unit_bytes(codes->format) : 0;
}

VECTORISED stored_block block_load(const quant_view *view, const enclosed_block *block) {
    const mxc_tensor codes = view->codes;
    const int64_t first = block->row * codes.row_stride + block->start;
    const int bytes = plain_bytes(&codes, block);
    stored_block stored;
    stored.scale = view->scales.data ? view_scale(view, block->row, block->start) : 0;
    if (bytes == 1)
        for (int i = 0; i < LONGEST_BLOCK; i++)
            stored.codes[i] = ((const uint8_t *)codes.data)[first + i];
    else if (bytes == 2)
        for (int i = 0; i < LONGEST_BLOCK; i++)
            stored.codes[i] = ((const uint16_t *)codes.data)[first + i];
    else
        for (int i = 0; i < LONGEST_BLOCK; i++)
            stored.codes[i] =
                i < block->results.count ? matrix_element(&codes, block->row, block->start + i) : 0;
    return stored;
}

VECTORISED void block_store(const quant_view *view, const enclosed_block *block,
                            const stored_block *restrict stored) {
    const mxc_tensor codes = view->codes;
    const int64_t first = block->row * codes.row_stride + block->start;
    const int bytes = plain_bytes(&codes, block);
    if (view->scales.data) {
        const position at = view_scale_position(view, block->row, block->start);
        matrix_set(&view->scales, at.row, at.col, stored->scale);
    }
    if (bytes == 1)
        for (int i = 0; i < LONGEST_BLOCK; i++)
            ((uint8_t *)codes.data)[first + i] = (uint8_t)stored->codes[i];
    else if (bytes == 2)
        for (int i = 0; i < LONGEST_BLOCK; i++)
            ((uint16_t *)codes.data)[first + i] = (uint16_t)stored->codes[i];
    else
        for (int i = 0; i < block->results.count; i++)
            matrix_set_element(&codes, block->row, block->start + i, stored->codes[i]);
}

void store_centres(const enclosed_output *out, const enclosed_window *window,
                   const mxc_tensor *matrices) {
    const quant_view view = output_view(out, matrices);
    for (enclosed_block block = {0}; next_block(out, window, &block);) {
        const stored_block centres = block_of_centres(&out->encoding, &block.results);
        block_store(&view, &block, &centres);
    }
}

bool window_allows(const enclosed_output *out, const enclosed_window *window,
                   const mxc_tensor *matrices) {
    const quant_view view = output_view(out, matrices);
    for (enclosed_block block = {0}; next_block(out, window, &block);) {
        stored_block stored = block_load(&view, &block);
        if (!clamp_to_allowed(&out->encoding, &block.results, &stored, NULL))
            return false;
    }
    return true;
}
