/* Which elements of its operands a step needs, for some of its own. */
#ifndef REFERENCE_EVALUATE_BOXES_H
#define REFERENCE_EVALUATE_BOXES_H

#include "reference/define/expression.h"

/* Consecutive indices along each axis of a step. */
typedef struct box {
    int64_t first[MAX_AXES];
    tensor_shape shape;
} box;

static inline box whole_box(const tensor_shape *shape) {
    return (box){.shape = *shape};
}

void box_set_axis(box *b, int axis, int64_t first, int64_t size);
bool boxes_equal(const box *a, const box *b);

/* Makes it the least box that holds both. */
void box_include(box *b, const box *other);

/* What is read of a tensor of that shape, when it is broadcast. */
box broadcast_box(const box *b, const tensor_shape *shape);

/* The least box with the wanted one in it that the step at `place` can compute on its own. */
box computable_box(const expression *e, const tensor_shape *shapes, int place, const box *wanted);

/* For a computable box of the step. It may be empty. */
box operand_box(const expression_step *s, const tensor_shape *shapes, const tensor_shape *whole,
                const box *own, int which);

#endif
