#include "reference/evaluate/boxes.h"

#include "common/util.h"

void box_set_axis(box *b, int axis, int64_t first, int64_t size) {
    b->first[axis] = first;
    b->shape.size[axis] = size;
    b->shape.count = size_between(&b->shape, 0, b->shape.rank);
}

bool boxes_equal(const box *a, const box *b) {
    bool are_equal = a->shape.count == b->shape.count;
    for (int i = 0; i < a->shape.rank; i++)
        are_equal &= a->first[i] == b->first[i] && a->shape.size[i] == b->shape.size[i];
    return are_equal;
}

void box_include(box *b, const box *other) {
    for (int i = 0; i < b->shape.rank; i++) {
        const int64_t first = min64(b->first[i], other->first[i]);
        const int64_t end =
            max64(b->first[i] + b->shape.size[i], other->first[i] + other->shape.size[i]);
        box_set_axis(b, i, first, end - first);
    }
}

box broadcast_box(const box *b, const tensor_shape *shape) {
    box read = whole_box(shape);
    for (int i = 0, axis = b->shape.rank - shape->rank; i < shape->rank; i++, axis++)
        if (shape->size[i] != 1)
            box_set_axis(&read, i, b->first[axis], b->shape.size[axis]);
    return read;
}

/* Gives those axes the least box that holds two of their places, which are counted row by row. */
static void cover(box *b, const tensor_shape *whole, axis_range axes, int64_t least, int64_t most) {
    for (int i = axes.first; i <= axes.last; i++) {
        const int64_t inner = size_between(whole, i + 1, axes.last + 1);
        box_set_axis(b, i, least / inner, most / inner - least / inner + 1);
        if (least / inner != most / inner)
            return;
        least %= inner;
        most %= inner;
    }
}

/* The two shapes fall into groups of axes with equal sizes, each of which is covered apart. */
static box reshaped_box(const box *b, const tensor_shape *from, const tensor_shape *to) {
    box covering = whole_box(to);
    for (int own = 0, other = 0; own < from->rank; own++) {
        int64_t size = 1;
        int64_t other_size = 1;
        int64_t least = 0;
        int64_t most = 0;
        const int first = other;
        for (;; own++) {
            size *= from->size[own];
            least = least * from->size[own] + b->first[own];
            most = most * from->size[own] + b->first[own] + b->shape.size[own] - 1;
            while (other_size < size)
                other_size *= to->size[other++];
            if (other_size == size)
                break;
        }
        cover(&covering, to, (axis_range){first, other - 1}, least, most);
    }
    return covering;
}

box computable_box(const expression *e, const tensor_shape *shapes, int place, const box *wanted) {
    const expression_step *s = &e->steps[place];
    const tensor_shape *whole = &shapes[place];
    box own = *wanted;
    if (s->function == FN_WEIGHTS && whole->rank > 0)
        box_set_axis(&own, whole->rank - 1, 0, whole->size[whole->rank - 1]);
    while (s->function == FN_RESHAPE) {
        const box source = reshaped_box(&own, whole, &shapes[s->from[0]]);
        if (source.shape.count == own.shape.count)
            break;
        own = reshaped_box(&source, &shapes[s->from[0]], whole);
    }
    return own;
}

static box with_whole_axes(const box *own, const tensor_shape *x, axis_range axes) {
    box read = broadcast_box(own, x);
    for (int i = axes.first; i <= axes.last; i++)
        box_set_axis(&read, i, 0, x->size[i]);
    return read;
}

static box permuted_box(const expression_step *s, const tensor_shape *shapes, const box *own) {
    box read = *own;
    for (int i = 0; i < own->shape.rank; i++)
        box_set_axis(&read, permuted_axis(s, shapes, i), own->first[i], own->shape.size[i]);
    return read;
}

static box sliced_box(const expression_step *s, const tensor_shape *shapes, const box *own) {
    const int axis = step_axes(s, shapes).first;
    const int64_t stride = slice_stride(s, shapes);
    box read = *own;
    box_set_axis(&read, axis, slice_start(s, shapes) + own->first[axis] * stride,
                 (own->shape.size[axis] - 1) * stride + 1);
    return read;
}

static box joined_box(const expression_step *s, const tensor_shape *shapes, const box *own,
                      int which) {
    const int axis = step_axes(s, shapes).first;
    const int64_t first = own->first[axis] - (which ? shapes[s->from[0]].size[axis] : 0);
    const int64_t end = min64(first + own->shape.size[axis], shapes[s->from[which]].size[axis]);
    box read = *own;
    box_set_axis(&read, axis, max64(first, 0), max64(end - max64(first, 0), 0));
    return read;
}

box operand_box(const expression_step *s, const tensor_shape *shapes, const tensor_shape *whole,
                const box *own, int which) {
    const tensor_shape *x = &shapes[s->from[which]];
    if (is_pointwise(s->function) || s->function == FN_EXPAND ||
        (s->function == FN_GATHER && which == 1))
        return broadcast_box(own, x);
    switch (s->function) {
    case FN_MATMUL:
        return with_whole_axes(own, x, (axis_range){x->rank - 1 - which, x->rank - 1 - which});
    case FN_RESHAPE:
        return reshaped_box(own, whole, x);
    case FN_PERMUTE:
    case FN_TRANSPOSE:
        return permuted_box(s, shapes, own);
    case FN_SLICE:
        return sliced_box(s, shapes, own);
    case FN_CONCAT:
        return joined_box(s, shapes, own, which);
    case FN_WEIGHTS:
        return *own;
    default:
        return with_whole_axes(own, x, step_axes(s, shapes));
    }
}
