#include "reference/enclose/chains.h"

#include "common/util.h"

static bool is_transparent(const expression_step *s) {
    return s->function == FN_NEGATE || s->function == FN_MAYBE_ROUND;
}

static bool adds(const expression_step *s) {
    return !s->is_integer && (s->function == FN_ADD || s->function == FN_SUBTRACT);
}

static bool multiplies(const expression_step *s) {
    return !s->is_integer &&
           (s->function == FN_MULTIPLY || s->function == FN_DIVIDE || s->function == FN_SQUARE);
}

/* A step with one of two functions, of which this one is a multiple or a rearrangement. */
static int find_factor(const expression *e, int place, function_id one, function_id other,
                       int depth) {
    enum { DEEPEST = 8 };
    const expression_step *s = &e->steps[place];
    if (s->function == one || s->function == other)
        return s->is_integer ? NO_STEP : place;
    if (depth == DEEPEST || !(is_transparent(s) || multiplies(s) || only_moves(s->function)))
        return NO_STEP;
    const int first = find_factor(e, s->from[0], one, other, depth + 1);
    return first == NO_STEP && s->function == FN_MULTIPLY
               ? find_factor(e, s->from[1], one, other, depth + 1)
               : first;
}

bool is_exponential(const expression *e, int place) {
    return find_factor(e, place, FN_EXP, FN_EXP2, 0) != NO_STEP;
}

bool is_square(const expression *e, int place) {
    return find_factor(e, place, FN_SQUARE, FN_SQUARE, 0) != NO_STEP;
}

mxc_format known_format(const expression *e, int place) {
    const expression_step *s = &e->steps[place];
    while ((only_moves(s->function) && s->function != FN_CONCAT) || s->function == FN_NEGATE ||
           (s->function == FN_MAYBE_ROUND && s->format == MXC_F32))
        s = &e->steps[s->from[0]];
    return s->function == FN_INPUT || s->function == FN_ROUND || s->function == FN_MAYBE_ROUND
               ? s->format
               : MXC_F32;
}

static int under_roundings(const expression *e, int place) {
    while (is_transparent(&e->steps[place]))
        place = e->steps[place].from[0];
    return place;
}

/* An operand's own links, if they leave room for one more; or else the operand. */
static void add_links(const expression *e, const chain_links *chains, int operand, bool divides,
                      int room, chain_links *chain) {
    const chain_links *inner = &chains[under_roundings(e, operand)];
    if (inner->count && inner->is_product == chain->is_product && inner->count <= room) {
        for (int i = 0; i < inner->count; i++) {
            chain->links[chain->count] = inner->links[i];
            chain->links[chain->count++].divides ^= divides;
        }
        return;
    }
    chain->links[chain->count].step = operand;
    chain->links[chain->count].divides = divides;
    chain->links[chain->count++].fold =
        chain->is_product ? NO_STEP : find_factor(e, operand, FN_SUM, FN_MATMUL, 0);
}

static bool has_one_order(const chain_links *chain) {
    for (int i = 0; i < chain->count; i++)
        if (chain->links[i].divides || chain->links[i].fold != NO_STEP)
            return false;
    return chain->roundings == 0;
}

chain_links *find_chains(const expression *e) {
    /* exp(a - b) may be exp2(a c - b c), in which c and each product are rounded; or a quotient. */
    enum { SPREAD_ROUNDINGS = 3 };
    chain_links *chains = xcalloc((size_t)e->count, sizeof *chains);
    for (int i = 0; i < e->count; i++) {
        const expression_step *s = &e->steps[i];
        if (s->function == FN_EXP && adds(&e->steps[under_roundings(e, s->from[0])]))
            chains[under_roundings(e, s->from[0])].roundings += SPREAD_ROUNDINGS;
        if (!adds(s) && !multiplies(s))
            continue;
        chain_links *chain = &chains[i];
        chain->is_product = multiplies(s);
        add_links(e, chains, s->from[0], false, MAX_LINKS - 1, chain);
        add_links(e, chains, s->from[s->function != FN_SQUARE], s->function == FN_DIVIDE,
                  MAX_LINKS - chain->count, chain);
        chain->roundings = chain->count > 2 ? chain->count - 1 : 0;
    }
    for (int i = 0; i < e->count; i++)
        chains[i].count = has_one_order(&chains[i]) ? 0 : chains[i].count;
    return chains;
}
