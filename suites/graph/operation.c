#include "suites/graph/operation.h"

#include <inttypes.h>

#include "suites/case/model_file.h"
#include "suites/graph/accum_spec.h"
#include "suites/graph/groups.h"
#include "suites/graph/primitive.h"

#define MAX_SWEEP_ELEMENTS ((int64_t)1 << 40)
enum { MAX_SWEEP_COLS = HOST_SLAB_ELEMENTS / TILE_STEP };

test_case case_of(const operation *op) {
    return (test_case){.op = op, .syntax = {op->name, op->dimensions, op->keys}};
}

static bool build(graph *g, const test_case *c, error *err) {
    *g = (graph){.c = c, .batch = case_batch(c)};
    return c->op->build(g, c, err);
}

void graph_open(graph *g, const test_case *c) {
    error ignored;
    build(g, c, &ignored);
}

bool case_has_sums(const test_case *c) {
    graph g;
    graph_open(&g, c);
    return g.matmul != NULL;
}

gemm_types case_product_types(const test_case *c) {
    graph g;
    graph_open(&g, c);
    return product_types(&g);
}

const node *cast_of_input(const graph *g, const node *x) {
    for (const node *cast = g->nodes; cast < g->nodes + g->node_count; cast++)
        if (cast->primitive == &quantize_primitive && !cast->is_enclosed &&
            (cast->from[0] == x || cast->from[0]->from[0] == x))
            return cast;
    return NULL;
}

/* With no such cast, the values are NVFP4's, as for a transform that may be followed by one. */
data_spec input_data(const graph *g, const test_case *c, const node *x) {
    const node *cast = cast_of_input(g, x);
    const region whole = node_window(g, cast ? cast->from[0] : x, (region){0, 0, c->rows, c->cols});
    return (data_spec){.pattern = (pattern_id)case_pattern(c),
                       .format = x->type.element,
                       .element = cast ? cast->type.element : MXC_E2M1,
                       .nvfp4 = !cast || cast->type.scaling == SCALING_NVFP4,
                       .rows = whole.rows,
                       .cols = whole.cols};
}

static bool whole_shape(const test_case *c, int64_t *rows, int64_t *cols) {
    graph g;
    graph_open(&g, c);
    if (c->tensor || has_enclosures(&g))
        return false;
    const data_spec data = input_data(&g, c, g.nodes);
    return pattern_whole_shape(&data, rows, cols);
}

bool case_has_whole_shape(const test_case *c) {
    int64_t rows = 0;
    int64_t cols = 0;
    return whole_shape(c, &rows, &cols) && rows == c->rows && cols == c->cols;
}

bool case_matches(const test_case *c, const test_case *filter) {
    if (!keys_match(c, filter))
        return false;
    if (filter->shape_kind == SHAPE_WHOLE)
        return case_has_whole_shape(c);
    return filter->shape_kind == SHAPE_UNSET || memcmp(filter->size, c->size, sizeof c->size) == 0;
}

static bool is_exhaustive(const test_case *c) {
    return !c->tensor && patterns[case_pattern(c)].exhaustive;
}

bool case_is_sweep(const test_case *c) {
    return is_exhaustive(c) && c->rows * c->cols > HOST_SLAB_ELEMENTS;
}

bool is_gpu_sweep(const test_case *c) {
    return case_is_sweep(c) && case_pattern(c) != PATTERN_EVERY && case_domain(c) == DOMAIN_FULL &&
           case_number(c, "convention") != CONVENTION_ANY && !case_is(c, "fake", "on");
}

static bool check_size(const test_case *c, error *err) {
    const int64_t limit = is_exhaustive(c) ? MAX_SWEEP_ELEMENTS : MAX_STORED_ELEMENTS;
    if (c->cols > 0 && c->rows > limit / c->cols)
        return FAIL(err, "shape %" PRId64 "x%" PRId64 " is over the limit of 2^%d elements",
                    c->rows, c->cols, __builtin_ctzll((uint64_t)limit));
    return true;
}

/* Each slab has to stand alone. */
static bool check_sweep(const graph *g, error *err) {
    const test_case *c = g->c;
    const quant_type *type = &g->result->type;
    if (!case_is_sweep(c))
        return true;
    if (c->rows % TILE_STEP || c->cols % TILE_STEP || c->cols > MAX_SWEEP_COLS)
        return FAIL(err,
                    "a large sweep needs multiples of %d rows and columns, and at most %d columns",
                    TILE_STEP, MAX_SWEEP_COLS);
    if (type->two_level || type->square_blocks || type->layout || case_strides(c) != STRIDES_DENSE)
        return FAIL(err, "a large sweep needs scales=plain and strides=dense, and for NVFP4 "
                         "levels=1 and block=1x16");
    return true;
}

static bool settle_shape(test_case *c, error *err) {
    if (c->shape_kind == SHAPE_UNSET)
        return FAIL(err, "no shape is given");
    if (!c->tensor && !pattern_takes((pattern_id)case_pattern(c), case_format(c, "in"), err))
        return false;
    if (!c->tensor && narrowest_domain((pattern_id)case_pattern(c)) < case_domain(c))
        return FAIL(err, "data=%s lies outside domain=%s", case_value(c, "data"),
                    case_value(c, "domain"));
    if (c->shape_kind == SHAPE_WHOLE && !whole_shape(c, &c->rows, &c->cols))
        return FAIL(err, "shape=whole needs directed or exhaustive data; give ROWSxCOLUMNS");
    c->shape_kind = SHAPE_GIVEN;
    return check_size(c, err);
}

bool case_complete(test_case *c, error *err) {
    if (c->tensor && !c->op->bind_inputs)
        return FAIL(err, "%s takes no tensor from a file", c->op->name);
    if (c->op->defaults)
        c->op->defaults(c);
    case_fill_defaults(c);
    graph g;
    if (!settle_shape(c, err) || !build(&g, c, err) || !check_sweep(&g, err))
        return false;
    if (g.product) {
        const gemm_types types = product_types(&g);
        if (!spell_out_model_file(c, &types, err) || !check_product(&g, err))
            return false;
    }
    if (!check_batch(&g, err) || (g.counts && !check_groups(c, err)))
        return false;
    c->text = case_text(c, 0);
    return true;
}
