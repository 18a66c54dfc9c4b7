/* The graph of a defined operation, and its cases for the tensors of a file. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/graph/computed.h"
#include "suites/ops/definition_file.h"
#include "suites/ops/inputs.h"

static extent side_of(const test_case *c, char dimension, int64_t size) {
    return (extent){dimension, dimension ? size / max64(case_size(c, dimension), 1) : size};
}

static const char *suffixed(const char *name, const char *suffix) {
    return text_intern(text_format("%s%s", name, suffix));
}

static void add_output(graph *g, const program_tensor *t, const node *value,
                       const node *tensor_amax) {
    const char *name = t->stated->name;
    const bool follows_keys = t->type.scaling == SCALING_MX && case_is_set(g->c, "out_scale");
    if (!follows_keys || !case_is(g->c, "axis", "col")) {
        output(g, name, t->type.scaling ? suffixed(name, "_scale") : NULL,
               quantize(g, value, t->type, t->type.two_level ? tensor_amax : NULL));
        if (t->replaces >= 0)
            g->tensors[g->result->codes].replaces = g->tensors[t->replaces].holds;
    }
    if (!follows_keys || case_is(g->c, "axis", "row"))
        return;
    quant_type columns = t->type;
    columns.columnwise = columns.col_major = true;
    output(g, suffixed(name, "_col"), suffixed(name, "_col_scale"),
           quantize(g, value, columns, NULL));
}

/* With no shapes, it has the same nodes. */
static void add_tensors(graph *g, const tensor_shape *shapes) {
    const program *p = g->program;
    const node *tensor_amax = NULL;
    for (int i = 0; i < p->tensor_count; i++) {
        const program_tensor *t = &p->tensors[i];
        const tensor_shape own = shapes ? shapes[t->step] : (tensor_shape){0};
        const extent rows = side_of(g->c, t->down, stored_size(&own).row);
        const extent cols = side_of(g->c, t->across, stored_size(&own).col);
        if (i == p->input_count && case_is(g->c, "levels", "2") && case_is_set(g->c, "out_scale"))
            tensor_amax = input_scalar(g, "amax", MXC_F32);
        const node *n = i < p->input_count ? input_matrix(g, t->stated->name, t->type, rows, cols)
                                           : computed(g, i, rows, cols);
        g->nodes[n - g->nodes].is_flat = own.rank < 2;
        if (i >= p->input_count)
            add_output(g, t, n, tensor_amax);
    }
}

static bool check_tensors(const graph *g, const tensor_shape *shapes, error *err) {
    const program *p = g->program;
    for (const program_tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++) {
        const position size = stored_size(&shapes[t->step]);
        const position old =
            t->replaces < 0 ? size : stored_size(&shapes[p->tensors[t->replaces].step]);
        if (size.row != old.row || size.col != old.col)
            return FAIL(err, "%s:%d: %s has another shape than the input that it replaces",
                        p->definition->label, t->stated->line, t->stated->name);
        if (t->least != NO_STEP && !(shapes[t->least].value <= shapes[t->most].value))
            return FAIL(err, "%s:%d: the range of %s is empty, or depends on a tensor",
                        p->definition->label, t->stated->line, t->stated->name);
    }
    for (int i = 0; i < g->tensor_count; i++)
        for (int j = 0; j < i; j++)
            if (strcmp(g->tensors[i].name, g->tensors[j].name) == 0)
                return FAIL(err, "%s: two tensors are named %s", p->definition->label,
                            g->tensors[i].name);
    return true;
}

static bool check_sizes(const graph *g, error *err) {
    const test_case *c = g->c;
    if (!sizes_are_allowed(&g->sizes, c->size))
        return FAIL(err, "%s does not take that shape%s%s; a dimension that it lacks is 1",
                    c->syntax.name, g->program->definition->sizes.value ? ", but only " : "",
                    g->program->definition->sizes.value ? g->program->definition->sizes.value : "");
    if (c->cols == 0 || (has_k(c) && c->k == 0) || (c->rows == 0 && !g->program->separates[0]))
        return FAIL(err, "only rows that %s treats one by one can be none", c->syntax.name);
    return true;
}

bool build_defined(graph *g, const test_case *c, error *err) {
    const program *p = g->program = program_of(c);
    if (p->mistake)
        return FAIL(err, "%s", p->mistake);
    g->sizes = p->sizes;
    int64_t variables[MAX_VARIABLES];
    case_variables(c, variables);
    tensor_shape *shapes = check_sizes(g, err) ? program_shapes(p, variables, err) : NULL;
    add_tensors(g, shapes);
    const bool built = shapes && check_tensors(g, shapes, err) && check_pieces(g, err);
    free(shapes);
    return built;
}

/* From the first axis of an input that grows with the dimension; 0 if there is none. */
static int64_t size_in_file(const program *p, const tensor_file *file, int dimension) {
    int64_t sizes[MAX_VARIABLES];
    memcpy(sizes, p->probe, sizeof sizes);
    tensor_shape *at = program_shapes(p, sizes, &(error){""});
    sizes[dimension] *= 2;
    tensor_shape *doubled = program_shapes(p, sizes, &(error){""});
    int64_t size = 0;
    for (int i = 0; doubled && !size && i < p->input_count; i++) {
        const program_tensor *t = &p->tensors[i];
        const imported_tensor *stored = tensor_file_named(file, t->stated->name);
        const tensor_shape *own = &at[t->step];
        for (int axis = 0; !size && axis < own->rank; axis++) {
            const bool is_last = axis == own->rank - 1;
            const int64_t other = own->rank == stored->rank ? stored->extent[axis]
                                  : own->rank == 2          ? stored->rows
                                                            : 0;
            if (own->size[axis] && doubled[t->step].size[axis] == 2 * own->size[axis])
                size = (is_last ? stored->cols * format_per_unit(t->type.element) : other) *
                       p->probe[dimension] / own->size[axis];
        }
    }
    free(at);
    free(doubled);
    return size;
}

/* A wide tensor's own format sets the key that gives its type, unless the case does. */
static const program *bind_formats(test_case *c, const tensor_file *file) {
    const definition *d = c->op->definition;
    for (const statement *s = d->statements; s->kind == AN_INPUT; s++) {
        const imported_tensor *stored = tensor_file_named(file, s->name);
        if (stored && stored->type <= IMPORT_F64 && !s->key && case_key(c, s->type) &&
            !case_is_set(c, s->type))
            case_set(c, s->type, format_of(import_wide_format(stored->type))->name, &(error){""});
    }
    case_fill_defaults(c);
    return program_of(c);
}

static bool check_stored(const tensor_spec *spec, const imported_tensor *stored,
                         input_binding *outcome, error *err) {
    const bool is_number = stored->type <= IMPORT_F64;
    const int bytes = stored->type == IMPORT_BITS32 ? 4 : stored->type == IMPORT_BITS16 ? 2 : 1;
    const bool fits = is_number
                          ? format_is_wide(spec->format)
                          : stored->type != IMPORT_OTHER && bytes == mxc_unit_bytes(spec->format) &&
                                (bytes > 1 || import_holds_codes(stored, spec->format));
    if (!fits)
        return FAIL(err, "tensor '%s' is %s, not %s", spec->name, stored->type_name,
                    format_of(spec->format)->name);
    outcome->rounds |= is_number && (int)stored->type != (int)spec->format;
    if (stored->rows == spec->window.rows && stored->cols == spec->window.cols)
        return true;
    return FAIL(err,
                "tensor '%s' is %" PRId64 "x%" PRId64 ", but the case needs %" PRId64 "x%" PRId64,
                spec->name, stored->rows, stored->cols, spec->window.rows, spec->window.cols);
}

bool bind_defined(test_case *c, const tensor_file *file, int index, input_binding *outcome,
                  error *err) {
    const program *p = bind_formats(c, file);
    if (p->mistake)
        return FAIL(err, "%s", p->mistake);
    for (int i = 0; i < p->input_count; i++)
        if (!tensor_file_named(file, p->tensors[i].stated->name))
            return FAIL(err, "tensor '%s' is missing, which %s needs", p->tensors[i].stated->name,
                        c->syntax.name);
    outcome->is_case = index == tensor_file_find(file, p->tensors[0].stated->name);
    outcome->outside = outcome->is_case ? NULL : "tensors that are not inputs of the operation";
    if (!outcome->is_case)
        return true;
    for (int i = 0; c->shape_kind == SHAPE_UNSET && c->syntax.dimensions[i]; i++)
        c->size[i] = max64(size_in_file(p, file, i), p->sizes.of[i].least);
    graph g = {.c = c};
    if (!build_defined(&g, c, err))
        return false;
    const tensor_list tensors = graph_tensors(&g, (region){0, 0, c->rows, c->cols});
    for (const tensor_spec *spec = tensors.spec; !spec->is_output; spec++) {
        const imported_tensor *stored = tensor_file_named(file, spec->name);
        if (stored ? !check_stored(spec, stored, outcome, err)
                   : !FAIL(err, "tensor '%s' is missing", spec->name))
            return false;
        also_reads(outcome, tensor_file_find(file, spec->name));
    }
    return true;
}
