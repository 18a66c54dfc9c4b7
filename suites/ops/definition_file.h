/* Reads the YAML file that defines an operation. See docs/operations.md. */
#ifndef SUITES_OPS_DEFINITION_FILE_H
#define SUITES_OPS_DEFINITION_FILE_H

#include "common/yaml_file.h"
#include "suites/graph/program.h"

/* Closes the file. NULL, with the file's error set, if it has a mistake. */
const operation *definition_read(yaml_file *file);
void definition_free(const operation *op);

/* Finds the mistakes in its statements, under the default keys and with each key changed in turn.
 */
bool definition_check(const operation *op, error *err);

/* The definition's own keys, and then those that it gets by itself. */
bool read_keys(yaml_file *r, const yaml_node_t *root, bool has_cast, bool attends,
               key_spec keys[MAX_KEYS + 1]);

/* A scalar on one line; interned. NULL for no node. */
const char *line_of(const yaml_node_t *scalar);

/* Letters, digits and underscores, from a letter. */
bool is_name(const char *text);

/* An operation's functions. */
bool build_defined(graph *g, const test_case *c, error *err);
input_maker defined_inputs;
input_binder bind_defined;

#endif
