/* A cast of enclosed values under an fp32 scale, whose blocks may have any size. */
#ifndef REFERENCE_ENCLOSE_FP32_SCALE_H
#define REFERENCE_ENCLOSE_FP32_SCALE_H

#include "reference/define/quantizer.h"
#include "reference/enclose/range.h"

/* Start it zeroed. */
typedef struct block_maximum {
    value_range amax; /* of the elements that need not be NaN */
    bool has_nan;
} block_maximum;

static inline void include_in_maximum(block_maximum *block, value_range value) {
    block->has_nan |= must_be_nan(value);
    if (!must_be_nan(value))
        block->amax = range_max(range_abs(value), block->amax);
}

/* The code of the scale that the centres give. */
uint32_t expected_scale(const quantizer *q, const block_maximum *block);

bool is_possible_scale(const quantizer *q, const block_maximum *block, uint32_t scale);

/* How a block's elements are brought to the values that are rounded. */
typedef struct block_scaling {
    const quantizer *q;
    double factors[3]; /* for each end of the maximum, and its centre */
    double slack;
    float_grid input;
    bool hides_codes;
} block_scaling;

block_scaling scaling_under(const quantizer *q, const block_maximum *block, uint32_t scale);
value_range scaled_range(const block_scaling *scaling, value_range x);

#endif
