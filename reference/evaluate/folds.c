#include "reference/evaluate/folds.h"

#include "reference/enclose/weights.h"
#include "reference/evaluate/views.h"

/* The terms of one result. */
typedef struct strand {
    ranges first;
    int64_t count, stride;
} strand;

static strand strand_of(const evaluator *v, const expression_step *s, int64_t index) {
    const tensor_shape *x = &v->shapes[s->from[0]];
    const axis_range axes = step_axes(s, v->shapes);
    const int64_t count = size_between(x, axes.first, axes.last + 1);
    const int64_t inner = size_between(x, axes.last + 1, x->rank);
    return (strand){
        ranges_from(v->values[s->from[0]], index / inner * count * inner + index % inner), count,
        inner};
}

static int64_t term_count(const evaluator *v, const expression_step *s) {
    const tensor_shape *x = &v->shapes[s->from[0]];
    if (s->function == FN_MATMUL)
        return x->size[x->rank - 1];
    const axis_range axes = step_axes(s, v->shapes);
    return size_between(x, axes.first, axes.last + 1);
}

static bool uses_accumulator(const evaluator *v, const expression_step *s) {
    const bool is_narrow = v->how.fraction_bits < format_of(MXC_F32)->fraction_bits ||
                           v->how.partial_format != MXC_F32;
    return s->function == FN_MATMUL || (is_narrow && !v->has_matmul);
}

/* As a running sum, it pays for each step, but not for the cuts of the other terms. */
double starting_share(const evaluator *v, int place) {
    const expression_step *s = &v->e->steps[place];
    const int64_t count = term_count(v, s);
    const error_bound bound = accumulator_bound(&v->how, count);
    return uses_accumulator(v, s) ? accumulated_share(&bound, (double)count)
                                  : expm1((double)count * ROUNDOFF);
}

static int64_t nonzero_count(strand x) {
    int64_t count = 0;
    for (int64_t k = 0; k < x.count; k++)
        count += most_magnitude(range_at(x.first, k * x.stride)) != 0;
    return count;
}

static void fold_sums(const evaluator *v, int place) {
    const expression_step *s = &v->e->steps[place];
    const bool is_accumulated = uses_accumulator(v, s);
    const bool is_of_exponentials = is_exponential(v->e, s->from[0]);
    const bool skips_zeros = is_of_exponentials || is_square(v->e, s->from[0]);
    const double accumulated = is_accumulated ? starting_share(v, place) : 0;
    const double overflow = is_accumulated ? accumulator_bound(&v->how, 1).overflow : FLT_MAX;
    for (int64_t i = 0; i < v->shapes[place].count; i++) {
        const strand x = strand_of(v, s, i);
        const double share =
            accumulated +
            sum_share(x.count, skips_zeros ? nonzero_count(x) : x.count, is_of_exponentials);
        set_range(v->values[place], i,
                  range_sum(x.first.low, x.first.high, x.first.centre, x.count, x.stride,
                            s->is_integer ? 0 : share, overflow));
    }
}

static void fold_maxima(const evaluator *v, int place) {
    for (int64_t i = 0; i < v->shapes[place].count; i++) {
        const strand x = strand_of(v, &v->e->steps[place], i);
        value_range most = only(-UNBOUNDED);
        bool has_nan = false;
        bool has_anything = false;
        for (int64_t k = 0; k < x.count; k++) {
            const value_range value = range_at(x.first, k * x.stride);
            most = range_max(value, most);
            has_nan |= must_be_nan(value);
            has_anything |= is_anything(value);
        }
        set_range(v->values[place], i, has_nan ? only(NAN) : anything_if(has_anything, most));
    }
}

/* An element can be the one if it can pass all before it, and match all after it. */
static value_range place_of_largest(strand x) {
    int64_t surest = 0; /* the first with the largest low end */
    int64_t centre = 0;
    for (int64_t k = 0; k < x.count; k++) {
        const value_range value = range_at(x.first, k * x.stride);
        if (must_be_nan(value) || is_anything(value))
            return anything(0);
        surest = value.low > x.first.low[surest * x.stride] ? k : surest;
        centre = value.centre > x.first.centre[centre * x.stride] ? k : centre;
    }
    const double bar = x.count ? x.first.low[surest * x.stride] : 0;
    value_range places = {(double)surest, (double)surest, (double)centre};
    for (int64_t k = 0; k < x.count; k++)
        if (k < surest ? x.first.high[k * x.stride] >= bar : x.first.high[k * x.stride] > bar)
            places = hull(places, only((double)k));
    return places;
}

static void fold_places(const evaluator *v, int place) {
    for (int64_t i = 0; i < v->shapes[place].count; i++)
        set_range(v->values[place], i, place_of_largest(strand_of(v, &v->e->steps[place], i)));
}

static void fold_weights(const evaluator *v, int place) {
    const expression_step *s = &v->e->steps[place];
    const weight_rules rules = {format_grid(s->format), s->number, v->how.is_fast};
    const int64_t count = term_count(v, s);
    for (int64_t first = 0; first < v->shapes[place].count; first += count) {
        const ranges x = ranges_from(v->values[s->from[0]], first);
        const logit_row row = survey_logits(&rules, x.low, x.high, x.centre, count);
        for (int64_t i = 0; i < count; i++)
            set_range(v->values[place], first + i,
                      weight_range(&rules, &row, range_at(x, i), i == row.top_index));
    }
}

/* A factor of the product that starts at element `first` of the result. */
static range_matrix factor_at(const evaluator *v, int place, int which, int64_t first) {
    const int from = v->e->steps[place].from[which];
    const tensor_shape *own = &v->shapes[from];
    const range_view view = broadcast_view(v, from, &v->shapes[place]);
    const mxc_format format = known_format(v->e, from);
    return (range_matrix){ranges_from(view.values, view_offset(&view, first)),
                          own->size[own->rank - 2], own->size[own->rank - 1],
                          format_is_integer(format) ? 0 : format_grid(format).min_normal};
}

static int64_t matrix_size(const tensor_shape *x) {
    return size_between(x, x->rank - 2, x->rank);
}

static void fold_products(const evaluator *v, int place) {
    const expression_step *s = &v->e->steps[place];
    const error_bound bound = accumulator_bound(&v->how, term_count(v, s));
    double share = 0;
    for (int i = 0; i < 2; i++)
        share += v->how.is_fast && known_format(v->e, s->from[i]) == MXC_F32 ? TF32_SHARE : 0;
    for (int64_t first = 0; first < v->shapes[place].count;
         first += matrix_size(&v->shapes[place])) {
        const range_matrix a = factor_at(v, place, 0, first);
        const range_matrix b = factor_at(v, place, 1, first);
        multiply_ranges(&a, &b, s->is_integer ? NULL : &bound, share,
                        ranges_from(v->values[place], first));
    }
}

void fold_ranges(const evaluator *v, int place) {
    static void (*const folds[FN_COUNT])(const evaluator *, int) = {[FN_SUM] = fold_sums,
                                                                    [FN_AMAX] = fold_maxima,
                                                                    [FN_ARGMAX] = fold_places,
                                                                    [FN_WEIGHTS] = fold_weights,
                                                                    [FN_MATMUL] = fold_products};
    folds[v->e->steps[place].function](v, place);
}

void fold_define(const evaluator *v, int place, int64_t index, mpfr_ptr result) {
    const expression_step *s = &v->e->steps[place];
    strand x[2] = {0};
    if (s->function == FN_MATMUL) {
        const int64_t within = index % matrix_size(&v->shapes[place]);
        const range_matrix a = factor_at(v, place, 0, index - within);
        const range_matrix b = factor_at(v, place, 1, index - within);
        x[0] = (strand){ranges_from(a.values, within / b.cols * a.cols), a.cols, 1};
        x[1] = (strand){ranges_from(b.values, within % b.cols), a.cols, b.cols};
    } else {
        x[0] = strand_of(v, s, s->function == FN_WEIGHTS ? index / term_count(v, s) : index);
    }
    EXACT(term);
    const bool takes_largest = s->function != FN_SUM && s->function != FN_MATMUL;
    mpfr_set_d(result, takes_largest ? -UNBOUNDED : 0, MPFR_RNDN);
    for (int64_t k = 0; k < x[0].count; k++) {
        mpfr_set_d(term, x[0].first.centre[k * x[0].stride], MPFR_RNDN);
        if (s->function == FN_MATMUL)
            mpfr_mul_d(term, term, x[1].first.centre[k * x[1].stride], MPFR_RNDN);
        function_define(takes_largest ? FN_MAX : FN_ADD, MXC_F32, result,
                        (mpfr_srcptr[]){result, term});
    }
    for (int64_t k = 0; s->function == FN_ARGMAX && k < x[0].count; k++)
        if (mpfr_cmp_d(result, x[0].first.centre[k * x[0].stride]) == 0) {
            mpfr_set_si(result, k, MPFR_RNDN);
            break;
        }
    if (s->function == FN_WEIGHTS) {
        mpfr_d_sub(result, v->values[s->from[0]].centre[index], result, MPFR_RNDN);
        mpfr_exp(result, result, MPFR_RNDN);
    }
}
