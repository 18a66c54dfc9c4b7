/* Where the blocks of a tile's enclosed outputs are, and how they are stored. */
#ifndef SUITES_GRAPH_BLOCKS_H
#define SUITES_GRAPH_BLOCKS_H

#include "reference/enclose/codes.h"
#include "reference/enclose/range_array.h"
#include "suites/graph/tile.h"

enum { PATCH_ROWS = LONGEST_BLOCK, PATCH_COLS = 2 * LONGEST_BLOCK };

/* Part of a tile that holds whole blocks along either axis. */
typedef struct patch {
    region area;
    enclosure value[PATCH_ROWS][PATCH_COLS];
} patch;

/* A stored cast of the enclosed values. */
typedef struct enclosed_output {
    const node *cast;
    block_encoding encoding;
} enclosed_output;

/* Returns how many there are. */
int enclosed_outputs_of(const tile *part, enclosed_output outputs[MAX_TENSORS]);

/* Rows and columns count from the tile's corner, and are exchanged for a column-wise output. */
typedef struct enclosed_block {
    result_block results;
    int64_t row, start;
} enclosed_block;

/* The enclosures of a window of an output: a patch of sums, or else dense ranges. */
typedef struct enclosed_window {
    region area;
    const patch *sums;
    ranges values;
} enclosed_window;

static inline enclosed_window patch_window(const patch *sums) {
    return (enclosed_window){sums->area, .sums = sums};
}

/* Moves to the next block, or with a count of 0 to the first. False if there is none. */
bool next_block(const enclosed_output *out, const enclosed_window *window, enclosed_block *block);

/* `matrices` are a tile's, or a kernel's outputs for it. */
quant_view output_view(const enclosed_output *out, const mxc_tensor *matrices);
stored_block block_load(const quant_view *view, const enclosed_block *block);
void block_store(const quant_view *view, const enclosed_block *block, const stored_block *stored);

/* Stores what the centres give. */
void store_centres(const enclosed_output *out, const enclosed_window *window,
                   const mxc_tensor *matrices);

bool window_allows(const enclosed_output *out, const enclosed_window *window,
                   const mxc_tensor *matrices);

/* The unit of storage that holds an element of the block. */
position block_unit(const enclosed_output *out, const enclosed_block *block, int element);

#endif
