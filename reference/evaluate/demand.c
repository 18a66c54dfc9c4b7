#include "reference/evaluate/demand.h"

#include <stdlib.h>

box box_of_operand(const evaluator *v, int place, int which) {
    const expression_step *s = &v->of->e->steps[place];
    const tensor_shape *shapes = v->of->shapes;
    const step_state *own = &v->steps[place];
    box read = operand_box(s, shapes, &shapes[place], &own->had, which);
    if (own->picked >= 0 && which == 0)
        box_set_axis(&read, step_axes(s, shapes).first, own->picked, 1);
    return read;
}

/* A gather with one index needs one slice of its operand, such as one head of a cache. */
static int64_t picked_index(evaluator *v, int place) {
    enum { WORTH_FINDING = 1 << 12 };
    const expression_step *s = &v->of->e->steps[place];
    if (s->function != FN_GATHER || v->is_for_indices)
        return -1;
    const step_box index = {s->from[1], box_of_operand(v, place, 1)};
    const tensor_shape source = box_of_operand(v, place, 0).shape;
    if (index.box.shape.count != 1 || source.count < WORTH_FINDING)
        return -1;
    if (!v->of->inputs)
        return 0;
    if (!v->for_indices) {
        v->for_indices = xcalloc(1, sizeof *v->for_indices);
        *v->for_indices = evaluator_open(v->of);
        v->for_indices->is_for_indices = true;
    }
    evaluator_run(v->for_indices, &index, 1, 0);
    const value_range at = range_at(values_in(v->for_indices, index.step, &index.box).values, 0);
    return is_one_place(at, source.size[step_axes(s, v->of->shapes).first]) ? (int64_t)at.low : -1;
}

/* `root` is the user's, if that can take the values a run at a time; else NO_STEP. */
static void want(step_state *step, const box *b, int use, int root, bool is_for_a_change) {
    if (b->shape.count == 0)
        return;
    if (!step->is_wanted) {
        step->wanted = *b;
        step->root = root;
        step->last_use = use;
        step->feeds_a_change = false;
    }
    box_include(&step->wanted, b);
    step->is_wanted = true;
    step->root = step->root == root ? root : NO_STEP;
    step->last_use = (int)max64(step->last_use, use);
    step->feeds_a_change |= is_for_a_change;
}

static void want_operands(evaluator *v, int place, bool is_a_change) {
    const expression_step *s = &v->of->e->steps[place];
    const chain_links *chain = &v->of->chains[place];
    const step_state *own = &v->steps[place];
    const int operands = s->function == FN_SIZE ? 0 : functions[s->function].operands;
    for (int i = 0; i < operands + chain->count; i++) {
        const int from = i < operands ? s->from[i] : chain->links[i - operands].step;
        const box read = i < operands ? box_of_operand(v, place, i)
                                      : broadcast_box(&own->had, &v->of->shapes[from]);
        const bool is_in_step =
            is_pointwise(s->function) && read.shape.count == own->had.shape.count;
        want(&v->steps[from], &read, own->root, is_in_step ? own->root : NO_STEP, is_a_change);
    }
}

static void plan_step(evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    step_state *own = &v->steps[place];
    const box b = computable_box(v->of->e, v->of->shapes, place, &own->wanted);
    const bool repeats = boxes_equal(&b, &own->had) && !s->is_output && !v->salt;
    if (repeats && own->is_kept)
        return;
    if (own->is_kept)
        own->store->keepers--;
    own->is_kept = false;
    /* A chain reads the `terms` of its narrow sums, which must then be of this very run. */
    own->keeps |= repeats && own->feeds_a_change && !has_narrow_sums(v->of);
    own->runs = true;
    own->had = b;
    own->picked = -1;
    own->picked = picked_index(v, place);
    if (own->keeps || !is_pointwise(s->function) || own->root == NO_STEP)
        own->root = place;
    /* The root holds the first of its steps, and the last of them leads back to it. */
    step_state *root = &v->steps[own->root];
    own->next = root == own ? place : root->next;
    root->next = place;
    want_operands(v, place, !repeats);
}

void plan_run(evaluator *v, const step_box *wanted, int count) {
    const int end = v->of->e->count;
    for (step_state *step = v->steps; step < v->steps + end; step++)
        step->is_wanted = step->runs = false;
    for (int i = 0; i < count; i++)
        want(&v->steps[wanted[i].step], &wanted[i].box, end, NO_STEP, true);
    for (int i = end - 1; i >= 0; i--)
        if (v->steps[i].is_wanted)
            plan_step(v, i);
}

/* Values that are only moved stay single numbers. A product lays out its right factor again. */
static double bytes_of(const evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    const step_state *own = &v->steps[place];
    const bool is_view = only_moves(s->function) && s->function != FN_CONCAT &&
                         (s->function != FN_GATHER || own->picked >= 0);
    if (is_view || own->root != place)
        return 0;
    const bool is_point = s->function == FN_INPUT || s->function == FN_GATHER;
    const int64_t packed = s->function == FN_MATMUL ? box_of_operand(v, place, 1).shape.count : 0;
    return (double)(((is_point ? 1 : 3) * own->had.shape.count + packed) * (int64_t)sizeof(double));
}

run_size size_of_run(const bound_expression *of, const step_box *wanted, int count) {
    bound_expression without_inputs = *of;
    without_inputs.inputs = NULL;
    evaluator v = evaluator_open(&without_inputs);
    plan_run(&v, wanted, count);
    run_size size = {0};
    for (int i = 0; i < of->e->count; i++)
        if (v.steps[i].runs) {
            size.bytes += bytes_of(&v, i);
            size.largest = max64(size.largest, v.steps[i].had.shape.count);
        }
    evaluator_close(&v);
    return size;
}
