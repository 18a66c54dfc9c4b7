/* The primitives that sum products, and those that carry a sum's enclosure to what is stored. */
#include "suites/graph/sum_primitives.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/recipe.h"
#include "reference/enclose/rope.h"
#include "reference/fast/operand.h"
#include "suites/graph/evaluation.h"
#include "suites/graph/primitive.h"

static operand open_split_rows(const tile *part, const node *n) {
    const mxc_tensor x = node_values(part, n->from[0]);
    const int64_t length = n->cols.size;
    const mxc_tensor rows = {x.data, x.format, x.rows * x.cols / length, length, length, 1};
    return operand_open(&rows, length, NULL, 0, 0);
}

static const primitive split_primitive = {.as_operand = open_split_rows};

const node *split_rows(graph *g, const node *x, int length) {
    node *added = graph_add(g, &split_primitive, x, x->type);
    added->cols = (extent){.size = length};
    needs_multiple(g, x->cols.dimension, length);
    return added;
}

static operand open_constant(const tile *part, const node *n) {
    (void)part;
    const int length = (int)n->cols.size;
    const mxc_tensor matrix = matrix_new(n->type.element, length, length);
    for (int row = 0; row < length; row++)
        for (int col = 0; col < length; col++)
            matrix_set(&matrix, row, col,
                       format_from_double(matrix.format,
                                          n->element((uint32_t)n->parameter, row, col), SATURATE));
    operand x = operand_open(&matrix, length, NULL, 0, 0);
    x.owns_codes = true;
    return x;
}

const node *constant(graph *g, mxc_format format, int length, constant_element *element,
                     uint32_t parameter) {
    static const primitive is = {.as_operand = open_constant};
    node *added = graph_add(g, &is, NULL, unscaled(format));
    added->rows = added->cols = (extent){.size = length};
    added->element = element;
    added->parameter = parameter;
    return added;
}

static uint32_t multiply_tensor_scales(const tile *part, const node *n) {
    return nvfp4_alpha(node_scalar(part, n->from[0]), node_scalar(part, n->from[1]));
}

const node *tensor_scales(graph *g, const node *a_amax, const node *b_amax) {
    static const primitive is = {.scalar = multiply_tensor_scales};
    node *added = graph_add(g, &is, a_amax, unscaled(MXC_F32));
    added->from[1] = b_amax;
    return added;
}

void product_operands(const tile *part, operand *a, operand *b) {
    const node *const *from = part->graph->matmul->from;
    evaluate_exact_nodes(part);
    *a = from[0]->primitive->as_operand(part, from[0]);
    *b = from[1]->primitive->as_operand(part, from[1]);
    if (from[2] && from[2]->role != ROLE_SCALAR)
        a->row_alphas = part->matrix[from[2]->codes].data;
    else if (from[2])
        (a->scaled ? a : b)->alpha = f32_from_bits(node_scalar(part, from[2]));
}

static char *explain_matmul(const tile *part, const node *n, position at, bool is_scale) {
    (void)is_scale;
    const node *a = n->from[0];
    char *check = describe_check(part->evaluation, at.row, at.col);
    char *text = NULL;
    if (a->primitive == &split_primitive) {
        const int64_t output = at.col % a->cols.size;
        char *first = describe_place(part, a->from[0]->codes, at.row, at.col - output);
        text = text_format("output %" PRId64 " of the %" PRId64 " elements from %s; %s", output,
                           a->cols.size, first, check);
        free(first);
    } else {
        text = text_format("row %" PRId64 " of a and row %" PRId64 " of b; %s",
                           part->area.row + at.row, part->area.col + at.col, check);
    }
    free(check);
    return text;
}

static node *add_product(graph *g, const primitive *is, const node *a, const node *b,
                         const node *third) {
    node *added = graph_add(g, is, a, unscaled(MXC_F32));
    added->from[1] = b;
    added->from[2] = third;
    g->product = added;
    /* The sums of split rows lie in memory as the rows did before they were split. */
    g->multiplies = a->primitive != &split_primitive;
    if (g->multiplies)
        added->cols = b->type.columnwise ? b->cols : b->rows;
    else
        added->cols = a->from[0]->cols;
    return added;
}

const node *matmul(graph *g, const node *a, const node *b, const node *alpha) {
    static const primitive is = {.explain = explain_matmul};
    node *added = add_product(g, &is, a, b, alpha);
    added->is_enclosed = true;
    g->matmul = added;
    g->fully_modelled = 0x1p36;
    return added;
}

static void round_enclosures(const tile *part, const node *n, patch *values) {
    (void)part;
    const float_grid grid = format_grid(n->type.element);
    for (int64_t row = 0; row < values->area.rows; row++)
        for (int64_t col = 0; col < values->area.cols; col++)
            values->value[row][col] = allow_rounded(&grid, values->value[row][col]);
}

const node *round_to(graph *g, const node *x, mxc_format format) {
    static const primitive is = {.enclose = round_enclosures};
    return graph_add(g, &is, x, unscaled(format));
}

/* A patch is a third of a head. Pairs come in interleaved, and leave as halves. */
static void rotate_enclosures(const tile *part, const node *n, patch *values) {
    const mxc_tensor cosines = node_values(part, n->from[1]);
    const mxc_tensor sines = node_values(part, n->from[2]);
    if (values->area.col % HEAD_WIDTH != ROTARY_START)
        return;
    for (int64_t row = 0; row < values->area.rows; row++) {
        enclosure y[ROTARY_WIDTH];
        memcpy(y, values->value[row], sizeof y);
        for (int i = 0; i < ROTARY_WIDTH; i++) {
            const double c = f32_from_bits(matrix_get(&cosines, values->area.row + row, i) << 16);
            const double s = f32_from_bits(matrix_get(&sines, values->area.row + row, i) << 16);
            const enclosure *pair = &y[2 * i % ROTARY_WIDTH];
            values->value[row][i] = i < ROTARY_WIDTH / 2
                                        ? enclose_rotation(&pair[0], c, &pair[1], -s)
                                        : enclose_rotation(&pair[1], c, &pair[0], s);
        }
    }
}

static char *explain_rope(const tile *part, const node *n, position at, bool is_scale) {
    (void)n, (void)is_scale;
    const int64_t feature = at.col % HEAD_WIDTH;
    const bool rotary = feature >= ROTARY_START;
    const interval range = enclosure_at(part->evaluation, at).range;
    char *text = text_format("token %" PRId64 ", head %" PRId64 ", %s feature %" PRId64
                             "; before the cast it ",
                             part->area.row + at.row, (part->area.col + at.col) / HEAD_WIDTH,
                             rotary ? "rotary" : "plain", feature);
    if (range.low < range.high)
        text_append(&text, "lies from %.9g to %.9g", range.low, range.high);
    else
        text_append(&text, "is %.9g", range.low);
    const int64_t source =
        rotary ? at.col - feature + ROTARY_START + 2 * feature % ROTARY_WIDTH : at.col;
    char *check = describe_check(part->evaluation, at.row, source);
    text_append(&text, "; %s", check);
    free(check);
    return text;
}

const node *rope(graph *g, const node *x, const node *cosines, const node *sines) {
    static const primitive is = {.enclose = rotate_enclosures, .explain = explain_rope};
    node *added = graph_add(g, &is, x, unscaled(MXC_F32));
    added->from[1] = cosines;
    added->from[2] = sines;
    needs_multiple(g, x->cols.dimension, HEAD_WIDTH);
    g->col_step = 2 * HEAD_WIDTH; /* whole heads, on multiples of TILE_STEP */
    return added;
}

chain chain_open(const tile *part) {
    const node *n = part->graph->product;
    return (chain){stored_operand(part, n->from[0]), stored_operand(part, n->from[1]),
                   node_values(part, n->from[2]), node_values(part, n)};
}

void chain_close(chain *x) {
    operand_close(&x->a);
    operand_close(&x->b);
}

static void run_chain(const tile *part, const node *n) {
    (void)n;
    mma_model step;
    instruction_model(part->graph, &step, &(error){""});
    chain x = chain_open(part);
    chain_predict(&step, &x);
    chain_close(&x);
}

static char *explain_chain(const tile *part, const node *n, position at, bool is_scale) {
    enum { SHOWN = 4 };
    (void)is_scale;
    char *text = describe_value(part, n->from[2], at);
    chain x = chain_open(part);
    int count = 0;
    for (int k = 0; k < CHAIN_K; k++) {
        const double a = operand_value(&x.a, at.row, k);
        const double b = operand_value(&x.b, at.col, k);
        if (a * b != 0 && count++ < SHOWN)
            text_append(&text, "; at k = %d, %a * %a", k, a, b);
    }
    if (count > SHOWN)
        text_append(&text, "; and %d more products", count - SHOWN);
    chain_close(&x);
    return text;
}

const node *mma(graph *g, const node *a, const node *b, const node *c) {
    static const primitive is = {.evaluate = run_chain, .explain = explain_chain};
    return add_product(g, &is, a, b, c);
}
