/* The measurements behind `mxcheck bench`. The method is in docs/performance.md. */
#ifndef TOOLS_BENCH_BENCH_H
#define TOOLS_BENCH_BENCH_H

#include "suites/gate/request.h"
#include "suites/run/trial.h"

typedef struct bench_files {
    const char *out, *earlier; /* either may be NULL */
} bench_files;

/* Checks and times the kernels, and prints a table. Returns the exit status. */
int run_benchmark(const run_request *request, const bench_files *files, error *err);

/* Sorts the values. */
double median(double *values, int count);

/* Prints the bulk reference's rate beside MPFR's, on one core. False if their codes differ. */
bool bench_reference(uint64_t seed, error *err);

/* The same for exact sums, and the rate of the tensor-core model on all cores. */
bool bench_reference_sums(uint64_t seed, error *err);

/* The same for the judge of a norm, which it also times at a large size on all cores. */
bool bench_reference_defined(uint64_t seed, error *err);

typedef struct kernel_timing {
    double seconds, baseline_seconds;
    double bytes, copy_bytes; /* read plus written */
} kernel_timing;

/*
 * For trials that have passed on a GPU. A NULL baseline stands for a copy of the largest tensor.
 * Returns NULL, or what went wrong.
 */
const char *time_beside(const trial *t, const trial *baseline, kernel_timing *timing);

#endif
