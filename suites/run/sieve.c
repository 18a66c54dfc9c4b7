#include "suites/run/sieve.h"

#include "common/text.h"
#include "suites/data/operands.h"
#include "suites/graph/primitive.h"

enum { LARGEST_KEPT = 1 << 30 };

static void release(kept_memory *kept, const device *d) {
    if (kept->start)
        d->release(kept->start);
    *kept = (kept_memory){0};
}

void sieve_memory_free(sieve_memory *memory, const device *d) {
    for (int i = 0; i < KEPT_PARTS; i++)
        release(&memory->parts[i], d);
    memory->tables_for = 0;
}

/* NULL if there is no room. */
static char *keep(kept_memory *kept, const device *d, size_t bytes) {
    if (bytes <= kept->bytes)
        return kept->start;
    release(kept, d);
    bytes = bytes < LARGEST_KEPT / 2 ? 2 * bytes : bytes;
    kept->start = d->allocate(bytes);
    kept->bytes = kept->start ? bytes : 0;
    return kept->start;
}

static int pattern_for(const graph *g) {
    const node *cast = next_cast(g, NULL);
    if (g->counts || g->batch.rank)
        return KEY_UNSET;
    if (g->matmul)
        return !cast && g->multiplies && !case_is(g->c, "alpha", "row") &&
                       g->result->from[0] == g->matmul && format_is_wide(g->result->type.element)
                   ? PATTERN_SCATTERED
                   : KEY_UNSET;
    if (!cast || cast->type.convention == CONVENTION_ANY || cast->type.square_blocks ||
        case_is(g->c, "amax", "low") || case_is(g->c, "amax", "high"))
        return KEY_UNSET;
    return text_has_word(case_key(g->c, "data")->only, "hashed") ? PATTERN_HASHED : KEY_UNSET;
}

int sieve_pattern(const test_case *c) {
    graph g;
    graph_open(&g, c);
    return pattern_for(&g);
}

/* What is done before the kernel's launch, and after it. */
typedef struct sieve {
    trial *t;
    tile whole; /* whose matrices are on the device */
    sieve_job before, after;
} sieve;

static sieve_step *add_step(sieve_job *job, sieve_step step, sieve_action action, int64_t rows,
                            int64_t across) {
    if (job->count == MAX_SIEVE_STEPS)
        internal_error("a sieve has more steps than MAX_SIEVE_STEPS");
    step.action = action;
    step.count = rows * across;
    step.across = across;
    job->steps[job->count] = step;
    return &job->steps[job->count++];
}

static void add_bytes(sieve_job *job, sieve_action action, void *start, size_t count,
                      uint32_t word) {
    add_step(job, (sieve_step){.codes.data = start, .word = word}, action, 1, (int64_t)count);
}

static void add_scalar(sieve *s, const node *n, uint32_t f32_bits) {
    const mxc_tensor *scalar = &s->whole.matrix[n->codes];
    const bool is_output = s->whole.tensors.spec[n->codes].is_output;
    add_bytes(is_output ? &s->after : &s->before, is_output ? CHECK_BYTES : SET_BYTES, scalar->data,
              matrix_bytes(scalar),
              hashed_code(f32_bits, format_of(scalar->format)->fraction_bits));
}

static void add_guards(sieve *s, const buffer *b, bool poisons_contents) {
    const uint32_t poison = output_poisons[0] * 0x01010101U;
    char *after = b->allocation + buffer_bytes(b) - b->after;
    add_bytes(&s->before, SET_BYTES, b->allocation, poisons_contents ? buffer_bytes(b) : b->before,
              poison);
    if (!poisons_contents)
        add_bytes(&s->before, SET_BYTES, after, b->after, poison);
    buffer_sieve_guards(b, output_poisons[0], &s->after);
}

static sieve_step step_on(const sieve *s, const node *n) {
    const quant_view view = node_view(&s->whole, n, s->whole.matrix);
    const quant_type *type = view.type;
    return (sieve_step){.codes = view.codes,
                        .scales = view.scales,
                        .rows = view.rows,
                        .cols = view.cols,
                        .unit_bytes = mxc_unit_bytes(type->element),
                        .scale_bytes =
                            type->scaling == SCALING_NONE ? 0 : mxc_unit_bytes(type->scale),
                        .fraction_bits = format_of(type->element)->fraction_bits,
                        .row_shift = type->row_shift,
                        .col_shift = type->col_shift,
                        .layout = type->layout,
                        .is_packed = format_per_unit(type->element) > 1,
                        .is_columnwise = type->columnwise};
}

/* One item for each scale, those that pad a tiled layout included. */
static sieve_step *add_scales_step(sieve_job *job, sieve_step step, sieve_action action,
                                   const quant_type *type) {
    const region plain = scale_window(type, (region){0, 0, step.rows, step.cols});
    const position padded = layout_tile(type->layout);
    return add_step(job, step, action, next_multiple(plain.rows, padded.row),
                    next_multiple(plain.cols, padded.col));
}

static void add_operand(sieve *s, const product_data *product, operand_id which,
                        const sieve_step *results) {
    const node *n = s->whole.graph->matmul->from[which];
    sieve_step step = step_on(s, n);
    step.scattered =
        operand_scatter(&(operand_part){product, which, .type = &n->type}, s->t->case_data.seed);
    step.salts[0] = results->salts[which];
    step.sums[0] = results->sums[which];
    for (int i = 0; i < 2; i++)
        step.codes_of[i] = format_from_double(n->type.element, i ? -1 : 1, SATURATE);
    add_step(&s->before, step, SET_OPERAND, ceil_div(step.rows, ROWS_IN_AN_ITEM), step.codes.cols);
    if (!step.scale_bytes)
        return;
    const format_info *scale = format_of(n->type.scale);
    for (int i = 0; i < 2; i++)
        step.codes_of[i] = (uint32_t)(scale->bias + 1 + i) << scale->fraction_bits;
    add_scales_step(&s->before, step, SET_SCALES, &n->type);
}

static void add_product(sieve *s, uint32_t *sums) {
    const graph *g = s->whole.graph;
    const test_case *c = g->c;
    const node *const *from = g->matmul->from;
    const product_data product = {
        PATTERN_SCATTERED, c->rows,    c->cols, c->k, {&from[0]->type, &from[1]->type},
        &g->result->type,  DOMAIN_FULL};
    sieve_step results = step_on(s, g->result);
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++) {
        results.salts[which] = hash_at(which + 1, c->rows * c->cols, c->k);
        results.sums[which] = sums + which * c->k;
        add_operand(s, &product, which, &results);
    }
    if (from[2]) {
        const uint32_t alpha = operand_alpha(PATTERN_SCATTERED);
        add_scalar(s, from[2], alpha);
        results.word = (F32_ONE - alpha) >> 23;
    }
    add_step(&s->after, results, CHECK_RESULTS, c->rows, c->cols);
    add_step(&s->after, results, CHECK_OPERAND_SUMS, 1, c->k);
}

static bool add_casts(sieve *s, sieve_memory *memory) {
    const graph *g = s->whole.graph;
    const device *d = s->t->device;
    const node *first = next_cast(g, NULL);
    char *tables = keep(&memory->parts[KEPT_TABLES], d, sizeof(cast_tables));
    if (!tables)
        return false;
    if (memory->tables_for != s->t->result->contract_digest) {
        const quantizer q = quantizer_of(&first->type, HASHED_AMAX);
        d->upload((byte_rows){tables, sizeof(cast_tables), 1, sizeof(cast_tables)}, tables_for(&q));
        memory->tables_for = s->t->result->contract_digest;
    }
    sieve_step x = step_on(s, first->from[0]);
    x.salts[0] = hashed_salt(s->t->case_data.seed);
    add_step(&s->before, x, SET_HASHED, x.rows, x.cols);
    if (first->from[1])
        add_scalar(s, first->from[1], HASHED_AMAX);
    for (const node *cast = first; cast; cast = next_cast(g, cast)) {
        sieve_step *step = add_scales_step(&s->after, step_on(s, cast), CHECK_CAST, &cast->type);
        step->fraction_bits = x.fraction_bits;
        step->salts[0] = x.salts[0];
        step->tables = (const cast_tables *)tables;
    }
    return true;
}

/* A tensor starts at the same address each time, which lets a framework keep its view of it. */
static bool place(buffer *b, kept_memory *kept) {
    char *start = keep(kept, b->device, MAX_GUARD + buffer_bytes(b));
    if (start)
        buffer_place(b, start + MAX_GUARD - b->after);
    return start != NULL;
}

static bool prepare(sieve *s, sieve_memory *memory) {
    trial *t = s->t;
    const graph *g = &t->case_data.graph;
    s->whole = (tile){.c = g->c, .graph = g, .area = t->slab, .tensors = t->slab_tensors};
    for (int i = 0; i < t->slab_tensors.count; i++) {
        if (!place(&t->buffers[0][i], &memory->parts[i]))
            return false;
        s->whole.matrix[i] = t->buffers[0][i].tensor;
        if (t->slab_tensors.spec[i].is_output)
            add_guards(s, &t->buffers[0][i], true);
    }
    if (t->call.workspace_bytes && !place(&t->workspace, &memory->parts[KEPT_WORKSPACE]))
        return false;
    if (t->call.workspace_bytes)
        add_guards(s, &t->workspace, false);
    if (!g->matmul)
        return add_casts(s, memory);
    const size_t bytes = (size_t)(OPERAND_COUNT * g->c->k) * sizeof(uint32_t);
    char *sums = keep(&memory->parts[KEPT_SUMS], t->device, bytes);
    if (!sums)
        return false;
    t->device->fill((byte_rows){sums, bytes, 1, bytes}, 0);
    add_product(s, (uint32_t *)sums);
    return true;
}

static void run_and_check(sieve *s, bool keeps_stream) {
    const device *d = s->t->device;
    d->sieve(&s->before);
    if (!trial_execute(s->t, 0, !keeps_stream))
        return;
    mark_kernel_code(s->t, true);
    d->sieve(&s->after);
    const uint32_t total = d->sieve_total();
    mark_kernel_code(s->t, false);
    if (total || d->fault())
        result_conclude(s->t->result, VERDICT_FAIL, "the sieve has found something wrong");
}

void sieve_trial(trial *t, sieve_memory *memory, bool keeps_stream) {
    const graph *g = &t->case_data.graph;
    sieve s = {.t = t};
    if (case_is_empty(g->c) || pattern_for(g) != case_pattern(g->c) || !prepare(&s, memory))
        result_conclude(t->result, VERDICT_UNSUPPORTED, "it cannot be sieved");
    else
        run_and_check(&s, keeps_stream);
    /* They are not the trial's to release. */
    t->workspace.allocation = NULL;
    for (int i = 0; i < MAX_TENSORS; i++)
        t->buffers[0][i].allocation = NULL;
    for (int i = 0; i < KEPT_PARTS; i++)
        if (memory->parts[i].bytes > 2 * (size_t)LARGEST_KEPT)
            release(&memory->parts[i], t->device);
}
