/* Results as report.json, junit.xml, summary.md and index.html. */
#ifndef REPORTS_FILES_H
#define REPORTS_FILES_H

#include <jansson.h>
#include <stdio.h>

#include "reports/run.h"

/*
 * Removes an earlier run's reports, so that none is taken for this run's. Fails if another
 * program's file has one of their names, and leaves that file alone, as writing does too.
 */
bool remove_reports(const char *folder, error *err);

/* Always false. */
bool refuse_to_replace(const char *path, error *err);

/* Makes the folder, and removes its reports. */
bool prepare_report_folder(const char *folder, error *err);

bool write_reports(const char *folder, const run_results *results, error *err);

/*
 * From report.json, or from a folder: by its journal if the run there was cut off. Free the results
 * either way.
 */
bool read_report(run_results *results, const char *path, error *err);

/* Whether the folder has a report.json. */
bool has_report(const char *folder);

/* These leave write errors on the stream for the caller to find. */
void write_json(FILE *stream, const run_results *results);
void write_junit(FILE *stream, const run_results *results);
void write_markdown(FILE *stream, const run_results *results);
void write_html(FILE *stream, const run_results *results);

/* For the caller to release; or NULL. */
json_t *load_json(const char *path, error *err);

#endif
