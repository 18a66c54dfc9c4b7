/* A chunk's sums, and what a claim allows each to be. */
#ifndef SUITES_SUM_EVALUATION_H
#define SUITES_SUM_EVALUATION_H

#include "reference/sum/model.h"
#include "suites/sum/claim.h"
#include "suites/sum/outcomes.h"

typedef struct evaluation {
    const claim *held;
    operand a, b;
    result_form form;
    product_sums sums;
    model_sample sample;
    float *modelled; /* NULL without a model */
} evaluation;

void evaluation_open(evaluation *e, const chunk *part, const claim *held, sum_engine *device);
void evaluation_close(evaluation *e);

/* Runs the claim's first candidate. */
void evaluation_model(evaluation *e, model_sample sample);

static inline bool is_modelled(const evaluation *e, int64_t row, int64_t col) {
    return e->modelled && sample_has(e->sample, row, col);
}

/* By the exact and bound checks alone. */
interval evaluation_interval(const evaluation *e, int64_t row, int64_t col);

/* By the strictest check that covers the element. */
allowed evaluation_allowed(const evaluation *e, int64_t row, int64_t col, interval range);

/* Software scales leave the sign of a zero to the order of operations. */
static inline allowed allow_modelled(const claim *held, float value) {
    return allow_only(value, !held->form.software_scales);
}

#endif
