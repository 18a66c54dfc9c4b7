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

/* The enclosures of a block's results, side by side. Past `count`, they and its codes are zero. */
typedef struct result_block {
    _Alignas(64) double low[LONGEST_BLOCK], high[LONGEST_BLOCK];
    double centre[LONGEST_BLOCK], radius[LONGEST_BLOCK];
    uint32_t may_reach_plus_inf, may_reach_minus_inf, may_be_nan, signed_zero; /* a bit for each */
    int count;
} result_block;

/* Of enclosures that lie `stride` apart. */
result_block results_from(const enclosure *results, int count, int64_t stride);

typedef struct stored_block {
    uint32_t scale;
    uint32_t codes[LONGEST_BLOCK];
} stored_block;

/* Unlike memcmp, this stays in registers. */
static inline bool same_words(const uint32_t a[LONGEST_BLOCK], const uint32_t b[LONGEST_BLOCK]) {
    uint32_t differences = 0;
    for (int i = 0; i < LONGEST_BLOCK; i++)
        differences |= a[i] ^ b[i];
    return differences == 0;
}

/* What the block's codes are multiplied by. */
static inline double stored_scale(const block_encoding *encoding, const stored_block *stored) {
    return encoding->tables ? encoding->scale_values[stored->scale] * encoding->tensor_scale : 1;
}

/* Before the scale. */
void decode_block(const block_encoding *encoding, const stored_block *stored,
                  double values[LONGEST_BLOCK]);

/* How the centres are stored. */
stored_block block_of_centres(const block_encoding *encoding, const result_block *results);

/* Codes and scales that were judged, and those of them that had more than one right answer. */
typedef struct answer_counts {
    int64_t judged, ambiguous;
} answer_counts;

/*
 * Returns whether the results can be stored like that; if not, replaces what is wrong. It adds to
 * `counts`, unless that is NULL.
 */
bool clamp_to_allowed(const block_encoding *encoding, const result_block *results,
                      stored_block *stored, answer_counts *counts);

#endif
