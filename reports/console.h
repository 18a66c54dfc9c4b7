/* Results as plain text. */
#ifndef REPORTS_CONSOLE_H
#define REPORTS_CONSOLE_H

#include "reports/result.h"

/* Everything known about a case that did not pass, for the caller to free. */
char *describe_failure(const case_result *result);

/* Which checks a product's verdict rests on, likewise. */
char *describe_checks(const case_result *result);

/* One sentence with the count of each verdict, likewise. */
char *describe_counts(const run_results *results);

/* Prints the newest result, if it failed or `verbose` is set. */
void console_case(const run_results *results, bool verbose);
void console_summary(const run_results *results);

/* On stderr: a line that updates in a terminal, else one line every ten seconds. */
void progress_start(size_t cases);
void progress_case(size_t index);
void progress_within_case(double share);
void progress_clear(void);

#endif
