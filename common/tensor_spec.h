/* Describes one tensor of a case, or the part of it that belongs to a region of the case. */
#ifndef COMMON_TENSOR_SPEC_H
#define COMMON_TENSOR_SPEC_H

#include "common/matrix.h"

enum { MAX_TENSORS = 32, MAX_BATCH_RANK = 6, MAX_SPEC_RANK = MAX_BATCH_RANK + 2 };

/* The most elements that a case may hold in memory or in a file. */
#define MAX_STORED_ELEMENTS ((int64_t)1 << 34)

typedef enum stored_bound { NO_BOUND, LOWER_BOUND, UPPER_BOUND } stored_bound;

/* The dimensions that come before a matrix's own. */
typedef struct batch_shape {
    int16_t rank, size[MAX_BATCH_RANK];
} batch_shape;

typedef struct tensor_spec {
    const char *name;
    mxc_format format;
    region window; /* in storage units; the matrices of a batch follow each other down its rows */
    batch_shape batch;
    bool is_output;
    bool is_scale;
    bool flat;          /* always contiguous, and one-dimensional in files */
    bool col_major;     /* in the kernel's memory; files and the reference are row-major */
    bool pairs_down;    /* FP4 pairs run down columns instead of along rows */
    stored_bound bound; /* only in golden files: a limit on the output of that name */
} tensor_spec;

typedef struct tensor_list {
    int count;
    tensor_spec spec[MAX_TENSORS];
} tensor_list;

/* How many matrices there are. */
int64_t batch_count(const batch_shape *batch);

/* The indices of one of them. */
void batch_indices(const batch_shape *batch, int64_t matrix, int64_t *indices);

/* A whole tensor's shape, as kernels and files have it. Returns its rank. */
int spec_shape(const tensor_spec *whole, int64_t shape[MAX_SPEC_RANK]);

/* Such as "2x128x256", for the caller to free. */
char *shape_text(const int64_t *shape, int rank);

#endif
