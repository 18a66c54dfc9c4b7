/* Golden data as a folder of plain files, for programs that have no HDF5. See docs/golden.md. */
#ifndef GOLDEN_FOLDER_H
#define GOLDEN_FOLDER_H

#include <jansson.h>

#include "golden/golden.h"

#define MANIFEST_NAME "manifest.json"
enum { MANIFEST_VERSION = 1 };

typedef struct folder_writer {
    const char *path;
    bool hex; /* else raw binary */
    json_t *cases;
    char *draft_path; /* of the manifest */
    FILE *draft;
} folder_writer;

/*
 * The folder must be new, empty, or left by an export that did not end, so that no earlier results
 * are in it. Finish the writer either way.
 */
bool folder_create(folder_writer *writer, const char *path, bool hex, error *err);
bool folder_add_case(folder_writer *writer, golden_file *golden, int index, const char *text,
                     const tensor_list *whole, error *err);

/* Writes the manifest if `complete`, and otherwise removes what was written. */
bool folder_finish(folder_writer *writer, bool complete, error *err);

#endif
