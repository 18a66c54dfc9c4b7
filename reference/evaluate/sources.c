/* Steps that have no operands: inputs, numbers, tables and positions. */
#include "reference/evaluate/steps.h"

/* A kernel has a number in fp32, or has the reciprocal of it so. */
static value_range of_number(double number, bool is_integer) {
    const bool is_exact = is_integer || (float)number == number;
    return in_fp32_range(widened(only(number), is_exact ? 0 : ROUNDOFF, 0));
}

static void load_input(evaluator *v, int place) {
    const mxc_tensor *input = &v->of->inputs[v->of->e->steps[place].index];
    const box *own = &v->steps[place].had;
    const int last = (int)max64(own->shape.rank - 1, 0);
    const int64_t width = stored_size(&own->shape).col;
    /* Its offsets count the elements of the whole input. */
    range_view whole = dense_view((ranges){0}, &v->of->shapes[place]);
    const int64_t cols = stored_size(&whole.shape).col;
    whole.shape = own->shape;
    int64_t corner = 0;
    for (int i = 0; i < last; i++)
        corner += own->first[i] * whole.stride[i];
    const ranges points = new_values(v, place, true);
    bool has_subnormal = false;
    for (int64_t first = 0; first < own->shape.count; first += width)
        has_subnormal |= load_values(input, (corner + view_offset(&whole, first)) / cols,
                                     own->first[last], width, points.centre + first);
    if (has_subnormal)
        allow_flushing(points, own->shape.count, new_values(v, place, false));
}

void run_source(evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    if (s->function == FN_INPUT) {
        load_input(v, place);
        return;
    }
    const box *own = &v->steps[place].had;
    const expression_step *length = &v->of->e->steps[s->parameters[0]];
    const bool counts_a_variable = s->function == FN_ARANGE && length->function == FN_VARIABLE;
    const int64_t first = own->first[0] + (counts_a_variable ? v->of->starts[length->index] : 0);
    const ranges y = new_values(v, place, s->function == FN_ARANGE && s->is_integer);
    if (s->function == FN_ANYTHING)
        set_range(y, 0, anything(0));
    else if (own->shape.rank == 0)
        set_range(y, 0, of_number(v->of->shapes[place].value, s->is_integer));
    else
        for (int64_t i = first; i < first + own->shape.count; i++)
            set_range(y, i - first, of_number(s->table ? s->table[i] : (double)i, s->is_integer));
}
