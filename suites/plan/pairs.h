/*
 * Cases that hold every pair of an operation's size classes, data patterns, strides and other keys.
 * docs/suites.md says which case counts for a pair.
 */
#ifndef SUITES_PLAN_PAIRS_H
#define SUITES_PLAN_PAIRS_H

#include "suites/plan/contracts.h"
#include "suites/plan/suite_file.h"

/* By case_work. A level takes the pairs whose thinnest case is over `done` and within `most`. */
typedef struct work_limits {
    double done, most;
    double usual; /* a case grows to this where its pair leaves room */
} work_limits;

/* `contracts` is not empty. The level that has nothing done also gets each size and pattern alone.
 */
void cover_pairs(const case_pins *pins, const case_list *contracts, work_limits limits, int level,
                 case_visitor *visit, void *context);

#endif
