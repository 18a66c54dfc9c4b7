/* From the values that a sum may have, to the codes and scales that it may be stored as. */
#ifndef SUITES_SUM_OUTCOMES_H
#define SUITES_SUM_OUTCOMES_H

#include "reference/sum/bound.h"
#include "reference/tables.h"
#include "suites/ops/operation.h"

/* Outputs are judged a run at a time: one block, where they have scales. */
enum { LONGEST_RUN = MXC_MX_BLOCK };

typedef struct allowed {
    interval range;
    double centre;    /* the model's value, or the exact one */
    bool signed_zero; /* a zero must have the centre's sign */
} allowed;

static inline allowed allow_only(double value, bool signed_zero) {
    return (allowed){{.low = value, .high = value}, value, signed_zero};
}

typedef struct result_form {
    int codes_index, scales_index; /* in the chunk; the second is -1 with no scales */
    mxc_format format;
    float_grid grid, f32;
    const double *values, *scale_values;
    const cast_tables *tables; /* with scales */
    bool blocked;
    int run;
} result_form;

result_form result_form_of(const chunk *part);

typedef struct stored_run {
    uint32_t scale;
    uint32_t codes[LONGEST_RUN];
} stored_run;

/* `planes` are a chunk's, or a kernel's outputs for it. */
stored_run run_load(const result_form *form, const mxc_tensor *planes, int64_t row, int64_t col,
                    int count);
void run_store(const result_form *form, const mxc_tensor *planes, int64_t row, int64_t col,
               int count, const stored_run *stored);

/* How the centres are stored. */
stored_run run_of_centres(const result_form *form, const allowed *sums, int count);

/* Returns whether the sums can be stored like that; if not, replaces what is wrong. */
bool run_correct(const result_form *form, const allowed *sums, int count, stored_run *stored);

static inline double run_scale(const result_form *form, const stored_run *stored) {
    return form->tables ? form->scale_values[stored->scale] : 1;
}

#endif
