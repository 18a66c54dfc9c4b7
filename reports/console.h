/* Results as plain text. */
#ifndef REPORTS_CONSOLE_H
#define REPORTS_CONSOLE_H

#include <stdio.h>

#include "reports/run.h"

/* Standard output, unless it has been redirected; NULL undoes that. */
FILE *console_stream(void);
void console_redirect(FILE *stream);

#define say(...) fprintf(console_stream(), __VA_ARGS__)
#define say_line(text) say("%s\n", text)

/* Everything known about a case that did not pass, for the caller to free. */
char *describe_failure(const case_result *result);

/* Which checks a product's verdict rests on, likewise. */
char *describe_checks(const case_result *result);

/* One sentence with the count of each verdict, and how much of the run that is, likewise. */
char *describe_counts(const run_results *results);

/* One sentence; interned. */
const char *describe_hunt(const hunt_totals *hunt);

/* Prints the newest result, if `verbose` is set. */
void console_case(const run_results *results, bool verbose);

/* It leads with the worst failure. */
void console_summary(const run_results *results);

/*
 * On stderr: a line that updates in a terminal, else one line every ten seconds. From its start to
 * its stop, it listens to common/progress.h.
 */
void progress_start(size_t cases);
void progress_case(size_t index);
void progress_failures(size_t count);
void progress_hunt(const hunt_totals *so_far); /* shown in place of the cases */
void progress_clear(void);
void progress_stop(void);

#endif
