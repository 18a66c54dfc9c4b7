/*
 * Reads the arithmetic notation of definitions into an expression. On the way it passes every place
 * at which a kernel could plausibly go wrong, and it can make one such mutation.
 */
#ifndef REFERENCE_DEFINE_NOTATION_H
#define REFERENCE_DEFINE_NOTATION_H

#include "reference/define/expression.h"

/* What a name stands for: a step, or else a key's value, which is a number, format or function. */
typedef struct binding {
    const char *name;
    int step;
    const char *text;
} binding;

enum { NO_MUTATION = -1 };

typedef struct notation {
    expression *e;
    error *err;
    int mutation;       /* the number of the one to make */
    int mutations_seen; /* so far */
    char *mutated;      /* says what it was, once it is made; for the caller to free */
    int line;
    binding *names; /* for the caller to free */
    int name_count;
    /* Where the reader is. */
    const char *at, *function;
    int first_name, depth, calls;
} notation;

/* It borrows the strings. */
void notation_bind(notation *n, const char *name, int bound, const char *text);

/* Each returns a step, or NO_STEP with the error set. */
int notation_read(notation *n, const char *text);
int notation_variable(notation *n, int index);
int notation_input(notation *n, int index, mxc_format format, const char *sizes);
/* The value as it goes into the store, whose own rounding is not yet made. */
int notation_output(notation *n, const char *name, const char *text, mxc_format format,
                    bool is_scaled);

#endif
