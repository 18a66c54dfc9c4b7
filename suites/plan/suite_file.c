#include "suites/plan/suite_file.h"

#include <string.h>

#include "common/yaml_file.h"
#include "suites/ops/catalogue.h"

enum { MAX_CASES = 200000 };

/* One key of a sweep, with the values it goes through. */
typedef struct dimension {
    const yaml_node_t *key, *values;
    int count;
    bool all;
} dimension;

typedef struct sweep {
    const yaml_node_t *item;
    test_case start;
    int level;
    int count;
    dimension dimensions[MAX_MAPPING_KEYS];
} sweep;

typedef struct reader {
    yaml_file file;
    int64_t cases;
    case_visitor *visit; /* NULL while the file is only being checked */
    void *context;
} reader;

bool level_parse(const char *text, int *level) {
    if ((text[0] != 'L' && text[0] != 'l') || text[1] < '0' || text[1] >= '0' + LEVEL_COUNT ||
        text[2])
        return false;
    *level = text[1] - '0';
    return true;
}

static bool set_value(reader *r, test_case *c, const dimension *d, int index) {
    const yaml_node_t *item = item_of(&r->file, d->values, index);
    const char *key = text_of(d->key);
    if (item->type != YAML_SCALAR_NODE)
        return REFUSE(&r->file, item, "%s takes a value or a list of values, such as [a, b]", key);
    if (text_of(item)[0] == '@')
        return REFUSE(&r->file, item, "a tensor from a file is named with --input, not in a suite");
    return case_set(c, key, d->all ? key_among_all(case_key(c, key), index) : text_of(item),
                    r->file.err) ||
           at_line(&r->file, item->start_mark);
}

static bool add_dimension(reader *r, sweep *s, const yaml_node_t *key, const yaml_node_t *values) {
    const key_spec *listed = case_key(&s->start, text_of(key));
    dimension d = {key, values, item_count(values), listed && is_word(values, "all")};
    while (d.all && key_among_all(listed, d.count))
        d.count++;
    if (d.count == 0)
        return REFUSE(&r->file, values, "the list for %s is empty", text_of(key));
    for (int i = 0; i < d.count; i++) {
        test_case trial = s->start;
        if (!set_value(r, &trial, &d, i))
            return false;
    }
    s->dimensions[s->count++] = d;
    return true;
}

static bool read_level(reader *r, const yaml_node_t *mapping, int *level) {
    const yaml_node_t *item = NULL;
    return look_up(&r->file, mapping, "level", &item) &&
           (!item || level_parse(text_of(item), level) ||
            REFUSE(&r->file, item, "level cannot be '%s'; choose from L0 to L4", text_of(item)));
}

static bool expand(reader *r, const sweep *s, const test_case *partial, int depth) {
    if (depth == s->count) {
        test_case c = *partial;
        if (!case_complete(&c, r->file.err))
            return at_line(&r->file, s->item->start_mark);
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

static bool read_sweep(reader *r, const yaml_node_t *item, int level) {
    if (item->type != YAML_MAPPING_NODE)
        return REFUSE(&r->file, item, "a sweep is a mapping, such as {op: cast, shape: 64x64}");
    sweep s = {.item = item, .level = level};
    const yaml_node_t *op = NULL;
    if (!look_up(&r->file, item, "op", &op) || !read_level(r, item, &s.level))
        return false;
    if (!op || op->type != YAML_SCALAR_NODE)
        return REFUSE(&r->file, op ? op : item, "a sweep needs exactly one op");
    if (!case_start(&s.start, text_of(op), r->file.err))
        return at_line(&r->file, op->start_mark);

    int64_t cases = 1;
    for (const yaml_node_pair_t *pair = item->data.mapping.pairs.start;
         pair < item->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(&r->file, pair->key);
        if (is_word(key, "op") || is_word(key, "level"))
            continue;
        if (!add_dimension(r, &s, key, node_at(&r->file, pair->value)))
            return false;
        cases *= s.dimensions[s.count - 1].count;
        if (r->cases + cases > MAX_CASES)
            return REFUSE(&r->file, item, "this sweep takes the suite over the limit of %d cases",
                          MAX_CASES);
    }
    r->cases += cases;
    return !r->visit || expand(r, &s, &s.start, 0);
}

static bool read_suite(reader *r) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->file.document);
    if (!root)
        return FAIL(r->file.err, "%s:1: the file is empty; it needs a list of sweeps",
                    r->file.name);
    if (root->type != YAML_MAPPING_NODE)
        return REFUSE(&r->file, root, "a suite is a mapping with the key 'sweeps'");
    int level = NO_LEVEL;
    const yaml_node_t *sweeps = NULL;
    if (!read_level(r, root, &level) || !look_up(&r->file, root, "sweeps", &sweeps))
        return false;
    if (!allow_keys(&r->file, root, "a suite", "level, sweeps"))
        return false;
    if (!sweeps || sweeps->type != YAML_SEQUENCE_NODE || item_count(sweeps) == 0)
        return REFUSE(&r->file, sweeps ? sweeps : root,
                      "'sweeps' must be a list of at least one sweep");
    r->cases = 0;
    for (int i = 0; i < item_count(sweeps); i++)
        if (!read_sweep(r, item_of(&r->file, sweeps, i), level))
            return false;
    return true;
}

static bool read_twice(reader *r, case_visitor *visit) {
    /* A first pass finds mistakes and counts the cases before any is made. */
    bool read = read_suite(r);
    r->visit = visit;
    read = read && read_suite(r);
    yaml_file_close(&r->file);
    return read;
}

bool suite_read_file(const char *path, case_visitor *visit, void *context, error *err) {
    reader r = {.context = context};
    return yaml_file_open(&r.file, path, err) && read_twice(&r, visit);
}

bool suite_read_builtin(int index, case_visitor *visit, void *context, error *err) {
    const char *text = builtin_suite_texts[index];
    reader r = {.context = context};
    return yaml_file_parse(&r.file, builtin_suite_names[index], text, strlen(text), err) &&
           read_twice(&r, visit);
}
