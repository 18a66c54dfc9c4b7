/* How the operations' inputs are generated, or read from a file. */
#ifndef SUITES_OPS_INPUTS_H
#define SUITES_OPS_INPUTS_H

#include "suites/data/operands.h"
#include "suites/graph/operation.h"

/* Wide inputs that are cast or transformed, with any maxima and seed. */
input_maker cast_inputs;

/* Inputs that are generated as codes. */
input_maker code_inputs;

input_maker gemm_inputs, proj_rope_inputs;
input_binder bind_x, gemm_bind, proj_rope_bind;

/* A matmul's operands and alpha. Exact data is thinned until its sums fit the type `out`. */
bool product_inputs(input_source *source, const tile *part, const quant_type *out, error *err);

/* A wide matrix, from the first of its sources that is not NULL. */
typedef struct wide_input {
    mxc_format format;
    int64_t rows, cols;
    const tensor_file *file;
    int index;
    const sample_block *block;
    const operand_part *operand;
    const generator *generator;
    uint64_t seed;
    domain_id domain; /* of what is generated */
} wide_input;

bool load_wide(const wide_input *x, region window, const mxc_tensor *matrix, error *err);

/*
 * One pass over the whole of x, for the fp32 bits of the maximum that a cast takes, up to `limit`.
 * If the cast's values are x's own times a constant matrix, `transform` is that; else it is NULL.
 */
bool find_amax(const wide_input *x, uint32_t limit, const node *transform, uint32_t *largest,
               error *err);

/* The tensor of that role whose name has the same layer as the one at `index`; or -1. */
int find_in_layer(const tensor_file *file, int index, const char *role);

/* How much of a tensor's name is its layer's: all up to the last dot or slash. */
int layer_length(const char *name);

/* Whether a tensor of a file has the size that the case needs. */
bool check_extent(const imported_tensor *tensor, const char *name, int64_t rows, int64_t cols,
                  const test_case *c, error *err);

/*
 * For a tensor of a type that cannot be an input: integers are no case, and all else is declined.
 */
void refuse_type(const imported_tensor *tensor, input_binding *outcome);

/* Notes that the case reads that tensor, unless the index is -1. */
void also_reads(input_binding *outcome, int index);

#endif
