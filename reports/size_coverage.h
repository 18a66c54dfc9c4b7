/* The classes of size on which each kernel was judged. */
#ifndef REPORTS_SIZE_COVERAGE_H
#define REPORTS_SIZE_COVERAGE_H

#include "common/size_class.h"
#include "reports/run.h"

enum { NAMED_DIMENSIONS = 3 };
extern const char *const dimension_names[NAMED_DIMENSIONS];

typedef struct size_coverage {
    const char *op, *kernel;
    int dimensions;
    int64_t judged[NAMED_DIMENSIONS][SIZE_CLASSES];
    bool has_level_1; /* which is meant to cover them all */
} size_coverage;

/* For each operation and kernel that had a case judged. */
typedef void coverage_visitor(const size_coverage *own, void *context);
void visit_size_coverage(const run_results *results, coverage_visitor *visit, void *context);

/* A line for each kernel that the user named, and that L1 left a class out for; for the caller to
 * free. */
char *describe_missed_sizes(const run_results *results);

#endif
