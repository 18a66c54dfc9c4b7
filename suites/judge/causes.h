/* The other conventions and the known faults of a cast, each as a test on one block. */
#ifndef SUITES_JUDGE_CAUSES_H
#define SUITES_JUDGE_CAUSES_H

#include "reference/enclose/codes.h"
#include "reference/fast/bulk.h"
#include "suites/data/quant_type.h"

typedef struct seen_block {
    int count;
    uint32_t x[MXC_MX_BLOCK]; /* fp32 bits */
    uint32_t amax;            /* NaN counted */
    stored_block expected, actual;
    uint32_t transposed_scale; /* what would be here if the scales were stored transposed */
} seen_block;

/* Those before `any`. The others are too many to try on every block; `habits` finds them. */
enum { TRIED_CONVENTIONS = CONVENTION_ANY };

/* What the tests need to know of the cast. */
typedef struct cast_facts {
    quantizer q;
    cast_tables by_rule[RULE_COUNT], by_convention[TRIED_CONVENTIONS];
    const cast_tables *own;
    const double *values;
    float_grid grid;
    double factors[256];
} cast_facts;

void cast_facts_open(cast_facts *facts, const quant_type *type, uint32_t tensor_amax);

typedef struct cause {
    const char *text;
    /* Whether the cause gives the actual block. */
    bool (*fits)(const cast_facts *facts, const seen_block *block, int parameter);
    int parameter;
    bool predicts; /* every block, so that a right one can contradict it */
} cause;

/* The rules come first, then the conventions, then the faults. A NULL text ends the list. */
const cause *all_causes(void);

bool blocks_agree(const cast_facts *facts, int count, const stored_block *a, const stored_block *b);

#endif
