/* From the values that results may have, to the codes and scales that they may be stored as. */
#ifndef REFERENCE_ENCLOSE_CODES_H
#define REFERENCE_ENCLOSE_CODES_H

#include "reference/enclose/interval.h"
#include "reference/fast/tables.h"

enum { LONGEST_BLOCK = MXC_MX_BLOCK };

/* How results are stored. With no scales, a block is just that many results side by side. */
typedef struct block_encoding {
    mxc_format format;
    int block_length;
    float_grid grid;
    const double *values, *scale_values;
    double tensor_scale;       /* of two-level NVFP4; else 1 */
    const cast_tables *tables; /* NULL with no scales */
    mxc_format scale;
    bool accepts_any, keeps_specials; /* in its elements, or as a large scale */
} block_encoding;

/* Call these from one thread. The second lasts as long as tables_for(q) does. */
block_encoding plain_encoding(mxc_format format);
block_encoding scaled_encoding(const quantizer *q);

typedef struct stored_block {
    uint32_t scale;
    uint32_t codes[LONGEST_BLOCK];
} stored_block;

/* What the block's codes are multiplied by. */
static inline double stored_scale(const block_encoding *encoding, const stored_block *stored) {
    return encoding->tables ? encoding->scale_values[stored->scale] * encoding->tensor_scale : 1;
}

/* How the centres are stored. */
stored_block block_of_centres(const block_encoding *encoding, const enclosure *results, int count);

/* Codes and scales that were judged, and those of them that had more than one right answer. */
typedef struct answer_counts {
    int64_t judged, ambiguous;
} answer_counts;

/*
 * Returns whether the results can be stored like that; if not, replaces what is wrong. With block
 * scales, it adds to `counts`, unless that is NULL.
 */
bool clamp_to_allowed(const block_encoding *encoding, const enclosure *results, int count,
                      stored_block *stored, answer_counts *counts);

#endif
