/* Tries every cause on every block of a tile. */
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/graph/primitive.h"
#include "suites/judge/causes.h"
#include "suites/judge/diagnosis.h"
#include "suites/judge/product_causes.h"

typedef struct cast_pair {
    quant_view expected, actual;
    mxc_tensor x;
    int block_length;
    const uint32_t *from_f16;
    bool is_whole; /* the tile is the case */
} cast_pair;

/* Below, a block is given by the place of its first element. */
static stored_block stored_at(const quant_view *view, position first, int count) {
    stored_block stored = {.scale = view_scale(view, first.row, first.col)};
    for (int i = 0; i < count; i++)
        stored.codes[i] = matrix_element(&view->codes, first.row, first.col + i);
    return stored;
}

static uint32_t transposed_scale(const cast_pair *pair, position first) {
    const quant_view *view = &pair->expected;
    if (view->type->layout || !pair->is_whole)
        return view_scale(view, first.row, first.col);
    const mxc_tensor stored =
        view->type->columnwise ? matrix_transposed(&view->scales) : view->scales;
    const position at = orient(view->type, view_scale_position(view, first.row, first.col));
    const int64_t offset = at.row * stored.cols + at.col;
    return matrix_get(&stored, offset % stored.rows, offset / stored.rows);
}

static sample_block sample_at(const cast_pair *pair, position first) {
    sample_block sample = {.count = (int)min64(pair->block_length, pair->x.cols - first.col),
                           .columnwise = pair->expected.type->columnwise};
    for (int i = 0; i < sample.count; i++)
        sample.codes[i] = matrix_get(&pair->x, first.row, first.col + i);
    return sample;
}

static seen_block block_at(const cast_pair *pair, position first) {
    const sample_block sample = sample_at(pair, first);
    /* The nibble that pads an odd row belongs to the last block. */
    const int stored =
        (int)next_multiple(sample.count, format_per_unit(pair->expected.codes.format));
    seen_block seen = {.count = stored,
                       .expected = stored_at(&pair->expected, first, stored),
                       .actual = stored_at(&pair->actual, first, stored),
                       .transposed_scale = transposed_scale(pair, first)};
    for (int i = 0; i < sample.count; i++) {
        seen.x[i] = widen(pair->x.format, sample.codes[i], pair->from_f16);
        seen.amax = (uint32_t)max64(seen.amax, seen.x[i] & F32_ALL_BUT_SIGN);
    }
    return seen;
}

static void add_wrong_block(evidence *seen, uint32_t fitting, const cast_pair *pair,
                            position first) {
    int kind = 0;
    while (kind < seen->kind_count && seen->kinds[kind].fitting != fitting)
        kind++;
    if (kind == MAX_BLOCK_KINDS) {
        seen->incomplete = true;
        return;
    }
    if (kind == seen->kind_count)
        seen->kinds[seen->kind_count++] = (block_kind){fitting, 0, sample_at(pair, first)};
    seen->kinds[kind].count++;
}

static void weigh_block(evidence *seen, const cast_facts *facts, const cast_pair *pair,
                        position first) {
    const seen_block b = block_at(pair, first);
    const bool right = blocks_agree(facts, b.count, &b.expected, &b.actual);
    const cause *causes = all_causes();
    uint32_t fitting = 0;
    for (int i = 0; causes[i].text; i++) {
        if (seen->contradicted >> i & 1 || (right && !causes[i].predicts))
            continue;
        const bool fits = causes[i].fits(facts, &b, causes[i].parameter);
        fitting |= (uint32_t)fits << i;
        seen->contradicted |= (uint32_t)(right && !fits) << i;
    }
    if (!right) {
        add_wrong_block(seen, fitting, pair, first);
        seen->has_normal_block |= b.amax >= F32_SMALLEST_NORMAL;
    }
}

static bool padding_is_right(const cast_pair *pair) {
    const quant_view *view = &pair->actual;
    const scale_layout layout = view->type->layout;
    const int64_t blocks = ceil_div(view->cols, pair->block_length);
    for (int64_t i = 0; layout && i < view->scales.rows * view->scales.cols; i++) {
        const position at =
            plain_position(layout, (position){i / view->scales.cols, i % view->scales.cols});
        if ((at.row >= view->rows || at.col >= blocks) && matrix_get(&view->scales, 0, i))
            return false;
    }
    return true;
}

static void weigh_cast(evidence *seen, const tile *part, const node *cast,
                       const mxc_tensor *actual) {
    const quantizer q = node_quantizer(part, cast);
    cast_facts *facts = xcalloc(1, sizeof *facts);
    cast_facts_open(facts, &cast->type, q.tensor_amax);
    const cast_pair pair = {node_view(part, cast, part->matrix),
                            node_view(part, cast, actual),
                            cast_values(part, cast),
                            q.block_length,
                            f16_widening(),
                            .is_whole = part->area.rows == part->c->rows &&
                                        part->area.cols == part->c->cols};
    for (int64_t row = 0; row < pair.x.rows; row++)
        for (int64_t col = 0; col < pair.x.cols; col += q.block_length)
            weigh_block(seen, facts, &pair, (position){row, col});
    seen->incomplete |= !padding_is_right(&pair);
    free(facts);
}

static bool has_wrong_amax(const tile *part, const node *cast, const mxc_tensor *actual) {
    const int amax = cast->from[1] ? cast->from[1]->codes : NOT_STORED;
    return amax != NOT_STORED && part->tensors.spec[amax].is_output &&
           !matrix_equal(&part->matrix[amax], &actual[amax]);
}

static void weigh_product(evidence *seen, const tile *part, const mxc_tensor *actual) {
    char *text = seen->incomplete ? NULL : product_cause(part->evaluation, actual);
    const char *named = text ? text_intern(text) : NULL;
    seen->incomplete = !named || (seen->sole_cause && seen->sole_cause != named);
    seen->sole_cause = named;
}

void gather_evidence(evidence *seen, const tile *part, const mxc_tensor *actual) {
    /* More than a few tiles would take long, and leave the rest unexplained anyway. */
    enum { MOST_BLOCKS = 1 << 20 };
    const graph *g = part->graph;
    const node *first = next_cast(g, NULL);
    if (g->matmul)
        weigh_product(seen, part, actual);
    if (!first || g->matmul || g->counts || !has_byte_scales(&first->type) ||
        first->type.stochastic)
        return;
    int64_t wrong = 0;
    for (int i = 0; i < seen->kind_count; i++)
        wrong += seen->kinds[i].count;
    seen->incomplete |=
        wrong > MOST_BLOCKS || first->type.square_blocks || has_wrong_amax(part, first, actual);
    if (seen->incomplete)
        return;
    for (const node *cast = first; cast; cast = next_cast(g, cast))
        weigh_cast(seen, part, cast, actual);
}
