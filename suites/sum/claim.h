/* What a sum is held to: the case's `accum`, or else what the kernel declares. */
#ifndef SUITES_SUM_CLAIM_H
#define SUITES_SUM_CLAIM_H

#include "mxcheck/plugin.h"
#include "reference/sum/bound.h"
#include "suites/ops/operation.h"

/* What an operation that sums adds to its descriptor. Its outputs are `d`, and maybe `d_scale`. */
typedef struct summation {
    product_form (*form)(const test_case *c);
    /* For the caller to close. */
    void (*operands)(const chunk *part, operand *a, operand *b);
} summation;

typedef struct claim {
    product_form form;
    bool rounds_once;  /* accum=exact */
    model *candidates; /* those that still fit; the first is in use */
    int candidate_count;
    error_bound bound;
    char *stated; /* in words */
} claim;

/* Whether the case's accum can be applied to its product. */
bool accum_suits(const test_case *c, const product_form *form, error *err);

/* Fails if the declaration is not a valid one. Close the claim either way. */
bool claim_open(claim *held, const test_case *c, mxc_accumulator declared, error *err);
void claim_close(claim *held);

/* What the kernel was held to in the end, for the caller to free. */
char *claim_text(const claim *held);

/* The functions of a descriptor: expected outputs with their bounds, and what went into one. */
void expect_sums(const chunk *part);
char *explain_sum(const chunk *part, int tensor, int64_t row, int64_t col);

/* The tensors that a golden file holds beside the operation's own. */
void add_bounds(const test_case *c, region area, tensor_list *list);

#endif
