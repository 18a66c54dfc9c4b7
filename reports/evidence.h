/* Whether a run has shown enough to pass. docs/running.md states the rules. */
#ifndef REPORTS_EVIDENCE_H
#define REPORTS_EVIDENCE_H

#include "reports/run.h"

/* What results with no failure lack, and what would supply it, interned; or NULL. */
const char *missing_evidence(const run_results *results);

/* Whether the kernel ran on elements and was judged, whatever came of it. */
static inline bool was_judged(const case_result *result) {
    return result->verdict != VERDICT_UNSUPPORTED && result->weakness != WEAK_EMPTY;
}

#endif
