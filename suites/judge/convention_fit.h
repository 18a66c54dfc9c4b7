/* Finds the convention that a cast follows, from what it made of some inputs. */
#ifndef SUITES_JUDGE_CONVENTION_FIT_H
#define SUITES_JUDGE_CONVENTION_FIT_H

#include "suites/graph/operation.h"

/* One tile, with its blocks along rows. It owns the matrices. */
typedef struct seen_cast {
    mxc_tensor x, out, scales; /* `out` is a fake quantizer's values, or else codes */
    uint32_t scalar;           /* the amax or the scale that the kernel was given, or gave */
    bool knows_scalar, gave_scalar;
} seen_cast;

seen_cast seen_cast_of(const tile *part, const node *cast, const mxc_tensor *actual);
void seen_cast_free(seen_cast *seen);

/* Elements that differ, with those of ordinary blocks apart. */
typedef struct misfit {
    int64_t ordinary, others, ordinary_scales;
    double example; /* the amax of the least extreme block that has one */
} misfit;

/* Starts from the type's rule and convention, and leaves the best that it finds there. */
misfit fit_convention(quant_type *type, const seen_cast *seen, int count);

section_id section_of(const quant_type *type);

#endif
