/* The functions that expressions are made of, and what each means on real numbers, in MPFR. */
#ifndef REFERENCE_DEFINE_FUNCTION_H
#define REFERENCE_DEFINE_FUNCTION_H

#include "reference/define/format.h"

typedef enum function_id {
    /* These act on each element, and their operands are broadcast. */
    FN_COPY,
    FN_NEGATE,
    FN_ABS,
    FN_SQUARE,
    FN_SQRT,
    FN_RSQRT,
    FN_EXP,
    FN_EXP2,
    FN_LOG,
    FN_LOG2,
    FN_TANH,
    FN_ERF,
    FN_SIGMOID,
    FN_SIN,
    FN_COS,
    FN_FLOOR,
    FN_RINT,
    FN_CENTRE, /* one value near its operand's, for a shift that cancels */
    FN_ROUND,
    FN_MAYBE_ROUND,
    FN_CHOP,   /* rounds toward zero */
    FN_ENCODE, /* the bits of the nearest value, as a whole number */
    FN_DECODE,
    FN_ADD,
    FN_SUBTRACT,
    FN_MULTIPLY,
    FN_DIVIDE,
    FN_MIN,
    FN_MAX,
    FN_LESS,
    FN_LESS_EQUAL,
    FN_EQUAL,
    FN_AND,
    FN_OR,
    FN_XOR,
    FN_WHERE,
    /* These fold one of the above along axes. */
    FN_SUM,
    FN_AMAX,
    FN_ARGMAX,  /* the place of the first largest */
    FN_WEIGHTS, /* e to the power of each element less the largest of its row, which attention sums
                   with */
    FN_MATMUL,
    /* These only move elements. */
    FN_RESHAPE,
    FN_EXPAND,
    FN_PERMUTE,
    FN_TRANSPOSE,
    FN_SLICE,
    FN_CONCAT,
    FN_GATHER,
    /* These compute nothing from other tensors' elements. */
    FN_SIZE,
    FN_ARANGE,
    FN_INPUT,
    FN_TABLE,
    FN_NUMBER,
    FN_VARIABLE,
    FN_FORMAT,
    FN_ANYTHING,
    FN_COUNT
} function_id;

enum { MAX_AXES = 8 };

typedef struct function_info {
    const char *name; /* NULL if it is not called by name */
    int operands;
    int least_parameters, most_parameters; /* axes, sizes or a format, after the operands */
    bool keeps_integers;
} function_info;

extern const function_info functions[FN_COUNT];

static inline bool is_pointwise(function_id id) {
    return id <= FN_WHERE;
}

static inline bool only_moves(function_id id) {
    return id >= FN_RESHAPE && id <= FN_GATHER;
}

/* Far more bits than any enclosure resolves. */
#define EXACT(name) MPFR_DECL_INIT(name, 256)

/* Of a pointwise function. `format` is the one that it rounds to, if it does. */
void function_define(function_id id, mxc_format format, mpfr_ptr result, const mpfr_srcptr *x);

#endif
