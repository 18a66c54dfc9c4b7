/* A case is worked through in tiles, so that one of any size fits in memory. */
#ifndef SUITES_GRAPH_TILE_H
#define SUITES_GRAPH_TILE_H

#include "golden/import.h"
#include "reports/result.h"
#include "suites/data/pattern.h"
#include "suites/graph/graph.h"

/*
 * Tiles start on multiples of TILE_STEP both ways. Along an axis that is cast, they start on
 * multiples of LAYOUT_STEP, to hold whole tiles of any scale layout.
 */
enum { TILE_STEP = 128, LAYOUT_STEP = 256 };

region usual_tile_shape(region area);
int64_t case_tile_count(const graph *g, region area);
region case_tile_area(const graph *g, region area, int64_t index);

/* Where a case's inputs come from, and what has to be known before its first tile. */
typedef struct input_source {
    uint64_t seed;
    const tensor_file *file; /* or NULL, for generated data */
    int index;
    const sample_block *block; /* or NULL */
    bool prepared;
    /* Of x, or of a product's two operands. */
    generator generators[2];
    uint32_t tensor_amax[2];
} input_source;

void source_close(input_source *source);

/* A region of a case, with its inputs and its expected outputs as dense row-major matrices. */
typedef struct tile {
    const test_case *c; /* in a grouped case, that has the rows of this tile's group alone */
    const graph *graph;
    region area;
    tensor_list tensors;
    mxc_tensor matrix[MAX_TENSORS];
    const tensor_list *whole; /* the case's tensors, in the same order */
    int group;
    const input_source *source;
    const struct arithmetic *how;        /* that its program is being judged by */
    const struct evaluation *evaluation; /* of its sums, while they are being judged */
} tile;

/* The index of a tensor, or -1. */
int tile_find(const tile *part, const char *name);

/* Its matrix, or NULL. */
const mxc_tensor *tile_matrix(const tile *part, const char *name);

/* "0x3f80 (1)", for the caller to free. */
char *describe_code(mxc_format format, uint32_t code);

/* An element of a tensor, with packed pairs taken apart. */
uint32_t tensor_element(const tensor_spec *spec, const mxc_tensor *matrix, int64_t row,
                        int64_t col);

/* "x[3,17]", in the whole tensor, for an element of a tile's tensor; for the caller to free. */
char *describe_place(const tile *part, int tensor, int64_t row, int64_t col);

/* "x[3,17] = 0x3f80 (1)", likewise. */
char *describe_element(const tile *part, int tensor, int64_t row, int64_t col);

#endif
