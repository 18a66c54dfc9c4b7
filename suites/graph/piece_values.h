/* Evaluates a program on pieces of a tile, with as many threads as memory allows. */
#ifndef SUITES_GRAPH_PIECE_VALUES_H
#define SUITES_GRAPH_PIECE_VALUES_H

#include "reference/evaluate/parts.h"
#include "suites/graph/blocks.h"
#include "suites/graph/program.h"

bound_expression bind_to_tile(const expression *e, const arithmetic *how, const tile *part);

typedef struct piece_values {
    const tile *part;
    const program *p;
    bound_expression bound;
    int threads; /* that may each evaluate a piece at once */
    int team;    /* the threads that each of those has for its parts */
    evaluator *evaluators;
    bool is_in_parts;
    part_plan plans[MAX_OUTPUTS];
    int64_t room[MAX_OUTPUTS]; /* the elements of each output in a piece */
    double **results;          /* of each thread, if pieces are computed in parts */
} piece_values;

/* For that many pieces, none larger than the first. Pieces count from the tile's corner. */
void piece_values_open(piece_values *values, const tile *part, const program *p,
                       const arithmetic *how, region first, int64_t pieces);
void piece_values_close(piece_values *values);

/* Each output's window lasts until that thread's next piece. False if MPFR differs on a sample. */
bool evaluate_piece(piece_values *values, int thread, region piece, uint32_t salt,
                    enclosed_window windows[MAX_OUTPUTS]);

#endif
