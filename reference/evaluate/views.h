/* Ranges in memory, seen as a tensor: cropped, broadcast, permuted or sliced. */
#ifndef REFERENCE_EVALUATE_VIEWS_H
#define REFERENCE_EVALUATE_VIEWS_H

#include "reference/define/expression.h"
#include "reference/evaluate/ranges.h"

typedef struct range_view {
    ranges values;
    tensor_shape shape;
    int64_t stride[MAX_AXES];
} range_view;

/* Row-major. */
range_view dense_view(ranges values, const tensor_shape *shape);
bool is_dense(const range_view *view);

range_view broadcast_view(const range_view *view, const tensor_shape *seen);

/* The same elements in the same order, along as few axes as there can be, and at least one. */
range_view merged_view(const range_view *view);

bool views_equal(const range_view *a, const range_view *b);

/* Where an element, counted row by row, lies in the values. */
int64_t view_offset(const range_view *view, int64_t index);

/* Consecutive elements of a merged view: where they lie, or else copied into `room`. */
ranges view_read(const range_view *view, int64_t first, int64_t count, ranges room);

/* Between equal shapes. `to` may hold points only if `from` does. */
void view_copy(const range_view *to, const range_view *from);

#endif
