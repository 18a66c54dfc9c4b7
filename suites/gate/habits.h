/* What a cast does, read off its outputs alone. */
#ifndef SUITES_GATE_HABITS_H
#define SUITES_GATE_HABITS_H

#include "suites/gate/request.h"

typedef void habits_visitor(const mxc_kernel *kernel, const mxc_cast_habits *habits, void *context);

/* Visits each of the request's kernels for its one contract. `out` is a file to write, or NULL. */
bool find_habits(const run_request *request, const char *out, habits_visitor *visit, void *context,
                 error *err);

#endif
