/* Steps that only move elements. Most are another view of their operand's values. */
#include "reference/evaluate/steps.h"

/* Where only axes of size 1 come or go, the strides serve as they are. */
static bool keeps_strides(const range_view *x, range_view *y) {
    int from = 0;
    for (int i = 0; i < y->shape.rank; i++) {
        while (from < x->shape.rank && x->shape.size[from] == 1)
            from++;
        if (y->shape.size[i] == 1)
            continue;
        if (x->shape.size[from] != y->shape.size[i])
            return false;
        y->stride[i] = x->stride[from++];
    }
    return true;
}

static void join(evaluator *v, int place, int axis) {
    const range_view parts[] = {operand_view(v, place, 0), operand_view(v, place, 1)};
    new_values(v, place, are_points(parts[0].values) && are_points(parts[1].values));
    range_view to = v->steps[place].values;
    for (int i = 0; i < COUNT_OF(parts); i++) {
        to.shape = parts[i].shape;
        view_copy(&to, &parts[i]);
        to.values = ranges_from(to.values, to.shape.size[axis] * to.stride[axis]);
    }
}

/* An index that has several values gives the hull of them all; one out of range, anything. */
static value_range gathered(ranges line, int64_t stride, int64_t length, value_range index) {
    enum { MOST_CHOICES = 256 };
    if (!(index.low >= 0 && index.high < (double)length && index.high - index.low < MOST_CHOICES &&
          index.centre >= index.low && index.centre <= index.high))
        return anything(0);
    value_range value = range_at(line, (int64_t)index.centre * stride);
    for (int64_t i = (int64_t)index.low; index.low < index.high && i <= (int64_t)index.high; i++)
        value = hull(value, range_at(line, i * stride));
    return value;
}

static bool are_single_places(const range_view *indices, int64_t length) {
    const range_view merged = merged_view(indices);
    for (int64_t i = 0; i < merged.shape.count; i++)
        if (!is_one_place(range_at(merged.values, view_offset(&merged, i)), length))
            return false;
    return true;
}

static void gather(evaluator *v, int place, int axis) {
    const tensor_shape *seen = &v->steps[place].had.shape;
    const range_view source = operand_view(v, place, 0);
    const range_view given = operand_view(v, place, 1);
    const int64_t length = source.shape.size[axis];
    const bool are_single = are_single_places(&given, length);
    const ranges y = new_values(v, place, are_single && are_points(source.values));
    const range_view indices = broadcast_view(&given, seen);
    range_view lines = broadcast_view(&source, seen);
    const int64_t stride = lines.stride[axis];
    lines.stride[axis] = 0;
    const int last = seen->rank - 1;
    for (int64_t first = 0; first < seen->count; first += seen->size[last]) {
        const ranges line = ranges_from(lines.values, view_offset(&lines, first));
        const ranges index = ranges_from(indices.values, view_offset(&indices, first));
        if (are_single && indices.stride[last] == 0) {
            copy_ranges(ranges_from(y, first), 1, ranges_from(line, (int64_t)*index.low * stride),
                        lines.stride[last], seen->size[last]);
            continue;
        }
        for (int64_t i = 0; i < seen->size[last]; i++)
            set_range(y, first + i,
                      gathered(ranges_from(line, i * lines.stride[last]), stride, length,
                               range_at(index, i * indices.stride[last])));
    }
}

static range_view moved_view(evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    const tensor_shape *shapes = v->of->shapes;
    const range_view x = operand_view(v, place, 0);
    range_view y = {x.values, v->steps[place].had.shape, {0}};
    switch (s->function) {
    case FN_RESHAPE:
        return keeps_strides(&x, &y) ? y : dense_view(dense_operand(v, place, 0).values, &y.shape);
    case FN_PERMUTE:
    case FN_TRANSPOSE:
        for (int i = 0; i < y.shape.rank; i++)
            y.stride[i] = x.stride[permuted_axis(s, shapes, i)];
        return y;
    case FN_SLICE:
        memcpy(y.stride, x.stride, sizeof y.stride);
        y.stride[step_axes(s, shapes).first] *= slice_stride(s, shapes);
        return y;
    default:
        return broadcast_view(&x, &y.shape);
    }
}

void run_move(evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    if (s->function == FN_CONCAT)
        join(v, place, step_axes(s, v->of->shapes).first);
    else if (s->function == FN_GATHER && v->steps[place].picked < 0)
        gather(v, place, step_axes(s, v->of->shapes).first);
    else
        v->steps[place].values = moved_view(v, place);
}
