#include "reference/evaluate/evaluator.h"

#include <stdlib.h>

#include "reference/evaluate/folds.h"
#include "reference/evaluate/views.h"

static void note_use(evaluator *v, int used, int user) {
    v->last_use[used] = (int)max64(v->last_use[used], user);
}

static void find_last_uses(evaluator *v) {
    const expression *e = v->e;
    for (int i = 0; i < e->count; i++)
        v->last_use[i] = e->steps[i].is_output ? e->count : NO_STEP;
    for (int i = e->count - 1; i >= 0; i--) {
        const expression_step *s = &e->steps[i];
        if (v->last_use[i] == NO_STEP || s->function == FN_SIZE)
            continue;
        for (int j = 0; j < functions[s->function].operands; j++)
            note_use(v, s->from[j], i);
        for (int j = 0; j < v->chains[i].count; j++)
            note_use(v, v->chains[i].links[j].step, i);
        v->has_matmul |= s->function == FN_MATMUL;
    }
}

void evaluator_open(evaluator *v, const expression *e, const arithmetic *how) {
    const size_t count = (size_t)e->count;
    *v = (evaluator){e,
                     *how,
                     .chains = find_chains(e),
                     .targets = xcalloc(count, sizeof *v->targets),
                     .last_use = xcalloc(count, sizeof *v->last_use),
                     .shapes = xcalloc(count, sizeof *v->shapes),
                     .values = xcalloc(count, sizeof *v->values),
                     .stores = xcalloc(count, sizeof *v->stores)};
    find_last_uses(v);
    for (int i = 0; i < e->count; i++) {
        const expression_step *s = &e->steps[i];
        if (s->function >= FN_ROUND && s->function <= FN_DECODE)
            v->targets[i] = rounding_target_of(s->format);
        /* The table is made on first use, which must not be in a thread. */
        if (s->function == FN_INPUT || s->function == FN_DECODE)
            format_values(s->format);
    }
}

void evaluator_close(evaluator *v) {
    for (int i = 0; i < v->store_count; i++)
        free(v->stores[i].memory);
    free(v->stores);
    free(v->values);
    free(v->shapes);
    free(v->last_use);
    free(v->targets);
    free(v->chains);
}

/* Steps take over the memory of those that are done with, which is then still in the cache. */
static ranges find_room(evaluator *v, int place) {
    const int64_t count = next_multiple(v->shapes[place].count + 1, 8);
    range_store *store = NULL;
    for (range_store *other = v->stores; other < v->stores + v->store_count; other++)
        if ((other->holder == NO_STEP || v->last_use[other->holder] < place) &&
            (!store || (store->capacity < count
                            ? other->capacity > store->capacity
                            : other->capacity >= count && other->capacity < store->capacity)))
            store = other;
    store = store ? store : &v->stores[v->store_count++];
    if (store->capacity < count) {
        free(store->memory);
        store->memory = check_alloc(aligned_alloc(64, 3 * (size_t)count * sizeof(double)));
        store->capacity = count;
    }
    store->holder = place;
    return (ranges){store->memory, store->memory + count, store->memory + 2 * count};
}

typedef struct run_room {
    _Alignas(64) double low[RANGE_RUN], high[RANGE_RUN], centre[RANGE_RUN];
} run_room;

static ranges read_run(const range_view *view, int64_t first, int count, run_room *room) {
    return view_read(view, first, count, (ranges){room->low, room->high, room->centre});
}

/* A term pays for the chain's roundings, and for those of each other term's accumulator. */
static double link_share(const evaluator *v, const chain_links *chain, int link) {
    double share = chain->roundings * ROUNDOFF * (1 + 0x1p-16);
    for (int i = 0; i < chain->count; i++)
        if (i != link && chain->links[i].fold != NO_STEP)
            share += starting_share(v, chain->links[i].fold);
    return share;
}

static void run_pointwise(const evaluator *v, int place) {
    const expression_step *s = &v->e->steps[place];
    const tensor_shape *seen = &v->shapes[place];
    const chain_links *chain = &v->chains[place];
    const pointwise f = {s->function, s->is_integer, v->how.is_fast, v->targets[place]};
    const int operand_count = functions[s->function].operands;
    range_view operands[COUNT_OF(s->from)];
    range_view links[MAX_LINKS];
    double shares[MAX_LINKS] = {0};
    for (int i = 0; i < operand_count; i++)
        operands[i] = broadcast_view(v, s->from[i], seen);
    for (int i = 0; i < chain->count; i++) {
        links[i] = broadcast_view(v, chain->links[i].step, seen);
        shares[i] = link_share(v, chain, i);
    }
    for (int64_t first = 0; first < seen->count; first += RANGE_RUN) {
        const int count = (int)min64(RANGE_RUN, seen->count - first);
        const ranges y = ranges_from(v->values[place], first);
        run_room rooms[COUNT_OF(s->from)];
        ranges x[COUNT_OF(s->from)] = {0};
        for (int i = 0; i < operand_count; i++)
            x[i] = read_run(&operands[i], first, count, &rooms[i]);
        apply_pointwise(&f, x, count, y);
        if (chain->count == 0)
            continue;
        link_totals totals;
        start_links(&totals, chain->is_product, count);
        for (int i = 0; i < chain->count; i++)
            if (chain->is_product)
                add_factor(&totals, read_run(&links[i], first, count, rooms),
                           chain->links[i].divides, count);
            else
                add_term(&totals, read_run(&links[i], first, count, rooms), shares[i], count);
        reorder(&totals, chain->is_product, shares[0], count, y);
    }
}

/* A kernel has a number in fp32, or has the reciprocal of it so. */
static value_range of_number(double number, bool is_integer) {
    const bool is_exact = is_integer || (float)number == number;
    return in_fp32_range(widened(only(number), is_exact ? 0 : ROUNDOFF, 0));
}

static void run_source(const evaluator *v, int place, const mxc_tensor *inputs) {
    const expression_step *s = &v->e->steps[place];
    const tensor_shape *own = &v->shapes[place];
    const ranges y = v->values[place];
    const expression_step *length = &v->e->steps[s->parameters[0]];
    const int64_t start =
        s->function == FN_ARANGE && length->function == FN_VARIABLE ? v->starts[length->index] : 0;
    if (s->function == FN_INPUT)
        load_ranges(&inputs[s->index], stored_size(own).col, y);
    else if (s->function == FN_ANYTHING)
        set_range(y, 0, anything(0));
    else if (own->rank == 0)
        set_range(y, 0, of_number(own->value, s->is_integer));
    else
        for (int64_t i = 0; i < own->count; i++)
            set_range(y, i, of_number(s->table ? s->table[i] : (double)(start + i), s->is_integer));
}

static bool agrees_with_definition(const evaluator *v, int place, int64_t index) {
    const expression_step *s = &v->e->steps[place];
    EXACT(result);
    EXACT(a);
    EXACT(b);
    EXACT(c);
    const mpfr_ptr operands[] = {a, b, c};
    const int count = is_pointwise(s->function) ? functions[s->function].operands : 0;
    for (int i = 0; i < count && i < COUNT_OF(operands); i++) {
        const range_view view = broadcast_view(v, s->from[i], &v->shapes[place]);
        mpfr_set_d(operands[i], view.values.centre[view_offset(&view, index)], MPFR_RNDN);
    }
    if (is_pointwise(s->function))
        function_define(s->function, s->format, result, (mpfr_srcptr[]){a, b, c});
    else
        fold_define(v, place, index, result);
    const value_range own = range_at(v->values[place], index);
    const double exact = mpfr_get_d(result, MPFR_RNDN);
    if (is_anything(own))
        return true;
    return isnan(exact) ? must_be_nan(own) : exact >= own.low && exact <= own.high;
}

bool evaluator_run(evaluator *v, const int64_t *variables, const mxc_tensor *inputs,
                   uint32_t salt) {
    error ignored;
    if (!expression_shapes(v->e, variables, v->shapes, &(int){0}, &ignored))
        internal_error("a part of a case does not fit its expression");
    for (int i = 0; i < v->store_count; i++)
        v->stores[i].holder = NO_STEP;
    bool agrees = true;
    for (int i = 0; i < v->e->count; i++) {
        const function_id function = v->e->steps[i].function;
        const int64_t count = v->shapes[i].count;
        if (v->last_use[i] == NO_STEP)
            continue;
        v->values[i] = find_room(v, i);
        if (count == 0)
            continue;
        if (is_pointwise(function))
            run_pointwise(v, i);
        else if (function <= FN_MATMUL)
            fold_ranges(v, i);
        else if (only_moves(function))
            move_ranges(v, i);
        else
            run_source(v, i, inputs);
        if (salt && function <= FN_MATMUL)
            agrees &= agrees_with_definition(v, i, scramble(salt + (uint32_t)i) % count);
    }
    return agrees;
}
