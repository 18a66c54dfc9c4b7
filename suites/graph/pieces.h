/*
 * A tile of a program's case is the same program at smaller sizes. It is judged in pieces, which
 * hold whole blocks of every output, and fit a core's cache if they can.
 */
#ifndef SUITES_GRAPH_PIECES_H
#define SUITES_GRAPH_PIECES_H

#include "suites/graph/program.h"

region program_tile_shape(const graph *g, region area);
region piece_shape(const graph *g, region area);
region smallest_piece_shape(const graph *g, region area);

/* The elements of the largest step, for a piece of that shape. */
int64_t piece_footprint(const graph *g, region size);

/* For a case whose smallest piece, or tile, does not fit in memory. */
bool check_pieces(const graph *g, error *err);

/* The variables of a part of the case. */
void piece_variables(const test_case *c, region piece, int64_t variables[MAX_VARIABLES]);

#endif
