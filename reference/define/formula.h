/* Evaluates the fp32 formulas in which conventions are written. */
#ifndef REFERENCE_DEFINE_FORMULA_H
#define REFERENCE_DEFINE_FORMULA_H

#include "common/error.h"
#include "reference/define/format.h"

/* The fp32 bits of each one-letter variable, and the formats that give the constants. */
typedef struct formula_variables {
    uint32_t a; /* a block's largest magnitude */
    uint32_t G; /* the tensor's */
    uint32_t S; /* the tensor scale */
    uint32_t s; /* the block scale, as stored */
    uint32_t r; /* the ratio that an FP8 cast starts from */
    mxc_format element, input;
} formula_variables;

/* With no spaces, and with / and a comma for their other spellings; for the caller to free. */
char *formula_tidied(const char *formula);

/* For a tidied formula. `letters` are the variables that it may use. */
bool formula_check(const char *formula, const char *letters, error *err);

/* Whether it has no operator outside its brackets. */
bool formula_is_factor(const char *formula);

/* For a formula that passes the check. Each number and each operation rounds to fp32. */
uint32_t formula_evaluate(const char *formula, const formula_variables *variables);

#endif
