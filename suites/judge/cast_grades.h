/* Grades a cast block by block, beside its input. */
#ifndef SUITES_JUDGE_CAST_GRADES_H
#define SUITES_JUDGE_CAST_GRADES_H

#include "suites/graph/operation.h"

/* One element that differs. */
typedef struct difference {
    grade grade;
    double extremity; /* as in `harm` */
    position at;      /* in its tensor */
    double value, expected;
    sample_block block;
    unsigned signs; /* as in `harm` */
} difference;

/* Keeps the worse, then the less extreme, then the earlier, so threads may come in any order. */
void keep_worse(difference *kept, const difference *other);

static inline double extremity_of(double magnitude) {
    enum { NOT_FINITE = 1000 };
    return !isfinite(magnitude) ? NOT_FINITE : magnitude == 0 ? 0 : fabs(log2(fabs(magnitude)));
}

/* If just one sign was shared by every block of the worst grade, what it says; else NULL. */
const char *cause_of_signs(unsigned signs);

/* For a cast of an input, or for a fake quantizer's output. */
difference grade_cast(const tile *part, const node *n, const mxc_tensor *actual);

#endif
