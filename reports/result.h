/* What one kernel did on one case. Every report is made from these records. */
#ifndef REPORTS_RESULT_H
#define REPORTS_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/grade.h"

typedef enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_UNSUPPORTED,
    VERDICT_ERROR,
    VERDICT_EXPECTED_FAILURE,
    VERDICT_COUNT
} verdict;

/* Why a case says little or nothing about a kernel, even if it passes. */
typedef enum weakness {
    WEAK_NOT,
    WEAK_EMPTY,
    WEAK_ALL_NAN,
    WEAK_ALL_ZERO,
    WEAK_FEW_DRAWS,
    WEAK_WIDE_BOUND, /* zeros would pass for results that are not zero */
    WEAK_NO_MEMORY,  /* it was within the limits, but could not be run */
    WEAKNESS_COUNT
} weakness;

enum { ERROR_BINS = 7, LOSS_BINS = 7, MAX_LOSSES = 2, MISMATCHES_KEPT = 3 };

#define UNEXPECTED_PASS "unexpected pass: remove it from the known failures"

extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const grade_names[GRADE_COUNT];
extern const char *const weakness_names[WEAKNESS_COUNT];
extern const char *const error_bin_names[ERROR_BINS];
extern const char *const loss_bin_names[LOSS_BINS];

typedef struct mismatch {
    char *where; /* data[3,17] */
    char *input; /* what the element was computed from */
    char *expected, *actual;
    const char *hint; /* or NULL */
} mismatch;

/* Where along one axis an output's wrong elements lie. */
typedef struct wrong_span {
    int64_t first, last, size;
    uint32_t lanes; /* the set of their indices modulo 32 */
} wrong_span;

/*
 * The output in at most MAP_SIDE by MAP_SIDE cells, with a bit set for each that has a wrong
 * element.
 */
enum { MAP_SIDE = 32 };

static inline int64_t map_cell_size(const wrong_span *span) {
    return (span->size + MAP_SIDE - 1) / MAP_SIDE;
}

/* Kernel error: one output against the reference. Bin 0 of the histogram holds what passed. */
typedef struct output_errors {
    const char *name;
    int64_t ulps[ERROR_BINS];
    wrong_span rows, cols;
    uint32_t map[MAP_SIDE];
    bool is_unstable, has_wrong_padding; /* the first is unwritten, or differs between launches */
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
    int64_t
        not_finite; /* NaN, Inf and blocks with a NaN scale; left out of all the other figures */
    square_sums energy;
} quantization_loss;

typedef enum sum_check { CHECK_EXACT, CHECK_MODEL, CHECK_BOUND, SUM_CHECKS } sum_check;
enum { SUM_BINS = 7 };

extern const char *const sum_check_names[SUM_CHECKS];
extern const char *const sum_bin_names[SUM_BINS];

/* A product against its exact sums. Only `checked` and `may_overflow` count NaN and Inf. */
typedef struct sum_errors {
    int64_t checked[SUM_CHECKS]; /* each element is exact or bounded, and may be modelled too */
    int64_t may_overflow;        /* elements that an Inf would have passed for */
    int64_t block_outputs, ambiguous; /* codes and scales judged; those with a choice of answers */
    int64_t nonzero,
        zero_allowed; /* finite results that are not zero; those that zero passes for */
    int64_t ulps[SUM_BINS];
    double most_ulps;
    double outward_error, magnitude; /* sums of the errors away from zero, and of |exact| */
    square_sums energy;
    double rounding_noise; /* that rounding the exact sums would give */
    double bound_used;     /* the largest share */
} sum_errors;

void sum_errors_add(sum_errors *total, const sum_errors *part);

static inline double ambiguous_share(const sum_errors *errors) {
    return (double)errors->ambiguous / (double)errors->block_outputs;
}

/* Both are relative to the exact sums' own size, and 0 if all of those are zero. */
double sum_bias(const sum_errors *errors);
double sum_rms_error(const sum_errors *errors);

/* The codes of one block of x; none if `count` is 0. */
typedef struct sample_block {
    int count;
    bool columnwise;
    uint32_t codes[32];
} sample_block;

/* A case's worst difference, at the least extreme input that shows it. */
typedef struct harm {
    grade grade;
    double extremity; /* how many binades that input's block lies from 1 */
    char *example;    /* or NULL */
    sample_block block;
    unsigned signs; /* the set of plain causes that fit every block of that grade */
} harm;

typedef struct finding {
    char *text;
    bool is_cause; /* else it says where the differences are, or what they might be */
    sample_block block;
    char *small_case, *small_file, *small_replay; /* once it has been shrunk */
} finding;

enum { MAX_FINDINGS = 4 };

/* Stands for the kernel of a case whose operation no chosen kernel has. */
#define NO_KERNEL "none"

typedef struct case_result {
    char *text, *kernel, *replay;
    char *tensor; /* its name in an --input file, or NULL */
    char *path;   /* the kernel's label for its code path, or NULL */
    char *reason; /* why it was declined, or went wrong other than in its values; or NULL */
    char *known;  /* the known failures's reason, if it lists the case */
    const char *op;
    int64_t index; /* of the case among all of the run's, in every shard */
    uint64_t input_digest, output_digest;
    uint64_t contract_digest;    /* of the keys that a suite does not sweep */
    const struct change *change; /* from the baseline, or NULL */
    int level;                   /* -1 outside the levels */
    verdict verdict;
    weakness weakness;
    bool dropped; /* in a baseline: this release's level no longer has the case */
    double seconds;
    int64_t elements;
    int64_t
        compared_on_gpu; /* of those, how many only the GPU compared; they are in no histogram */
    int output_count, loss_count;
    output_errors *outputs;
    square_sums kernel_energy; /* decoded outputs against the decoded reference */
    quantization_loss losses[MAX_LOSSES];
    double input_noise; /* of the first of those casts as the kernel made it, against the input */
    harm harm;
    int finding_count;
    finding findings[MAX_FINDINGS];
    bool declined_by_run;   /* and not before it had memory */
    int variant_count;      /* that the kernel has for the case */
    int64_t draws;          /* of stochastic rounding, whose frequencies were tested */
    double draw_limit_used; /* the largest share of its limit that a frequency was off by */
    /* The rest is for products. */
    char *accumulator;  /* what the sums were held to, or NULL */
    double plain_error; /* the RMS error of attention with every step in its 16-bit type; or 0 */
    char *series;       /* the case without its K, or attention without its number of keys */
    int64_t k;
    int64_t accumulator_bits; /* fraction bits of its narrowest part */
    bool sums_on_gpu;
    sum_errors sums;
} case_result;

static inline bool is_failure(const case_result *result) {
    return result->verdict == VERDICT_FAIL || result->verdict == VERDICT_ERROR;
}

/* Of a failure. A report of an older release has none, and nor has a failure outside the judge. */
static inline grade failure_grade(const case_result *result) {
    if (result->verdict == VERDICT_ERROR)
        return GRADE_UNSAFE;
    return result->harm.grade == GRADE_NONE ? GRADE_VALUE_LOST : result->harm.grade;
}

static inline bool has_figures(const case_result *result) {
    return result->verdict != VERDICT_UNSUPPORTED && result->verdict != VERDICT_ERROR;
}

static inline bool has_sums(const case_result *result) {
    return result->accumulator && has_figures(result);
}

/* The bin of a wrong code this many ULPs away; negative where only one side is NaN. */
int error_bin(int64_t ulps);

int64_t histogram_total(const int64_t *bins, int count);
int64_t wrong_count(const output_errors *output);

/* In dB; infinite with no noise, and NaN with neither signal nor noise. */
double sqnr(square_sums energy);

void add_loss(quantization_loss *total, const quantization_loss *part);

/* As a share of the finite elements. */
double loss_share(const quantization_loss *loss, int64_t count);

/* Keeps the first reason given, made safe to print. */
void result_conclude(case_result *result, verdict outcome, const char *reason);

/* `name` has to outlive the result. */
output_errors *result_add_output(case_result *result, const char *name);

void result_free(case_result *result);

#endif
