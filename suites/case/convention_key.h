/* The key convention, whose value may be a file, or what such a file says. */
#ifndef SUITES_CASE_CONVENTION_KEY_H
#define SUITES_CASE_CONVENTION_KEY_H

#include "reference/define/conventions.h"
#include "suites/case/case.h"

value_reader read_convention;

static inline convention_id case_convention(const test_case *c) {
    return case_is_set(c, "convention") ? (convention_id)case_number(c, "convention")
                                        : CONVENTION_DEFAULT;
}

/* `any` and a user's file describe what a kernel does anyway, so it is asked for its default. */
const char *value_for_kernel(const key_spec *k, key_value value);

#endif
