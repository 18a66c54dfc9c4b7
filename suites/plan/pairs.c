#include "suites/plan/pairs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/size_class.h"
#include "common/util.h"

/* clang-format off */
static const int64_t tried_sizes[] = {
    0, 1, 2, 3, 4, 7,
    /* Around each plausible tile, and even sizes that fill no vector. */
    33, 63, 17, 129, 31, 65, 127, 9, 255, 70, 15, 257, 36, 191, 100, 193, 130, 511,
    513, 1023, 1100, 1025, 4099, 5001, 32769, 65535, 65537,
    32, 8, 64, 16, 128, 256, 384, 512,
    /* Each multiple of 8 after a tile of 128, and of 32 after one of 256. */
    160, 96, 224, 40, 192, 136, 48, 144, 288, 24, 176, 208, 320, 240, 152, 352, 168, 184, 416, 200,
    216, 448, 232, 248, 480,
    640, 1056, 1024, 544, 768, 1184, 1536, 1248,
    4096, 2048, 8224, 2880, 16416, 4192, 8192, 7168, 16384, 12296, 20016,
    65568, 65664, 32800};
/* clang-format on */

enum { MAX_FACTORS = MAX_DIMENSIONS + MAX_KEYS, MAX_VALUES = 256, MAX_MEMBERS = 32 };
enum { NONE = -1, THIN = 8, WHOLE_TILE = 128 };

/* A class of one dimension's sizes, or a value of a key. */
typedef struct value {
    int factor; /* a dimension, or MAX_DIMENSIONS and the place of a key */
    key_value key;
    int64_t members[MAX_MEMBERS], least;
    int member_count, turn;
    bool is_awkward; /* it may send a kernel down a slow path, and so hide the others */
} value;

typedef struct cover {
    const case_pins *pins;
    const case_list *contracts;
    work_limits limits;
    int level;
    case_visitor *visit;
    void *context;
    size_rules operation;
    int data, sharpest;         /* a factor, and its value */
    int first[MAX_FACTORS + 1]; /* of each factor's values */
    value values[MAX_VALUES];
    bool covered[MAX_VALUES][MAX_VALUES];
    uint64_t dice;
} cover;

/* A case in the making. A dimension has its thinnest size until the case is finished. */
typedef struct row {
    int value[MAX_FACTORS]; /* or NONE */
    test_case c;
    bool has_its_sizes, may_be_awkward;
    double limit;
} row;

static bool is_size(int factor) {
    return factor < MAX_DIMENSIONS;
}

static bool is_swept(const cover *v, int factor) {
    return is_size(factor) || v->pins->c.syntax.keys[factor - MAX_DIMENSIONS].flags & SWEPT;
}

static bool is_empty(const value *x) {
    return is_size(x->factor) && x->least == 0;
}

static bool is_past_16_bits(const value *x) {
    return size_class_of(x->least) == SIZE_PAST_2_15;
}

static int add_sizes(cover *v, int dimension, int count) {
    for (size_class class = 0; class < SIZE_CLASSES; class ++) {
        value x = {dimension, .least = INT64_MAX, .is_awkward = is_unaligned(class)};
        for (int i = 0; i < COUNT_OF(tried_sizes) && x.member_count < MAX_MEMBERS; i++) {
            const int64_t size = size_fitted(&v->operation.of[dimension], tried_sizes[i]);
            bool is_new = size_class_of(size) == class;
            for (int member = 0; is_new && member < x.member_count; member++)
                is_new = x.members[member] != size;
            if (!is_new)
                continue;
            x.members[x.member_count++] = size;
            x.least = min64(x.least, size);
        }
        if (x.member_count)
            v->values[count++] = x;
    }
    return count;
}

static int add_key_values(cover *v, int factor, int count) {
    const int place = factor - MAX_DIMENSIONS;
    const key_spec *k = &v->pins->c.syntax.keys[place];
    key_value samples[MAX_SAMPLES] = {v->pins->c.value[place]};
    const int sample_count = is_pinned(v->pins, place) ? 1 : key_samples(k, samples);
    if (sample_count == 1 && factor != v->data)
        return count;
    if (count + sample_count > MAX_VALUES)
        internal_error("an operation's keys have more values than MAX_VALUES");
    for (int i = 0; i < sample_count; i++) {
        if (factor == v->data && samples[i].number == sharpest_data(v->pins).number)
            v->sharpest = count;
        v->values[count++] =
            (value){factor, samples[i], .is_awkward = i > 0 && strcmp(k->name, "strides") == 0};
    }
    return count;
}

static void list_values(cover *v) {
    const test_case *c = &v->pins->c;
    v->data = MAX_DIMENSIONS + (int)(case_key(c, "data") - c->syntax.keys);
    int count = 0;
    for (int factor = 0; factor < MAX_FACTORS; factor++) {
        if (is_size(factor) && c->syntax.dimensions[factor] && !has_pinned_shape(v->pins))
            count = add_sizes(v, factor, count);
        else if (!is_size(factor) && factor <= v->data)
            count = add_key_values(v, factor, count);
        v->first[factor + 1] = count;
    }
}

static void put(const cover *v, row *r, int id) {
    const value *x = &v->values[id];
    r->value[x->factor] = id;
    if (is_size(x->factor))
        r->c.size[x->factor] = x->least;
    else
        r->c.value[x->factor - MAX_DIMENSIONS] = x->key;
}

static row start_row(const cover *v) {
    row r = {.c = v->contracts->items[0]};
    for (int factor = 0; factor < MAX_FACTORS; factor++) {
        const bool has_values = v->first[factor] < v->first[factor + 1];
        if (has_values && is_size(factor))
            r.c.size[factor] = size_fitted(&v->operation.of[factor], THIN);
        else if (has_values)
            r.c.value[factor - MAX_DIMENSIONS] = v->values[v->first[factor]].key;
        r.value[factor] = NONE;
    }
    put(v, &r, v->sharpest);
    return r;
}

/* How many pairs that value would add. Only the sharpest data shows a fault of the others. */
static int gain_of(const cover *v, const row *r, int id) {
    if (r->value[v->data] != v->sharpest)
        return !v->covered[id][r->value[v->data]];
    int gain = 0;
    for (int factor = 0; factor < MAX_FACTORS; factor++)
        gain += r->value[factor] != NONE && !v->covered[id][r->value[factor]];
    return gain;
}

static void fill_factor(cover *v, row *r, int factor) {
    const int count = v->first[factor + 1] - v->first[factor];
    /* Each variant is a case of its own, so they come only where they add a pair. */
    const bool is_variant = !is_size(factor) && count &&
                            v->pins->c.syntax.keys[factor - MAX_DIMENSIONS].read == read_variant;
    const int start = count && !is_variant ? (int)pick(&v->dice, count) : 0;
    int best = NONE;
    int most = -1;
    for (int i = 0; i < count; i++) {
        const int id = v->first[factor] + (start + i) % count;
        const value *x = &v->values[id];
        const int gain = gain_of(v, r, id);
        if (gain <= most || is_empty(x) || (x->is_awkward && !r->may_be_awkward))
            continue;
        row tried = *r;
        put(v, &tried, id);
        if (case_work(&tried.c) <= r->limit) {
            best = id;
            most = gain;
        }
    }
    if (best != NONE)
        put(v, r, best);
}

static int value_in(const cover *v, const test_case *contract, int factor) {
    const key_value own = contract->value[factor - MAX_DIMENSIONS];
    for (int id = v->first[factor]; own.text && id < v->first[factor + 1]; id++)
        if (v->values[id].key.number == own.number && strcmp(v->values[id].key.text, own.text) == 0)
            return id;
    return NONE;
}

/* Returns the pairs that it adds, or NONE if the row already has another value of some key. */
static int put_contract(const cover *v, row *r, const test_case *contract) {
    int gain = 0;
    for (int factor = MAX_DIMENSIONS; factor < v->data; factor++) {
        if (is_swept(v, factor))
            continue;
        const int id = value_in(v, contract, factor);
        if (r->value[factor] != NONE && r->value[factor] != id)
            return NONE;
        gain += id != NONE ? gain_of(v, r, id) : 0;
        r->value[factor] = id;
        r->c.value[factor - MAX_DIMENSIONS] = contract->value[factor - MAX_DIMENSIONS];
    }
    return gain;
}

static bool choose_contract(cover *v, row *r, const case_list *contracts) {
    enum { MOST_COMPARED = 16 };
    const int start = contracts->count ? (int)pick(&v->dice, contracts->count) : 0;
    row best = *r;
    int most = NONE;
    for (int i = 0, compared = 0; i < contracts->count && compared < MOST_COMPARED; i++) {
        row tried = *r;
        const int gain = put_contract(v, &tried, &contracts->items[(start + i) % contracts->count]);
        compared += gain != NONE;
        if (gain > most) {
            best = tried;
            most = gain;
        }
    }
    *r = best;
    return most != NONE;
}

/* For values that are rare together, or that no contract has together. */
static bool draw_own_contract(cover *v, row *r) {
    enum { TRIES = 24 };
    case_pins pins = *v->pins;
    for (int factor = MAX_DIMENSIONS; factor < v->data; factor++)
        if (r->value[factor] != NONE && !is_swept(v, factor))
            pins.c.value[factor - MAX_DIMENSIONS] = v->values[r->value[factor]].key;
    const case_list drawn = draw_contracts(&pins, 1, TRIES, NULL);
    const bool found = choose_contract(v, r, &drawn);
    free(drawn.items);
    return found;
}

/* A class takes its sizes in turn, as far as there is room for them. */
static void choose_size(value *x, row *r) {
    for (int i = 0; i < x->member_count; i++) {
        r->c.size[x->factor] = x->members[(x->turn + i) % x->member_count];
        if (case_work(&r->c) <= r->limit) {
            x->turn += i + 1;
            return;
        }
    }
    r->c.size[x->factor] = x->least;
}

static void mark_covered(cover *v, const row *r) {
    int ids[MAX_FACTORS];
    int count = 0;
    int awkward = 0;
    for (int factor = 0; factor < MAX_FACTORS; factor++)
        if (r->value[factor] != NONE) {
            ids[count++] = r->value[factor];
            awkward += v->values[r->value[factor]].is_awkward;
        }
    const int data = r->value[v->data];
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++) {
            const int own = v->values[ids[i]].is_awkward + v->values[ids[j]].is_awkward;
            const bool counts =
                ids[i] == data ? own || !awkward : data == v->sharpest && own == awkward;
            v->covered[ids[i]][ids[j]] = v->covered[ids[j]][ids[i]] |= counts;
        }
}

static void finish_row(cover *v, row *r) {
    /* A key with one value has no part in this, so adding one changes no case. */
    int swept[MAX_FACTORS];
    int count = 0;
    for (int factor = 0; factor < v->data; factor++)
        if (is_swept(v, factor) && v->first[factor] < v->first[factor + 1])
            swept[count++] = factor;
    const int start = (int)pick(&v->dice, (int64_t)MAX_DIMENSIONS * max64(count, 1));
    for (int i = 0; i < count; i++) {
        const int factor = swept[(start + i) % count];
        if (r->value[factor] == NONE && !(is_size(factor) && r->has_its_sizes))
            fill_factor(v, r, factor);
    }
    if (!choose_contract(v, r, v->contracts) && !draw_own_contract(v, r))
        return;
    /* The longest is first to take any room. */
    for (int round = 0; round < 2 && !r->has_its_sizes; round++)
        for (int i = 0; i < MAX_DIMENSIONS; i++) {
            const int id = r->value[(start + i) % MAX_DIMENSIONS];
            if (id != NONE && is_past_16_bits(&v->values[id]) == (round == 0))
                choose_size(&v->values[id], r);
        }
    /* Groups may have needed many more rows. */
    if (settle_under(v->pins, &r->c) &&
        (has_pinned_shape(v->pins) || case_work(&r->c) <= v->limits.most)) {
        v->visit(&r->c, v->level, v->context);
        if (!case_is_empty(&r->c))
            mark_covered(v, r);
    }
    free(r->c.text);
}

/* Among the widest tiles that there is room for. */
static void cover_size_alone(cover *v, int id, int64_t size) {
    const int own = v->values[id].factor;
    row r = start_row(v);
    put(v, &r, id);
    r.has_its_sizes = true;
    for (int64_t side = WHOLE_TILE; side >= THIN; side /= 2) {
        for (int i = 0; r.c.syntax.dimensions[i]; i++)
            r.c.size[i] = i == own ? size : size_fitted(&v->operation.of[i], side);
        if (case_work(&r.c) <= 2 * v->limits.usual)
            break;
    }
    r.limit = case_work(&r.c);
    finish_row(v, &r);
}

/* On whole tiles, with room for all of a directed pattern. */
static void cover_pattern_alone(cover *v, int id) {
    row r = start_row(v);
    put(v, &r, id);
    r.has_its_sizes = true;
    if (!choose_contract(v, &r, v->contracts))
        return;
    test_case whole = r.c;
    whole.shape_kind = SHAPE_WHOLE;
    const bool has_whole = case_complete(&whole, &(error){""});
    free(whole.text);
    if (!has_whole && patterns[case_pattern(&r.c)].exhaustive)
        return;
    for (int i = 0; r.c.syntax.dimensions[i]; i++)
        r.c.size[i] = has_whole ? next_multiple(whole.size[i], WHOLE_TILE)
                                : (r.c.syntax.dimensions[i + 1] ? 1 : 2) * WHOLE_TILE;
    r.limit = case_work(&r.c);
    finish_row(v, &r);
}

/* Such as the most groups, which cost too much to be paired. */
static void cover_greatest_values(cover *v) {
    for (const key_spec *k = v->pins->c.syntax.keys; k->name; k++) {
        const int place = (int)(k - v->pins->c.syntax.keys);
        if (has_pinned_shape(v->pins) || k->read != read_integer || !(k->flags & SWEPT) ||
            is_pinned(v->pins, place))
            continue;
        for (int i = 0; i < 2; i++) {
            row r = start_row(v);
            if (!choose_contract(v, &r, v->contracts))
                continue;
            r.c.value[place] = key_choice(k, (int)k->most - i * ((int)k->most / 2 - 3));
            for (int dimension = 0; r.c.syntax.dimensions[dimension]; dimension++)
                r.c.size[dimension] = dimension ? 32 : 8 * r.c.value[place].number;
            if (settle_under(v->pins, &r.c))
                v->visit(&r.c, v->level, v->context);
            free(r.c.text);
        }
    }
}

typedef enum pair_kind { OF_SIZES, PLAIN, AWKWARD, PAIR_KINDS } pair_kind;

/* `b` is of a later factor than `a`, and the data is the last. */
static pair_kind kind_of(const cover *v, const value *a, const value *b) {
    if (is_size(b->factor))
        return OF_SIZES;
    /* A given shape may be large, so there each value comes just once. */
    if (has_pinned_shape(v->pins) && b != &v->values[v->sharpest])
        return PAIR_KINDS;
    /* An empty case has no data, and an exhaustive pattern needs all of its shape. */
    if (is_empty(a) || (b->factor == v->data && b != &v->values[v->sharpest] &&
                        patterns[b->key.number].exhaustive))
        return PAIR_KINDS;
    return a->is_awkward || b->is_awkward ? AWKWARD : PLAIN;
}

static void cover_pair(cover *v, int a, int b) {
    row r = start_row(v);
    put(v, &r, a);
    put(v, &r, b);
    const double thinnest = has_pinned_shape(v->pins) ? 0 : case_work(&r.c);
    if (thinnest > v->limits.most || (v->limits.done > 0 && thinnest <= v->limits.done))
        return;
    /* Past 2^15 is cheapest, but where the shape is the point there is room to pass 2^16. */
    const bool is_past = is_past_16_bits(&v->values[a]) || is_past_16_bits(&v->values[b]);
    const double room = is_past && is_size(v->values[b].factor) ? 2.01 : 1.25;
    r.limit = has_pinned_shape(v->pins)
                  ? INFINITY
                  : fmax(v->limits.usual, fmin(room * thinnest, v->limits.most));
    r.may_be_awkward = v->values[b].factor == v->data && v->values[a].is_awkward;
    finish_row(v, &r);
}

void cover_pairs(const case_pins *pins, const case_list *contracts, work_limits limits, int level,
                 case_visitor *visit, void *context) {
    cover *v = xcalloc(1, sizeof *v);
    *v = (cover){pins, contracts, limits, level, visit, .context = context};
    test_case one_group = contracts->items[0];
    case_choose(&one_group, "groups", 1);
    v->operation = operation_sizes(&one_group);
    list_values(v);
    const int count = v->first[MAX_FACTORS];
    for (int id = 0; limits.done == 0 && id < count; id++) {
        for (int i = 0; i < v->values[id].member_count; i++)
            cover_size_alone(v, id, v->values[id].members[i]);
        if (v->values[id].factor == v->data)
            cover_pattern_alone(v, id);
    }
    if (limits.done == 0)
        cover_greatest_values(v);
    for (pair_kind kind = 0; kind < PAIR_KINDS; kind++)
        for (int a = 0; a < count; a++)
            for (int b = v->first[v->values[a].factor + 1]; b < count; b++)
                if (!v->covered[a][b] && kind_of(v, &v->values[a], &v->values[b]) == kind)
                    cover_pair(v, a, b);
    free(v);
}
