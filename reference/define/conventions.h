/*
 * The conventions that a process knows: the files of reference/conventions, and then any that it
 * has read. A case spells such a one out, as in "ties=away|fp8.scale=max(a;1e-10):M", so that it
 * needs the file no more.
 */
#ifndef REFERENCE_DEFINE_CONVENTIONS_H
#define REFERENCE_DEFINE_CONVENTIONS_H

#include "reference/define/convention.h"

/* A convention's number. Only those that code names need to be here. */
typedef enum convention_id {
    CONVENTION_DEFAULT,
    CONVENTION_TORCHAO,
    CONVENTION_TORCHAO_CPU,
    CONVENTION_TRANSFORMER_ENGINE,
    CONVENTION_ANY
} convention_id;

/* Of those that have names. */
int convention_count(void);

/* NULL past the last of them. */
const char *convention_name(int id);

/* It is kept for good. */
const convention *convention_of(convention_id id);

bool convention_from_file(const char *path, convention_id *id, error *err);
bool convention_from_text(const char *spelled, convention_id *id, error *err);

/* Sets each field of a spelled-out text. */
bool convention_apply(convention *rules, const char *spelled, error *err);

/* What differs from the default in one section, as a file and spelled out; for the caller to free.
 */
char *convention_file_text(const convention *rules, section_id section);
char *convention_spelled(const convention *rules, section_id section);

#endif
