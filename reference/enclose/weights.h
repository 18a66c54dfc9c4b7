/* The weights that an attention kernel can give to the keys of one row. weights.c has the proof. */
#ifndef REFERENCE_ENCLOSE_WEIGHTS_H
#define REFERENCE_ENCLOSE_WEIGHTS_H

#include "reference/enclose/range.h"

typedef struct weight_rules {
    float_grid grid; /* that each weight may be rounded to */
    /* What the largest weight so far is when it is rounded; 0 if that may be any value from 1 /
     * sum. */
    double top;
    bool is_fast;
} weight_rules;

/* What the weights of a row depend on, beside each one's own logit. */
typedef struct logit_row {
    value_range top; /* the logit with the largest centre */
    int64_t top_index;
    double runner_up;    /* the most that any other can be */
    double keys, rivals; /* how many are not masked, and how many others may pass the top */
    double slack, underflow;
} logit_row;

logit_row survey_logits(const weight_rules *rules, const double *low, const double *high,
                        const double *centre, int64_t count);

/* As a multiple of the top key's. */
value_range weight_range(const weight_rules *rules, const logit_row *row, value_range logit,
                         bool is_top);

#endif
