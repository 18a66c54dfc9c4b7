/* How each kind of step gets the values of the box that is planned for it. */
#ifndef REFERENCE_EVALUATE_STEPS_H
#define REFERENCE_EVALUATE_STEPS_H

#include "reference/evaluate/evaluator.h"

/* With the other steps whose root it is. */
void run_pointwise(evaluator *v, int root);

void run_fold(evaluator *v, int place);
void run_move(evaluator *v, int place);
void run_source(evaluator *v, int place);

/* The share that another term loses if it starts in this sum's, or product's, accumulator. */
double starting_share(const evaluator *v, int place);

#endif
