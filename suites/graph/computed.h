/* The nodes that a program computes, and a walk over their enclosures in a tile. */
#ifndef SUITES_GRAPH_COMPUTED_H
#define SUITES_GRAPH_COMPUTED_H

#include "suites/graph/accum_spec.h"
#include "suites/graph/blocks.h"
#include "suites/graph/pieces.h"

/* The value of one of the program's tensors, before it is stored. */
node *computed(graph *g, int tensor, extent rows, extent cols);

typedef struct computed_walk {
    const tile *part;
    const program *p; /* the tile's, or a mutant of it */
    arithmetic how;
    /*
     * An fp32 scale is the one in `given`, if there is such and it is possible, and else the
     * centres'. It is stored in `expected`, unless that is NULL, and its values are then divided by
     * it.
     */
    const mxc_tensor *given, *expected;
    /* It is called on any thread, and ends the walk by returning false. */
    bool (*visit)(const struct computed_walk *walk, const enclosed_output *out,
                  const enclosed_window *values, int64_t piece);
    /* Or NULL. It gets the first output's values as they are before any scale. */
    void (*visit_first)(const tile *part, const enclosed_output *out,
                        const enclosed_window *values);
    void *context;
    const region *only; /* a piece to take in place of the whole tile; or NULL */
    uint32_t salt;      /* unless it is 0, a sample is compared with MPFR */
} computed_walk;

int64_t piece_count(const tile *part);

/* False if a visit ended it, MPFR differs, or a given scale is impossible and none is expected. */
bool walk_outputs(const computed_walk *walk);

/* Whether it allows those outputs, in one piece or with NULL in all of the tile. */
bool program_allows(const tile *part, const program *p, const arithmetic *how,
                    const mxc_tensor *matrices, const region *piece);

/* How many outputs of a piece may be anything at all. */
int64_t free_outputs(const tile *part, const program *p, const arithmetic *how,
                     const region *piece);

/* The smallest that holds an element of a node. */
region piece_holding(const tile *part, const node *n, position at);

#endif
