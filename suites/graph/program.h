/* An operation that a file defines, and the expression that it is under one contract. */
#ifndef SUITES_GRAPH_PROGRAM_H
#define SUITES_GRAPH_PROGRAM_H

#include "common/string_map.h"
#include "reference/define/expression.h"
#include "suites/graph/operation.h"

enum { MAX_INPUTS = 12, MAX_OUTPUTS = 4 };

typedef enum statement_kind { AN_INPUT, A_STEP, AN_OUTPUT } statement_kind;

/* One entry of the file. Its strings are interned, and NULL where it does not have them. */
typedef struct statement {
    statement_kind kind;
    int line;
    const char *name;
    const char *key, *wanted; /* it counts only if that key has one of those words as its value */
    const char *value, *type, *shape, *least, *most, *replaces;
} statement;

typedef struct definition {
    const char *label; /* of its file, in messages */
    char *text;
    bool is_built_in;
    statement *statements; /* inputs, then steps, then outputs */
    int statement_count;
    statement sizes;
    /* Made on first use, and kept. */
    struct program **programs;
    int program_count;
    string_map by_contract;
} definition;

/* The type of an output that the keys of a cast describe. */
#define CAST_TYPE "cast"

typedef struct program_tensor {
    const statement *stated;
    int step;
    quant_type type;
    int least, most;   /* the steps that give an input's range, or NO_STEP */
    int replaces;      /* the place of an input, or -1 */
    char down, across; /* the dimensions by which its rows and its columns are cut, or 0 */
} program_tensor;

/* Some steps' work: the coefficient times each variable to its power. */
typedef struct work_term {
    double coefficient;
    int8_t power[MAX_VARIABLES];
} work_term;

typedef struct program {
    const definition *definition;
    test_case contract;
    const char *mistake; /* that keeps it from being made, or NULL */
    expression e;
    int input_count, tensor_count;
    program_tensor tensors[MAX_INPUTS + MAX_OUTPUTS];
    size_rules sizes;
    int64_t probe[MAX_VARIABLES]; /* sizes that it takes */
    bool separates[2];            /* along M and N, so that a case can be cut there */
    bool has_matmul;
    work_term *work;
    int work_count;
    int mutant_count;
    struct program **mutants;
    char *mutation; /* of a mutant, in words */
} program;

/* For a case whose keys are complete. It lasts as long as the definition. */
const program *program_of(const test_case *c);
void definition_forget_programs(definition *d);

/* With one mistake in it; NULL if that gives no valid program. */
const program *program_mutant(const program *p, int index);

/* M, N and K, and then each swept size, in the order of the keys. Returns how many there are. */
int case_variables(const test_case *c, int64_t variables[MAX_VARIABLES]);
value_reader read_swept_size;

/* For the caller to free. NULL, with the file's line in the error, if the sizes do not fit. */
tensor_shape *program_shapes(const program *p, const int64_t *variables, error *err);

/* As case_work counts it. */
double program_work(const test_case *c);

/* Fills in what follows from the shapes of a program that has just been read. */
bool survey_program(program *p, error *err);

#endif
