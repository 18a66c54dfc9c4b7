/* The HDF5 store of inputs and expected outputs. The format is in docs/golden.md. */
#ifndef GOLDEN_GOLDEN_H
#define GOLDEN_GOLDEN_H

#include "common/error.h"
#include "common/tensor_spec.h"

enum { GOLDEN_FORMAT_VERSION = 1 };

/* The name of a root attribute, from an operation's. */
#define GOLDEN_DEFINITION "definition of %s"

static inline const char *golden_folder(const tensor_spec *spec) {
    if (spec->bound)
        return spec->bound == LOWER_BOUND ? "lower" : "upper";
    return spec->is_output ? "expected" : "input";
}

typedef struct golden_writer golden_writer;

/* `generator` and `origin` are provenance: what wrote the file, and from which data. */
golden_writer *golden_create(const char *path, const char *generator, const char *origin,
                             uint64_t seed, error *err);
/* Keeps the text that defines an operation, unless the file has it already. */
bool golden_define(golden_writer *writer, const char *name, const char *text, error *err);
bool golden_begin_case(golden_writer *writer, const char *text, const tensor_list *whole,
                       bool compress, error *err);
bool golden_write(golden_writer *writer, int tensor, region window, const mxc_tensor *matrix,
                  error *err);
bool golden_end_case(golden_writer *writer, error *err);

/* Replaces the file at `path` only if `complete`, and frees the writer. */
bool golden_finish(golden_writer *writer, bool complete, error *err);

/* Whether the file is a golden file with that `origin`. */
bool golden_has_origin(const char *path, const char *origin);

typedef struct golden_file golden_file;

typedef struct case_digests {
    uint64_t inputs, expected;
} case_digests;

golden_file *golden_open(const char *path, error *err);
void golden_close(golden_file *file);
/* The text that defines an operation, for the caller to free; or NULL. */
char *golden_definition(const golden_file *file, const char *name);
int golden_case_count(const golden_file *file);
const char *golden_case_text(const golden_file *file, int index);
const char *golden_case_group(const golden_file *file, int index);

/* A file that another program wrote need not hold bounds. */
bool golden_holds(const golden_file *file, const tensor_spec *spec);

/* Checks that a case holds these tensors, undamaged. It must pass before the case is read. */
bool golden_check_case(golden_file *file, int index, const tensor_list *whole,
                       case_digests *digests, error *err);
bool golden_read(golden_file *file, int index, const tensor_spec *whole, region window,
                 const mxc_tensor *matrix, error *err);

#endif
