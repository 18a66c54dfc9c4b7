#include "reference/evaluate/views.h"

range_view dense_view(ranges values, const tensor_shape *shape) {
    range_view view = {values, *shape, {0}};
    for (int i = 0; i < shape->rank; i++)
        view.stride[i] = size_between(shape, i + 1, shape->rank);
    return view;
}

bool is_dense(const range_view *view) {
    const range_view merged = merged_view(view);
    return view->shape.count <= 1 || (merged.shape.rank == 1 && merged.stride[0] == 1);
}

range_view broadcast_view(const range_view *view, const tensor_shape *seen) {
    range_view spread = {view->values, *seen, {0}};
    for (int i = 0, axis = seen->rank - view->shape.rank; i < view->shape.rank; i++, axis++)
        spread.stride[axis] = view->shape.size[i] == 1 ? 0 : view->stride[i];
    return spread;
}

range_view merged_view(const range_view *view) {
    range_view merged = {view->values, {.size = {1}, .count = view->shape.count}, {0}};
    int last = 0;
    for (int i = 0; i < view->shape.rank; i++) {
        const int64_t size = view->shape.size[i];
        if (size == 1)
            continue;
        if (merged.shape.size[last] != 1 && merged.stride[last] != size * view->stride[i])
            merged.shape.size[++last] = 1;
        merged.shape.size[last] *= size;
        merged.stride[last] = view->stride[i];
    }
    merged.shape.rank = last + 1;
    return merged;
}

bool views_equal(const range_view *a, const range_view *b) {
    bool are_equal = a->values.centre == b->values.centre && a->shape.rank == b->shape.rank;
    for (int i = 0; are_equal && i < a->shape.rank; i++)
        are_equal = a->shape.size[i] == b->shape.size[i] && a->stride[i] == b->stride[i];
    return are_equal;
}

int64_t view_offset(const range_view *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->shape.rank - 1; axis > 0; axis--) {
        offset += index % view->shape.size[axis] * view->stride[axis];
        index /= view->shape.size[axis];
    }
    return offset + index * view->stride[0];
}

ranges view_read(const range_view *view, int64_t first, int64_t count, ranges room) {
    const int last = view->shape.rank - 1;
    const int64_t width = view->shape.size[last];
    room = are_points(view->values) ? points_at(room.centre) : room;
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const ranges from = ranges_from(view->values, view_offset(view, first + done));
        length = last ? min64(width - (first + done) % width, count - done) : count;
        if (length == count && view->stride[last] == 1)
            return from;
        copy_ranges(ranges_from(room, done), 1, from, view->stride[last], length);
    }
    return room;
}

void view_copy(const range_view *to, const range_view *from) {
    const int last = (int)max64(to->shape.rank - 1, 0);
    const int64_t width = size_between(&to->shape, last, to->shape.rank);
    for (int64_t first = 0; first < to->shape.count; first += width)
        copy_ranges(ranges_from(to->values, view_offset(to, first)), to->stride[last],
                    ranges_from(from->values, view_offset(from, first)), from->stride[last], width);
}
