/* The data of an expression's inputs, of any format. */
#ifndef SUITES_DATA_STEP_DATA_H
#define SUITES_DATA_STEP_DATA_H

#include "suites/data/domain.h"

enum { MAX_CONSTANTS = 32 };

typedef enum attention_role { NO_ROLE, QUERIES, KEYS, VALUES } attention_role;

/* Where a row of queries, keys or values lies in its sequence, and that sequence's lengths. */
typedef struct token {
    int64_t position, queries, keys;
} token;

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
    attention_role role;
    const token *tokens; /* with a role: one for each row of the window */
} input_terms;

/* Of the patterns from needle to hot. `normal` is a random value for that element. */
double attention_value(const input_terms *t, token own, uint32_t of_row, int64_t col,
                       double normal);

/* The window is in elements, and starts on multiples of 32. */
void fill_input(const input_terms *terms, region window, const mxc_tensor *matrix);

#endif
