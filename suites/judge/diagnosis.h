/* Says what explains all of a case's differences, or else where they lie. */
#ifndef SUITES_JUDGE_DIAGNOSIS_H
#define SUITES_JUDGE_DIAGNOSIS_H

#include "suites/graph/operation.h"

#define NO_KNOWN_CAUSE "no known cause explains the differences"

enum { MAX_BLOCK_KINDS = 32 };

/* Wrong blocks that the same causes fit. */
typedef struct block_kind {
    uint32_t fitting; /* a set of causes */
    int64_t count;
    sample_block sample;
} block_kind;

/* Start it zeroed. */
typedef struct evidence {
    int kind_count;
    block_kind kinds[MAX_BLOCK_KINDS];
    uint32_t contradicted;
    bool incomplete;        /* there were more kinds, or differences outside any block */
    bool has_normal_block;  /* among the wrong ones */
    bool has_rivals;        /* so the text below names several */
    const char *sole_cause; /* interned; `incomplete` if some tile has another, or none */
} evidence;

/* For a tile with differences. Does nothing unless it is of a product, or an MX or NVFP4 cast. */
void gather_evidence(evidence *seen, const tile *part, const mxc_tensor *actual);

void diagnose(const evidence *seen, case_result *result);

#endif
