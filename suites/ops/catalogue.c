#include "suites/ops/catalogue.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/case/aliases.h"
#include "suites/ops/definition_file.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(cast) X(nvfp4_cast) X(fp8_cast) X(dequantize) X(nvfp4_dequantize) X(swizzle) X(unswizzle) \
    X(gemm) X(proj_rope) X(linear) X(stochastic_cast) X(stochastic_nvfp4_cast) X(hadamard) \
    X(grouped_cast) X(grouped_nvfp4_cast) X(grouped_gemm) X(convert) X(mma) \
    X(fp8_dequantize)
/* clang-format on */

#define DECLARE(name) extern const operation name##_operation;
#define LIST(name) &name##_operation,

OPERATIONS(DECLARE) // NOLINT(readability-redundant-declaration)
static const operation *const compiled_in[] = {OPERATIONS(LIST)};

extern const char *const definition_files_names[], *const definition_files_texts[];

/* None is ever freed, since cases point at them. The first `listed` have different names. */
static const operation **defined;
static int defined_count, listed;

static void append(const operation *op) {
    defined = array_grow((void *)defined, (size_t)defined_count, sizeof *defined);
    defined[defined_count++] = op;
    defined[defined_count - 1] = defined[listed];
    defined[listed++] = op;
}

static void read_built_in(void) {
    for (int i = 0; definition_files_names[i]; i++) {
        const char *text = definition_files_texts[i];
        error err;
        yaml_file file;
        const bool parsed =
            yaml_file_parse(&file, definition_files_names[i], text, strlen(text), &err);
        const operation *op = parsed ? definition_read(&file) : NULL;
        if (!op)
            internal_error(err.text);
        op->definition->is_built_in = true;
        append(op);
    }
}

const operation *operation_at(int index) {
    if ((size_t)index < (size_t)COUNT_OF(compiled_in))
        return compiled_in[index];
    if (defined_count == 0)
        read_built_in();
    return index - COUNT_OF(compiled_in) < listed ? defined[index - COUNT_OF(compiled_in)] : NULL;
}

/* Or -1. */
static int place_of(const char *name) {
    for (int i = 0; operation_at(i); i++)
        if (strcasecmp(operation_at(i)->name, name) == 0)
            return i;
    return -1;
}

const operation *operation_named(const char *name) {
    return place_of(name) < 0 ? NULL : operation_at(place_of(name));
}

const operation *operation_define(yaml_file *file) {
    const operation *op = definition_read(file);
    if (!op)
        return NULL;
    const int place = place_of(op->name);
    const operation *known = operation_named(op->name);
    if (alias_named(op->name) || (known && (!known->definition || known->definition->is_built_in)))
        error_set(file->err, "%s: the name %s is built in; choose another", file->name, op->name);
    else if (known && strcmp(known->definition->text, op->definition->text) == 0)
        return definition_free(op), known;
    else if (definition_check(op, file->err)) {
        append(op);
        if (known) {
            defined[place - COUNT_OF(compiled_in)] = op;
            defined[--listed] = known;
        }
        return op;
    }
    definition_free(op);
    return NULL;
}

bool case_start(test_case *c, const char *op_name, error *err) {
    *c = (test_case){0};
    if (operation_named(op_name)) {
        *c = case_of(operation_named(op_name));
        return true;
    }
    /* A scaled format's name stands for the cast to it. */
    const format_alias *alias = alias_named(op_name);
    if (alias && alias->scaling) {
        const bool is_mx = strcmp(alias->scaling, "mx") == 0;
        *c = case_of(is_mx ? &cast_operation : &nvfp4_cast_operation);
        return !is_mx || case_set(c, "fmt", alias->format, err);
    }
    char *known = NULL;
    for (int i = 0; operation_at(i); i++)
        text_append(&known, "%s%s", known ? ", " : "", operation_at(i)->name);
    error_set(err, "there is no operation '%s'; choose from %s%s", op_name, known,
              text_suggestion(op_name, known));
    free(known);
    return false;
}

bool case_parse(test_case *c, const char *text, error *err) {
    char *copy = text_copy(text);
    char *keys = copy;
    const bool parsed =
        case_start(c, text_trim(strsep(&keys, ":")), err) && (!keys || case_set_all(c, keys, err));
    free(copy);
    if (!parsed)
        case_free(c);
    return parsed;
}
