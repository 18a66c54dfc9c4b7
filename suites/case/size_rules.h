/* Which sizes a kernel or an operation takes, and how other sizes are brought to those. */
#ifndef SUITES_CASE_SIZE_RULES_H
#define SUITES_CASE_SIZE_RULES_H

#include "suites/case/case.h"

/* For one dimension. A member that is zero demands nothing. */
typedef struct size_rule {
    int64_t multiple, least, most;
    bool powers_of_two;
} size_rule;

typedef struct size_rules {
    size_rule of[MAX_DIMENSIONS];
} size_rules;

/* Reads a kernel's `sizes`, such as "K%128, N=7168", which may be NULL. */
bool size_rules_parse(size_rules *rules, const char *text, const char *dimensions, error *err);

bool sizes_are_allowed(const size_rules *rules, const int64_t *size);

/* The nearest allowed size, in the given direction if there is one that way. */
int64_t size_rounded(const size_rule *rule, int64_t size, bool downward);

/* Likewise upward; but a size just under a power of two stays under it, and 0 stays 0. */
int64_t size_fitted(const size_rule *rule, int64_t size);

#endif
