#include "suites/ops/attention_inputs.h"

#include <stdlib.h>

#include "common/util.h"
#include "suites/data/hashed.h"

/* Of the steps with that function that `place` comes from, the last; or the largest real input. */
static int source_of(const attention_layout *a, int place, function_id function) {
    const expression_step *steps = a->p->e.steps;
    bool is_source[MAX_STEPS] = {false};
    int found = NO_STEP;
    for (int i = place; i >= 0; i--) {
        const expression_step *s = &steps[i];
        if (i != place && !is_source[i])
            continue;
        for (int j = 0; j < functions[s->function].operands; j++)
            is_source[s->from[j]] = true;
        if (s->function == function && !s->is_integer &&
            (found == NO_STEP ||
             (function == FN_INPUT && a->shapes[i].count >= a->shapes[found].count)))
            found = i;
    }
    return found;
}

static int input_behind(const attention_layout *a, int place) {
    const int input = source_of(a, place, FN_INPUT);
    return input == NO_STEP ? -1 : a->p->e.steps[input].index;
}

static void find_roles(attention_layout *a) {
    const expression *e = &a->p->e;
    for (const expression_step *s = e->steps; s < e->steps + e->count; s++) {
        const int weights =
            s->function == FN_MATMUL ? source_of(a, s->from[0], FN_WEIGHTS) : NO_STEP;
        const int scores = weights == NO_STEP ? NO_STEP : source_of(a, weights, FN_MATMUL);
        if (scores == NO_STEP)
            continue;
        const tensor_shape *own = &a->shapes[scores];
        a->inputs[QUERIES] = input_behind(a, e->steps[scores].from[0]);
        a->inputs[KEYS] = input_behind(a, e->steps[scores].from[1]);
        a->inputs[VALUES] = input_behind(a, s->from[1]);
        a->queries = own->size[own->rank - 2];
        a->keys = own->size[own->rank - 1];
        return;
    }
}

static int integers_named(const program *p, const char *name) {
    for (int i = 0; i < p->input_count; i++)
        if (strcmp(p->tensors[i].stated->name, name) == 0 &&
            p->tensors[i].type.element == MXC_INT32)
            return i;
    return -1;
}

static const tensor_shape *shape_of(const attention_layout *a, int input) {
    return &a->shapes[a->p->tensors[input].step];
}

attention_layout attention_layout_of(const program *p, const tensor_shape *shapes, uint64_t seed) {
    attention_layout a = {{-1, -1, -1, -1}, -1, -1, -1, .sequences = 1, .p = p, .shapes = shapes};
    find_roles(&a);
    const int starts[] = {integers_named(p, "q_start"), integers_named(p, "k_start")};
    const int table = integers_named(p, "page_table");
    a.salt = hash_at(hashed_salt(seed), a.queries, a.keys);
    if (a.inputs[KEYS] < 0 || starts[0] < 0 || starts[1] < 0 || shape_of(&a, starts[0])->count < 2)
        return a;
    a.q_start = starts[0];
    a.k_start = starts[1];
    a.sequences = shape_of(&a, a.q_start)->count - 1;
    const tensor_shape *cache = shape_of(&a, a.inputs[KEYS]);
    if (table >= 0 && cache->rank > 2 && cache->count > 0) {
        a.page_table = table;
        a.pages = cache->size[0];
        a.page = cache->size[1];
    }
    return a;
}

attention_role role_of(const attention_layout *a, int input) {
    const int *of = a->inputs;
    if (of[QUERIES] == of[KEYS] || of[QUERIES] == of[VALUES])
        return NO_ROLE;
    return input == of[QUERIES]  ? QUERIES
           : input == of[KEYS]   ? KEYS
           : input == of[VALUES] ? VALUES
                                 : NO_ROLE;
}

/* Each lies within its own share of the tokens, and often at an end of that, which empties some. */
static int64_t start_of(const attention_layout *a, attention_role role, int64_t sequence) {
    const int64_t total = role == QUERIES ? a->queries : a->keys;
    if (sequence == 0 || sequence >= a->sequences)
        return sequence ? total : 0;
    const uint32_t bits = hash_at(a->salt, sequence, role == QUERIES);
    const double within = bits & 3 ? bits * 0x1p-32 : bits >> 2 & 1;
    return (int64_t)((double)total * ((double)sequence - 1 + within) / (double)(a->sequences - 1));
}

static int64_t length_of(const attention_layout *a, attention_role role, int64_t sequence) {
    return start_of(a, role, sequence + 1) - start_of(a, role, sequence);
}

static token token_at(const attention_layout *a, attention_role role, int64_t index) {
    int64_t sequence = 0;
    while (sequence + 1 < a->sequences && start_of(a, role, sequence + 1) <= index)
        sequence++;
    return (token){index - start_of(a, role, sequence), length_of(a, QUERIES, sequence),
                   length_of(a, KEYS, sequence)};
}

/* The pages in the order of their use, for the caller to free. */
static int64_t *shuffled_pages(const attention_layout *a) {
    int64_t *order = xcalloc((size_t)a->pages, sizeof *order);
    for (int64_t i = 0; i < a->pages; i++) {
        const int64_t other = hash_at(a->salt, i, 2) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

/* The key in each slot of the cache, or -1; for the caller to free. */
static int64_t *keys_in_slots(const attention_layout *a) {
    int64_t *order = shuffled_pages(a);
    int64_t *keys = xcalloc((size_t)(a->pages * a->page), sizeof *keys);
    memset(keys, -1, (size_t)(a->pages * a->page) * sizeof *keys);
    for (int64_t sequence = 0, used = 0; sequence < a->sequences; sequence++) {
        const int64_t first = start_of(a, KEYS, sequence);
        const int64_t length = length_of(a, KEYS, sequence);
        for (int64_t i = 0; i < length && used + i / a->page < a->pages; i++)
            keys[order[used + i / a->page] * a->page + i % a->page] = first + i;
        used += ceil_div(length, a->page);
    }
    free(order);
    return keys;
}

/* Tokens run along the last axis of their number that is not the columns'; or else the first. */
token *tokens_of(const attention_layout *a, attention_role role, region window) {
    const tensor_shape *x = shape_of(a, a->inputs[role]);
    const bool is_paged = role != QUERIES && a->page_table >= 0;
    const int64_t count = is_paged ? a->pages * a->page : role == QUERIES ? a->queries : a->keys;
    int axis = a->q_start >= 0 ? is_paged : x->rank - 2;
    while (a->q_start < 0 && axis > 0 && x->size[axis] != count)
        axis--;
    const int64_t heads = size_between(x, axis + 1, x->rank - 1);
    int64_t *keys = is_paged ? keys_in_slots(a) : NULL;
    token *tokens = xcalloc((size_t)window.rows, sizeof *tokens);
    for (int64_t i = 0; i < window.rows; i++) {
        const int64_t slot = (window.row + i) / heads % max64(count, 1);
        const int64_t index = keys ? keys[slot] : slot;
        tokens[i] = index < 0 ? (token){.position = -1} : token_at(a, role, index);
    }
    free(keys);
    return tokens;
}

/* The entries past a sequence's end name the last page, which none uses. */
static void fill_table(const attention_layout *a, const mxc_tensor *table) {
    int64_t *order = shuffled_pages(a);
    for (int64_t sequence = 0, used = 0; sequence < table->rows; sequence++)
        for (int64_t i = 0; i < table->cols; i++) {
            const bool is_used = i * a->page < length_of(a, KEYS, sequence) && used < a->pages;
            matrix_set(table, sequence, i, (uint32_t)order[is_used ? used++ : a->pages - 1]);
        }
    free(order);
}

bool fill_structure(const attention_layout *a, int input, const mxc_tensor *matrix) {
    const bool holds_starts = input == a->q_start || input == a->k_start;
    for (int64_t i = 0; holds_starts && i < matrix->rows * matrix->cols; i++)
        matrix_set(matrix, i / matrix->cols, i % matrix->cols,
                   (uint32_t)start_of(a, input == a->q_start ? QUERIES : KEYS, i));
    if (input == a->page_table)
        fill_table(a, matrix);
    return holds_starts || input == a->page_table;
}
