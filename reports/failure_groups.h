/* Failures by their harm and cause, as every report leads with them. */
#ifndef REPORTS_FAILURE_GROUPS_H
#define REPORTS_FAILURE_GROUPS_H

#include "reports/grouping.h"

/*
 * The worst grade comes first, and then the largest group. A group's first member has its least
 * extreme input, and its key is a title, such as "value lost: cast [mine]: nibbles swapped".
 */
group_list group_failures(const run_results *results);

/* The SQNR on normal data of that result's kernel and operation, beside the reference's; or NULL.
 */
const char *describe_accuracy(const run_results *results, const case_result *like);

/* If every failure is harmless, a sentence with the contract that would pass; else NULL. */
const char *describe_passing_contract(const run_results *results);

#endif
