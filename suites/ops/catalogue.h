/* The operations, and cases by their names. */
#ifndef SUITES_OPS_CATALOGUE_H
#define SUITES_OPS_CATALOGUE_H

#include "common/yaml_file.h"
#include "suites/graph/operation.h"

extern const operation cast_operation, mma_operation;

/* NULL past the last, and for a name that none has. Those that users have defined come last. */
const operation *operation_at(int index);
const operation *operation_named(const char *name);

/*
 * Adds the operation that a file defines, in place of any earlier one of its name, and closes the
 * file. NULL, with the file's error set, if it has a mistake.
 */
const operation *operation_define(yaml_file *file);

/* A case of that operation with every key unset. */
bool case_start(test_case *c, const char *op_name, error *err);
bool case_parse(test_case *c, const char *text, error *err);

#endif
