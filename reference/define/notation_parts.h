/* What the reader of the notation shares with its functions and its mutations. */
#ifndef REFERENCE_DEFINE_NOTATION_PARTS_H
#define REFERENCE_DEFINE_NOTATION_PARTS_H

#include "reference/define/notation.h"

/* A step, and the text that gave it. After a mistake the step is NO_STEP, which spreads. */
typedef struct phrase {
    int step, length;
    const char *text;
} phrase;

/* The arguments of "%.*s". */
#define SHOWN(phrase) ((phrase).length < 72 ? (phrase).length : 72), (phrase).text

int add_step(notation *n, expression_step added);
int add_plain(notation *n, function_id function, int a, int b);
int add_number(notation *n, double number, bool is_integer);

/* These two may mutate. `whole` is the text of the result. */
int add_binary(notation *n, function_id function, phrase a, phrase b, phrase whole);
int add_call(notation *n, expression_step call, phrase whole);

/* The name of the function to call in place of that one. */
const char *mutate_function(notation *n, const char *name);
int mutate_output(notation *n, const char *name, int value, mxc_format format);

/* A function that is written in the notation itself. */
typedef struct derived_function {
    const char *name, *parameters[4], *body;
} derived_function;

/* Or NULL. */
const derived_function *derived_function_named(const char *name);

#endif
