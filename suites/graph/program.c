/* Reads a definition's statements under the keys of one contract. */
#include "suites/graph/program.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/notation.h"
#include "suites/case/aliases.h"
#include "suites/case/convention_key.h"

bool read_swept_size(const key_spec *k, const char *text, key_value *value, error *err) {
    return read_integer(k, text, value, err);
}

int case_variables(const test_case *c, int64_t variables[MAX_VARIABLES]) {
    memcpy(variables, c->size, sizeof c->size);
    int count = MAX_DIMENSIONS;
    for (int i = 0; c->syntax.keys[i].name; i++)
        if (c->syntax.keys[i].read == read_swept_size)
            variables[count++] = c->value[i].number;
    return count;
}

static void bind_keys(notation *n, const test_case *c) {
    static const char *const letters[MAX_DIMENSIONS] = {"M", "N", "K"};
    int variable = MAX_DIMENSIONS;
    for (int i = 0; c->syntax.keys[i].name; i++) {
        const key_spec *k = &c->syntax.keys[i];
        if (k->read == read_swept_size)
            notation_bind(n, k->name, notation_variable(n, variable++), NULL);
        else if (c->value[i].text && !(k->flags & SWEPT))
            notation_bind(n, k->name, NO_STEP, c->value[i].text);
    }
    for (int i = 0; i < MAX_DIMENSIONS && c->syntax.dimensions[i]; i++)
        notation_bind(n, letters[i], notation_variable(n, i), NULL);
}

static quant_type cast_type(const test_case *c) {
    quant_type type = quant_type_of(
        case_format(c, "out"), case_number(c, "out_scale"),
        case_is_set(c, "scales") ? (scale_layout)case_number(c, "scales") : LAYOUT_PLAIN);
    if (case_is_set(c, "rule"))
        type.rule = (scale_rule)case_number(c, "rule");
    type.two_level = case_is(c, "levels", "2");
    type.power_of_two = case_is(c, "pow2", "on");
    type.convention = case_convention(c);
    if (type.scaling == SCALING_VEC128)
        type.group = case_number(c, "group");
    return type;
}

static bool check_type(const quant_type *type, error *err) {
    const char *name = format_of(type->element)->name;
    if (type->element == MXC_INT64)
        return FAIL(err, "a tensor cannot be int64; give it as int32");
    if (type->scaling == SCALING_NVFP4 && type->element != MXC_E2M1)
        return FAIL(err, "nvfp4 scales need e2m1, not %s", name);
    if (type->scaling != SCALING_NONE && !format_is_element(type->element))
        return FAIL(err, "%s takes no scales", name);
    if (type->scaling != SCALING_NONE && !has_byte_scales(type) && !format_has_nan(type->element))
        return FAIL(err, "fp32 scales need an FP8 format, not %s", name);
    return true;
}

static bool read_type(const test_case *c, const statement *s, quant_type *type, error *err) {
    const char *text = case_key(c, s->type) ? case_value(c, s->type) : s->type;
    const format_alias *alias = alias_named(text);
    mxc_format format = MXC_F32;
    if (strcasecmp(text, CAST_TYPE) == 0 && s->kind == AN_OUTPUT)
        *type = cast_type(c);
    else if (format_by_name(alias ? alias->format : text, &format))
        *type = unscaled(format);
    else
        return FAIL(err, "'%s' is no format, and no key that gives one", text);
    if (alias && alias->scaling && s->kind == AN_INPUT)
        return FAIL(err, "give the codes and the scales of an %s input as two inputs", text);
    if (alias && alias->scaling)
        *type = quant_type_of(format, strcmp(alias->scaling, "mx") ? SCALING_NVFP4 : SCALING_MX,
                              LAYOUT_PLAIN);
    if (s->kind == AN_OUTPUT && format_is_scale(type->element))
        return FAIL(err, "give the bytes of a scale as u8, since nothing rounds to %s", text);
    return check_type(type, err);
}

static int tensor_named(const program *p, const char *name) {
    for (int i = 0; i < p->tensor_count; i++)
        if (strcmp(p->tensors[i].stated->name, name) == 0)
            return i;
    return -1;
}

static bool read_input(program *p, notation *n, program_tensor *t) {
    const statement *s = t->stated;
    if (p->input_count == MAX_INPUTS)
        return FAIL(n->err, "there are more inputs than the limit of %d", MAX_INPUTS);
    t->step = notation_input(n, p->input_count++, t->type.element, s->shape);
    notation_bind(n, s->name, t->step, NULL);
    if (t->step == NO_STEP || !s->least)
        return t->step != NO_STEP;
    t->least = notation_read(n, s->least);
    t->most = t->least == NO_STEP ? NO_STEP : notation_read(n, s->most);
    return t->most != NO_STEP;
}

static bool read_output(const program *p, notation *n, program_tensor *t) {
    const statement *s = t->stated;
    if (p->tensor_count - p->input_count == MAX_OUTPUTS)
        return FAIL(n->err, "there are more outputs than the limit of %d", MAX_OUTPUTS);
    t->replaces = s->replaces ? tensor_named(p, s->replaces) : -1;
    if (s->replaces && (t->replaces < 0 || t->replaces >= p->input_count ||
                        p->tensors[t->replaces].type.element != t->type.element))
        return FAIL(n->err, "there is no input %s of the same type to replace", s->replaces);
    for (int i = p->input_count; s->replaces && i < p->tensor_count; i++)
        if (p->tensors[i].replaces == t->replaces)
            return FAIL(n->err, "%s is replaced twice", s->replaces);
    t->step =
        notation_output(n, s->name, s->value, t->type.element, t->type.scaling != SCALING_NONE);
    return t->step != NO_STEP;
}

static bool read_statement(program *p, notation *n, const statement *s) {
    n->line = s->line;
    if (s->kind == A_STEP) {
        const int value = notation_read(n, s->value);
        notation_bind(n, s->name, value, NULL);
        return value != NO_STEP;
    }
    if (tensor_named(p, s->name) >= 0)
        return FAIL(n->err, "two tensors are named %s", s->name);
    program_tensor t = {s, .least = NO_STEP, .most = NO_STEP, .replaces = -1};
    if (!read_type(&p->contract, s, &t.type, n->err) ||
        !(s->kind == AN_INPUT ? read_input(p, n, &t) : read_output(p, n, &t)))
        return false;
    p->tensors[p->tensor_count++] = t;
    return true;
}

static bool holds(const test_case *c, const statement *s) {
    return !s->key || (case_is_set(c, s->key) && text_has_word(s->wanted, case_value(c, s->key)));
}

/* Of the statements with one name, the first whose condition holds is the one that counts. */
static bool counts(const program *p, const statement *s) {
    for (const statement *earlier = p->definition->statements; earlier < s; earlier++)
        if (earlier->name == s->name && earlier->kind == s->kind && holds(&p->contract, earlier))
            return false;
    return holds(&p->contract, s);
}

static bool read_statements(program *p, int mutation, error *err) {
    const definition *d = p->definition;
    notation n = {&p->e, err, mutation, .line = d->statements->line};
    bind_keys(&n, &p->contract);
    bool read = true;
    for (const statement *s = d->statements; read && s < d->statements + d->statement_count; s++)
        read = !counts(p, s) || read_statement(p, &n, s);
    if (read && (p->input_count == 0 || p->input_count == p->tensor_count))
        read = FAIL(err, "an operation needs an input and an output");
    free(n.names);
    p->mutation = n.mutated;
    p->mutant_count = mutation == NO_MUTATION ? n.mutations_seen : 0;
    return read || FAIL_IN(err, "%s:%d", d->label, n.line);
}

/* A key may stand for a number in them. */
static bool read_sizes(program *p, error *err) {
    const statement *s = &p->definition->sizes;
    char *text = text_copy("");
    for (const char *at = s->value && holds(&p->contract, s) ? s->value : ""; *at;) {
        int length = 1;
        while (isalpha((unsigned char)*at) &&
               (isalnum((unsigned char)at[length]) || at[length] == '_'))
            length++;
        char *word = text_format("%.*s", length, at);
        text_append(&text, "%s",
                    case_key(&p->contract, word) ? case_value(&p->contract, word) : word);
        free(word);
        at += length;
    }
    const bool read = size_rules_parse(&p->sizes, text, p->contract.syntax.dimensions, err);
    free(text);
    return read || FAIL_IN(err, "%s:%d", p->definition->label, s->line);
}

const program *program_of(const test_case *c) {
    definition *d = c->op->definition;
    char key[17];
    snprintf(key, sizeof key, "%016" PRIx64, case_contract_digest(c));
    const int64_t place = string_map_get(&d->by_contract, key);
    if (place >= 0)
        return d->programs[place];
    program *p = xcalloc(1, sizeof *p);
    *p = (program){d, *c, .mistake = NULL};
    p->contract.text = p->contract.tensor = NULL;
    error err;
    if (!read_statements(p, NO_MUTATION, &err) || !read_sizes(p, &err) || !survey_program(p, &err))
        p->mistake = text_interned(err.text);
    p->mutants = (program **)xcalloc((size_t)p->mutant_count, sizeof(program *));
    d->programs = array_grow((void *)d->programs, (size_t)d->program_count, sizeof(program *));
    string_map_set(&d->by_contract, key, d->program_count);
    d->programs[d->program_count++] = p;
    return p;
}

const program *program_mutant(const program *p, int index) {
    if (!p->mutants[index]) {
        program *mutant = p->mutants[index] = xcalloc(1, sizeof *mutant);
        *mutant = (program){p->definition, p->contract, .mistake = NULL};
        error err;
        tensor_shape *shapes =
            read_statements(mutant, index, &err) ? program_shapes(mutant, p->probe, &err) : NULL;
        mutant->mistake = shapes ? NULL : text_interned(err.text);
        free(shapes);
    }
    return p->mutants[index]->mistake ? NULL : p->mutants[index];
}

static void program_free(program *p) {
    if (!p)
        return;
    for (int i = 0; i < p->mutant_count; i++)
        program_free(p->mutants[i]);
    expression_free(&p->e);
    free((void *)p->mutants);
    free(p->work);
    free(p->mutation);
    free(p);
}

void definition_forget_programs(definition *d) {
    for (int i = 0; i < d->program_count; i++)
        program_free(d->programs[i]);
    free((void *)d->programs);
    string_map_free(&d->by_contract);
}
