/*
 * The sections of the HTML report, and what they share. Each has limits, so that any run stays
 * readable.
 */
#ifndef REPORTS_HTML_PARTS_H
#define REPORTS_HTML_PARTS_H

#include "reports/grouping.h"
#include "reports/markup.h"

/* A section writes nothing if the run has nothing for it. */
typedef void html_section(markup page, const run_results *results);
html_section put_changes, put_failures, put_coverage, put_sizes, put_distributions, put_checkpoint,
    put_growth, put_cases;

void put_heading(markup page, const char *id, const char *title, const char *explanation);
void open_with_class(markup page, const char *tag, const char *class);
void put_sqnr(markup page, square_sums energy);

/*
 * The members from `first` on, as lines of text in a closed section, which costs a browser little.
 */
void put_remaining(markup page, const result_group *group, size_t first);

/* Parts of an svg, which take over their text. */
void put_label(markup page, double x, double y, const char *anchor, char *text);
void put_path(markup page, const char *class, char *path);

#endif
