/* Makes a failure as small as it can be, and stores it as a golden file. */
#ifndef SUITES_RUN_SHRINK_H
#define SUITES_RUN_SHRINK_H

#include "suites/run/worker.h"

/*
 * Tries the cause's own block first, if it `may_be_stored`, and then ever smaller shapes of the
 * same data. Returns the smallest task that fails in the same way, which may be the one given. Not
 * for golden cases.
 */
task shrink(worker *w, const task *failed, const case_result *result, const finding *cause,
            bool may_be_stored);

bool store_task(const task *t, const char *path, const char *program, uint64_t seed, error *err);

/* What such a file says of its origin. */
#define SHRUNK_ORIGIN "a shrunken failure"

#endif
