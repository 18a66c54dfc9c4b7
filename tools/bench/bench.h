/* The measurements behind `mxcheck bench`. The method is in docs/performance.md. */
#ifndef TOOLS_BENCH_BENCH_H
#define TOOLS_BENCH_BENCH_H

#include "suites/run/trial.h"

/* Sorts the values. */
double median(double *values, int count);

/* Prints the bulk reference's rate beside MPFR's, on one core. False if their codes differ. */
bool bench_reference(uint64_t seed, error *err);

typedef struct kernel_timing {
    double seconds, copy_seconds;
    double bytes, copy_bytes; /* read plus written */
} kernel_timing;

/* For a trial that has passed on a GPU. Returns NULL, or what went wrong. */
const char *time_beside_copy(const trial *t, kernel_timing *timing);

#endif
