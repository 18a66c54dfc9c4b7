/* What the parts of the planner share. */
#ifndef SUITES_PLAN_PLANNER_H
#define SUITES_PLAN_PLANNER_H

#include <jansson.h>

#include "suites/plan/plan.h"

typedef struct planner {
    plan *p;
    const selection *chosen;
    int filter_count;
    test_case *filters; /* each --case, with room for one more */
    bool *filter_used;
    error *contract_errors; /* why each might have no case */
    bool is_generating, is_at_limits;
    bool ignores_pins; /* so that a filter only picks from the cases of the whole level */
    json_t *seen;      /* each case's place, by its text */
} planner;

/* Copies the entry, unless the plan has a case of that text already. */
bool planner_add_case(planner *state, const planned_case *entry);
void plan_add_path(plan *p, const char *path);

/* The cases of --input. */
bool plan_inputs(planner *state, error *err);

#endif
