#include "suites/ops/catalogue.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "suites/case/aliases.h"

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
const operation *const operations[] = {OPERATIONS(LIST) NULL};

bool case_start(test_case *c, const char *op_name, error *err) {
    *c = (test_case){0};
    for (const operation *const *op = operations; *op; op++)
        if (strcasecmp((*op)->name, op_name) == 0) {
            *c = case_of(*op);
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
    for (const operation *const *op = operations; *op; op++)
        text_append(&known, "%s%s", known ? ", " : "", (*op)->name);
    error_set(err, "there is no operation '%s'; choose from %s", op_name, known);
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
