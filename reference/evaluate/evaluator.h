/*
 * Gives their ranges to the elements in a box of an expression's step, computing only what they
 * depend on. Each thread has an evaluator of its own.
 */
#ifndef REFERENCE_EVALUATE_EVALUATOR_H
#define REFERENCE_EVALUATE_EVALUATOR_H

#include "reference/enclose/chains.h"
#include "reference/evaluate/boxes.h"
#include "reference/evaluate/views.h"

/* An expression at some sizes, and on some inputs. Threads share it. */
typedef struct bound_expression {
    const expression *e;
    arithmetic how;
    bool has_matmul; /* so that the accumulator is its, and not that of sums along an axis */
    chain_links *chains;
    rounding_target *targets;
    tensor_shape *shapes;
    const mxc_tensor *inputs; /* each a matrix of its stored size; NULL only to estimate work */
    int64_t starts[MAX_VARIABLES]; /* where these sizes lie in each variable's whole range */
} bound_expression;

/* The sizes must fit it. Call it from one thread. */
bound_expression expression_bind(const expression *e, const arithmetic *how,
                                 const int64_t *variables, const mxc_tensor *inputs);
void expression_unbind(bound_expression *x);

static inline bool has_narrow_sums(const bound_expression *x) {
    return x->how.fraction_bits < format_of(MXC_F32)->fraction_bits ||
           x->how.partial_format != MXC_F32;
}

typedef struct range_store {
    double *memory;
    int64_t capacity;
    int last_use, keepers;
} range_store;

typedef struct step_state {
    /* What this run needs of it. */
    bool is_wanted, runs, feeds_a_change;
    box wanted;
    int last_use;
    int root, next; /* of the pointwise steps that are computed together, a run at a time */
    int64_t picked; /* the one index of a gather, or -1 */
    /* What it has, or last had. A step that is asked for the same box again keeps its values. */
    box had;
    range_view values;
    range_store *store;
    bool keeps, is_kept;
    int64_t terms; /* of a sum or product: a length whose bound holds for all in this box */
} step_state;

typedef struct evaluator {
    const bound_expression *of;
    step_state *steps;
    range_store *stores;
    int store_count;
    struct evaluator *for_indices; /* which gathers need before the rest can be planned */
    bool is_for_indices;
    uint32_t salt;
    bool differs; /* from MPFR */
} evaluator;

evaluator evaluator_open(const bound_expression *of);
void evaluator_close(evaluator *v);

typedef struct step_box {
    int step;
    box box;
} step_box;

/*
 * With a salt that is not 0, one element of each step is compared with MPFR's; false if one
 * differs.
 */
bool evaluator_run(evaluator *v, const step_box *wanted, int count, uint32_t salt);

/* Part of what the last run computed. An output's own box is dense, and may be written to. */
range_view values_in(const evaluator *v, int place, const box *b);

/* For the files that compute steps. */
range_view operand_view(const evaluator *v, int place, int which);
ranges new_values(evaluator *v, int place, bool as_points);
range_view dense_operand(evaluator *v, int place, int which);
void compare_with_definition(evaluator *v, value_range own, mpfr_srcptr exact);

static inline int64_t sampled_index(const evaluator *v, int place) {
    return v->salt ? scramble(v->salt + (uint32_t)place) % v->steps[place].had.shape.count : -1;
}

static inline bool is_one_place(value_range index, int64_t length) {
    return index.low == index.high && index.low >= 0 && index.low < (double)length;
}

#endif
