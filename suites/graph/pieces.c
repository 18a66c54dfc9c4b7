#include "suites/graph/pieces.h"

#include <stdlib.h>

#include "common/util.h"
#include "reference/evaluate/demand.h"

void piece_variables(const test_case *c, region piece, int64_t variables[MAX_VARIABLES]) {
    case_variables(c, variables);
    variables[0] = piece.rows;
    variables[1] = piece.cols;
}

/* The elements of the largest step, or with `only_stored` of the largest input or output. */
static int64_t largest_step(const graph *g, region size, bool only_stored) {
    int64_t variables[MAX_VARIABLES];
    piece_variables(g->c, size, variables);
    tensor_shape *shapes = program_shapes(g->program, variables, &(error){""});
    const expression_step *steps = g->program->e.steps;
    int64_t most = shapes ? 0 : INT64_MAX / 4;
    for (int i = 0; shapes && i < g->program->e.count; i++)
        if (!only_stored || steps[i].is_output || steps[i].function == FN_INPUT)
            most = max64(most, shapes[i].count);
    free(shapes);
    return most;
}

int64_t piece_footprint(const graph *g, region size) {
    return largest_step(g, size, false);
}

static int64_t common_multiple(int64_t step, int64_t other) {
    int64_t multiple = max64(other, 1);
    while (multiple % step)
        multiple *= 2; /* the step is a power of two */
    return multiple;
}

/* It holds whole blocks; and as a tile, whole tiles of a layout or of directed data. */
static region least_shape(const graph *g, region area, bool is_tile) {
    const program *p = g->program;
    position step = is_tile ? (position){MXC_MX_BLOCK, LAYOUT_STEP} : (position){1, 16};
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        if (n->type.scaling == SCALING_NONE || n->type.scaling == SCALING_SCALAR)
            continue;
        step.col = max64(step.col, TILE_STEP);
        step.row = max64(step.row, n->type.columnwise ? MXC_MX_BLOCK : block_shape(&n->type).row);
        step.row = is_tile && n->type.layout ? LAYOUT_STEP : step.row;
    }
    const int64_t rows = common_multiple(step.row, p->sizes.of[0].multiple);
    const int64_t cols = common_multiple(step.col, p->sizes.of[1].multiple);
    return (region){0, 0, p->separates[0] ? min64(rows, area.rows) : area.rows,
                    p->separates[1] ? min64(cols, area.cols) : area.cols};
}

/* Growth is worth it while the parts that every piece has to repeat are most of the work. */
static bool grow(const graph *g, region *size, int64_t *side, int64_t whole, int64_t limit,
                 bool is_tile) {
    enum { PRODUCT_SIDE = 128, PRODUCT_LIMIT = 1 << 21 };
    const int64_t before = *side;
    if (before >= whole)
        return false;
    const int64_t footprint = largest_step(g, *size, is_tile);
    *side = min64(2 * before, whole);
    const int64_t grown = largest_step(g, *size, is_tile);
    if (g->program->has_matmul && before < PRODUCT_SIDE)
        limit = max64(limit, PRODUCT_LIMIT);
    if (grown > max64(limit, footprint + footprint / 2))
        *side = before;
    return *side > before;
}

static region grown_shape(const graph *g, region area, bool is_tile, int64_t limit) {
    if (largest_step(g, area, is_tile) <= limit)
        return (region){0, 0, area.rows, area.cols};
    region size = least_shape(g, area, is_tile);
    for (bool grew = true; grew;) {
        grew = grow(g, &size, &size.cols, area.cols, limit, is_tile);
        grew |= grow(g, &size, &size.rows, area.rows, limit, is_tile);
    }
    return size;
}

region program_tile_shape(const graph *g, region area) {
    return grown_shape(g, area, true, 1 << (g->program->has_matmul ? 24 : 22));
}

region piece_shape(const graph *g, region area) {
    return grown_shape(g, area, false, 1 << 12);
}

region smallest_piece_shape(const graph *g, region area) {
    return least_shape(g, area, false);
}

/* The elements of the largest step that one element of an output needs, or of an output. */
static int64_t least_held(const graph *g, region size) {
    const program *p = g->program;
    int64_t variables[MAX_VARIABLES];
    piece_variables(g->c, size, variables);
    bound_expression bound = expression_bind(&p->e, &(arithmetic){0}, variables, NULL);
    int64_t most = 0;
    for (const program_tensor *t = p->tensors + p->input_count; t < p->tensors + p->tensor_count;
         t++) {
        step_box one = {t->step, whole_box(&bound.shapes[t->step])};
        most = max64(most, one.box.shape.count);
        for (int axis = 0; axis < one.box.shape.rank; axis++)
            box_set_axis(&one.box, axis, 0, min64(one.box.shape.size[axis], 1));
        most = max64(most, size_of_run(&bound, &one, 1).largest);
    }
    expression_unbind(&bound);
    return most;
}

bool check_pieces(const graph *g, error *err) {
    enum { LARGEST_PIECE = 1 << 26, LARGEST_TILE = 1 << 28 };
    const region whole = {0, 0, g->c->rows, g->c->cols};
    const int64_t footprint = piece_footprint(g, whole);
    if (footprint > MAX_STORED_ELEMENTS)
        return FAIL(err, "a step is over the limit of 2^34 elements");
    if (footprint <= LARGEST_PIECE ||
        (largest_step(g, least_shape(g, whole, true), true) <= LARGEST_TILE &&
         least_held(g, least_shape(g, whole, false)) <= LARGEST_PIECE))
        return true;
    return FAIL(
        err,
        "at this shape, what %s has to compute in one piece is over the limit of 2^26 elements",
        g->c->syntax.name);
}
