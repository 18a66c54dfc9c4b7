/* A run's failures as a suite file, to keep as regression cases. */
#ifndef REPORTS_FINDS_FILE_H
#define REPORTS_FINDS_FILE_H

#include "reports/run.h"

/* Before the run: a file that is there may hold earlier finds. */
bool check_finds_file(const char *path, error *err);

/* Writes nothing if there is no failure. */
bool write_finds_file(const char *path, const run_results *results, error *err);

#endif
