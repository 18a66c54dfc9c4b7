/* A case: `op:key=value,...`. With keys left out, the same form is a filter or a contract. */
#ifndef SUITES_CASE_CASE_H
#define SUITES_CASE_CASE_H

#include "suites/case/keys.h"

enum { MAX_KEYS = 28, MAX_DIMENSIONS = 3 };

/* What the text of an operation's cases can say. */
typedef struct case_syntax {
    const char *name;
    const char *dimensions; /* a letter for each, in the order of the shape */
    const key_spec *keys;   /* `data` is the last */
} case_syntax;

typedef enum shape_kind { SHAPE_UNSET, SHAPE_GIVEN, SHAPE_WHOLE } shape_kind;

typedef struct test_case {
    const struct operation *op;
    case_syntax syntax;
    key_value value[MAX_KEYS]; /* in the order of the keys */
    shape_kind shape_kind;
    union {
        int64_t size[MAX_DIMENSIONS]; /* 0 for those that the operation lacks */
        struct {
            int64_t rows, cols, k;
        };
    };
    char *tensor; /* for data=@NAME, the percent-encoded name of a tensor in a file */
    char *text;   /* the full form, once the case is complete */
} test_case;

/*
 * Each reads a key by its name. One that is unset, or that the operation lacks, gives "" or
 * KEY_UNSET.
 */
const char *case_value(const test_case *c, const char *name);
int case_number(const test_case *c, const char *name);
bool case_is(const test_case *c, const char *name, const char *value);
double case_real(const test_case *c, const char *name);

static inline mxc_format case_format(const test_case *c, const char *name) {
    return (mxc_format)case_number(c, name);
}

/* NULL if the operation has no such key. */
const key_spec *case_key(const test_case *c, const char *name);

/* This one knows "shape" too. */
bool case_is_set(const test_case *c, const char *name);

/* From a user's text. It refuses a key that is set already. */
bool case_set(test_case *c, const char *name, const char *value, error *err);

/* Takes "key=value,...". */
bool case_set_all(test_case *c, const char *text, error *err);

/* Sets a key to the choice of that number, or with KEY_UNSET unsets it. */
void case_choose(test_case *c, const char *name, int number);

/* Gives each key that applies its default if it has no value, and unsets the others. */
void case_fill_defaults(test_case *c);

/* For the caller to free. With a dimension left out, it names the cases that differ only there. */
char *case_text(const test_case *c, char left_out);

/* The size of the dimension with that letter, or 0. */
int64_t case_size(const test_case *c, char dimension);

static inline bool has_k(const test_case *c) {
    return c->syntax.dimensions[2] == 'K';
}

bool case_is_empty(const test_case *c);

/* Whether the case has the operation, the keys and the tensor that the filter states. */
bool keys_match(const test_case *c, const test_case *filter);

/* Equal for complete cases that differ only in their shape and their swept keys. */
uint64_t case_contract_digest(const test_case *c);

/* The first added key that is not at its default and not among the names in `known`; or NULL. */
const char *case_unknown_key(const test_case *c, const char *known);

/* A complete copy of a complete case, with one key changed. */
test_case case_with(const test_case *c, const char *name, int number);

test_case case_copy(const test_case *c);
void case_free(test_case *c);

#endif
