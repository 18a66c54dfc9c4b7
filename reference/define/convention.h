/* The ways in which libraries legitimately differ. See docs/conventions.md. */
#ifndef REFERENCE_DEFINE_CONVENTION_H
#define REFERENCE_DEFINE_CONVENTION_H

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

/* The kinds of cast. MXFP4 is a kind of MX, and FP8 in blocks a kind of FP8. */
typedef enum section_id {
    SECTION_MX,
    SECTION_MXFP4,
    SECTION_NVFP4,
    SECTION_FP8,
    SECTION_FP8_BLOCKS,
    SECTION_COUNT
} section_id;

/* Sets of them. */
enum {
    IN_MX = 1 << SECTION_MX | 1 << SECTION_MXFP4,
    IN_NVFP4 = 1 << SECTION_NVFP4,
    IN_FP8 = 1 << SECTION_FP8 | 1 << SECTION_FP8_BLOCKS,
    IN_ALL = IN_MX | IN_NVFP4 | IN_FP8
};

extern const char *const section_names[SECTION_COUNT];

typedef enum tie_rule { TIES_EVEN, TIES_AWAY, TIES_TOWARD_ZERO } tie_rule;

/* The last two say what an input of either zero becomes; what rounds to zero keeps its sign. */
typedef enum zero_rule {
    ZEROS_SIGNED,
    ZEROS_POSITIVE,
    ZERO_INPUTS_POSITIVE,
    ZERO_INPUTS_NEGATIVE
} zero_rule;

typedef enum amax_rule { AMAX_OF_FINITE, AMAX_OF_ALL_BUT_NAN, AMAX_OF_ALL } amax_rule;

/* One kind of cast under one convention. Strings are formulas, as in formula.h. */
typedef struct cast_rules {
    const char *amax, *rceil, *tensor_scale, *ratio, *scale, *pow2_scale, *min_scale, *zero_scale;
    const char *element, *decoded_scale;
    /* Each is the place of a value among those of its field. */
    int ties, zeros, amax_over;
    int flushes, nan_stays_in_element, inf_by_formula, int8_reaches_minus_2, overflows;
    /* What follows from the above. The element is x times `factor`, or x over it. */
    const char *factor;
    bool divides, rounds_to_input, depends_on_input;
    bool accepts_any; /* sound result, with these rules for the reference */
} cast_rules;

typedef struct convention {
    const char *name; /* or else the text that spells it out */
    cast_rules of[SECTION_COUNT];
} convention;

/* A line of a convention's file. */
typedef struct convention_field {
    const char *name;
    size_t offset;
    unsigned sections;   /* the set of those that have it */
    const char *letters; /* the variables of a formula; or NULL */
    const char *choices[5];
} convention_field;

/* The last has no name. */
extern const convention_field convention_fields[];

/* Sets FIELD, or SECTION.FIELD, wherever it applies. */
bool convention_set(convention *rules, const char *name, const char *value, error *err);

/* As a file would have it. */
const char *convention_get(const cast_rules *rules, const convention_field *field);

#endif
