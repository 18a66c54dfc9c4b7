#include "common/yaml_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/util.h"

enum { MAX_BYTES = 1 << 20, MAX_DEPTH = 32 };

bool at_line(const yaml_file *r, yaml_mark_t mark) {
    return FAIL_IN(r->err, "%s:%zu", r->name, mark.line + 1);
}

const yaml_node_t *node_at(yaml_file *r, int index) {
    return yaml_document_get_node(&r->document, index);
}

const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

bool is_word(const yaml_node_t *node, const char *word) {
    return strcasecmp(text_of(node), word) == 0;
}

int item_count(const yaml_node_t *node) {
    return node->type == YAML_SEQUENCE_NODE
               ? (int)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 1;
}

const yaml_node_t *item_of(yaml_file *r, const yaml_node_t *node, int index) {
    return node->type == YAML_SEQUENCE_NODE ? node_at(r, node->data.sequence.items.start[index])
                                            : node;
}

bool look_up(yaml_file *r, const yaml_node_t *mapping, const char *word,
             const yaml_node_t **value) {
    const yaml_node_pair_t *pairs = mapping->data.mapping.pairs.start;
    const ptrdiff_t count = mapping->data.mapping.pairs.top - pairs;
    if (count > MAX_MAPPING_KEYS)
        return REFUSE(r, mapping, "too many keys");
    *value = NULL;
    for (int i = 0; i < count; i++) {
        const yaml_node_t *key = node_at(r, pairs[i].key);
        for (int j = 0; j < i; j++)
            if (is_word(node_at(r, pairs[j].key), text_of(key)))
                return REFUSE(r, key, "%s is given twice", text_of(key));
        if (is_word(key, word))
            *value = node_at(r, pairs[i].value);
    }
    return true;
}

static bool is_listed(const char *word, const char *keys) {
    const size_t length = strlen(word);
    for (const char *key = keys; *key; key += strcspn(key, " "), key += *key == ' ')
        if (strcspn(key, ",") == length && strncasecmp(key, word, length) == 0)
            return true;
    return false;
}

bool allow_keys(yaml_file *r, const yaml_node_t *mapping, const char *what, const char *keys) {
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(r, pair->key);
        if (!is_listed(text_of(key), keys))
            return REFUSE(r, key, "%s has no key '%s'; its keys are %s", what, text_of(key), keys);
    }
    return true;
}

static bool refuse_syntax(const yaml_file *r, const yaml_parser_t *parser, const char *text) {
    yaml_mark_t mark = parser->problem_mark;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        mark.line += text[i] == '\n';
    const char *line = text;
    for (size_t i = 0; i < mark.line && strchr(line, '\n'); i++)
        line = strchr(line, '\n') + 1;
    if (line[strspn(line, " ")] == '\t')
        error_set(r->err, "indented with a tab, and YAML allows only spaces");
    else if (parser->context)
        error_set(r->err, "%s, %s from line %zu", parser->problem, parser->context,
                  parser->context_mark.line + 1);
    else
        error_set(r->err, "%s", parser->problem ? parser->problem : "not YAML");
    return at_line(r, mark);
}

/* Loading would ignore a second document, and takes quadratic time on deep nesting. */
static bool check_syntax(const yaml_file *r, const char *text, size_t size) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    int depth = 0;
    int roots = 0;
    bool sound = true;
    for (yaml_event_type_t type = YAML_NO_EVENT; sound && type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        sound = yaml_parser_parse(&parser, &event) || refuse_syntax(r, &parser, text);
        type = event.type;
        const bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        roots += depth == 0 && (opens || (type == YAML_SCALAR_EVENT && event.data.scalar.length));
        depth += opens - (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        if (sound && roots > 1)
            sound = REFUSE(r, &event, "the file must be one YAML document, and this is a second");
        if (sound && depth > MAX_DEPTH)
            sound = REFUSE(r, &event, "nested deeper than the limit of %d", MAX_DEPTH);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return sound;
}

bool yaml_file_parse(yaml_file *r, const char *name, const char *text, size_t size, error *err) {
    *r = (yaml_file){.name = name, .err = err};
    if (!check_syntax(r, text, size))
        return false;
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    const bool loaded = yaml_parser_load(&parser, &r->document) || refuse_syntax(r, &parser, text);
    yaml_parser_delete(&parser);
    return loaded;
}

bool yaml_file_open(yaml_file *r, const char *path, error *err) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return FAIL(err, "%s: %s", path, strerror(errno));
    char *text = xcalloc(MAX_BYTES + 1, 1);
    const size_t size = fread(text, 1, MAX_BYTES + 1, stream);
    const bool read = (!ferror(stream) || FAIL(err, "%s: %s", path, strerror(errno))) &&
                      (size <= MAX_BYTES || FAIL(err, "%s: over the limit of 1 MiB", path)) &&
                      yaml_file_parse(r, path, text, size, err);
    fclose(stream);
    free(text);
    return read;
}

void yaml_file_close(yaml_file *r) {
    yaml_document_delete(&r->document);
}

char *yaml_file_close_as_text(yaml_file *r) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = check_alloc(open_memstream(&text, &size));
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &r->document);
    yaml_emitter_close(&emitter);
    yaml_emitter_delete(&emitter);
    fclose(stream);
    return text;
}
