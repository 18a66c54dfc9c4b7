#include "suites/ops/definition_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"

typedef struct defined_operation {
    operation op;
    definition d;
    key_spec keys[MAX_KEYS + 1];
} defined_operation;

const char *line_of(const yaml_node_t *scalar) {
    if (!scalar)
        return NULL;
    char *text = text_copy(text_of(scalar));
    for (char *at = text; *at; at++)
        *at = (char)(isspace((unsigned char)*at) ? ' ' : *at);
    const char *line = text_interned(text_trim(text));
    free(text);
    return line;
}

bool is_name(const char *text) {
    enum { LONGEST = 63 };
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isalpha((unsigned char)*text) && !text[length] && length <= LONGEST;
}

static bool read_scalar(yaml_file *r, const yaml_node_t *mapping, const char *key, bool is_needed,
                        const char **text) {
    const yaml_node_t *value = NULL;
    if (!look_up(r, mapping, key, &value))
        return false;
    *text = line_of(value);
    if (value ? !**text : is_needed)
        return REFUSE(r, value ? value : mapping, "%s needs one value%s", key,
                      value ? "; put it in quotes if it has brackets" : "");
    return true;
}

static bool read_list(yaml_file *r, const yaml_node_t *list, const char *key, const char **text) {
    char *joined = text_copy("");
    bool are_scalars = list->type == YAML_SEQUENCE_NODE;
    for (int i = 0; are_scalars && i < item_count(list); i++) {
        are_scalars = item_of(r, list, i)->type == YAML_SCALAR_NODE;
        text_append(&joined, "%s%s", i ? ", " : "", line_of(item_of(r, list, i)));
    }
    *text = text_intern(joined);
    return are_scalars || REFUSE(r, list, "%s is a list, such as [M, N]", key);
}

static bool read_input(yaml_file *r, const yaml_node_t *entry, statement *s) {
    const yaml_node_t *sizes = NULL;
    const yaml_node_t *limits = NULL;
    if (!read_scalar(r, entry, "type", true, &s->type) || !look_up(r, entry, "shape", &sizes) ||
        !look_up(r, entry, "range", &limits) ||
        !allow_keys(r, entry, "an input", "type, shape, range") ||
        !read_list(r, sizes ? sizes : entry, "shape", &s->shape))
        return false;
    if (limits && item_count(limits) != 2)
        return REFUSE(r, limits, "a range is a list of the least and the greatest value");
    s->least = limits ? line_of(item_of(r, limits, 0)) : NULL;
    s->most = limits ? line_of(item_of(r, limits, 1)) : NULL;
    return true;
}

static bool read_entry(yaml_file *r, const yaml_node_t *entry, statement *s) {
    if (s->kind == A_STEP) {
        s->value = line_of(entry);
        return *s->value ||
               REFUSE(r, entry,
                      "a step is one expression; put it in quotes if it begins with a bracket");
    }
    if (entry->type != YAML_MAPPING_NODE)
        return REFUSE(r, entry, "%s is a mapping, such as {type: bf16, %s}", s->name,
                      s->kind == AN_INPUT ? "shape: [M, N]" : "value: x + 1");
    if (s->kind == AN_INPUT)
        return read_input(r, entry, s);
    return read_scalar(r, entry, "type", true, &s->type) &&
           read_scalar(r, entry, "value", true, &s->value) &&
           read_scalar(r, entry, "replaces", false, &s->replaces) &&
           (allow_keys(r, entry, "an output", "type, value, replaces") ||
            FAIL(r->err, "%s. Within braces, a value that has a comma needs quotes",
                 text_interned(r->err->text)));
}

/* Returns what comes before any `if KEY=VALUE|VALUE`. */
static const char *read_condition(const yaml_node_t *scalar, statement *s) {
    char *copy = text_copy(line_of(scalar));
    char *condition = strcasestr(copy, " if ");
    if (condition) {
        *condition = '\0';
        condition += strlen(" if ");
        s->key = text_interned(text_trim(strsep(&condition, "=")));
        s->wanted = text_interned(condition ? condition : "");
    }
    const char *rest = text_interned(text_trim(copy));
    s->line = (int)scalar->start_mark.line + 1;
    free(copy);
    return rest;
}

static bool read_heading(yaml_file *r, const yaml_node_t *heading, statement *s) {
    s->name = read_condition(heading, s);
    return is_name(s->name) ||
           REFUSE(r, heading, "'%s' is not a name, nor like 'name if key=value'", s->name);
}

static bool read_section(yaml_file *r, const yaml_node_t *root, statement_kind kind,
                         definition *d) {
    static const char *const titles[] = {"inputs", "steps", "outputs"};
    const yaml_node_t *section = NULL;
    if (!look_up(r, root, titles[kind], &section))
        return false;
    if (!section && kind == A_STEP)
        return true;
    if (!section || section->type != YAML_MAPPING_NODE ||
        section->data.mapping.pairs.start == section->data.mapping.pairs.top)
        return REFUSE(r, section ? section : root, "%s must be a mapping from names", titles[kind]);
    for (const yaml_node_pair_t *pair = section->data.mapping.pairs.start;
         pair < section->data.mapping.pairs.top; pair++) {
        const yaml_node_t *heading = node_at(r, pair->key);
        statement s = {.kind = kind};
        if (!read_heading(r, heading, &s) || !read_entry(r, node_at(r, pair->value), &s))
            return false;
        if (d->statement_count == MAX_STEPS)
            return REFUSE(r, heading, "the definition is over the limit of %d steps", MAX_STEPS);
        for (int i = 0; i < d->statement_count; i++)
            if (d->statements[i].name == s.name && d->statements[i].kind == kind &&
                !d->statements[i].key)
                return REFUSE(r, heading, "%s is given already, with no condition", s.name);
        d->statements = array_grow(d->statements, (size_t)d->statement_count, sizeof s);
        d->statements[d->statement_count++] = s;
    }
    return true;
}

/* Gives each value of a condition its one spelling. */
static bool check_condition(const operation *op, statement *s, error *err) {
    const test_case c = case_of(op);
    const key_spec *k = case_key(&c, s->key);
    if (!k || k->flags & SWEPT)
        return FAIL(err, "there is no key '%s' for a condition", s->key);
    char *copy = text_copy(s->wanted);
    char *words = NULL;
    bool is_known = true;
    for (char *rest = copy; is_known && rest;) {
        test_case tried = c;
        is_known = case_set(&tried, k->name, text_trim(strsep(&rest, "|")), err);
        text_append(&words, "%s ", case_value(&tried, k->name));
    }
    free(copy);
    s->wanted = text_intern(words);
    return is_known;
}

static bool mentions_k(const char *text) {
    for (const char *at = text; at && *at; at++)
        if (toupper((unsigned char)*at) == 'K' &&
            (at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
            !isalnum((unsigned char)at[1]) && at[1] != '_')
            return true;
    return false;
}

static bool read_operation(yaml_file *r, defined_operation *own) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->document);
    const yaml_node_t *sizes = NULL;
    operation *op = &own->op;
    definition *d = &own->d;
    if (!root || root->type != YAML_MAPPING_NODE)
        return FAIL(r->err, "%s:1: a definition is a mapping, with a name, inputs and outputs",
                    r->name);
    if (!read_scalar(r, root, "name", true, &op->name) ||
        !allow_keys(r, root, "a definition",
                    "name, summary, keys, sweep, sizes, inputs, steps, outputs") ||
        !read_scalar(r, root, "summary", false, &op->summary) ||
        !look_up(r, root, "sizes", &sizes) ||
        !read_scalar(r, root, "sizes", false, &d->sizes.value))
        return false;
    if (!is_name(op->name))
        return REFUSE(r, root, "'%s' is not a name of letters, digits and underscores", op->name);
    op->summary = op->summary ? op->summary : d->label;
    d->sizes.value = sizes ? read_condition(sizes, &d->sizes) : NULL;
    for (statement_kind kind = AN_INPUT; kind <= AN_OUTPUT; kind++)
        if (!read_section(r, root, kind, d))
            return false;
    bool has_cast = false;
    for (const statement *s = d->statements; s < d->statements + d->statement_count; s++) {
        has_cast |= s->kind == AN_OUTPUT && strcasecmp(s->type, CAST_TYPE) == 0;
        op->attends |=
            s->value && (strcasestr(s->value, "attend(") || strcasestr(s->value, "weights("));
        op->dimensions = mentions_k(s->shape) ? "MNK" : op->dimensions;
    }
    if (!read_keys(r, root, has_cast, op->attends, own->keys))
        return false;
    for (statement *s = d->statements; s < d->statements + d->statement_count; s++)
        if (s->key && !check_condition(op, s, r->err))
            return FAIL_IN(r->err, "%s:%d", r->name, s->line);
    return !d->sizes.key || check_condition(op, &d->sizes, r->err) ||
           FAIL_IN(r->err, "%s:%d", r->name, d->sizes.line);
}

const operation *definition_read(yaml_file *file) {
    defined_operation *own = xcalloc(1, sizeof *own);
    own->d.label = text_interned(file->name);
    own->op = (operation){.dimensions = "MN",
                          .keys = own->keys,
                          .build = build_defined,
                          .inputs = defined_inputs,
                          .bind_inputs = bind_defined,
                          .definition = &own->d};
    if (read_operation(file, own)) {
        own->d.text = yaml_file_close_as_text(file);
        return &own->op;
    }
    yaml_file_close(file);
    definition_free(&own->op);
    return NULL;
}

void definition_free(const operation *op) {
    for (const key_spec *k = op->keys; k->name; k++)
        if (k->flags & OWNS_CHOICES)
            free((void *)k->choices);
    definition_forget_programs(op->definition);
    free(op->definition->statements);
    free(op->definition->text);
    free((void *)op);
}

static bool check_contract(test_case c, error *err) {
    case_fill_defaults(&c);
    const char *mistake = program_of(&c)->mistake;
    return !mistake || FAIL(err, "%s", mistake);
}

bool definition_check(const operation *op, error *err) {
    bool is_sound = check_contract(case_of(op), err);
    for (int key = 0; is_sound && op->keys[key].name; key++) {
        key_value samples[MAX_SAMPLES];
        const key_spec *k = &op->keys[key];
        const int count = k->flags & SWEPT || k->applies ? 0 : key_samples(k, samples);
        for (int i = 1; is_sound && i < count; i++) {
            test_case c = case_of(op);
            c.value[key] = samples[i];
            is_sound =
                check_contract(c, err) ||
                FAIL(err, "%s, with %s=%s", text_interned(err->text), k->name, samples[i].text);
        }
    }
    return is_sound;
}
