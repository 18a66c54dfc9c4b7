/* The values that `habits` tries for the fields of a convention. */
#ifndef SUITES_JUDGE_USUAL_HABITS_H
#define SUITES_JUDGE_USUAL_HABITS_H

#include "suites/data/quant_type.h"

enum { MOST_HABIT_FIELDS = 4 };

/* The name "rule" stands for the key of that name. */
typedef struct habit_field {
    const char *name, *values; /* with spaces between */
} habit_field;

/* Fields that have to be found together. The last has no name. */
typedef struct habit_group {
    unsigned sections;
    habit_field fields[MOST_HABIT_FIELDS + 1];
} habit_group;

/* The last has no sections. */
extern const habit_group usual_habits[];

/* The floors that could give these scales to a zero block, and to the smallest other one. */
void floor_habits(const quant_type *type, const double scales[2], habit_field *fields);

#endif
