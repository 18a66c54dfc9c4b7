#include "suites/suite_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "common/util.h"

enum { MAX_SUITE_BYTES = 1 << 20, MAX_CASES = 200000, MAX_SWEEP_KEYS = 32, MAX_DEPTH = 32 };

/* One key of a sweep, with the values it goes through. */
typedef struct dimension {
    const yaml_node_t *key, *values;
    int count;
    bool all;
} dimension;

typedef struct sweep {
    const yaml_node_t *node;
    test_case start;
    int level;
    int count;
    dimension dimensions[MAX_SWEEP_KEYS];
} sweep;

typedef struct reader {
    const char *name;
    yaml_document_t document;
    int64_t cases;
    case_visitor *visit; /* NULL while the file is only being checked */
    void *context;
    error *err;
} reader;

bool level_parse(const char *text, int *level) {
    if ((text[0] != 'L' && text[0] != 'l') || text[1] < '0' || text[1] >= '0' + LEVEL_COUNT ||
        text[2])
        return false;
    *level = text[1] - '0';
    return true;
}

static bool at_line(const reader *r, yaml_mark_t mark) {
    return FAIL_IN(r->err, "%s:%zu", r->name, mark.line + 1);
}

#define REFUSE(r, node, ...) (error_set((r)->err, __VA_ARGS__), at_line(r, (node)->start_mark))

static const yaml_node_t *node_at(reader *r, int index) {
    return yaml_document_get_node(&r->document, index);
}

/* "" for a list or a mapping. */
static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static bool is_word(const yaml_node_t *node, const char *word) {
    return strcasecmp(text_of(node), word) == 0;
}

static int item_count(const yaml_node_t *sequence) {
    return (int)(sequence->data.sequence.items.top - sequence->data.sequence.items.start);
}

static const yaml_node_t *value_node(reader *r, const dimension *d, int index) {
    return d->values->type == YAML_SEQUENCE_NODE
               ? node_at(r, d->values->data.sequence.items.start[index])
               : d->values;
}

static bool set_value(reader *r, test_case *c, const dimension *d, int index) {
    const yaml_node_t *node = value_node(r, d, index);
    const char *key = text_of(d->key);
    if (node->type != YAML_SCALAR_NODE)
        return REFUSE(r, node, "%s takes a value or a list of values, such as [a, b]", key);
    if (text_of(node)[0] == '@')
        return REFUSE(r, node, "a tensor from a file is named with --input, not in a suite");
    return case_set(c, key, d->all ? case_choice(c, key, index) : text_of(node), r->err) ||
           at_line(r, node->start_mark);
}

static bool add_dimension(reader *r, sweep *s, const yaml_node_t *key, const yaml_node_t *values) {
    dimension d = {key, values, 1,
                   is_word(values, "all") && case_choice(&s->start, text_of(key), 0)};
    if (values->type == YAML_SEQUENCE_NODE)
        d.count = item_count(values);
    while (d.all && case_choice(&s->start, text_of(key), d.count))
        d.count++;
    if (d.count == 0)
        return REFUSE(r, values, "the list for %s is empty", text_of(key));
    for (int i = 0; i < d.count; i++) {
        test_case trial = s->start;
        if (!set_value(r, &trial, &d, i))
            return false;
    }
    s->dimensions[s->count++] = d;
    return true;
}

/* Finds a key's value, or NULL, having checked that no key of the mapping is repeated. */
static bool look_up(reader *r, const yaml_node_t *mapping, const char *word,
                    const yaml_node_t **value) {
    const yaml_node_pair_t *pairs = mapping->data.mapping.pairs.start;
    const ptrdiff_t count = mapping->data.mapping.pairs.top - pairs;
    if (count > MAX_SWEEP_KEYS)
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

static bool read_level(reader *r, const yaml_node_t *mapping, int *level) {
    const yaml_node_t *node = NULL;
    return look_up(r, mapping, "level", &node) &&
           (!node || level_parse(text_of(node), level) ||
            REFUSE(r, node, "level cannot be '%s'; choose from L0 to L4", text_of(node)));
}

static bool expand(reader *r, const sweep *s, const test_case *partial, int depth) {
    if (depth == s->count) {
        test_case c = *partial;
        if (!case_complete(&c, r->err))
            return at_line(r, s->node->start_mark);
        r->visit(&c, s->level, r->context);
        case_free(&c);
        return true;
    }
    for (int i = 0; i < s->dimensions[depth].count; i++) {
        test_case c = *partial;
        if (!set_value(r, &c, &s->dimensions[depth], i) || !expand(r, s, &c, depth + 1))
            return false;
    }
    return true;
}

static bool read_sweep(reader *r, const yaml_node_t *node, int level) {
    if (node->type != YAML_MAPPING_NODE)
        return REFUSE(r, node, "a sweep is a mapping, such as {op: cast, shape: 64x64}");
    sweep s = {.node = node, .level = level};
    const yaml_node_t *op = NULL;
    if (!look_up(r, node, "op", &op) || !read_level(r, node, &s.level))
        return false;
    if (!op || op->type != YAML_SCALAR_NODE)
        return REFUSE(r, op ? op : node, "a sweep needs exactly one op");
    if (!case_start(&s.start, text_of(op), r->err))
        return at_line(r, op->start_mark);

    int64_t cases = 1;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(r, pair->key);
        if (is_word(key, "op") || is_word(key, "level"))
            continue;
        if (!add_dimension(r, &s, key, node_at(r, pair->value)))
            return false;
        cases *= s.dimensions[s.count - 1].count;
        if (r->cases + cases > MAX_CASES)
            return REFUSE(r, node, "this sweep takes the suite over the limit of %d cases",
                          MAX_CASES);
    }
    r->cases += cases;
    return !r->visit || expand(r, &s, &s.start, 0);
}

static bool read_suite(reader *r) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->document);
    if (!root)
        return FAIL(r->err, "%s:1: the file is empty; it needs a list of sweeps", r->name);
    if (root->type != YAML_MAPPING_NODE)
        return REFUSE(r, root, "a suite is a mapping with the key 'sweeps'");
    int level = NO_LEVEL;
    const yaml_node_t *sweeps = NULL;
    if (!read_level(r, root, &level) || !look_up(r, root, "sweeps", &sweeps))
        return false;
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(r, pair->key);
        if (!is_word(key, "level") && !is_word(key, "sweeps"))
            return REFUSE(r, key, "a suite has no key '%s'; its keys are level, sweeps",
                          text_of(key));
    }
    if (!sweeps || sweeps->type != YAML_SEQUENCE_NODE || item_count(sweeps) == 0)
        return REFUSE(r, sweeps ? sweeps : root, "'sweeps' must be a list of at least one sweep");
    r->cases = 0;
    for (int i = 0; i < item_count(sweeps); i++)
        if (!read_sweep(r, node_at(r, sweeps->data.sequence.items.start[i]), level))
            return false;
    return true;
}

static bool refuse_syntax(const reader *r, const yaml_parser_t *parser, const char *text) {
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
static bool check_syntax(const reader *r, const char *text, size_t size) {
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
            sound = REFUSE(r, &event, "a suite is one YAML document, and this is a second");
        if (sound && depth > MAX_DEPTH)
            sound = REFUSE(r, &event, "nested deeper than the limit of %d", MAX_DEPTH);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return sound;
}

static bool read_text(const char *name, const char *text, size_t size, case_visitor *visit,
                      void *context, error *err) {
    reader r = {.name = name, .context = context, .err = err};
    if (!check_syntax(&r, text, size))
        return false;
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    bool read = yaml_parser_load(&parser, &r.document) || refuse_syntax(&r, &parser, text);
    yaml_parser_delete(&parser);
    if (!read)
        return false;
    /* A first pass finds mistakes and counts the cases before any is made. */
    read = read_suite(&r);
    r.visit = visit;
    read = read && read_suite(&r);
    yaml_document_delete(&r.document);
    return read;
}

bool suite_read_file(const char *path, case_visitor *visit, void *context, error *err) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return FAIL(err, "%s: %s", path, strerror(errno));
    char *text = zeroed(MAX_SUITE_BYTES + 1, 1);
    const size_t size = fread(text, 1, MAX_SUITE_BYTES + 1, stream);
    const bool read = (!ferror(stream) || FAIL(err, "%s: %s", path, strerror(errno))) &&
                      (size <= MAX_SUITE_BYTES || FAIL(err, "%s: over the limit of 1 MiB", path)) &&
                      read_text(path, text, size, visit, context, err);
    fclose(stream);
    free(text);
    return read;
}

bool suite_read_builtin(int index, case_visitor *visit, void *context, error *err) {
    const char *text = builtin_suite_texts[index];
    return read_text(builtin_suite_names[index], text, strlen(text), visit, context, err);
}
