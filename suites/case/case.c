#include "suites/case/case.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/digest.h"
#include "common/tensor_spec.h"
#include "common/text.h"
#include "common/util.h"
#include "suites/case/aliases.h"
#include "suites/case/convention_key.h"

const key_spec *case_key(const test_case *c, const char *name) {
    for (const key_spec *k = c->syntax.keys; k->name; k++)
        if (*k->name == tolower((unsigned char)*name) && strcasecmp(k->name, name) == 0)
            return k;
    return NULL;
}

static key_value value_of(const test_case *c, const char *name) {
    const key_spec *k = case_key(c, name);
    return k ? c->value[k - c->syntax.keys] : (key_value){0};
}

const char *case_value(const test_case *c, const char *name) {
    const char *text = value_of(c, name).text;
    return text ? text : "";
}

int case_number(const test_case *c, const char *name) {
    const key_value value = value_of(c, name);
    return value.text ? (int)value.number : KEY_UNSET;
}

bool case_is(const test_case *c, const char *name, const char *value) {
    return strcmp(case_value(c, name), value) == 0;
}

double case_real(const test_case *c, const char *name) {
    return strtod(case_value(c, name), NULL);
}

bool case_is_set(const test_case *c, const char *name) {
    if (strcasecmp(name, "shape") == 0)
        return c->shape_kind != SHAPE_UNSET;
    return value_of(c, name).text || (c->tensor && strcasecmp(name, "data") == 0);
}

static bool set_shape(test_case *c, const char *value, error *err) {
    if (!has_k(c) && strcasecmp(value, "whole") == 0) {
        c->shape_kind = SHAPE_WHOLE;
        return true;
    }
    char *copy = text_copy(value);
    char *rest = copy;
    uint64_t sizes[MAX_DIMENSIONS] = {0};
    bool parsed = true;
    for (int i = 0; parsed && c->syntax.dimensions[i]; i++)
        parsed = rest && text_to_count(text_trim(strsep(&rest, "xX")), &sizes[i]);
    parsed = parsed && !rest;
    free(copy);
    if (!parsed)
        return FAIL(err, "shape '%s' is not %s", value,
                    has_k(c) ? "MxNxK, as in 128x256x512"
                             : "ROWSxCOLUMNS, as in 128x256, nor 'whole'");
    for (int i = 0; i < MAX_DIMENSIONS; i++) {
        if (sizes[i] > MAX_STORED_ELEMENTS)
            return FAIL(err, "shape %s is over the limit of 2^34 elements", value);
        c->size[i] = (int64_t)sizes[i];
    }
    c->shape_kind = SHAPE_GIVEN;
    return true;
}

static bool refuse_key(const test_case *c, const char *name, error *err) {
    char *known = text_copy("shape");
    for (const key_spec *k = c->syntax.keys; k->name; k++)
        text_append(&known, ", %s", k->name);
    error_set(err, "%s has no key '%s'; its keys are %s%s", c->syntax.name, name, known,
              text_suggestion(name, known));
    free(known);
    return false;
}

static bool refuse_value(const test_case *c, const key_spec *k, const char *value, error *err) {
    char *known = NULL;
    for (int i = 0; key_listed(k, i); i++)
        text_append(&known, "%s%s", i ? ", " : "", key_listed(k, i));
    error_set(err, "%s cannot be '%s' in %s; choose from %s%s", k->name, value, c->syntax.name,
              known, text_suggestion(value, known));
    free(known);
    return false;
}

/* A product has a key for the scales that a name such as mxfp4 implies; a cast is named for them.
 */
static bool set_alias(test_case *c, const key_spec *k, const format_alias *alias, error *err) {
    const bool is_operand = strcmp(k->name, "a") == 0 || strcmp(k->name, "b") == 0;
    const char *scales = is_operand ? "scale" : strcmp(k->name, "out") == 0 ? "out_scale" : "";
    if (!alias->scaling)
        return case_set(c, k->name, alias->format, err);
    if (case_key(c, scales))
        return case_set(c, k->name, alias->format, err) && case_set(c, scales, alias->scaling, err);
    if (strcmp(k->name, "fmt") == 0 && !case_key(c, "scale") && strcmp(alias->scaling, "mx") == 0)
        return case_set(c, k->name, alias->format, err);
    return refuse_value(c, k, alias->name, err);
}

bool case_set(test_case *c, const char *name, const char *value, error *err) {
    /* A format's name may have set these already. */
    if ((strcasecmp(name, "scale") == 0 || strcasecmp(name, "out_scale") == 0) && *value &&
        strcasecmp(case_value(c, name), value) == 0)
        return true;
    if (case_is_set(c, name))
        return FAIL(err, "%s is given twice", name);
    if (strcasecmp(name, "shape") == 0)
        return set_shape(c, value, err);
    const key_spec *k = case_key(c, name);
    if (!k)
        return refuse_key(c, name, err);
    if (strcmp(k->name, "data") == 0 && value[0] == '@') {
        /* A name is encoded here unless it already is, so it can be typed either way. */
        c->tensor =
            strchr(value, '%') ? text_printable(value + 1) : text_percent_encoded(value + 1);
        return true;
    }
    if (k->formats && alias_named(value))
        return set_alias(c, k, alias_named(value), err);
    if (key_read(k, value, &c->value[k - c->syntax.keys], err))
        return true;
    return !k->read && refuse_value(c, k, value, err);
}

bool case_set_all(test_case *c, const char *text, error *err) {
    char *copy = text_copy(text);
    bool parsed = true;
    for (char *rest = copy; parsed && rest;) {
        char *value = strsep(&rest, ",");
        const char *name = text_trim(strsep(&value, "="));
        if (value)
            parsed = case_set(c, name, text_trim(value), err);
        else if (*name)
            parsed = FAIL(err, "'%s' is not key=value", name);
    }
    free(copy);
    return parsed;
}

void case_choose(test_case *c, const char *name, int number) {
    const key_spec *k = case_key(c, name);
    if (k)
        c->value[k - c->syntax.keys] = number == KEY_UNSET ? (key_value){0} : key_choice(k, number);
}

void case_fill_defaults(test_case *c) {
    key_value *value = c->value;
    for (const key_spec *k = c->syntax.keys; k->name; k++, value++) {
        const bool from_file = c->tensor && !k[1].name;
        if (from_file || (k->applies && !k->applies(c)))
            *value = (key_value){0};
        else if (!value->text && !key_read(k, k->default_value, value, &(error){""}))
            internal_error("a key's default is not one of its values");
    }
}

static bool is_default(const key_spec *k, key_value value) {
    return !value.text || strcmp(value.text, k->default_value) == 0;
}

static bool is_new_default(const key_spec *k, key_value value) {
    return k->flags & NEWER && is_default(k, value);
}

char *case_text(const test_case *c, char left_out) {
    char *text = text_format("%s:", c->syntax.name);
    const key_value *value = c->value;
    for (const key_spec *k = c->syntax.keys; k[1].name; k++, value++)
        if (value->text && !(k->flags & OMIT_IF_DEFAULT && is_default(k, *value)))
            text_append(&text, "%s=%s,", k->name, value->text);
    for (int i = 0; c->syntax.dimensions[i]; i++)
        if (c->syntax.dimensions[i] == left_out)
            text_append(&text, "x%c", left_out);
        else
            text_append(&text, "%s%" PRId64, i ? "x" : "shape=", c->size[i]);
    text_append(&text, ",data=%s%s", c->tensor ? "@" : "", c->tensor ? c->tensor : value->text);
    return text;
}

int64_t case_size(const test_case *c, char dimension) {
    const char *place = strchr(c->syntax.dimensions, dimension);
    return place ? c->size[place - c->syntax.dimensions] : 0;
}

bool case_is_empty(const test_case *c) {
    for (int i = 0; c->syntax.dimensions[i]; i++)
        if (c->size[i] == 0)
            return true;
    return false;
}

bool keys_match(const test_case *c, const test_case *filter) {
    if (c->op != filter->op)
        return false;
    for (int i = 0; c->syntax.keys[i].name; i++) {
        const char *wanted = filter->value[i].text;
        if (wanted && (!c->value[i].text || strcmp(wanted, c->value[i].text) != 0))
            return false;
    }
    return !filter->tensor || (c->tensor && strcmp(filter->tensor, c->tensor) == 0);
}

uint64_t case_contract_digest(const test_case *c) {
    uint64_t digest = digest_text(0, c->syntax.name);
    const key_value *value = c->value;
    for (const key_spec *k = c->syntax.keys; k->name; k++, value++)
        if (value->text && !(k->flags & SWEPT) && !is_new_default(k, *value))
            digest = digest_text(digest_text(digest, k->name), value->text);
    return digest;
}

const char *case_unknown_key(const test_case *c, const char *known) {
    if (known && text_has_word(known, "*"))
        return NULL;
    const key_value *value = c->value;
    for (const key_spec *k = c->syntax.keys; k->name; k++, value++)
        if ((k->flags & ADDED) == ADDED && value->text &&
            strcmp(value_for_kernel(k, *value), k->default_value) != 0 &&
            !(known && text_has_word(known, k->name)))
            return k->name;
    return NULL;
}

test_case case_copy(const test_case *c) {
    test_case copy = *c;
    copy.tensor = c->tensor ? text_copy(c->tensor) : NULL;
    copy.text = c->text ? text_copy(c->text) : NULL;
    return copy;
}

test_case case_with(const test_case *c, const char *name, int number) {
    test_case changed = *c;
    case_choose(&changed, name, number);
    changed.tensor = c->tensor && strcmp(name, "data") != 0 ? text_copy(c->tensor) : NULL;
    changed.text = case_text(&changed, 0);
    return changed;
}

void case_free(test_case *c) {
    free(c->tensor);
    free(c->text);
    c->tensor = NULL;
    c->text = NULL;
}
