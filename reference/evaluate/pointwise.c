/* Pointwise steps that only feed each other take turns on short runs, which stay in the cache. */
#include <stdlib.h>

#include "reference/evaluate/steps.h"

enum { MAX_OPERANDS = 3, MAX_READS = MAX_OPERANDS + MAX_LINKS };

typedef struct run_room {
    _Alignas(64) double low[RANGE_RUN], high[RANGE_RUN], centre[RANGE_RUN];
} run_room;

static ranges ranges_in(run_room *room) {
    return (ranges){room->low, room->high, room->centre};
}

/* The current run of one step's values, be it a member of the group or read by one. */
typedef struct stream {
    run_room room;
    int step;
    bool is_member;
    range_view view;
    ranges now;
    magnitudes span; /* found when it is first asked for */
    int reads[MAX_READS];
    double shares[MAX_LINKS];
} stream;

typedef struct group {
    stream *streams;
    int count;
} group;

/* A term pays for the chain's roundings, and for those of each other term's accumulator. */
static double link_share(const evaluator *v, const chain_links *chain, int link) {
    double share = chain->roundings * ROUNDOFF * (1 + 0x1p-16);
    for (int i = 0; i < chain->count; i++)
        if (i != link && chain->links[i].fold != NO_STEP)
            share += starting_share(v, chain->links[i].fold);
    return share;
}

static int read_count(const bound_expression *x, int place) {
    return functions[x->e->steps[place].function].operands + x->chains[place].count;
}

static int stream_of(const evaluator *v, group *g, int place, const box *user) {
    const step_state *own = &v->steps[place];
    const box read = broadcast_box(user, &v->of->shapes[place]);
    const bool is_member = own->runs && own->root != place;
    range_view view = {0};
    if (!is_member) {
        view = values_in(v, place, &read);
        view = broadcast_view(&view, &user->shape);
        view = merged_view(&view);
    }
    for (int i = g->count - 1; i >= 0; i--)
        if (g->streams[i].step == place && (is_member || views_equal(&g->streams[i].view, &view)))
            return i;
    stream *added = &g->streams[g->count];
    added->step = place;
    added->is_member = false;
    added->view = view;
    return g->count++;
}

static void add_member(const evaluator *v, group *g, int place) {
    const expression_step *s = &v->of->e->steps[place];
    const chain_links *chain = &v->of->chains[place];
    const int operands = functions[s->function].operands;
    int reads[MAX_READS] = {0};
    for (int i = 0; i < read_count(v->of, place); i++)
        reads[i] = stream_of(v, g, i < operands ? s->from[i] : chain->links[i - operands].step,
                             &v->steps[place].had);
    stream *added = &g->streams[g->count++];
    added->step = place;
    added->is_member = true;
    added->now = ranges_in(&added->room);
    memcpy(added->reads, reads, sizeof reads);
    for (int i = 0; i < chain->count; i++)
        added->shares[i] = link_share(v, chain, i);
}

static group group_at(const evaluator *v, int root) {
    size_t most = 0;
    for (int i = v->steps[root].next, last = NO_STEP; last != root; last = i, i = v->steps[i].next)
        most += 1 + (size_t)read_count(v->of, i);
    group g = {check_alloc(aligned_alloc(_Alignof(stream), most * sizeof(stream))), 0};
    for (int i = v->steps[root].next, last = NO_STEP; last != root; last = i, i = v->steps[i].next)
        add_member(v, &g, i);
    return g;
}

static magnitudes span_of(stream *x, int count) {
    if (x->span.most < 0)
        x->span = magnitudes_of(x->now, count);
    return x->span;
}

/* Whether no product of some of these factors, in any order, leaves fp32's normal range. */
static bool are_tame(const group *g, const int *factors, const chain_links *chain, int factor_count,
                     int count) {
    magnitudes reach = {1, 1};
    for (int i = 0; i < factor_count; i++) {
        const magnitudes span = span_of(&g->streams[factors[i]], count);
        const bool divides = chain && chain->links[i].divides;
        reach.least *= lesser(divides ? 1 / span.most : span.least, 1);
        reach.most *= greater(1, divides ? 1 / span.least : span.most);
    }
    return reach.least > 0x1p-120 && reach.most < 0x1p120;
}

static void reorder_run(const group *g, const stream *own, const chain_links *chain,
                        const int *links, int count) {
    if (chain->is_product && are_tame(g, links, chain, chain->count, count)) {
        widen_ranges(own->now, own->shares[0], count);
        return;
    }
    link_totals totals;
    start_links(&totals, chain->is_product, count);
    for (int i = 0; i < chain->count; i++)
        if (chain->is_product)
            add_factor(&totals, g->streams[links[i]].now, chain->links[i].divides, count);
        else
            add_term(&totals, g->streams[links[i]].now, own->shares[i], count);
    reorder(&totals, chain->is_product, own->shares[0], count, own->now);
}

static void check_sample(evaluator *v, const stream *own, const ranges *x, int64_t index) {
    const expression_step *s = &v->of->e->steps[own->step];
    EXACT(result);
    EXACT(a);
    EXACT(b);
    EXACT(c);
    const mpfr_ptr operands[MAX_OPERANDS] = {a, b, c};
    for (int i = 0; i < MAX_OPERANDS; i++)
        mpfr_set_d(operands[i], x[i].centre[index], MPFR_RNDN);
    function_define(s->function, s->format, result, (mpfr_srcptr[]){a, b, c});
    compare_with_definition(v, range_at(own->now, index), result);
}

static void run_member(evaluator *v, const group *g, const stream *own, int64_t first, int count) {
    const expression_step *s = &v->of->e->steps[own->step];
    const chain_links *chain = &v->of->chains[own->step];
    const int operands = functions[s->function].operands;
    const int reads[MAX_OPERANDS] = {own->reads[0], own->reads[operands > 1],
                                     own->reads[operands - 1]};
    const ranges x[MAX_OPERANDS] = {g->streams[reads[0]].now, g->streams[reads[1]].now,
                                    g->streams[reads[2]].now};
    const bool multiplies = s->function == FN_MULTIPLY || s->function == FN_SQUARE;
    const pointwise f = {s->function, s->is_integer, v->of->how.is_fast, v->of->targets[own->step],
                         multiplies && !s->is_integer && are_tame(g, reads, NULL, 2, count)};
    apply_pointwise(&f, x, count, own->now);
    if (chain->count)
        reorder_run(g, own, chain, own->reads + operands, count);
    const int64_t sample = sampled_index(v, own->step) - first;
    if (sample >= 0 && sample < count)
        check_sample(v, own, x, sample);
}

static void read_stream(stream *x, int64_t first, int count) {
    const bool is_constant = x->view.shape.rank == 1 && x->view.stride[0] == 0;
    if (is_constant && first > 0)
        return;
    x->now = view_read(&x->view, first, count, ranges_in(&x->room));
    x->span.most = -1;
}

void run_pointwise(evaluator *v, int root) {
    const ranges y = new_values(v, root, false);
    const int64_t total = v->steps[root].had.shape.count;
    const group g = group_at(v, root);
    for (int64_t first = 0; first < total; first += RANGE_RUN) {
        const int count = (int)min64(RANGE_RUN, total - first);
        g.streams[g.count - 1].now = ranges_from(y, first);
        for (stream *x = g.streams; x < g.streams + g.count; x++) {
            if (!x->is_member) {
                read_stream(x, first, count);
                continue;
            }
            x->span.most = -1;
            run_member(v, &g, x, first, count);
        }
    }
    free(g.streams);
}
