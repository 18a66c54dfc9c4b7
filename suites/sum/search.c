#include "suites/sum/search.h"

#include <stdlib.h>

#include "common/util.h"

typedef struct evidence {
    const claim *held;
    const operand *a, *b;
    const result_form *form;
    const mxc_tensor *actual;
} evidence;

static bool fits(const evidence *seen, const model *m, region window) {
    const operand a = operand_lines(seen->a, window.row, window.rows);
    const operand b = operand_lines(seen->b, window.col, window.cols);
    float values[LANES * LONGEST_RUN];
    model_multiply(m, &a, &b, (model_sample){0}, values);
    for (int64_t row = 0; row < window.rows; row++) {
        allowed sums[LONGEST_RUN];
        for (int i = 0; i < window.cols; i++)
            sums[i] = allow_modelled(seen->held, values[row * window.cols + i]);
        stored_run stored =
            run_load(seen->form, seen->actual, window.row + row, window.col, (int)window.cols);
        if (!run_correct(seen->form, sums, (int)window.cols, &stored))
            return false;
    }
    return true;
}

bool keep_fitting(claim *held, const operand *a, const operand *b, const result_form *form,
                  const mxc_tensor *actual, int64_t row, int64_t col) {
    enum { GLANCE = 4 };
    const evidence seen = {held, a, b, form, actual};
    const region window = {row, col, min64(LANES, a->codes.rows - row),
                           min64(form->run, b->codes.rows - col)};
    /* Nearly every wrong candidate fails on its first few elements. */
    const region glance = {row, col, min64(1, window.rows),
                           form->tables ? window.cols : min64(GLANCE, window.cols)};
    bool *kept = zeroed((size_t)held->candidate_count, sizeof *kept);
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < held->candidate_count; i++)
        kept[i] =
            fits(&seen, &held->candidates[i], glance) && fits(&seen, &held->candidates[i], window);
    int count = 0;
    for (int i = 0; i < held->candidate_count; i++)
        if (kept[i])
            held->candidates[count++] = held->candidates[i];
    free(kept);
    held->candidate_count = count ? count : 1;
    return count > 0;
}

bool learn_from_probe(claim *held, const chunk *probe, const mxc_tensor *actual) {
    operand a;
    operand b;
    probe->c->op->summation->operands(probe, &a, &b);
    const result_form form = result_form_of(probe);
    const bool found = keep_fitting(held, &a, &b, &form, actual, 0, 0);
    operand_close(&a);
    operand_close(&b);
    return found;
}
