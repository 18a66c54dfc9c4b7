/* The weights that an attention kernel can give to the keys of one row. weights.c has the proof. */
#ifndef REFERENCE_ENCLOSE_WEIGHTS_H
#define REFERENCE_ENCLOSE_WEIGHTS_H

#include "reference/enclose/range_array.h"

typedef struct weight_rules {
    float_grid grid; /* that each weight may be rounded to */
    /* What the largest weight so far is when it is rounded; 0 if that may be any value from 1 /
     * sum. */
    double top;
    bool is_fast;
} weight_rules;

/* Each as a multiple of the top key's. */
void weigh_row(const weight_rules *rules, ranges logits, int64_t count, ranges weights);

#endif
