/* What a definition that attends needs of its data: roles, sequences and pages. */
#ifndef SUITES_OPS_ATTENTION_INPUTS_H
#define SUITES_OPS_ATTENTION_INPUTS_H

#include "suites/data/step_data.h"
#include "suites/graph/program.h"

typedef struct attention_layout {
    int inputs[VALUES + 1]; /* the place of each role's input, or -1 */
    int q_start, k_start, page_table;
    int64_t queries, keys, sequences, page, pages;
    uint32_t salt;
    const program *p;
    const tensor_shape *shapes;
} attention_layout;

/* It borrows the shapes, which are the whole case's. Without attention, no input has a role. */
attention_layout attention_layout_of(const program *p, const tensor_shape *shapes, uint64_t seed);
attention_role role_of(const attention_layout *a, int input);

/* One for each row of the window, for the caller to free. An unused slot has a position of -1. */
token *tokens_of(const attention_layout *a, attention_role role, region window);

/* Fills the input if it holds the starts of sequences or a page table, and says whether it does. */
bool fill_structure(const attention_layout *a, int input, const mxc_tensor *matrix);

#endif
