/* How much harm a difference does, judged on decoded values. See docs/failures.md. */
#ifndef COMMON_GRADE_H
#define COMMON_GRADE_H

#include <stdbool.h>

typedef enum grade {
    GRADE_NONE,
    GRADE_SAME_VALUE,
    GRADE_EQUALLY_NEAR,
    GRADE_LESS_ACCURATE,
    GRADE_VALUE_LOST,
    GRADE_NOT_FINITE,
    GRADE_UNSAFE, /* a crash, an error or a stray write */
    GRADE_COUNT
} grade;

static inline bool is_harmless(grade g) {
    return g <= GRADE_EQUALLY_NEAR;
}

static inline grade worse_grade(grade a, grade b) {
    return a > b ? a : b;
}

#endif
