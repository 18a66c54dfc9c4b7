/* Sums, maxima, weights and products. */
#include "reference/enclose/weights.h"
#include "reference/evaluate/steps.h"

/* The terms of one result. */
typedef struct strand {
    ranges first;
    int64_t count, stride;
} strand;

/* A step that folds axes of its operand, which is dense. */
typedef struct fold {
    const evaluator *v;
    const expression_step *s;
    int place;
    ranges x, y;
    int64_t terms, inner, results;
} fold;

static strand strand_of(const fold *f, int64_t index) {
    return (strand){ranges_from(f->x, index / f->inner * f->terms * f->inner + index % f->inner),
                    f->terms, f->inner};
}

static int64_t term_count(const bound_expression *of, const expression_step *s) {
    const tensor_shape *x = &of->shapes[s->from[0]];
    if (s->function == FN_MATMUL)
        return x->size[x->rank - 1];
    const axis_range axes = step_axes(s, of->shapes);
    return size_between(x, axes.first, axes.last + 1);
}

static bool uses_accumulator(const bound_expression *of, const expression_step *s) {
    return s->function == FN_MATMUL || (has_narrow_sums(of) && !of->has_matmul);
}

/* As a running sum, it pays for each step, but not for the cuts of the other terms. */
double starting_share(const evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    const int64_t count = v->steps[place].terms;
    const error_bound bound = accumulator_bound(&v->of->how, count);
    return uses_accumulator(v->of, s) ? accumulated_share(&bound, (double)count)
                                      : expm1((double)count * ROUNDOFF);
}

static void fold_sums(const fold *f) {
    const bool is_accumulated = uses_accumulator(f->v->of, f->s);
    const bool is_of_exponentials = is_exponential(f->v->of->e, f->s->from[0]);
    const bool skips_zeros = is_of_exponentials || is_square(f->v->of->e, f->s->from[0]);
    const double accumulated = is_accumulated ? starting_share(f->v, f->place) : 0;
    const double overflow =
        is_accumulated ? accumulator_bound(&f->v->of->how, 1).overflow : FLT_MAX;
    int64_t active = -1;
    double share = 0;
    for (int64_t i = 0; i < f->results; i++) {
        const strand x = strand_of(f, i);
        const term_totals totals =
            add_up(x.first.low, x.first.high, x.first.centre, x.count, x.stride);
        if (active != (skips_zeros ? totals.nonzero : x.count)) {
            active = skips_zeros ? totals.nonzero : x.count;
            share = accumulated + sum_share(x.count, active, is_of_exponentials);
        }
        set_range(f->y, i, range_sum(&totals, f->s->is_integer ? 0 : share, overflow));
    }
}

static void fold_maxima(const fold *f) {
    for (int64_t i = 0; i < f->results; i++) {
        const strand x = strand_of(f, i);
        set_range(f->y, i, largest_of(x.first, x.count, x.stride));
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

static void fold_places(const fold *f) {
    for (int64_t i = 0; i < f->results; i++)
        set_range(f->y, i, place_of_largest(strand_of(f, i)));
}

static void fold_weights(const fold *f) {
    const weight_rules rules = {format_grid(f->s->format), f->s->number, f->v->of->how.is_fast};
    for (int64_t first = 0; first < f->results; first += f->terms)
        weigh_row(&rules, ranges_from(f->x, first), f->terms, ranges_from(f->y, first));
}

/* With a second strand, of the products. */
static void define_fold(function_id function, const strand *x, const strand *times,
                        mpfr_ptr result) {
    EXACT(term);
    const bool takes_largest = function != FN_SUM;
    mpfr_set_d(result, takes_largest ? -UNBOUNDED : 0, MPFR_RNDN);
    for (int64_t k = 0; k < x->count; k++) {
        mpfr_set_d(term, x->first.centre[k * x->stride], MPFR_RNDN);
        if (times)
            mpfr_mul_d(term, term, times->first.centre[k * times->stride], MPFR_RNDN);
        function_define(takes_largest ? FN_MAX : FN_ADD, MXC_F32, result,
                        (mpfr_srcptr[]){result, term});
    }
    for (int64_t k = 0; function == FN_ARGMAX && k < x->count; k++)
        if (mpfr_cmp_d(result, x->first.centre[k * x->stride]) == 0) {
            mpfr_set_si(result, k, MPFR_RNDN);
            break;
        }
}

static void check_fold(evaluator *v, const fold *f, int64_t index) {
    const bool is_weight = f->s->function == FN_WEIGHTS;
    const strand x = strand_of(f, is_weight ? index / f->terms : index);
    EXACT(result);
    define_fold(f->s->function, &x, NULL, result);
    if (is_weight) {
        mpfr_d_sub(result, f->x.centre[index], result, MPFR_RNDN);
        mpfr_exp(result, result, MPFR_RNDN);
    }
    compare_with_definition(v, range_at(f->y, index), result);
}

static void check_product(evaluator *v, const range_lines *factors, ranges y, int64_t index) {
    const int64_t lines[] = {index / factors[1].count, index % factors[1].count};
    strand x[2];
    for (int i = 0; i < COUNT_OF(x); i++)
        x[i] = (strand){ranges_from(factors[i].values, lines[i] * factors[i].line_stride),
                        factors[i].length, factors[i].stride};
    EXACT(result);
    define_fold(FN_SUM, &x[0], &x[1], result);
    compare_with_definition(v, range_at(y, index), result);
}

/* The rows of a, or the columns of b, for the product that starts at element `first`. */
static range_lines factor_at(const evaluator *v, int place, int which, int64_t first) {
    const range_view own = operand_view(v, place, which);
    const range_view view = broadcast_view(&own, &v->steps[place].had.shape);
    const int along = own.shape.rank - 1 - which;
    const int across = own.shape.rank - 2 + which;
    const mxc_format format = known_format(v->of->e, v->of->e->steps[place].from[which]);
    return (range_lines){ranges_from(view.values, view_offset(&view, first)),
                         own.shape.size[across],
                         own.shape.size[along],
                         own.stride[across],
                         own.stride[along],
                         format_is_integer(format) ? 0 : format_grid(format).min_normal};
}

/*
 * A zero product neither rounds nor lets a sum grow, so few others are bounded as a shorter sum in
 * which each has a step to itself. A narrow accumulator would else leave long sums with no bound.
 */
static int64_t effective_length(const evaluator *v, int place) {
    const range_view a = operand_view(v, place, 0);
    const int64_t length = stored_size(&a.shape).col;
    if (!has_narrow_sums(v->of))
        return length;
    int64_t most = 64;
    for (int64_t first = 0; first < a.shape.count && most * SHORTEST_STEP < length;
         first += length) {
        const ranges row = ranges_from(a.values, view_offset(&a, first));
        const int64_t stride = a.stride[a.shape.rank - 1];
        for (const int64_t nonzero = add_up(row.low, row.high, row.centre, length, stride).nonzero;
             most < nonzero;)
            most *= 2;
    }
    return min64(most * SHORTEST_STEP, length);
}

static void run_products(evaluator *v, int place) {
    const bound_expression *of = v->of;
    const expression_step *s = &of->e->steps[place];
    const tensor_shape *own = &v->steps[place].had.shape;
    const int64_t size = size_between(own, own->rank - 2, own->rank);
    v->steps[place].terms = effective_length(v, place);
    const error_bound bound = accumulator_bound(&of->how, v->steps[place].terms);
    double share = 0;
    for (int i = 0; i < 2; i++)
        share += of->how.is_fast && known_format(of->e, s->from[i]) == MXC_F32 ? TF32_SHARE : 0;
    const ranges y = new_values(v, place, false);
    for (int64_t first = 0; first < own->count; first += size) {
        const range_lines factors[] = {factor_at(v, place, 0, first),
                                       factor_at(v, place, 1, first)};
        multiply_ranges(&factors[0], &factors[1], s->is_integer ? NULL : &bound, share,
                        ranges_from(y, first));
        const int64_t sample = sampled_index(v, place) - first;
        if (sample >= 0 && sample < size)
            check_product(v, factors, ranges_from(y, first), sample);
    }
}

void run_fold(evaluator *v, int place) {
    static void (*const folds[FN_COUNT])(const fold *) = {[FN_SUM] = fold_sums,
                                                          [FN_AMAX] = fold_maxima,
                                                          [FN_ARGMAX] = fold_places,
                                                          [FN_WEIGHTS] = fold_weights};
    const expression_step *s = &v->of->e->steps[place];
    if (s->function == FN_MATMUL) {
        run_products(v, place);
        return;
    }
    const range_view x = dense_operand(v, place, 0);
    v->steps[place].terms = term_count(v->of, s);
    const fold f = {v,
                    s,
                    place,
                    x.values,
                    new_values(v, place, false),
                    term_count(v->of, s),
                    size_between(&x.shape, step_axes(s, v->of->shapes).last + 1, x.shape.rank),
                    v->steps[place].had.shape.count};
    folds[s->function](&f);
    if (v->salt)
        check_fold(v, &f, sampled_index(v, place));
}
