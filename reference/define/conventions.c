#include "reference/define/conventions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <threads.h>

#include "common/text.h"
#include "common/util.h"
#include "common/yaml_file.h"
#include "reference/define/formula.h"
#include "reference/define/quantizer.h"

/* A case's text has to hold it, and a task the case's text. */
enum { LONGEST_SPELLED = 400 };

/* Embedded by the build. */
extern const char *const convention_files_names[], *const convention_files_texts[];

static const convention **known;
static int known_count, named_count;

static convention_id keep(const convention *rules) {
    convention *kept = xcalloc(1, sizeof *kept);
    *kept = *rules;
    known = array_grow((void *)known, (size_t)known_count, sizeof(const convention *));
    known[known_count] = kept;
    return (convention_id)known_count++;
}

static bool set_base(convention *rules, const char *name, error *err) {
    for (int id = 0; id < named_count; id++)
        if (id != CONVENTION_ANY && strcasecmp(known[id]->name, name) == 0) {
            *rules = *known[id];
            return true;
        }
    return FAIL(err, "the base '%s' is no built-in convention; `mxcheck list` shows them", name);
}

static bool set_field(convention *rules, const char *name, const char *value, error *err) {
    return strcasecmp(name, "base") == 0 ? set_base(rules, value, err)
                                         : convention_set(rules, name, value, err);
}

/* A comma would end the case's key, and a slash the name of its group in a golden file. */
static void spell(char **text, const char *name, const char *value) {
    char *field = text_copy(name);
    for (char *at = field; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *tidied = formula_tidied(value);
    const bool is_word = !strpbrk(tidied, "*/+(") && strlen(tidied) > 1;
    for (char *at = tidied; *at; at++)
        *at = (char)(*at == ','   ? ';'
                     : *at == '/' ? ':'
                     : is_word    ? tolower((unsigned char)*at)
                                  : *at);
    text_append(text, "%s%s=%s", *text && **text ? "|" : "", field, tidied);
    free(tidied);
    free(field);
}

typedef struct reading {
    yaml_file *file;
    convention rules;
    char *spelled;
    bool is_built_in;
} reading;

static bool read_field(reading *r, const char *section, const yaml_node_t *key,
                       const yaml_node_t *value) {
    yaml_file *file = r->file;
    const char *name =
        text_intern(text_format("%s%s%s", section, *section ? "." : "", text_of(key)));
    if (!set_field(&r->rules, name, text_of(value), file->err))
        return at_line(file, key->start_mark);
    spell(&r->spelled, name, text_of(value));
    return true;
}

static bool is_section(const yaml_node_t *key) {
    for (int i = 0; i < SECTION_COUNT; i++)
        if (is_word(key, section_names[i]))
            return true;
    return false;
}

static bool read_fields(reading *r, const yaml_node_t *mapping, const char *section) {
    if (mapping->type != YAML_MAPPING_NODE)
        return REFUSE(r->file, mapping, "%s has lines such as 'ties: away'",
                      *section ? section : "a convention's file");
    const yaml_node_t *repeated = NULL;
    if (!look_up(r->file, mapping, "base", &repeated))
        return false;
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(r->file, pair->key);
        if ((*section || !(is_section(key) || is_word(key, "base"))) &&
            !read_field(r, section, key, node_at(r->file, pair->value)))
            return false;
    }
    return true;
}

/* Whatever the order of its lines, the more particular ones count. */
static bool read_file(reading *r) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->file->document);
    const yaml_node_t *found = NULL;
    if (!root)
        return true;
    if (root->type == YAML_MAPPING_NODE && !look_up(r->file, root, "base", &found))
        return false;
    if (found && !set_base(&r->rules, text_of(found), r->file->err))
        return at_line(r->file, found->start_mark);
    if (found)
        spell(&r->spelled, "base", text_of(found));
    if (!read_fields(r, root, ""))
        return false;
    for (int i = 0; i < SECTION_COUNT; i++) {
        if (!look_up(r->file, root, section_names[i], &found) ||
            (found && !read_fields(r, found, section_names[i])))
            return false;
        if (found && !r->is_built_in && !check_section(&r->rules, (section_id)i, r->file->err))
            return at_line(r->file, found->start_mark);
    }
    return true;
}

static void read_built_in(const char *file_name, const char *text) {
    error err;
    yaml_file file;
    reading r = {&file, known_count ? *known[CONVENTION_DEFAULT] : (convention){0},
                 .is_built_in = true};
    if (!yaml_file_parse(&file, file_name, text, strlen(text), &err) || !read_file(&r))
        internal_error(err.text);
    r.rules.name = text_intern(text_format("%.*s", (int)strcspn(file_name, "."), file_name));
    for (int i = 0; i < SECTION_COUNT; i++)
        r.rules.of[i].accepts_any = known_count == CONVENTION_ANY;
    named_count = (int)keep(&r.rules) + 1;
    free(r.spelled);
    yaml_file_close(&file);
}

static void read_built_ins(void) {
    for (int i = 0; convention_files_names[i]; i++)
        read_built_in(convention_files_names[i], convention_files_texts[i]);
}

int convention_count(void) {
    static once_flag once = ONCE_FLAG_INIT;
    call_once(&once, read_built_ins);
    return named_count;
}

const char *convention_name(int id) {
    return id >= 0 && id < convention_count() ? known[id]->name : NULL;
}

const convention *convention_of(convention_id id) {
    convention_count();
    return known[id];
}

bool convention_apply(convention *rules, const char *spelled, error *err) {
    char *copy = text_copy(spelled);
    bool applied = true;
    for (char *rest = copy; applied && rest;) {
        char *value = strsep(&rest, "|");
        const char *name = text_trim(strsep(&value, "="));
        applied = value ? set_field(rules, name, text_trim(value), err)
                        : !*name || FAIL(err, "'%s' is not FIELD=VALUE", name);
    }
    free(copy);
    return applied;
}

bool convention_from_text(const char *spelled, convention_id *id, error *err) {
    convention rules = *convention_of(CONVENTION_DEFAULT);
    if (strlen(spelled) > LONGEST_SPELLED)
        return FAIL(err,
                    "spelled out, it is over the limit of %d characters; leave out what its "
                    "base has already",
                    LONGEST_SPELLED);
    if (strpbrk(spelled, "/,") || strcmp(spelled, text_interned(spelled)) != 0)
        return FAIL(err, "in a case's text, a formula has : for / and ; for a comma");
    for (int i = 0; i < known_count; i++)
        if (!*spelled || strcmp(known[i]->name, spelled) == 0) {
            *id = (convention_id)i;
            return true;
        }
    if (!convention_apply(&rules, spelled, err))
        return false;
    for (int i = 0; i < SECTION_COUNT; i++)
        if (!check_section(&rules, (section_id)i, err))
            return false;
    rules.name = text_interned(spelled);
    *id = keep(&rules);
    return true;
}

bool convention_from_file(const char *path, convention_id *id, error *err) {
    yaml_file file;
    reading r = {&file, .rules = *convention_of(CONVENTION_DEFAULT)};
    if (!yaml_file_open(&file, path, err))
        return false;
    const bool read = read_file(&r) && (convention_from_text(r.spelled ? r.spelled : "", id, err) ||
                                        FAIL_IN(err, "%s", path));
    free(r.spelled);
    yaml_file_close(&file);
    return read;
}

static char *differences(const convention *rules, section_id section, bool as_file) {
    const cast_rules *usual = &convention_of(CONVENTION_DEFAULT)->of[section];
    char *text = text_copy("");
    for (const convention_field *field = convention_fields; field->name; field++) {
        const char *value = convention_get(&rules->of[section], field);
        if (!(field->sections >> section & 1) || strcmp(value, convention_get(usual, field)) == 0)
            continue;
        if (as_file)
            text_append(&text, "%s%s  %s: %s\n", *text ? "" : section_names[section],
                        *text ? "" : ":\n", field->name, value);
        else
            spell(&text, text_intern(text_format("%s.%s", section_names[section], field->name)),
                  value);
    }
    return text;
}

char *convention_file_text(const convention *rules, section_id section) {
    return differences(rules, section, true);
}

char *convention_spelled(const convention *rules, section_id section) {
    return differences(rules, section, false);
}
