/* Where the blocks of a tile's enclosed outputs are, and how they are stored. */
#ifndef SUITES_GRAPH_BLOCKS_H
#define SUITES_GRAPH_BLOCKS_H

#include "reference/enclose/codes.h"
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
    int64_t row, start;
    int count;
    enclosure values[LONGEST_BLOCK];
} enclosed_block;

int patch_block_count(const enclosed_output *out, const patch *values);
enclosed_block patch_block_at(const enclosed_output *out, const patch *values, int index);

/* `matrices` are a tile's, or a kernel's outputs for it. */
stored_block block_load(const enclosed_output *out, const mxc_tensor *matrices,
                        const enclosed_block *block);
void block_store(const enclosed_output *out, const mxc_tensor *matrices,
                 const enclosed_block *block, const stored_block *stored);

/* Stores what the centres of a patch give. */
void store_centres(const enclosed_output *out, const patch *values, const mxc_tensor *matrices);

/* The unit of storage that holds an element of the block. */
position block_unit(const enclosed_output *out, const enclosed_block *block, int element);

#endif
