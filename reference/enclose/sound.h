/* What a sound quantizer may make of a block, whatever its habits; and how bad anything else is. */
#ifndef REFERENCE_ENCLOSE_SOUND_H
#define REFERENCE_ENCLOSE_SOUND_H

#include "common/grade.h"
#include "reference/define/format.h"

/* Made from one thread. */
typedef struct scale_terms {
    float_grid grid; /* of the elements */
    mxc_format scale;
    double tensor_scale; /* of two-level NVFP4; else 1 */
    bool is_given;       /* the one scale is `tensor_scale` */
} scale_terms;

/* The most that any known rule does to one block. */
typedef struct block_terms {
    float_grid grid;
    double amax;      /* of its finite elements */
    double least_top; /* the least at which a rule clips */
    double coarsest;  /* the largest scale that a rule gives */
    double slack;     /* the relative error of scaling an element */
    bool has_nan, has_inf;
} block_terms;

/* The two maxima are the same where the block's values are known exactly. */
block_terms terms_for(const scale_terms *terms, double least_amax, double most_amax);

/* Whether a scale clips no more than a known rule does, and is no coarser than one. */
bool is_known_scale(const block_terms *block, double scale);

/* Of x, stored as a code of that value under that scale. It is GRADE_EQUALLY_NEAR at best. */
grade grade_code(const block_terms *block, double x, double code, double scale);

/* The same where only the decoded values of a block are seen, rounded to the grid `out`. */
grade grade_decoded(const scale_terms *terms, const block_terms *block, const float_grid *out,
                    const double *x, const double *y, int64_t count, int64_t *worst);

/*
 * Of a value on the grid `out`, for an exact one that may be off by `slack` of itself before it is
 * rounded. An error above `typical` / 64, and above two steps, loses the value.
 */
grade grade_rounded(const float_grid *out, double exact, double value, double slack,
                    double typical);

/* Whether OFP8's mode without saturation turns `exact` into that NaN or Inf. */
bool is_overflow(mxc_format format, double exact, double value);

/* Scaling by a formula takes up to 8 roundings to fp32 of 2^-24, or 4 and a 2-ULP division. */
#define FORMULA_SLACK 0x1p-21

#endif
