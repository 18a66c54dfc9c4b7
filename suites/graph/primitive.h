/* One kind of node. The arithmetic is the reference's; a primitive applies it to a tile. */
#ifndef SUITES_GRAPH_PRIMITIVE_H
#define SUITES_GRAPH_PRIMITIVE_H

#include "suites/graph/tile.h"

struct patch;

/*
 * A primitive has those of these that make sense for it. Rows and columns count from the tile's
 * corner.
 */
typedef struct primitive {
    /* Fills the node's tensors in the tile. */
    void (*evaluate)(const tile *part, const node *n);
    /* Its one value, as fp32 bits. */
    uint32_t (*scalar)(const tile *part, const node *n);
    /* Its value as an operand of a matmul, for the caller to close. */
    operand (*as_operand)(const tile *part, const node *n);
    /* Carries the enclosures of its first operand to its own. */
    void (*enclose)(const tile *part, const node *n, struct patch *values);
    /* Says what an element, or its scale, was computed from; for the caller to free. */
    char *(*explain)(const tile *part, const node *n, position at, bool is_scale);
} primitive;

extern const primitive input_primitive, transpose_primitive, quantize_primitive,
    dequantize_primitive, convert_primitive;

/* The elements of an input, or of its transpose. */
mxc_tensor node_values(const tile *part, const node *n);

/* The stored casts of inputs, in order. Start from NULL; NULL follows the last. */
const node *next_cast(const graph *g, const node *after);

/* Whether the node decodes a cast that is not stored. */
bool is_fake_cast(const node *n);

/* What a cast reads, transposed if need be so that its blocks run along rows. */
mxc_tensor cast_values(const tile *part, const node *cast);

/* A stored node in `matrices`, which are the tile's own or a kernel's outputs for it. */
quant_view node_view(const tile *part, const node *n, const mxc_tensor *matrices);

/* 0 for a NULL node. */
uint32_t node_scalar(const tile *part, const node *n);

/* Of a node that quantizes or dequantizes. */
quantizer node_quantizer(const tile *part, const node *n);

operand stored_operand(const tile *part, const node *n);

/* "x[3,17] = 0x3f80 (1)" for an element of an input or of its transpose; for the caller to free. */
char *describe_value(const tile *part, const node *n, position at);

/* Fills the outputs that have one right value. */
void evaluate_exact_nodes(const tile *part);

/* Whether that place of an output tensor only pads an odd length or a tiled layout. */
bool is_padding(const tile *part, int tensor, position at);

/* What an element of an output tensor was computed from, for the caller to free. */
char *explain_output(const tile *part, int tensor, position at);

/* The expected scale of an element of an output tensor, or 1 if it has none. */
double scale_of_code(const tile *part, int tensor, position at);

#endif
