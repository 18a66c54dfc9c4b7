/* Results as report.json, junit.xml and index.html. */
#ifndef REPORTS_FILES_H
#define REPORTS_FILES_H

#include <stdio.h>

#include "common/error.h"
#include "reports/result.h"

/* Makes the folder, and removes an earlier run's reports so that none is taken for this run's. */
bool prepare_report_folder(const char *folder, error *err);

bool write_reports(const char *folder, const run_results *results, error *err);

/* These leave write errors on the stream for the caller to find. */
void write_json(FILE *stream, const run_results *results);
void write_junit(FILE *stream, const run_results *results);
void write_html(FILE *stream, const run_results *results);

#endif
