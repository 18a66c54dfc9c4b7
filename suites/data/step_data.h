/* The data of an expression's inputs, of any format. */
#ifndef SUITES_DATA_STEP_DATA_H
#define SUITES_DATA_STEP_DATA_H

#include "suites/data/domain.h"

enum { MAX_CONSTANTS = 32 };

typedef struct input_terms {
    pattern_id pattern;
    domain_id domain;
    uint64_t seed;
    uint32_t stream;
    int64_t rows, cols; /* of the whole input, in elements */
    bool is_activation; /* and so gets the directed rows, which weights do not */
    bool has_range;
    double least, most;
    int constant_count;
    double constants[MAX_CONSTANTS]; /* the magnitudes of the expression's numbers */
} input_terms;

/* The window is in elements, and starts on multiples of 32. */
void fill_input(const input_terms *terms, region window, const mxc_tensor *matrix);

#endif
