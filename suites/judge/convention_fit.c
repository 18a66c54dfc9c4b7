/*
 * A guess is held to all that was seen, by the fast paths. Some of the elements that refute it join
 * a sample, on which the plain definition tries other formulas for a few fields at a time.
 */
#include "suites/judge/convention_fit.h"

#include <stdlib.h>

#include "common/size_class.h"
#include "common/text.h"
#include "common/util.h"
#include "reference/fast/bulk.h"
#include "suites/graph/primitive.h"
#include "suites/judge/cast_grades.h"
#include "suites/judge/usual_habits.h"

/* No number of extreme inputs outweighs an ordinary one. */
enum { ORDINARY_WEIGHT = 1 << 20, ORDINARY_BINADES = 15 };

typedef struct witness {
    uint32_t x, out, scale;
    uint32_t amax, amax_without_nan; /* of its block */
    const seen_cast *in;
    uint32_t tensor_amax[AMAX_OF_ALL + 1]; /* by amax_rule */
    int64_t weight;
} witness;

typedef struct fit {
    quant_type type;
    section_id section;
    bool is_fake;
    witness *sample;
    int sample_count;
} fit;

typedef struct guess {
    convention rules;
    scale_rule rule;
    int64_t score;
} guess;

static mxc_tensor dense_copy(const mxc_tensor *matrix) {
    const mxc_tensor copy = matrix_new(matrix->format, matrix->rows, matrix->cols);
    matrix_copy(&copy, matrix);
    return copy;
}

seen_cast seen_cast_of(const tile *part, const node *cast, const mxc_tensor *actual) {
    const mxc_tensor x = cast_values(part, cast);
    const int scalar = cast->from[1] ? cast->from[1]->codes : NOT_STORED;
    seen_cast seen = {dense_copy(&x), .knows_scalar = scalar != NOT_STORED};
    if (seen.knows_scalar) {
        seen.scalar =
            widen(actual[scalar].format, matrix_get(&actual[scalar], 0, 0), f16_widening());
        seen.gave_scalar = part->tensors.spec[scalar].is_output;
    }
    if (cast->codes == NOT_STORED) {
        const mxc_tensor *y = &actual[part->graph->result->codes];
        const mxc_tensor along_rows = cast->type.columnwise ? matrix_transposed(y) : *y;
        seen.out = dense_copy(&along_rows);
        return seen;
    }
    const quant_view view = node_view(part, cast, actual);
    seen.out = dense_copy(&view.codes);
    seen.scales = view_plain_scales(&view);
    return seen;
}

void seen_cast_free(seen_cast *seen) {
    matrix_free(&seen->x);
    matrix_free(&seen->out);
    matrix_free(&seen->scales);
}

section_id section_of(const quant_type *type) {
    return (section_id)(quantizer_of(type, 0).rules - convention_of(type->convention)->of);
}

static bool is_same_code(mxc_format format, uint32_t a, uint32_t b) {
    return a == b || (format_is_nan(format, a) && format_is_nan(format, b));
}

static bool shows_scales(const fit *f) {
    return !f->is_fake && !f->type.has_given_scale;
}

static bool is_right_code(const fit *f, uint32_t scale, uint32_t expected, uint32_t actual) {
    if (is_same_code(f->is_fake ? f->type.input : f->type.element, expected, actual))
        return true;
    const double value = shows_scales(f) ? format_to_double(f->type.scale, scale) : 1;
    return f->type.stochastic || isnan(value) ||
           (value == 0 && isfinite(format_to_double(f->type.element, actual)));
}

/* Codes are held to the scale that was seen, so that each field can be found apart. */
static int faults_of(const fit *f, quantizer q, const witness *w) {
    const uint32_t own_amax = w->tensor_amax[q.rules->amax_over];
    const uint32_t amax = quantizer_skips_nan(&q) ? w->amax_without_nan : w->amax;
    q.tensor_amax = w->in->knows_scalar ? w->in->scalar : own_amax;
    const bool is_given = f->type.has_given_scale;
    const uint32_t predicted = is_given ? w->in->scalar : quantizer_scale(&q, amax);
    const uint32_t scale = shows_scales(f) ? w->scale : predicted;
    uint32_t out =
        quantizer_element(&q, w->x, quantizer_factor(&q, scale, is_given ? NULL : &amax));
    if (f->is_fake)
        out = quantizer_decode(&q, out, quantizer_decoded_scale(&q, scale), f->type.input);
    return !is_same_code(q.scale, scale, predicted) + !is_right_code(f, scale, out, w->out) +
           (w->in->gave_scalar && !is_same_code(MXC_F32, own_amax, w->in->scalar));
}

/* It stops once the guess can be no better than `limit`. */
static int64_t score_of(const fit *f, const guess *g, int64_t limit) {
    quantizer q = quantizer_of(&f->type, 0);
    q.rules = &g->rules.of[f->section];
    q.rule = g->rule;
    q.input = f->type.input;
    int64_t score = 0;
    for (int i = f->sample_count - 1; i >= 0 && score < limit; i--)
        score += f->sample[i].weight * faults_of(f, q, &f->sample[i]);
    return score;
}

/* Each combination of the values of these fields. An equal one leaves the guess as it is. */
static void try_values(const fit *f, const habit_field *fields, guess tried, guess *best) {
    if (!fields->name) {
        tried.score = score_of(f, &tried, best->score);
        *best = tried.score < best->score ? tried : *best;
        return;
    }
    char *name = text_format("%s.%s", section_names[f->section], fields->name);
    char *values = text_copy(fields->values);
    int place = 0;
    for (char *rest = values; rest && best->score; place++) {
        const char *value = strsep(&rest, " ");
        const bool is_rule = strcmp(fields->name, "rule") == 0;
        tried.rule = is_rule ? (scale_rule)place : tried.rule;
        if (is_rule || convention_set(&tried.rules, name, value, &(error){""}))
            try_values(f, fields + 1, tried, best);
    }
    free(values);
    free(name);
}

/* The scales of zero blocks and of the smallest others show any floors. */
static void try_floors(const fit *f, guess *best) {
    const witness *smallest[2] = {NULL, NULL};
    for (const witness *w = f->sample; w < f->sample + f->sample_count; w++)
        if (!smallest[w->amax > 0] || w->amax < smallest[w->amax > 0]->amax)
            smallest[w->amax > 0] = w;
    double scales[2] = {0};
    for (int i = 0; i < 2; i++)
        scales[i] = smallest[i] && shows_scales(f)
                        ? format_to_double(f->type.scale, smallest[i]->scale)
                        : 0;
    habit_field fields[MOST_HABIT_FIELDS + 1];
    floor_habits(&f->type, scales, fields);
    try_values(f, fields, *best, best);
}

static void improve(const fit *f, guess *best) {
    best->score = score_of(f, best, INT64_MAX);
    for (int64_t before = INT64_MAX; best->score > 0 && best->score < before;) {
        before = best->score;
        for (const habit_group *group = usual_habits; group->sections; group++)
            if (group->sections >> f->section & 1)
                try_values(f, group->fields, *best, best);
        try_floors(f, best);
    }
}

static uint32_t amax_in(const mxc_tensor *x, region block, uint32_t limit) {
    const mxc_tensor window = matrix_window(x, block);
    return bulk_amax(&window, limit, 0);
}

typedef struct trial_cast {
    const seen_cast *seen;
    mxc_tensor codes, scales, y;
    uint32_t tensor_amax[AMAX_OF_ALL + 1];
} trial_cast;

static trial_cast cast_as_guessed(const fit *f, const seen_cast *seen) {
    const quant_type *type = &f->type;
    const mxc_tensor *x = &seen->x;
    const region blocks = scale_window(type, (region){0, 0, x->rows, x->cols});
    trial_cast t = {
        seen,
        matrix_new(type->element, x->rows, ceil_div(x->cols, format_per_unit(type->element))),
        matrix_new(type->scale, blocks.rows, blocks.cols),
        matrix_new(x->format, x->rows, x->cols),
        {bulk_amax(x, F32_LARGEST, 0), bulk_amax(x, F32_INFINITY, 0),
         bulk_amax(x, F32_ALL_BUT_SIGN, 0)}};
    const quantizer q = quantizer_of(type, 0);
    const uint32_t scalar = seen->knows_scalar && !seen->gave_scalar
                                ? seen->scalar
                                : bulk_amax(x, quantizer_amax_limit(&q), 0);
    quantize_plain(type, scalar, x, &t.codes, &t.scales);
    if (f->is_fake)
        dequantize_plain(type, scalar, &t.codes, &t.scales, &t.y);
    return t;
}

static void add_witness(fit *f, const trial_cast *t, region block, position at, int64_t weight) {
    const seen_cast *seen = t->seen;
    const position shape = block_shape(&f->type);
    witness w = {widen(seen->x.format, matrix_get(&seen->x, at.row, at.col), f16_widening()),
                 matrix_element(&seen->out, at.row, at.col),
                 shows_scales(f)
                     ? matrix_get(&seen->scales, at.row >> f->type.row_shift, at.col / shape.col)
                     : 0,
                 amax_in(&seen->x, block, F32_ALL_BUT_SIGN),
                 amax_in(&seen->x, block, F32_INFINITY),
                 seen,
                 .weight = weight};
    memcpy(w.tensor_amax, t->tensor_amax, sizeof w.tensor_amax);
    f->sample = array_grow(f->sample, (size_t)f->sample_count, sizeof w);
    f->sample[f->sample_count++] = w;
}

/* Counts a block's wrong elements, and gives the last. */
static int64_t count_wrong(const fit *f, const trial_cast *t, region block, position *last,
                           bool *has_wrong_scale) {
    const position scale_at = {block.row >> f->type.row_shift,
                               block.col / block_shape(&f->type).col};
    const uint32_t scale =
        shows_scales(f) ? matrix_get(&t->seen->scales, scale_at.row, scale_at.col) : 0;
    *has_wrong_scale =
        shows_scales(f) &&
        !is_same_code(f->type.scale, scale, matrix_get(&t->scales, scale_at.row, scale_at.col));
    *last = (position){block.row, block.col};
    int64_t wrong = *has_wrong_scale;
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++)
            if (!is_right_code(f, scale, matrix_element(f->is_fake ? &t->y : &t->codes, row, col),
                               matrix_element(&t->seen->out, row, col))) {
                *last = (position){row, col};
                wrong++;
            }
    return wrong;
}

/* The sample gets the 1st, 2nd, 4th and so on of the wrong blocks, counted apart for zero ones. */
static void hold_to(fit *f, const seen_cast *seen, bool samples, misfit *total) {
    trial_cast t = cast_as_guessed(f, seen);
    const position shape = block_shape(&f->type);
    const bool spans_tensor = f->type.two_level || f->type.scaling == SCALING_SCALAR;
    const double of_tensor =
        spans_tensor ? extremity_of(f32_from_bits(t.tensor_amax[AMAX_OF_ALL])) : 0;
    int64_t wrong_blocks[3] = {0};
    for (int64_t i = 0; i < tile_count(&seen->x, shape.row, shape.col); i++) {
        const region block = tile_at(&seen->x, shape.row, shape.col, i);
        position last;
        bool has_wrong_scale = false;
        const int64_t wrong = count_wrong(f, &t, block, &last, &has_wrong_scale);
        if (!wrong)
            continue;
        const double amax = f32_from_bits(amax_in(&seen->x, block, F32_ALL_BUT_SIGN));
        const bool is_ordinary = greater(extremity_of(amax), of_tensor) < ORDINARY_BINADES &&
                                 (amax == 0 || amax >= 0x1p-14);
        if (total->ordinary + total->others == 0 ||
            extremity_of(amax) < extremity_of(total->example))
            total->example = amax;
        *(is_ordinary ? &total->ordinary : &total->others) += wrong;
        total->ordinary_scales += is_ordinary && has_wrong_scale && amax > 0;
        if (samples && is_power_of_two(++wrong_blocks[is_ordinary + (amax == 0 && is_ordinary)]))
            add_witness(f, &t, block, last, is_ordinary ? ORDINARY_WEIGHT : 1);
    }
    matrix_free(&t.codes);
    matrix_free(&t.scales);
    matrix_free(&t.y);
}

static misfit misfit_of(fit *f, const seen_cast *seen, int count, bool samples) {
    misfit total = {0};
    for (int i = 0; i < count; i++)
        hold_to(f, &seen[i], samples, &total);
    return total;
}

static bool is_less(misfit a, misfit b) {
    return a.ordinary != b.ordinary ? a.ordinary < b.ordinary : a.others < b.others;
}

/* False if the guess is no convention, since its scales do not rise. */
static bool adopt(fit *f, const guess *g) {
    char *spelled = convention_spelled(&g->rules, f->section);
    f->type.rule = g->rule;
    const bool is_sound = convention_from_text(spelled, &f->type.convention, &(error){""});
    free(spelled);
    return is_sound;
}

/* A built-in convention that does as well says more than a list of fields. */
static void prefer_a_name(fit *f, const seen_cast *seen, int count, quant_type *best,
                          misfit *least) {
    const int64_t score =
        score_of(f, &(guess){.rules = *convention_of(best->convention), best->rule}, INT64_MAX);
    for (convention_id id = 0; convention_name((int)id) && id != best->convention; id++) {
        f->type = *best;
        f->type.convention = id;
        if (id == CONVENTION_ANY ||
            score_of(f, &(guess){.rules = *convention_of(id), best->rule}, score + 1) > score)
            continue;
        const misfit own = misfit_of(f, seen, count, false);
        if (!is_less(*least, own)) {
            *best = f->type;
            *least = own;
            return;
        }
    }
}

misfit fit_convention(quant_type *type, const seen_cast *seen, int count) {
    enum { MOST_ROUNDS = 10 };
    type->convention = type->convention == CONVENTION_ANY ? CONVENTION_DEFAULT : type->convention;
    fit f = {*type, section_of(type), .is_fake = format_is_wide(seen->out.format)};
    guess g = {.rules = *convention_of(type->convention), type->rule};
    misfit least = misfit_of(&f, seen, count, true);
    for (int round = 0; round < MOST_ROUNDS && least.ordinary + least.others > 0; round++) {
        const quant_type before = f.type;
        improve(&f, &g);
        if (!adopt(&f, &g) ||
            (f.type.convention == before.convention && f.type.rule == before.rule))
            break;
        const misfit own = misfit_of(&f, seen, count, true);
        if (is_less(own, least)) {
            least = own;
            *type = f.type;
        }
    }
    prefer_a_name(&f, seen, count, type, &least);
    free(f.sample);
    return least;
}
