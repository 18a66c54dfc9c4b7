#include "suites/judge/plain_error.h"

#include <stdlib.h>

#include "suites/graph/piece_values.h"

/* It borrows the tables. Each step moves to an even place, and the one after it may round it. */
static expression rounded_at_each_step(const expression *e, mxc_format format) {
    const expression plain = {xcalloc(2 * (size_t)e->count, sizeof *e->steps), 2 * e->count};
    int *stands_for = xcalloc((size_t)e->count, sizeof *stands_for);
    bool *varies = xcalloc((size_t)e->count, sizeof *varies);
    for (int i = 0; i < e->count; i++) {
        expression_step s = e->steps[i];
        varies[i] = s.function == FN_INPUT;
        for (int j = 0; j < functions[s.function].operands; j++) {
            varies[i] |= varies[s.from[j]] && s.function != FN_SIZE;
            s.from[j] = stands_for[s.from[j]];
        }
        for (int j = 0; j < s.parameter_count; j++)
            s.parameters[j] = stands_for[s.parameters[j]];
        stands_for[i] = 2 * i + (varies[i] && !s.is_integer && s.function <= FN_MATMUL);
        plain.steps[2 * (size_t)i] = s;
        plain.steps[2 * (size_t)i + 1] = (expression_step){FN_ROUND, {2 * i}, .format = format};
    }
    free(varies);
    free(stands_for);
    return plain;
}

double plain_rms_error(const tile *part, const arithmetic *how) {
    enum { ROWS = 8 };
    const program *p = part->graph->program;
    const program_tensor *output = &p->tensors[p->input_count];
    if (!format_is_wide(output->type.element) || output->type.element == MXC_F32 ||
        case_is_empty(part->c))
        return 0;
    const expression plain = rounded_at_each_step(&p->e, output->type.element);
    bound_expression bound[] = {bind_to_tile(&p->e, how, part), bind_to_tile(&plain, how, part)};
    const tensor_shape *whole = &bound[0].shapes[output->step];
    /* The last rows of what fits in one part, since those see the most keys. */
    box sample = whole_box(whole);
    const part_plan plan = plan_parts(&bound[0], &(step_box){output->step, sample});
    for (int axis = 0; axis < whole->rank - 1; axis++) {
        const int64_t size = min64(plan.shape.size[axis], ROWS);
        box_set_axis(&sample, axis, whole->size[axis] - size, size);
    }
    evaluator v[COUNT_OF(bound)];
    const double *values[COUNT_OF(bound)];
    for (int i = 0; i < COUNT_OF(bound); i++) {
        const step_box wanted = {i ? 2 * output->step + 1 : output->step, sample};
        v[i] = evaluator_open(&bound[i]);
        evaluator_run(&v[i], &wanted, 1, 0);
        values[i] = values_in(&v[i], wanted.step, &sample).values.centre;
    }
    double signal = 0;
    double noise = 0;
    for (int64_t i = 0; i < sample.shape.count; i++)
        if (isfinite(values[0][i]) && isfinite(values[1][i])) {
            signal += pow(values[0][i], 2);
            noise += pow(values[1][i] - values[0][i], 2);
        }
    for (int i = 0; i < COUNT_OF(bound); i++) {
        evaluator_close(&v[i]);
        expression_unbind(&bound[i]);
    }
    free(plain.steps);
    return signal > 0 ? sqrt(noise / signal) : 0;
}
