#include "reference/evaluate/views.h"

range_view broadcast_view(const evaluator *v, int place, const tensor_shape *seen) {
    const tensor_shape *own = &v->shapes[place];
    range_view view = {seen, v->values[place], .is_dense = own->count == seen->count};
    for (int i = 1; i <= own->rank; i++)
        if (own->size[own->rank - i] != 1)
            view.stride[seen->rank - i] = size_between(own, own->rank - i + 1, own->rank);
    return view;
}

int64_t view_offset(const range_view *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->seen->rank - 1; axis >= 0; axis--) {
        offset += index % view->seen->size[axis] * view->stride[axis];
        index /= view->seen->size[axis];
    }
    return offset;
}

VECTORISED static void copy_ranges(ranges to, ranges from, int64_t stride, int64_t count) {
    if (stride == 0) {
        const value_range value = range_at(from, 0);
        for (int64_t i = 0; i < count; i++)
            set_range(to, i, value);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        set_range(to, i, range_at(from, i * stride));
}

ranges view_read(const range_view *view, int64_t first, int64_t count, ranges room) {
    if (view->is_dense)
        return ranges_from(view->values, first);
    const int last = view->seen->rank - 1;
    const int64_t width = view->seen->size[last];
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const ranges from = ranges_from(view->values, view_offset(view, first + done));
        length = min64(width - (first + done) % width, count - done);
        if (length == count && view->stride[last] == 1)
            return from;
        copy_ranges(ranges_from(room, done), from, view->stride[last], length);
    }
    return room;
}

static range_view moved_view(const evaluator *v, const expression_step *s,
                             const tensor_shape *seen) {
    const tensor_shape *x = &v->shapes[s->from[0]];
    if (s->function == FN_EXPAND)
        return broadcast_view(v, s->from[0], seen);
    range_view view = {seen, v->values[s->from[0]],
                       .is_dense = s->function == FN_RESHAPE || seen->rank == 0};
    for (int i = 0; !view.is_dense && i < seen->rank; i++) {
        const int axis = s->function == FN_SLICE ? i : permuted_axis(s, v->shapes, i);
        view.stride[i] = size_between(x, axis + 1, x->rank);
    }
    if (s->function == FN_SLICE) {
        int64_t *stride = &view.stride[step_axes(s, v->shapes).first];
        view.values = ranges_from(view.values, slice_start(s, v->shapes) * *stride);
        *stride *= slice_stride(s, v->shapes);
    }
    return view;
}

static void join(const evaluator *v, const expression_step *s, const tensor_shape *seen, ranges y) {
    const int axis = step_axes(s, v->shapes).first;
    for (int64_t outer = 0; outer < size_between(seen, 0, axis); outer++)
        for (int i = 0; i < 2; i++) {
            const int64_t length = size_between(&v->shapes[s->from[i]], axis, seen->rank);
            copy_ranges(y, ranges_from(v->values[s->from[i]], outer * length), 1, length);
            y = ranges_from(y, length);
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

static void gather(const evaluator *v, const expression_step *s, const tensor_shape *seen,
                   ranges y) {
    const int axis = step_axes(s, v->shapes).first;
    const int last = seen->rank - 1;
    const range_view indices = broadcast_view(v, s->from[1], seen);
    range_view lines = broadcast_view(v, s->from[0], seen);
    const int64_t stride = lines.stride[axis];
    lines.stride[axis] = 0;
    for (int64_t first = 0; first < seen->count; first += seen->size[last]) {
        const int64_t line = view_offset(&lines, first);
        const int64_t index = view_offset(&indices, first);
        for (int64_t i = 0; i < seen->size[last]; i++)
            set_range(y, first + i,
                      gathered(ranges_from(lines.values, line + i * lines.stride[last]), stride,
                               v->shapes[s->from[0]].size[axis],
                               range_at(indices.values, index + i * indices.stride[last])));
    }
}

void move_ranges(const evaluator *v, int place) {
    const expression_step *s = &v->e->steps[place];
    const tensor_shape *seen = &v->shapes[place];
    const ranges y = v->values[place];
    if (s->function == FN_CONCAT || s->function == FN_GATHER) {
        (s->function == FN_CONCAT ? join : gather)(v, s, seen, y);
        return;
    }
    const range_view view = moved_view(v, s, seen);
    const ranges read = view_read(&view, 0, seen->count, y);
    if (read.low != y.low)
        copy_ranges(y, read, 1, seen->count);
}
