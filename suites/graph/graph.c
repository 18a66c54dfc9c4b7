#include "suites/graph/graph.h"

#include "common/util.h"
#include "suites/graph/primitive.h"

node *graph_add(graph *g, const primitive *is, const node *first, quant_type type) {
    if (g->node_count == MAX_NODES)
        internal_error("an operation has more nodes than MAX_NODES");
    node *added = &g->nodes[g->node_count++];
    *added = (node){
        .primitive = is, .from = {first}, .type = type, .codes = NOT_STORED, .scales = NOT_STORED};
    if (first) {
        added->rows = first->rows;
        added->cols = first->cols;
        added->role = first->role;
        added->is_enclosed = first->is_enclosed;
        added->is_flat = first->is_flat;
    }
    return added;
}

static void store(graph *g, const char *name, const node *value, bool is_output, bool is_scale) {
    /* Two more hold a golden file's bounds. */
    if (g->tensor_count + 2 == MAX_TENSORS)
        internal_error("an operation has more tensors than MAX_TENSORS");
    node *own = &g->nodes[value - g->nodes];
    *(is_scale ? &own->scales : &own->codes) = g->tensor_count;
    g->tensors[g->tensor_count++] = (stored_tensor){name, value, is_output, is_scale, NULL};
}

static const node *add_input(graph *g, const char *name, quant_type type, extent rows, extent cols,
                             node_role role) {
    node *added = graph_add(g, &input_primitive, NULL, type);
    added->rows = rows;
    added->cols = cols;
    added->role = role;
    store(g, name, added, false, false);
    return added;
}

const node *input(graph *g, const char *name, quant_type type, const char *shape) {
    return add_input(g, name, type, (extent){.dimension = shape[0]},
                     (extent){.dimension = shape[1]}, ROLE_VALUES);
}

const node *input_matrix(graph *g, const char *name, quant_type type, extent rows, extent cols) {
    return add_input(g, name, type, rows, cols, ROLE_VALUES);
}

const node *input_table(graph *g, const char *name, quant_type type, char rows, int64_t cols) {
    return add_input(g, name, type, (extent){.dimension = rows}, (extent){.size = cols},
                     ROLE_VALUES);
}

const node *input_scalar(graph *g, const char *name, mxc_format format) {
    return add_input(g, name, unscaled(format), (extent){.size = 1}, (extent){.size = 1},
                     ROLE_SCALAR);
}

const node *input_scale_bytes(graph *g, const char *name, quant_type type) {
    return add_input(g, name, type, (extent){.dimension = 'M'}, (extent){.dimension = 'N'},
                     ROLE_SCALES);
}

void input_scales(graph *g, const char *name, const node *codes) {
    if (codes->type.scaling != SCALING_NONE)
        store(g, name, codes, false, true);
}

void needs_multiple(graph *g, char dimension, int64_t multiple) {
    const char *letters = g->c->syntax.dimensions;
    g->sizes.of[strchr(letters, dimension) - letters].multiple = multiple;
}

void output(graph *g, const char *name, const char *scale_name, const node *value) {
    /* The rows in each group are the last input. */
    if (case_is_set(g->c, "groups") && !g->counts)
        g->counts =
            input_scalar(g, "counts", case_is(g->c, "index", "int64") ? MXC_INT64 : MXC_INT32);
    if (case_is(g->c, "grouping", "masked"))
        needs_multiple(g, 'M', case_number(g->c, "groups"));
    if (value->role != ROLE_SCALAR)
        g->result = value;
    store(g, name, value, true, false);
    if (value->type.scaling != SCALING_NONE)
        store(g, scale_name, value, true, true);
}

/* The case is cut into tiles along its first two dimensions, and the others stay whole. */
static void extent_range(const graph *g, extent side, region area, int64_t *first, int64_t *count) {
    const char *letters = g->c->syntax.dimensions;
    *first = 0;
    *count = side.dimension ? case_size(g->c, side.dimension) : side.size;
    if (side.dimension == letters[0]) {
        *first = area.row;
        *count = area.rows;
    } else if (side.dimension == letters[1]) {
        *first = area.col;
        *count = area.cols;
    }
    if (side.dimension && side.size) {
        *first *= side.size;
        *count *= side.size;
    }
}

region node_window(const graph *g, const node *n, region area) {
    region window;
    extent_range(g, n->rows, area, &window.row, &window.rows);
    extent_range(g, n->cols, area, &window.col, &window.cols);
    return window;
}

static tensor_spec spec_of(const graph *g, const stored_tensor *tensor, region area) {
    const node *n = tensor->holds;
    const region window = node_window(g, n, area);
    tensor_spec spec =
        (tensor->is_scale ? scales_spec : codes_spec)(&n->type, tensor->name, window);
    spec.is_output = tensor->is_output;
    spec.flat |= n->role == ROLE_SCALAR || (n->is_flat && !tensor->is_scale);
    if (n->role == ROLE_SCALES) {
        spec.is_scale = true;
        spec.flat = n->type.layout != LAYOUT_PLAIN;
        spec.window = spec.flat ? blocked_region(n->type.layout, window) : window;
    }
    return spec;
}

tensor_list graph_tensors(const graph *g, region area) {
    tensor_list list;
    list.count = g->tensor_count;
    for (int i = 0; i < list.count; i++)
        list.spec[i] = spec_of(g, &g->tensors[i], area);
    return list;
}

gemm_types product_types(const graph *g) {
    const node *product = g->product;
    const quant_type *a = &product->from[0]->type;
    const quant_type *b = &product->from[1]->type;
    const quant_type *scaled = b->scaling != SCALING_NONE ? b : a;
    const bool software = scaled->scaling != SCALING_NONE && !has_byte_scales(scaled);
    const region rows = node_window(g, product->from[0], (region){0});
    return (gemm_types){a->element,
                        b->element,
                        scaled->scale,
                        software,
                        software && scales_change_along_rows(scaled) ? 1 << scaled->col_shift : 0,
                        rows.cols};
}
