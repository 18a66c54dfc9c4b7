/* Reads a step's ranges in the order of another shape: broadcast, permuted or sliced. */
#ifndef REFERENCE_EVALUATE_VIEWS_H
#define REFERENCE_EVALUATE_VIEWS_H

#include "reference/evaluate/evaluator.h"

typedef struct range_view {
    const tensor_shape *seen; /* the shape that it is read as */
    ranges values;
    int64_t stride[MAX_AXES];
    bool is_dense;
} range_view;

range_view broadcast_view(const evaluator *v, int place, const tensor_shape *seen);

/* Where an element of the seen shape lies in the values. */
int64_t view_offset(const range_view *view, int64_t index);

/* Consecutive elements: where they lie, or else copied into `room`. */
ranges view_read(const range_view *view, int64_t first, int64_t count, ranges room);

/* Fills the values of a step that only moves elements. */
void move_ranges(const evaluator *v, int place);

#endif
