/* Replacing a file in one step, so that a failed or interrupted write leaves the old one whole. */
#ifndef COMMON_ATOMIC_FILE_H
#define COMMON_ATOMIC_FILE_H

#include <stdio.h>

#include "common/error.h"

/* Only one may be open at a time. */
typedef struct atomic_file {
    char *path;
    char *draft; /* write the contents here */
} atomic_file;

bool atomic_file_begin(atomic_file *file, const char *path, error *err);

/* Puts the draft in place if `written`, else removes it. True if the file was replaced. */
bool atomic_file_end(atomic_file *file, bool written, error *err);

/* Both steps around a function that prints the contents, and leaves write errors on the stream. */
typedef void file_printer(FILE *stream, const void *contents);
bool atomic_file_print(const char *path, file_printer *print, const void *contents, error *err);

/* False if either is missing, or `b` is NULL. */
bool is_same_file(const char *a, const char *b);

/* Creates a folder and its parents. */
bool make_folder(const char *path, error *err);

#endif
