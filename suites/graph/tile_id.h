/* The tiles that a case is worked through in: of all of it, or of each of its groups. */
#ifndef SUITES_GRAPH_TILE_ID_H
#define SUITES_GRAPH_TILE_ID_H

#include "suites/graph/operation.h"

typedef struct tile_id {
    region area; /* within its group */
    int group;   /* or its matrix in a batch */
    /*
     * Unused rows follow each group. They hold poison, are not judged, and come in this many tiles.
     */
    int64_t masked_shares;
    int64_t share; /* which of those this is */
} tile_id;

typedef struct tile_ids {
    int64_t count;
    tile_id *items; /* for the caller to free */
} tile_ids;

tile_ids tile_ids_of(const graph *g, region area);
bool same_tile(const tile_id *a, const tile_id *b);

/* Those that `area` involves; in a grouped case, those of all groups together. */
tensor_list listed_tensors(const graph *g, region area, bool with_bounds);

/* Their windows are those in the whole case's tensors. */
tensor_list tile_tensors(const graph *g, const tile_id *part, bool with_bounds);

#endif
