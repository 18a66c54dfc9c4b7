/* What a sum is held to: the case's `accum`, or else what the kernel declares. */
#ifndef SUITES_GRAPH_ACCUM_SPEC_H
#define SUITES_GRAPH_ACCUM_SPEC_H

#include "mxcheck/plugin.h"
#include "reference/enclose/bound.h"
#include "reference/enclose/sum_range.h"
#include "suites/graph/graph.h"

typedef struct accum_spec {
    gemm_types types;
    bool rounds_once;  /* accum=exact */
    model *candidates; /* those that still fit; the first is in use */
    int candidate_count;
    error_bound bound;
    arithmetic how; /* of an expression */
    char *stated;   /* in words */
} accum_spec;

/* Whether the graph's product is within the limits, and the case's accum can be applied to it. */
bool check_product(const graph *g, error *err);

/* The one that the accum of a case of mma names. */
bool instruction_model(const graph *g, mma_model *mma, error *err);

/* Fails if the declaration is not a valid one. Close it either way. */
bool accum_open(accum_spec *accum, const graph *g, mxc_accumulator declared, error *err);
void accum_close(accum_spec *accum);

/* What a defined operation is held to where there is no kernel to ask. */
arithmetic case_arithmetic(const test_case *c);

/* What the kernel was held to in the end, for the caller to free. */
char *accum_text(const accum_spec *accum);

#endif
