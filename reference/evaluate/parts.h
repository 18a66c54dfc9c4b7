/*
 * A box of an output that depends on too much to hold at once is computed in parts, such as some
 * queries of one head.
 */
#ifndef REFERENCE_EVALUATE_PARTS_H
#define REFERENCE_EVALUATE_PARTS_H

#include "reference/evaluate/demand.h"

typedef struct part_plan {
    tensor_shape shape;
    int fastest_axis; /* along which neighbours share the most */
    run_size size;
} part_plan;

part_plan plan_parts(const bound_expression *of, const step_box *wanted);
int64_t part_count(const part_plan *plan, const box *whole);

/* As evaluator_run, with a thread for each evaluator. The result is dense. */
bool evaluate_in_parts(evaluator *team, int team_size, const step_box *wanted,
                       const part_plan *plan, uint32_t salt, ranges result);

#endif
