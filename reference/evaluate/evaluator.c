#include "reference/evaluate/evaluator.h"

#include <mpfr.h>
#include <stdlib.h>

#include "reference/evaluate/demand.h"
#include "reference/evaluate/steps.h"

static bool reaches_a_matmul(const expression *e) {
    bool *is_used = xcalloc((size_t)e->count, sizeof *is_used);
    bool found = false;
    for (int i = e->count - 1; i >= 0; i--) {
        const expression_step *s = &e->steps[i];
        if (!(is_used[i] || s->is_output) || s->function == FN_SIZE)
            continue;
        for (int j = 0; j < functions[s->function].operands; j++)
            is_used[s->from[j]] = true;
        found |= s->function == FN_MATMUL;
    }
    free(is_used);
    return found;
}

bound_expression expression_bind(const expression *e, const arithmetic *how,
                                 const int64_t *variables, const mxc_tensor *inputs) {
    const bound_expression x = {e,
                                *how,
                                reaches_a_matmul(e),
                                find_chains(e),
                                .targets = xcalloc((size_t)e->count, sizeof *x.targets),
                                .shapes = xcalloc((size_t)e->count, sizeof *x.shapes),
                                .inputs = inputs};
    if (!expression_shapes(e, variables, x.shapes, &(int){0}, &(error){""}))
        internal_error("a part of a case does not fit its expression");
    for (int i = 0; i < e->count; i++) {
        const expression_step *s = &e->steps[i];
        if (s->function >= FN_ROUND && s->function <= FN_DECODE)
            x.targets[i] = rounding_target_of(s->format);
        /* The table is made on first use, which must not be in a thread. */
        if (s->function == FN_INPUT || s->function == FN_DECODE)
            format_values(s->format);
    }
    return x;
}

void expression_unbind(bound_expression *x) {
    free(x->shapes);
    free(x->targets);
    free(x->chains);
}

evaluator evaluator_open(const bound_expression *of) {
    const size_t count = (size_t)of->e->count;
    /* A step may take a store for each of two operands, and one for itself. */
    return (evaluator){of, xcalloc(count, sizeof(step_state)),
                       .stores = xcalloc(3 * count, sizeof(range_store))};
}

void evaluator_close(evaluator *v) {
    if (v->for_indices)
        evaluator_close(v->for_indices);
    for (int i = 0; i < v->store_count; i++)
        free(v->stores[i].memory);
    free(v->for_indices);
    free(v->stores);
    free(v->steps);
}

/* Steps take over the memory of those that are done with, which is then still in the cache. */
static range_store *find_store(evaluator *v, int place, int64_t count) {
    range_store *store = NULL;
    for (range_store *other = v->stores; other < v->stores + v->store_count; other++)
        if (other->keepers == 0 && other->last_use < place &&
            (!store || (store->capacity < count
                            ? other->capacity > store->capacity
                            : other->capacity >= count && other->capacity < store->capacity)))
            store = other;
    /* A small step that is kept must not hold on to a large one's memory. */
    if (!store ||
        (v->steps[place].keeps && store->capacity > 4 * count && v->store_count < v->of->e->count))
        store = &v->stores[v->store_count++];
    if (store->capacity < count) {
        free(store->memory);
        store->memory = check_alloc(aligned_alloc(64, (size_t)count * sizeof(double)));
        store->capacity = count;
    }
    store->last_use = place;
    return store;
}

static ranges take_room(evaluator *v, int place, int64_t elements, bool as_points) {
    /* The extra line keeps the three arrays out of each other's sets of the cache. */
    const int64_t count = next_multiple(elements, 8) + 8;
    v->steps[place].store = find_store(v, place, as_points ? count : 3 * count);
    double *memory = v->steps[place].store->memory;
    return as_points ? points_at(memory) : (ranges){memory, memory + count, memory + 2 * count};
}

ranges new_values(evaluator *v, int place, bool as_points) {
    step_state *own = &v->steps[place];
    own->values = dense_view(take_room(v, place, own->had.shape.count, as_points), &own->had.shape);
    return own->values.values;
}

range_view values_in(const evaluator *v, int place, const box *b) {
    static double none;
    const step_state *own = &v->steps[place];
    if (b->shape.count == 0)
        return dense_view(points_at(&none), &b->shape);
    range_view view = own->values;
    view.shape = b->shape;
    for (int i = 0; i < b->shape.rank; i++)
        view.values = ranges_from(view.values, (b->first[i] - own->had.first[i]) * view.stride[i]);
    return view;
}

range_view operand_view(const evaluator *v, int place, int which) {
    const box read = box_of_operand(v, place, which);
    return values_in(v, v->of->e->steps[place].from[which], &read);
}

range_view dense_operand(evaluator *v, int place, int which) {
    const range_view x = operand_view(v, place, which);
    if (is_dense(&x))
        return dense_view(x.values, &x.shape);
    const range_view copy =
        dense_view(take_room(v, place, x.shape.count, are_points(x.values)), &x.shape);
    view_copy(&copy, &x);
    return copy;
}

void compare_with_definition(evaluator *v, value_range own, mpfr_srcptr exact) {
    const double value = mpfr_get_d(exact, MPFR_RNDN);
    const bool holds = isnan(value) ? must_be_nan(own) : value >= own.low && value <= own.high;
    v->differs |= !holds && !is_anything(own);
}

static void run_step(evaluator *v, int place) {
    const expression_step *s = &v->of->e->steps[place];
    step_state *own = &v->steps[place];
    own->store = v->steps[s->from[0]].store; /* if it takes none, it is a view of its operand */
    if (is_pointwise(s->function))
        run_pointwise(v, place);
    else if (s->function <= FN_MATMUL)
        run_fold(v, place);
    else if (only_moves(s->function))
        run_move(v, place);
    else
        run_source(v, place);
    own->store->last_use = (int)max64(own->store->last_use, own->last_use);
    own->is_kept = own->keeps;
    own->store->keepers += own->keeps;
}

bool evaluator_run(evaluator *v, const step_box *wanted, int count, uint32_t salt) {
    v->salt = salt;
    v->differs = false;
    plan_run(v, wanted, count);
    for (int i = 0; i < v->store_count; i++)
        v->stores[i].last_use = NO_STEP;
    for (int i = 0; i < v->of->e->count; i++)
        if (v->steps[i].runs && v->steps[i].root == i)
            run_step(v, i);
    /* OpenMP may end this thread, whose caches would then leak. */
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
    return !v->differs;
}
