/* The cases that a command works on, and where each gets its data. */
#ifndef SUITES_PLAN_PLAN_H
#define SUITES_PLAN_PLAN_H

#include "golden/checkpoint.h"
#include "golden/golden.h"
#include "reports/result.h"
#include "suites/plan/contracts.h"
#include "suites/plan/suite_file.h"

typedef struct selection {
    int level; /* or NO_LEVEL */
    bool only;
    int own_suite;  /* the command's built-in one, taken instead of L1 if there is no level; or 0 */
    bool contracts; /* `cases` fix every key but those that a suite sweeps for any kernel */
    bool hunts;     /* the plan has just contracts, for which a hunt draws its own cases */
    text_list cases, inputs;
    text_list definitions;      /* the files of --op, which have been read already */
    text_list skips;            /* globs for the tensors and files of `inputs` to leave out */
    const tensor_file *tensors; /* in place of `inputs`; or NULL */
    const char *suite, *golden;
} selection;

typedef struct planned_case {
    test_case c;
    int level;
    int64_t place; /* in the plan */
    const case_pins
        *pins; /* what may not change if it is fitted to a kernel; NULL if nothing may */
    bool is_generated;
    bool is_at_a_limit;      /* of a grid or an index, in L3 */
    golden_file *golden;     /* holds the case at `index`; or NULL */
    const tensor_file *file; /* holds x or b at `index`; or NULL */
    const char *path;        /* of either */
    int index;
    const char *tensor_name;   /* of that x or b, which no other tensor of the plan has */
    text_list other_paths;     /* of further files that hold the case's inputs */
    const sample_block *block; /* x is this, over and over; or NULL */
    case_digests digests;      /* of a golden case */
    char *declined;            /* why the tensor cannot be a case, or NULL */
} planned_case;

typedef struct plan {
    planned_case *cases;
    size_t count;
    case_pins *pins; /* of each --case, or with none of each operation */
    int pin_count;
    golden_file *golden;
    checkpoint checkpoint;
    left_out_list left_out; /* of the checkpoint */
    char **paths;           /* every file that --input or --golden has led to being read */
    int path_count;
    size_t rounded; /* cases whose tensor is stored in another format than the case's */
} plan;

/* Fails if any --case, or the selection as a whole, yields no case. Free the plan either way. */
bool plan_make(plan *p, const selection *chosen, error *err);
void plan_free(plan *p);

/* All that a golden file holds for a case. */
tensor_list stored_tensors(const test_case *c);

#endif
