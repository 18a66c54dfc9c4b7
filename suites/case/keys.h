/* A key of a case: its name, the values that it can take, and how one is read. */
#ifndef SUITES_CASE_KEYS_H
#define SUITES_CASE_KEYS_H

#include <stdint.h>

#include "common/error.h"
#include "mxcheck/tensor.h"

/* The number of a key that is not given, or does not apply to the case. */
enum { KEY_UNSET = -1 };

typedef struct key_value {
    const char *text; /* in its one spelling, and never freed; NULL if the key is unset */
    int64_t number;   /* an integer, or the place of a choice among its names */
} key_value;

enum key_flags {
    OMIT_IF_DEFAULT = 1,
    SWEPT = 2,           /* by a suite for any kernel; the other keys make up a kernel's contract */
    ALL_IS_SAMPLES = 16, /* in a suite, since no kernel would have all of the other values */
    OWNS_CHOICES = 32,   /* which are freed with its operation */
    NEWER = 4,           /* than the first release, so a contract's digest leaves out its default */
    /* A newer key that only narrows the inputs, so no kernel needs to know it. */
    NARROWS = NEWER | OMIT_IF_DEFAULT,
    /* Any other. Kernels that do not know it get only its default. */
    ADDED = 8 | NARROWS
};

struct key_spec;
struct test_case;

/* NULL past the last value. */
typedef const char *value_name(int number);
typedef bool value_reader(const struct key_spec *k, const char *text, key_value *value, error *err);

/* An operation lists its keys in the order of a case's text, and ends the list with a NULL name. */
typedef struct key_spec {
    const char *name, *default_value;
    /* Its choices are named by one of these two, or are the formats that the third accepts. */
    const char *const *choices;
    value_name *names;
    bool (*formats)(mxc_format format);
    bool (*takes)(int number); /* or NULL, for all of them */
    const char *only; /* those of them that this operation takes, with spaces between; or NULL */
    /* For values that are not listed. `others` describes them. */
    value_reader *read;
    const char *others;
    double least, most;
    const char *samples; /* the values that generated cases take; NULL for all that are listed */
    bool (*applies)(const struct test_case *c); /* NULL for always; may read earlier keys */
    unsigned flags;
} key_spec;

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

/* A whole or a real number from the key's `least` to its `most`. */
value_reader read_integer, read_real;

bool key_read(const key_spec *k, const char *text, key_value *value, error *err);

/* The integer, or the choice with that number, whether or not the operation takes it. */
key_value key_choice(const key_spec *k, int number);

/* The `index`th value that is listed for the key, or NULL. */
const char *key_listed(const key_spec *k, int index);

/* The `index`th that `all` stands for in a suite, or NULL. */
const char *key_among_all(const key_spec *k, int index);

/* Those that generated cases take. Returns how many there are. */
enum { MAX_SAMPLES = 48 };
int key_samples(const key_spec *k, key_value values[MAX_SAMPLES]);

#endif
