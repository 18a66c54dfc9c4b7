/*
 * Turns a case that a kernel has declined into the nearest that it takes. What it takes is learned
 * by asking it, and depends on nothing but the plan, so every shard learns the same.
 */
#ifndef SUITES_PLAN_FITTING_H
#define SUITES_PLAN_FITTING_H

#include "common/string_map.h"
#include "suites/plan/plan.h"

enum { MOST_HINTS = 4 };

typedef bool case_taker(const test_case *c, void *context);

/* For one kernel under one --case. Start with the rest zeroed. */
typedef struct kernel_fit {
    const plan *p;
    const case_pins *pins;
    size_rules stated;
    case_taker *takes;
    void *context;
    bool keeps_contracts;      /* since other kernels are there for those that it declines */
    bool must_run;             /* to be asked, which is slow */
    int64_t hints[MOST_HINTS]; /* the numbers in its last reason, which may be sizes; then zeros */

    struct taken_contract *taken;
    int taken_count;
    bool has_searched;
    string_map nearest; /* from a contract's digest to its place in `taken`, or to REFUSED */
} kernel_fit;

/* Each attempt gives up more of the case. The last puts every size within one that was taken. */
enum { FIT_ATTEMPTS = 3 + MAX_DIMENSIONS };

/* False if there is no such case. Free `fitted` either way. */
bool fit_case(kernel_fit *fit, const test_case *declined, int attempt, test_case *fitted);

/* Tells it of a case that the kernel has declined. */
void fit_note_decline(kernel_fit *fit, const case_result *declined);

/* It can then learn afresh. */
void fit_forget(kernel_fit *fit);

#endif
