/*
 * What a golden file holds for a tile: its right outputs, and for a sum the bounds on what passes.
 */
#ifndef SUITES_GRAPH_EXPECTED_H
#define SUITES_GRAPH_EXPECTED_H

#include "suites/graph/tile.h"

/* The tensors that it holds beside the operation's own. */
void add_bounds(const graph *g, region area, tensor_list *list);

void fill_expected(const tile *part);

/* The outputs of the tile's program, or of a mutant of it, in matrices like the tile's. */
void expect_program(const tile *part, const struct program *p, const mxc_tensor *matrices);

#endif
