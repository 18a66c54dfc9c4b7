#include "suites/judge/program_judge.h"

#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/case/accum_bits.h"
#include "suites/judge/block_judge.h"
#include "suites/judge/key_causes.h"

typedef struct judging {
    const mxc_tensor *actual[LAUNCHES];
    sum_errors *of_piece; /* added in order afterwards, so that threads change no figure */
} judging;

static bool judge_piece(const computed_walk *walk, const enclosed_output *out,
                        const enclosed_window *values, int64_t piece) {
    const judging *job = walk->context;
    judge_window(&(window_judging){out, job->actual, walk->expected, .measures = true}, values,
                 &job->of_piece[piece]);
    return true;
}

bool judge_program(tile *part, const arithmetic *how, const mxc_tensor *first,
                   const mxc_tensor *second, sum_errors *errors) {
    const int64_t pieces = piece_count(part);
    judging job = {{first, second}, xcalloc((size_t)pieces, sizeof *errors)};
    part->how = how;
    const bool agrees = walk_outputs(&(computed_walk){
        part, part->graph->program, *how, first, part->matrix, judge_piece, .context = &job,
        .salt = scramble((uint32_t)(part->area.rows * 31 + part->area.cols + part->area.row)) | 1});
    for (int64_t i = 0; i < pieces; i++)
        sum_errors_add(errors, &job.of_piece[i]);
    free(job.of_piece);
    return agrees;
}

/* The piece of the first unit that differs. */
static region first_wrong_piece(const tile *part, const mxc_tensor *actual) {
    const graph *g = part->graph;
    for (int i = 0; i < g->tensor_count; i++) {
        const mxc_tensor *expected = &part->matrix[i];
        const node *n = g->tensors[i].holds;
        const bool is_codes =
            g->tensors[i].is_output && !g->tensors[i].is_scale && !n->type.columnwise;
        for (int64_t at = 0; is_codes && at < expected->rows * expected->cols; at++)
            if (matrix_get(expected, 0, at) != matrix_get(&actual[i], 0, at))
                return piece_holding(
                    part, n,
                    (position){at / expected->cols,
                               at % expected->cols * format_per_unit(expected->format)});
    }
    return piece_holding(part, g->result, (position){0, 0});
}

typedef struct search {
    const tile *part;
    const mxc_tensor *actual;
    region piece;
    char *text;
    int count;
} search;

/* Nearly all are ruled out by one small piece. One that only leaves more undefined explains
 * nothing. */
static bool try_change(search *s, const program *p, arithmetic how, const char *words) {
    if (!program_allows(s->part, p, &how, s->actual, &s->piece) ||
        free_outputs(s->part, p, &how, &s->piece) >
            free_outputs(s->part, s->part->graph->program, &how, &s->piece) ||
        !program_allows(s->part, p, &how, s->actual, NULL))
        return false;
    if (s->count++ < 2)
        text_append(&s->text, "%s%s", s->text ? "; or " : "", words);
    return true;
}

/* And the same cuts, so that the pieces of one are pieces of the other. */
static bool has_same_tensors(const program *a, const program *b, const test_case *c) {
    int64_t sizes[MAX_VARIABLES];
    case_variables(c, sizes);
    tensor_shape *x = b->mistake ? NULL : program_shapes(a, sizes, &(error){""});
    tensor_shape *y = x ? program_shapes(b, sizes, &(error){""}) : NULL;
    bool is_same = y && a->tensor_count == b->tensor_count && a->input_count == b->input_count;
    for (int i = 0; i < COUNT_OF(a->separates); i++)
        is_same &= a->separates[i] == b->separates[i] &&
                   a->sizes.of[i].multiple == b->sizes.of[i].multiple;
    for (int i = 0; is_same && i < a->tensor_count; i++) {
        const program_tensor *own = &a->tensors[i];
        const program_tensor *other = &b->tensors[i];
        is_same = own->stated->name == other->stated->name &&
                  own->type.element == other->type.element &&
                  memcmp(x[own->step].size, y[other->step].size, sizeof x->size) == 0;
    }
    free(x);
    free(y);
    return is_same;
}

/* The definition's own words, where one of them is all that differs. Numbers have their mutants. */
static void try_keys(search *s, const program *p, const arithmetic *how) {
    for (int key = 0; p->contract.syntax.keys[key].name; key++) {
        const key_spec *k = &p->contract.syntax.keys[key];
        key_value samples[MAX_SAMPLES];
        for (int i = (k->flags & OWNS_CHOICES ? key_samples(k, samples) : 0) - 1; i >= 0; i--) {
            test_case other = p->contract;
            other.value[key] = samples[i];
            if (program_of(&other) != p && has_same_tensors(p, program_of(&other), s->part->c))
                try_change(
                    s, program_of(&other), *how,
                    text_intern(text_format("it would pass with %s=%s", k->name, samples[i].text)));
        }
    }
}

/* A wider allowance also covers many small changes, so it is named only where none of them fits. */
static void try_allowances(search *s, const program *p, const arithmetic *how) {
    arithmetic fast = *how;
    fast.is_fast = true;
    if (!how->is_fast && try_change(s, p, fast, "it would pass with math=fast"))
        return;
    arithmetic narrow = *how;
    narrow.fraction_bits = FAST_BITS;
    if (p->has_matmul && how->fraction_bits > FAST_BITS)
        try_change(s, p, narrow, "it would pass with accum=bits13");
}

void weigh_mutants(evidence *seen, const tile *part, const arithmetic *how,
                   const mxc_tensor *actual) {
    enum { MOST_WORK = 1 << 28, MOST_FITS = 3 };
    const program *p = part->graph->program;
    search s = {part, actual, first_wrong_piece(part, actual), NULL, 0};
    const int64_t work = (piece_footprint(part->graph, s.piece) + 16 * p->e.count) * p->e.count;
    /* A mutant that has padding or unwritten outputs to explain would only seem to. */
    if (seen->incomplete || program_allows(part, p, how, actual, NULL)) {
        seen->incomplete = true;
        return;
    }
    try_keys(&s, p, how);
    const int mutants =
        s.count == 0 && work < MOST_WORK / max64(p->mutant_count, 1) ? p->mutant_count : 0;
    for (int i = 0; i < mutants && s.count < MOST_FITS; i++)
        if (program_mutant(p, i))
            try_change(&s, program_mutant(p, i), *how, program_mutant(p, i)->mutation);
    if (s.count == 0)
        s.text = name_wrong_key(part, how, actual);
    if (!s.text)
        try_allowances(&s, p, how);
    seen->has_rivals = s.count > 1;
    const char *named =
        s.text
            ? text_intern(text_format(
                  "%s%s", s.count > 1 ? "this data cannot tell these causes apart: " : "", s.text))
            : NULL;
    free(s.text);
    seen->incomplete = !named || (seen->sole_cause && seen->sole_cause != named);
    seen->sole_cause = named;
}
