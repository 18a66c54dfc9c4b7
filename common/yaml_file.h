/* A YAML file of bounded size, whose mistakes are reported with their line. */
#ifndef COMMON_YAML_FILE_H
#define COMMON_YAML_FILE_H

#include <yaml.h>

#include "common/error.h"

enum { MAX_MAPPING_KEYS = 32 };

typedef struct yaml_file {
    const char *name;
    yaml_document_t document;
    error *err;
} yaml_file;

/* Close it only if these succeed. */
bool yaml_file_open(yaml_file *r, const char *path, error *err);
bool yaml_file_parse(yaml_file *r, const char *name, const char *text, size_t size, error *err);
void yaml_file_close(yaml_file *r);
/* Also closes it. The text is in UTF-8 and has no comments; for the caller to free. */
char *yaml_file_close_as_text(yaml_file *r);

/* Puts the file and line before the message. Both are false. */
bool at_line(const yaml_file *r, yaml_mark_t mark);
#define REFUSE(r, node, ...)                                                                       \
    (error_set((r)->err, __VA_ARGS__), at_line(r, (node)->start_mark), false)

const yaml_node_t *node_at(yaml_file *r, int index);

/* "" for a list or a mapping. */
const char *text_of(const yaml_node_t *node);
bool is_word(const yaml_node_t *node, const char *word);

/* Anything but a list counts as a list of itself. */
int item_count(const yaml_node_t *node);
const yaml_node_t *item_of(yaml_file *r, const yaml_node_t *node, int index);

/* Finds a key's value, or NULL, having checked that no key of the mapping is repeated. */
bool look_up(yaml_file *r, const yaml_node_t *mapping, const char *word, const yaml_node_t **value);

/* `keys` are separated by ", ". */
bool allow_keys(yaml_file *r, const yaml_node_t *mapping, const char *what, const char *keys);

#endif
