/*
 * A tensor in a device's memory, between guard bands and with any padding that the case asks for.
 */
#ifndef SUITES_RUN_BUFFER_H
#define SUITES_RUN_BUFFER_H

#include "common/tensor_spec.h"
#include "suites/device/device.h"

enum { MAX_GUARD = 1 << 20 };

typedef struct buffer {
    const device *device;
    const char *name;
    bool col_major;
    size_t before, after; /* bytes of guard band */
    byte_rows contents;
    char *allocation;
    mxc_tensor tensor; /* the first matrix */
    int rank;
    int64_t shape[MAX_SPEC_RANK], strides[MAX_SPEC_RANK];
    int64_t matrix_stride;
} buffer;

/* Lays the buffer out. Until it is allocated, its pointer shows only its alignment. */
buffer buffer_plan(const device *d, const tensor_spec *spec, int index, strides_mode strides,
                   bool guarded);
size_t buffer_bytes(const buffer *b);
bool buffer_allocate(buffer *b);

/* In the caller's memory, in place of that. */
void buffer_place(buffer *b, char *allocation);

void buffer_release(buffer *b);

void buffer_poison_surroundings(const buffer *b, uint8_t poison);
void buffer_poison_contents(const buffer *b, uint8_t poison);

/* Adds two steps that count the bytes of the guard bands that were written. */
void buffer_sieve_guards(const buffer *b, uint8_t poison, sieve_job *job);

/* NULL, or where the padding or, if asked, the guard bands were written; for the caller to free. */
char *buffer_find_stray_write(const buffer *b, uint8_t poison, bool in_guards);

/* `matrix` is dense and row-major, and goes at (row, col). */
void buffer_upload(const buffer *b, int64_t row, int64_t col, const mxc_tensor *matrix);
void buffer_download(const buffer *b, int64_t row, int64_t col, const mxc_tensor *matrix);

/* Between two matrices of one shape and format, through the host. */
void buffer_copy(const buffer *to, const buffer *from);

#endif
