/* The keys that say how a kernel is called. Every operation has them, just before `data`. */
#ifndef SUITES_CASE_HARNESS_KEYS_H
#define SUITES_CASE_HARNESS_KEYS_H

#include "suites/case/case.h"

typedef enum strides_mode {
    STRIDES_DENSE,
    STRIDES_PADDED,
    STRIDES_ODD,
    STRIDES_OFFSET_IN,
    STRIDES_OFFSET_OUT,
    STRIDES_TRANSPOSED,
    STRIDES_TRANSPOSED_SCALES
} strides_mode;

typedef enum launch_mode {
    LAUNCH_PLAIN,
    LAUNCH_DELAYED,
    LAUNCH_CHAINED,
    LAUNCH_GRAPH,
    LAUNCH_LOADED
} launch_mode;

/* A kernel's variants, from 0, follow the two that have names. */
enum { VARIANT_DEFAULT, VARIANT_ALL, VARIANT_FIRST, MAX_VARIANTS = 1000 };

extern const char *const strides_names[], *const launch_names[], *const variant_names[];
value_reader read_variant;

#define HARNESS_KEYS                                                                               \
    {"strides", "dense", strides_names, .flags = SWEPT},                                           \
        {"launch", "plain", launch_names, .samples = "plain", .flags = SWEPT | OMIT_IF_DEFAULT}, { \
        "variant", "default", variant_names, .read = read_variant, .others = "or a number from 0", \
            .flags = SWEPT | OMIT_IF_DEFAULT                                                       \
    }

static inline strides_mode case_strides(const test_case *c) {
    return (strides_mode)case_number(c, "strides");
}

static inline launch_mode case_launch(const test_case *c) {
    return (launch_mode)case_number(c, "launch");
}

static inline int case_variant(const test_case *c) {
    return case_number(c, "variant");
}

/* Takes KEY_UNSET too. */
void case_set_variant(test_case *c, int variant);

#endif
