/*
 * A row of the output is a weighted mean of the keys' values. Leaving a key out moves it to one
 * known place, and letting a masked one in moves it toward that key's value.
 */
#include "suites/judge/key_causes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "reference/evaluate/demand.h"
#include "suites/graph/piece_values.h"

enum { SAMPLES = 6, FEWEST_COLUMNS = 8 };

/* One row of the output, and what it is made of. */
typedef struct mixed_row {
    int64_t keys, cols;
    const double *right;
    double *actual;
    range_view weights, values, mixed;
    double total; /* of the weights, with any sink */
    double gain;  /* the output over the weighted sum */
} mixed_row;

typedef struct key_finding {
    int64_t row, key;
    bool leaks, is_unique;
    bool is_first, is_last; /* of the keys that are seen; or the masked one beside that */
} key_finding;

static double along(const range_view *x, const double *values, int64_t index) {
    return values[index * x->stride[x->shape.rank - 1]];
}

static bool is_seen(const mixed_row *x, int64_t key) {
    return along(&x->weights, x->weights.values.high, key) > 0;
}

static double value_of(const mixed_row *x, int64_t key, int64_t col) {
    return along(&x->values,
                 x->values.values.centre + key * x->values.stride[x->values.shape.rank - 2], col);
}

static double misfit_if_dropped(const mixed_row *x, int64_t key) {
    const double weight = along(&x->weights, x->weights.values.centre, key);
    const double gain = weight < x->total ? x->gain * x->total / (x->total - weight) : 0;
    double misfit = 0;
    for (int64_t col = 0; col < x->cols; col++) {
        const double rest =
            along(&x->mixed, x->mixed.values.centre, col) - weight * value_of(x, key, col);
        misfit += pow(x->actual[col] - gain * rest, 2);
    }
    return misfit;
}

/* At the weight that fits best, since a masked key's logit is not computed. */
static double misfit_if_leaked(const mixed_row *x, int64_t key, double noise) {
    double toward = 0;
    double distance = 0;
    for (int64_t col = 0; col < x->cols; col++) {
        const double step = x->gain * x->total * value_of(x, key, col) - x->right[col];
        toward += step * (x->actual[col] - x->right[col]);
        distance += step * step;
    }
    const double share = lesser(greater(toward / distance, 0), 1);
    return greater(noise - 2 * share * toward + share * share * distance, 0);
}

static bool fit_key(mixed_row *x, key_finding *found) {
    double noise = 0;
    double aligned = 0;
    double size = 0;
    for (int64_t col = 0; col < x->cols; col++) {
        const double mixed = along(&x->mixed, x->mixed.values.centre, col);
        noise += pow(x->actual[col] - x->right[col], 2);
        aligned += mixed * x->right[col];
        size += mixed * mixed;
    }
    x->gain = aligned / size;
    double best = UNBOUNDED;
    double second = UNBOUNDED;
    int64_t first_seen = x->keys;
    int64_t last_seen = -1;
    for (int64_t key = 0; key < x->keys && isfinite(x->gain); key++) {
        const double misfit =
            is_seen(x, key) ? misfit_if_dropped(x, key) : misfit_if_leaked(x, key, noise);
        first_seen = is_seen(x, key) ? min64(first_seen, key) : first_seen;
        last_seen = is_seen(x, key) ? key : last_seen;
        second = lesser(misfit < best ? best : misfit, second);
        found->key = misfit < best ? key : found->key;
        best = lesser(misfit, best);
    }
    found->leaks = !is_seen(x, found->key);
    found->is_unique = second > 4 * best + noise / 64;
    found->is_first = found->key == first_seen - found->leaks;
    found->is_last = found->key == last_seen + found->leaks;
    return best < noise / 16;
}

/* The last product whose first factor is the weights, or a part of them; or NO_STEP. */
static int find_mixing(const expression *e, int *weights) {
    for (int i = e->count - 1; i >= 0; i--) {
        *weights = e->steps[i].from[0];
        while (only_moves(e->steps[*weights].function))
            *weights = e->steps[*weights].from[0];
        if (e->steps[i].function == FN_MATMUL && e->steps[*weights].function == FN_WEIGHTS)
            return i;
    }
    return NO_STEP;
}

static box row_box(const tensor_shape *whole, int64_t row) {
    box b = whole_box(whole);
    for (int axis = whole->rank - 2; axis >= 0; row /= whole->size[axis--])
        box_set_axis(&b, axis, row % whole->size[axis], 1);
    return b;
}

static bool explain_row(evaluator *v, int output, const mxc_tensor *actual, key_finding *found) {
    enum { OUTPUT, MIXED, FACTOR, VALUES, WEIGHTS, WANTED };
    int weights = NO_STEP;
    const int mixing = find_mixing(v->of->e, &weights);
    step_box wanted[WANTED] = {{output, row_box(&v->of->shapes[output], found->row)}};
    if (mixing == NO_STEP)
        return false;
    v->salt = 1; /* so that the plan counts on nothing that is kept */
    plan_run(v, wanted, 1);
    if (!v->steps[mixing].runs || v->steps[mixing].had.shape.count != actual->cols ||
        stored_size(&v->steps[mixing].had.shape).row != 1 ||
        stored_size(&v->steps[weights].had.shape).row != 1)
        return false;
    wanted[MIXED] = (step_box){mixing, v->steps[mixing].had};
    for (int i = 0; i < 2; i++)
        wanted[FACTOR + i] =
            (step_box){v->of->e->steps[mixing].from[i], box_of_operand(v, mixing, i)};
    wanted[WEIGHTS] = (step_box){weights, v->steps[weights].had};
    evaluator_run(v, wanted, WANTED, 0);
    range_view views[WANTED];
    for (int i = 0; i < WANTED; i++)
        views[i] = values_in(v, wanted[i].step, &wanted[i].box);
    mixed_row x = {views[FACTOR].shape.count,
                   actual->cols,
                   views[OUTPUT].values.centre,
                   xcalloc((size_t)actual->cols, sizeof(double)),
                   views[FACTOR],
                   views[VALUES],
                   .mixed = views[MIXED]};
    load_values(actual, found->row, 0, x.cols, x.actual);
    for (int64_t i = 0; i < views[WEIGHTS].shape.count; i++)
        x.total += views[WEIGHTS].values.centre[i];
    const bool fits = fit_key(&x, found);
    free(x.actual);
    return fits;
}

/* Spread over the rows that are about the most wrong, where rounding hides least. Counts them. */
static int sample_rows(const mxc_tensor *expected, const mxc_tensor *actual, key_finding *found) {
    const double *values = format_values(expected->format);
    double *noise = xcalloc((size_t)expected->rows, sizeof *noise);
    double most = 0;
    for (int64_t row = 0; row < expected->rows; row++) {
        for (int64_t col = 0; col < expected->cols; col++) {
            const uint32_t codes[] = {matrix_get(expected, row, col), matrix_get(actual, row, col)};
            if (codes[0] != codes[1])
                noise[row] += pow(code_value(values, codes[0]) - code_value(values, codes[1]), 2);
        }
        most = isnan(noise[row]) ? UNBOUNDED : greater(noise[row], most);
    }
    int64_t wrong = 0;
    for (int64_t row = 0; row < expected->rows; row++)
        wrong += noise[row] > most / 16;
    const int64_t step = ceil_div(wrong, SAMPLES);
    int count = 0;
    for (int64_t row = 0, seen = 0; row < expected->rows; row++)
        if (noise[row] > most / 16 && seen++ % step == 0)
            found[count++] = (key_finding){.row = row};
    free(noise);
    return count;
}

static char *describe(const key_finding *found, int count) {
    const key_finding *named = NULL;
    bool is_same = true;
    bool is_first = true;
    bool is_last = true;
    for (const key_finding *own = found; own < found + count; own++) {
        if (!own->is_unique)
            continue;
        named = named ? named : own;
        if (own->leaks != named->leaks)
            return NULL;
        is_same &= own->key == named->key;
        is_first &= own->is_first;
        is_last &= own->is_last;
    }
    if (!named)
        return NULL;
    const char *fate = named->leaks ? "leaks through the mask" : "is dropped";
    const char *beside = !named->leaks ? "" : is_last ? "key after the " : "key before the ";
    if (is_same)
        return text_format("key %" PRId64 " %s", named->key, fate);
    if (is_first || is_last)
        return text_format("the %s%s key that a query sees %s", beside, is_last ? "last" : "first",
                           fate);
    return text_format("in each wrong row one key %s, such as key %" PRId64, fate, named->key);
}

char *name_wrong_key(const tile *part, const arithmetic *how, const mxc_tensor *actual) {
    const program *p = part->graph->program;
    const program_tensor *output = &p->tensors[p->input_count];
    const int codes = p->input_count;
    if (!part->c->op->attends || !format_is_wide(output->type.element) ||
        !part->tensors.spec[codes].is_output || actual[codes].cols < FEWEST_COLUMNS)
        return NULL;
    key_finding found[SAMPLES];
    const int count = sample_rows(&part->matrix[codes], &actual[codes], found);
    bound_expression bound = bind_to_tile(&p->e, how, part);
    evaluator v = evaluator_open(&bound);
    bool all_fit = true;
    for (int i = 0; all_fit && i < count; i++)
        all_fit = explain_row(&v, output->step, &actual[codes], &found[i]);
    evaluator_close(&v);
    expression_unbind(&bound);
    return all_fit ? describe(found, count) : NULL;
}
