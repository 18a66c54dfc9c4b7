/* What a run found. Every report is made from these records. */
#ifndef REPORTS_RESULT_H
#define REPORTS_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_UNSUPPORTED,
    VERDICT_ERROR,
    VERDICT_COUNT
} verdict;

enum { ERROR_BINS = 7, LOSS_BINS = 7, MAX_OUTPUTS = 4, MAX_LOSSES = 2, MISMATCHES_KEPT = 3 };

extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const error_bin_names[ERROR_BINS];
extern const char *const loss_bin_names[LOSS_BINS];

typedef struct mismatch {
    char *where; /* data[3,17] */
    char *input; /* what the element was computed from */
    char *expected, *actual;
    const char *hint; /* or NULL */
} mismatch;

/* Kernel error: one output against the reference. Bin 0 of the histogram holds what passed. */
typedef struct output_errors {
    const char *name;
    int64_t ulps[ERROR_BINS];
    int mismatch_count;
    mismatch mismatches[MISMATCHES_KEPT];
} output_errors;

typedef struct square_sums {
    double signal, noise;
} square_sums;

static inline void add_square_sums(square_sums *total, square_sums part) {
    total->signal += part.signal;
    total->noise += part.noise;
}

/* Quantization loss: the reference's result against the input. No kernel has a part in it. */
typedef struct quantization_loss {
    const char *name;
    int64_t ulps[LOSS_BINS];
    int64_t saturated, flushed;
    int64_t not_finite; /* NaN, Inf and blocks marked NaN; left out of all the other figures */
    square_sums energy;
} quantization_loss;

typedef struct case_result {
    char *text, *kernel, *replay;
    char *tensor; /* its name in an --input file, or NULL */
    char *path;   /* the kernel's label for its code path, or NULL */
    char *reason; /* why it was declined, or went wrong other than in its values; or NULL */
    const char *op;
    int level; /* -1 outside the levels */
    verdict verdict;
    double seconds;
    int64_t elements;
    int64_t screened; /* of those, how many only the GPU compared; they are in no histogram */
    int output_count, loss_count;
    output_errors outputs[MAX_OUTPUTS];
    square_sums kernel_energy; /* decoded outputs against the decoded reference */
    quantization_loss losses[MAX_LOSSES];
} case_result;

typedef struct run_results {
    const char *generator, *device, *device_software, *command;
    uint64_t seed;
    char *unchecked; /* why the run cannot pass whatever its verdicts are, or NULL */
    double seconds;
    size_t count;
    case_result *cases;
    size_t verdicts[VERDICT_COUNT];
} run_results;

/* The bin of a wrong code this many ULPs away; negative where only one side is NaN. */
int error_bin(int64_t ulps);

int64_t histogram_total(const int64_t *bins, int count);
int64_t wrong_count(const output_errors *output);

/* In dB; infinite with no noise, and NaN with neither signal nor noise. */
double sqnr(square_sums energy);

/* As a share of the finite elements. */
double loss_share(const quantization_loss *loss, int64_t count);

/* Keeps the first reason given, made safe to print. */
void result_conclude(case_result *result, verdict outcome, const char *reason);

/* Takes over the result's memory. */
void results_add(run_results *results, const case_result *result);
int results_exit_status(const run_results *results);
const char *results_outcome(const run_results *results);
void result_free(case_result *result);
void results_free(run_results *results);

#endif
