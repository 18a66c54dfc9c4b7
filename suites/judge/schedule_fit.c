#include "suites/judge/schedule_fit.h"

#include <stdlib.h>

static bool fits(const evaluation *e, const model *m, const mxc_tensor *actual, region area,
                 int outputs) {
    const operand a = operand_rows(&e->a, area.row, area.rows);
    const operand b = operand_rows(&e->b, area.col, area.cols);
    float sums[PATCH_ROWS * PATCH_COLS];
    model_multiply(m, &a, &b, (model_sample){0}, sums);
    patch values;
    values.area = area;
    for (int64_t i = 0; i < area.rows * area.cols; i++)
        values.value[i / area.cols][i % area.cols] = allow_modelled(e->accum, sums[i]);
    finish_patch(e->part, &values);
    const enclosed_window window = patch_window(&values);
    for (const enclosed_output *out = e->outputs; out < e->outputs + outputs; out++)
        if (!window_allows(out, &window, actual))
            return false;
    return true;
}

bool keep_fitting(accum_spec *accum, const evaluation *e, const mxc_tensor *actual, region area) {
    enum { GLANCE = 4 };
    /* Nearly every wrong candidate fails on its first few elements. */
    const region glance = {area.row, area.col, min64(1, area.rows),
                           e->outputs->encoding.tables ? area.cols : min64(GLANCE, area.cols)};
    bool *kept = xcalloc((size_t)accum->candidate_count, sizeof *kept);
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < accum->candidate_count; i++)
        kept[i] = fits(e, &accum->candidates[i], actual, glance, 1) &&
                  fits(e, &accum->candidates[i], actual, area, e->output_count);
    int count = 0;
    for (int i = 0; i < accum->candidate_count; i++)
        if (kept[i])
            accum->candidates[count++] = accum->candidates[i];
    free(kept);
    accum->candidate_count = count ? count : 1;
    return count > 0;
}

bool learn_from_probe(accum_spec *accum, const tile *probe, const mxc_tensor *actual) {
    evaluation e;
    evaluation_open(&e, probe, accum);
    const bool found =
        patch_count(probe) == 0 || keep_fitting(accum, &e, actual, patch_area(probe, 0));
    evaluation_close(&e);
    return found;
}
