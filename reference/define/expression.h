/* A graph of functions on tensors of any rank. See docs/operations.md. */
#ifndef REFERENCE_DEFINE_EXPRESSION_H
#define REFERENCE_DEFINE_EXPRESSION_H

#include "common/error.h"
#include "reference/define/function.h"
#include "reference/define/layout.h"

enum { MAX_STEPS = 4096, MAX_VARIABLES = 8, NO_STEP = -1 };

/* One function, applied to earlier steps. */
typedef struct expression_step {
    function_id function;
    int from[3];
    int parameter_count, parameters[MAX_AXES]; /* steps whose value the sizes alone decide */
    mxc_format format;                         /* of an input, or that it rounds to */
    int index;                                 /* of an input or a variable; or a table's length */
    double number;
    double *table;
    bool is_integer; /* and so computed without error */
    bool is_output;
    int line;         /* of the definition */
    const char *name; /* of a key that gave a number; or NULL */
} expression_step;

/* Zeroed, it is empty. */
typedef struct expression {
    expression_step *steps;
    int count;
} expression;

/* Returns its place, or that of an equal step; NO_STEP if there is no room. It takes the table. */
int expression_add(expression *e, expression_step added);
void expression_free(expression *e);

typedef struct tensor_shape {
    int rank;
    int64_t size[MAX_AXES];
    int64_t count;
    double value; /* of a scalar that the sizes alone decide; else NaN */
} tensor_shape;

/* Gives each step its shape at those sizes. If they do not fit, says at which step. */
bool expression_shapes(const expression *e, const int64_t *variables, tensor_shape *shapes,
                       int *failed, error *err);

typedef struct axis_range {
    int first, last;
} axis_range;

/* Those of its first operand along which a step folds, counts, slices, joins or gathers. */
axis_range step_axes(const expression_step *s, const tensor_shape *shapes);

/* The product of the sizes from axis `first` up to, but without, axis `end`. */
int64_t size_between(const tensor_shape *x, int first, int end);

/* A slice's first index and its stride. */
int64_t slice_start(const expression_step *s, const tensor_shape *shapes);
int64_t slice_stride(const expression_step *s, const tensor_shape *shapes);

/* The axis of its operand that an axis of a permutation or transposition is. */
int permuted_axis(const expression_step *s, const tensor_shape *shapes, int axis);

/* As a matrix, whose columns are the last axis and whose rows are all the others. */
static inline position stored_size(const tensor_shape *x) {
    return (position){size_between(x, 0, x->rank - 1), x->rank ? x->size[x->rank - 1] : 1};
}

/*
 * Whether every part of a variable's range can be evaluated alone, on the same part of each input
 * that has it. The two shapes are for sizes that differ in that variable alone, as a and b do.
 */
bool expression_separates(const expression *e, const tensor_shape *at_a, const tensor_shape *at_b,
                          int64_t a, int64_t b);

#endif
