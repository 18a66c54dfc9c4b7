/*
 * What an operation computes, as a graph of primitives. Nodes come in the order of evaluation.
 * Those up to a matmul have one right value; it and the nodes after it have an enclosure. So has a
 * node that an expression computes.
 */
#ifndef SUITES_GRAPH_GRAPH_H
#define SUITES_GRAPH_GRAPH_H

#include "reference/define/schedule.h"
#include "suites/case/size_rules.h"
#include "suites/data/quant_type.h"

enum { MAX_NODES = 32, MAX_OPERANDS = 3, NOT_STORED = -1 };

/* One side of a matrix: a dimension by its letter, times `size` unless that is 0; or just `size`.
 */
typedef struct extent {
    char dimension;
    int64_t size;
} extent;

/* Whether a node is a matrix of values, one value, or itself a matrix of scales. */
typedef enum node_role { ROLE_VALUES, ROLE_SCALAR, ROLE_SCALES } node_role;

typedef double constant_element(uint32_t parameter, int row, int col);

typedef struct node {
    const struct primitive *primitive;
    const struct node *from[MAX_OPERANDS]; /* its operands; the rest are NULL */
    extent rows, cols;
    quant_type type;
    node_role role;
    int64_t parameter;
    constant_element *element; /* of a constant */
    bool is_enclosed, is_flat;
    int codes, scales; /* its tensors' places in the case, or NOT_STORED */
} node;

typedef struct stored_tensor {
    const char *name;
    const node *holds;
    bool is_output, is_scale;
    const node *replaces; /* the input whose memory an output takes; or NULL */
} stored_tensor;

/* It points into itself, so it is never copied. */
typedef struct graph {
    const test_case *c;
    batch_shape batch;
    int node_count, tensor_count;
    node nodes[MAX_NODES];
    stored_tensor tensors[MAX_TENSORS]; /* inputs first, in the order in which a kernel gets them */
    const node *result;                 /* the last output that is not a scalar */
    const node *product;                /* a matmul or an mma; or NULL */
    const node *matmul;                 /* the same, if it is a matmul */
    const node *counts;                 /* of a grouped case; or NULL */
    const struct program *program;      /* of an operation that a file defines; or NULL */
    size_rules sizes;                   /* that the operation takes */
    bool multiplies;                    /* rows of one input by rows of another */
    bool whole_rows;                    /* a tile has to hold them */
    int64_t col_step;                   /* and to start on a multiple of this */
    double fully_modelled;              /* above this many products, a model covers a sample */
} graph;

static inline bool has_enclosures(const graph *g) {
    return g->matmul || g->program;
}

/* The functions that build one. `shape` is the letters of two dimensions, such as "MK". */
const node *input(graph *g, const char *name, quant_type type, const char *shape);
const node *input_matrix(graph *g, const char *name, quant_type type, extent rows, extent cols);
const node *input_table(graph *g, const char *name, quant_type type, char rows, int64_t cols);
const node *input_scalar(graph *g, const char *name, mxc_format format);
const node *input_scale_bytes(graph *g, const char *name, quant_type type);

/* Adds the scales of an input, if its type has any, as the next input. */
void input_scales(graph *g, const char *name, const node *codes);

/* `scale_name` is used if the node's type has scales. */
void output(graph *g, const char *name, const char *scale_name, const node *value);

const node *transpose(graph *g, const node *x);

/* The largest magnitude in the whole of x, which the inputs' first pass finds. */
const node *amax(graph *g, const node *x);

/* `tensor_amax` is NULL unless the type needs it. */
const node *quantize(graph *g, const node *x, quant_type type, const node *tensor_amax);
const node *dequantize(graph *g, const node *x, mxc_format format, const node *tensor_amax);

/* The same scales in the layout and order of another type. */
const node *swizzle(graph *g, const node *scales, quant_type type);

/* As one conversion instruction gives it. */
const node *convert(graph *g, const node *x, mxc_format format, bool upward);

/* c + a times b transposed, as the instruction of the case's accum gives it. */
const node *mma(graph *g, const node *a, const node *b, const node *c);

/* a times b transposed, and times `alpha` unless that is NULL: a scalar, or one for each row. */
const node *matmul(graph *g, const node *a, const node *b, const node *alpha);

/*
 * Operands of a matmul: each `length` elements of x as a row, and a square matrix to transform them
 * by.
 */
const node *split_rows(graph *g, const node *x, int length);
const node *constant(graph *g, mxc_format format, int length, constant_element *element,
                     uint32_t parameter);

/* The product of the tensor scales that two NVFP4 maxima give. */
const node *tensor_scales(graph *g, const node *a_amax, const node *b_amax);

/* These two take an enclosure. */
const node *round_to(graph *g, const node *x, mxc_format format);
const node *rope(graph *g, const node *x, const node *cosines, const node *sines);

/* Tells generated cases that `build` refuses other sizes. */
void needs_multiple(graph *g, char dimension, int64_t multiple);

/* For the functions above. */
node *graph_add(graph *g, const struct primitive *is, const node *first, quant_type type);

/* The elements of a node that a region of the case involves. */
region node_window(const graph *g, const node *n, region area);

/* The tensors, each with the window of it that `area` involves. */
tensor_list graph_tensors(const graph *g, region area);

gemm_types product_types(const graph *g);

#endif
