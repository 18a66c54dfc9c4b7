#include "reference/define/expression.h"

#include <math.h>
#include <stdlib.h>

#include "common/util.h"

static bool is_same(const expression_step *a, const expression_step *b) {
    return a->function == b->function && memcmp(a->from, b->from, sizeof a->from) == 0 &&
           a->parameter_count == b->parameter_count &&
           memcmp(a->parameters, b->parameters, sizeof a->parameters) == 0 &&
           a->format == b->format && a->index == b->index && a->number == b->number &&
           a->table == b->table && a->is_integer == b->is_integer && a->name == b->name &&
           !a->is_output && !b->is_output;
}

static bool gives_integers(const expression *e, const expression_step *s) {
    if (s->function == FN_ROUND || s->function == FN_INPUT)
        return format_is_integer(s->format);
    if (s->function == FN_SIZE || s->function == FN_ENCODE || s->function == FN_ARGMAX ||
        (s->function >= FN_LESS && s->function <= FN_XOR))
        return true;
    bool is_integer = functions[s->function].keeps_integers;
    const int operands = s->function == FN_GATHER ? 1 : functions[s->function].operands;
    for (int i = s->function == FN_WHERE; i < operands; i++)
        is_integer &= e->steps[s->from[i]].is_integer;
    return is_integer;
}

int expression_add(expression *e, expression_step added) {
    /* An interval times itself may be negative, and a square may not. */
    if (added.function == FN_MULTIPLY && added.from[0] == added.from[1]) {
        added.function = FN_SQUARE;
        added.from[1] = 0;
    }
    added.is_integer |= gives_integers(e, &added);
    for (int i = 0; i < e->count; i++)
        if (is_same(&e->steps[i], &added))
            return i;
    if (e->count == MAX_STEPS) {
        free(added.table);
        return NO_STEP;
    }
    e->steps = array_grow(e->steps, (size_t)e->count, sizeof added);
    e->steps[e->count] = added;
    return e->count++;
}

void expression_free(expression *e) {
    for (int i = 0; i < e->count; i++)
        free(e->steps[i].table);
    free(e->steps);
    *e = (expression){0};
}

/* -1 if no axis differs, and -2 if several do or one is out of proportion. */
static int varying_axis(const tensor_shape *x, const tensor_shape *y, int64_t a, int64_t b) {
    int found = -1;
    for (int i = 0; i < x->rank; i++)
        if (x->size[i] != y->size[i])
            found = found == -1 && x->size[i] * b == y->size[i] * a ? i : -2;
    return found;
}

/* A stored tensor is cut between its rows or between its columns. */
static bool can_be_cut(const tensor_shape *x, int axis, int64_t a) {
    return (axis == 0 || axis == x->rank - 1) && x->size[axis] == a;
}

static bool mixes(const expression_step *s, const tensor_shape *shapes, int operand, int axis) {
    const tensor_shape *x = &shapes[s->from[operand]];
    if (s->function == FN_MATMUL)
        return axis == x->rank - 1 - operand;
    if (s->function == FN_SIZE || is_pointwise(s->function) || s->function == FN_EXPAND ||
        s->function == FN_PERMUTE || s->function == FN_TRANSPOSE || s->function == FN_RESHAPE)
        return false;
    const axis_range axes = step_axes(s, shapes);
    return !(s->function == FN_GATHER && operand == 1) && axis >= axes.first && axis <= axes.last;
}

static bool step_separates(const expression *e, int own, const tensor_shape *at_a,
                           const tensor_shape *at_b, int64_t a, int64_t b) {
    const expression_step *s = &e->steps[own];
    const int axis = varying_axis(&at_a[own], &at_b[own], a, b);
    if (axis == -2 || (axis < 0 && s->is_output))
        return false;
    /* A part can count its own positions, from where it starts. */
    if (axis >= 0 && s->function == FN_ARANGE && e->steps[s->parameters[0]].function != FN_VARIABLE)
        return false;
    if (axis >= 0 && (s->function == FN_INPUT || s->is_output) && !can_be_cut(&at_a[own], axis, a))
        return false;
    if (s->function == FN_SLICE &&
        (slice_start(s, at_a) != slice_start(s, at_b) ||
         slice_stride(s, at_a) != slice_stride(s, at_b) || axis == step_axes(s, at_a).first))
        return false;
    for (int i = 0; i < functions[s->function].operands; i++) {
        const tensor_shape *x = &at_a[s->from[i]];
        const tensor_shape *y = &at_b[s->from[i]];
        const int along = varying_axis(x, y, a, b);
        const bool counts_it = !isnan(x->value) && x->value != y->value && isnan(at_a[own].value);
        if (counts_it || (along >= 0 && mixes(s, at_a, i, along)))
            return false;
        /* The variable must stay the outermost part of its axis. */
        if (along >= 0 && s->function == FN_RESHAPE &&
            (axis < 0 || size_between(&at_a[own], 0, axis) != size_between(x, 0, along)))
            return false;
    }
    return true;
}

bool expression_separates(const expression *e, const tensor_shape *at_a, const tensor_shape *at_b,
                          int64_t a, int64_t b) {
    for (int i = 0; i < e->count; i++)
        if (!step_separates(e, i, at_a, at_b, a, b))
            return false;
    return true;
}
