/* Works back from the boxes that are wanted to those of every step that they depend on. */
#ifndef REFERENCE_EVALUATE_DEMAND_H
#define REFERENCE_EVALUATE_DEMAND_H

#include "reference/evaluate/evaluator.h"

/* Says which steps run, on which boxes, and until when each is used. */
void plan_run(evaluator *v, const step_box *wanted, int count);

/* Of an operand of a planned step. */
box box_of_operand(const evaluator *v, int place, int which);

typedef struct run_size {
    double bytes;    /* that its steps write, and so about the most that it holds */
    int64_t largest; /* the elements of a step */
} run_size;

run_size size_of_run(const bound_expression *of, const step_box *wanted, int count);

#endif
