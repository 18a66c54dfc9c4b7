/*
 * A hunt's quick look at a case, which never leaves the device. It finds the cases that are worth
 * judging, and gives no verdict of its own.
 */
#ifndef SUITES_RUN_SIEVE_H
#define SUITES_RUN_SIEVE_H

#include "suites/run/trial.h"

typedef struct kept_memory {
    char *start;
    size_t bytes;
} kept_memory;

/* On the device, from one case to the next. Start it zeroed. */
enum { KEPT_WORKSPACE = MAX_TENSORS, KEPT_SUMS, KEPT_TABLES, KEPT_PARTS };

typedef struct sieve_memory {
    kept_memory parts[KEPT_PARTS];
    uint64_t tables_for; /* the digest of a contract */
} sieve_memory;

void sieve_memory_free(sieve_memory *memory, const device *d);

/* The data with which cases of that contract can be sieved, or KEY_UNSET. */
int sieve_pattern(const test_case *c);

/* For a trial that has only asked. Its result fails if anything seems wrong. */
void sieve_trial(trial *t, sieve_memory *memory, bool keeps_stream);

#endif
