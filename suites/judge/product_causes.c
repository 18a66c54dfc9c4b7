#include "suites/judge/product_causes.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "suites/case/accum_bits.h"

/* Fewer results would fit some cause by chance. */
enum { FEWEST_WRONG = 3, FEWEST_SAMPLES = 6, MOST_SAMPLES = 256 };

typedef struct sample {
    int64_t row, col;
    double exact, actual, radius;
    /* Of the products before `cursor`, from one end of K. */
    int64_t cursor;
    double running;
} sample;

/* The wrong results come first, and then right ones from their rows and columns. */
typedef struct samples {
    const evaluation *e;
    const block_encoding *encoding;
    const mxc_tensor *actual, *allowed;
    int count, wrong;
    sample items[MOST_SAMPLES];
} samples;

static double value_at(const samples *s, const mxc_tensor *matrix, int64_t row, int64_t col) {
    return code_value(s->encoding->values, matrix_element(matrix, row, col));
}

static bool is_wrong(const samples *s, int64_t row, int64_t col) {
    const double actual = value_at(s, s->actual, row, col);
    const double allowed = value_at(s, s->allowed, row, col);
    return actual != allowed && !(isnan(actual) && isnan(allowed));
}

static void add_sample(samples *s, int64_t row, int64_t col) {
    const evaluation *e = s->e;
    const double exact = e->sums.exact[sum_index(e, row, col)];
    const double radius =
        e->accum->rounds_once ? 0 : bound_interval(&e->accum->bound, &e->sums, row, col).radius;
    if (isfinite(exact))
        s->items[s->count++] =
            (sample){row, col, exact, value_at(s, s->actual, row, col), .radius = radius};
}

/* A fault may spare whole rows and columns, as one of an edge tile does. */
static void take_samples(samples *s) {
    const region area = s->e->part->area;
    const int most = (int)min64(MOST_SAMPLES, max64((1 << 21) / max64(s->e->a.length, 1), 32)) / 2;
    int64_t wrong = 0;
    for (int64_t i = 0; i < area.rows * area.cols; i++)
        wrong += is_wrong(s, i / area.cols, i % area.cols);
    for (int64_t i = 0, seen = 0, step = ceil_div(wrong, most) | 1; i < area.rows * area.cols; i++)
        if (is_wrong(s, i / area.cols, i % area.cols) && seen++ % step == 0 && s->count < most)
            add_sample(s, i / area.cols, i % area.cols);
    s->wrong = s->count;
    for (int i = 0; i < s->wrong * s->wrong && s->count < 2 * most; i++) {
        const int64_t row = s->items[i % s->wrong].row;
        const int64_t col = s->items[(i + i / s->wrong + 1) % s->wrong].col;
        bool is_new = !is_wrong(s, row, col);
        for (int other = s->wrong; is_new && other < s->count; other++)
            is_new = s->items[other].row != row || s->items[other].col != col;
        if (is_new)
            add_sample(s, row, col);
    }
}

static double stored(const samples *s, double value) {
    const float_grid *grid = &s->encoding->grid;
    const double rounded = grid_nearest(grid, value);
    return format_is_wide(s->encoding->format) ? rounded
                                               : fmax(fmin(rounded, grid->largest), -grid->largest);
}

/* Whether a kernel with that sum could have given the sample's result. */
static bool gives(const samples *s, const sample *x, double sum) {
    return x->actual >= stored(s, sum - x->radius) && x->actual <= stored(s, sum + x->radius);
}

static double product_at(const samples *s, const sample *x, int64_t k) {
    return operand_value(&s->e->a, x->row, k) * operand_value(&s->e->b, x->col, k);
}

/* With that many products at one end counted `times` times. Call it with `count` rising. */
static bool end_fits(samples *s, bool is_tail, int times, int64_t count) {
    const int64_t last = s->e->a.length - 1;
    for (sample *x = s->items; x < s->items + s->count; x++) {
        for (; x->cursor < count; x->cursor++)
            x->running += product_at(s, x, is_tail ? last - x->cursor : x->cursor);
        if (!gives(s, x, x->exact + (times - 1) * x->running))
            return false;
    }
    return true;
}

/* Products that are zero in every sample leave the count open, and a kernel would stop at a round
 * k. */
static int64_t count_at_end(samples *s, bool is_tail, int times) {
    const int64_t k = s->e->a.length;
    for (sample *x = s->items; x < s->items + s->count; x++) {
        x->running = 0;
        x->cursor = 0;
    }
    int64_t count = 1;
    while (count <= k && !end_fits(s, is_tail, times, count))
        count++;
    for (int64_t more = count; more <= k && end_fits(s, is_tail, times, more); more++)
        if ((is_tail ? k - more : more) % 8 == 0)
            return more;
    return count <= k ? count : 0;
}

static bool span_fits(const samples *s, int64_t first, int64_t length, int times) {
    for (const sample *x = s->items; x < s->items + s->count; x++) {
        double sum = 0;
        for (int64_t k = first; k < first + length; k++)
            sum += product_at(s, x, k);
        if (!gives(s, x, x->exact + (times - 1) * sum))
            return false;
    }
    return true;
}

/* The shortest aligned span that fits, unless another of its length does too. */
static char *describe_span(const samples *s, int times, const char *fate) {
    static const int lengths[] = {1, 8, 16, 32, 64, 128, 256};
    for (const int *length = lengths; length < lengths + COUNT_OF(lengths); length++) {
        int64_t found = -1;
        for (int64_t first = 0; first + *length <= s->e->a.length; first += *length) {
            if (!span_fits(s, first, *length, times))
                continue;
            if (found >= 0)
                return NULL;
            found = first;
        }
        if (found >= 0)
            return text_format("%d of K, from k = %" PRId64 ", are %s", *length, found, fate);
    }
    return NULL;
}

static char *describe_miscount(samples *s, int times) {
    const char *fate = times ? "counted twice" : "dropped";
    const int64_t tail = count_at_end(s, true, times);
    const int64_t head = count_at_end(s, false, times);
    if (tail == s->e->a.length || head == s->e->a.length)
        return text_copy(times ? "results are doubled" : "results are zero");
    if (tail && tail == head)
        return text_format("%" PRId64 " of K are %s", tail, fate);
    if (tail || head)
        return tail && head ? NULL
                            : text_format("the %s %" PRId64 " of K are %s", tail ? "last" : "first",
                                          tail + head, fate);
    return describe_span(s, times, fate);
}

/* Each gives what a faulty kernel takes an element of an operand for. */
typedef double misreading(const operand *x, int64_t row, int64_t k, int parameter);

static double under_scale(const operand *x, int64_t row, int64_t k, int64_t scale_index) {
    return operand_element(x, row, k) * x->scales[scale_index];
}

/* Past either end of a row of scales, the kernel stops, wraps round, or goes on in memory. */
enum { STOPS = 1, WRAPS, GOES_ON };

static double from_other_block(const operand *x, int64_t row, int64_t k, int parameter) {
    const int64_t block = (k >> x->block_shift) + (parameter > 0 ? 1 : -1);
    if (abs(parameter) == GOES_ON)
        return under_scale(x, row, k,
                           min64(max64(row * x->blocks + block, 0), x->codes.rows * x->blocks - 1));
    const int64_t kept = abs(parameter) == WRAPS ? (block + x->blocks) % x->blocks
                                                 : min64(max64(block, 0), x->blocks - 1);
    return under_scale(x, row, k, row * x->blocks + kept);
}

static double from_first_block(const operand *x, int64_t row, int64_t k, int parameter) {
    (void)parameter;
    return under_scale(x, row, k, row * x->blocks);
}

static double from_first_row(const operand *x, int64_t row, int64_t k, int parameter) {
    (void)parameter;
    return under_scale(x, row, k, k >> x->block_shift);
}

static double unscaled_element(const operand *x, int64_t row, int64_t k, int parameter) {
    (void)parameter;
    return operand_element(x, row, k);
}

/* To that many fraction bits: to nearest, or if it is negative toward zero. */
static double narrowed(double value, int bits) {
    const double unit =
        value == 0 || !isfinite(value) ? 1 : binade(value) * power_of_two(-abs(bits));
    return (bits < 0 ? trunc(value / unit) : nearbyint(value / unit)) * unit;
}

static double with_narrow_scale(const operand *x, int64_t row, int64_t k, int bits) {
    return operand_element(x, row, k) * narrowed(operand_scale(x, row, k), bits);
}

static double with_narrow_element(const operand *x, int64_t row, int64_t k, int bits) {
    return narrowed(operand_element(x, row, k), bits) * operand_scale(x, row, k);
}

enum { ELEMENTS, SCALES, SCALED_ELEMENTS };

static double flushed(const operand *x, int64_t row, int64_t k, int what) {
    const double element = operand_element(x, row, k);
    const double scale = operand_scale(x, row, k);
    const bool is_subnormal[] = {[ELEMENTS] = fabs(element) < x->min_normal,
                                 [SCALES] = fabs(scale) < fmax(x->scale_min_normal, FLT_MIN),
                                 [SCALED_ELEMENTS] = fabs(element * scale) < FLT_MIN};
    return is_subnormal[what] ? 0 : element * scale;
}

#define FLUSHED "subnormals are flushed"

static const struct {
    const char *text;
    misreading *read;
    int parameters[3], count;
} misreadings[] = {
    {"a scale is taken from the next block", from_other_block, {STOPS, WRAPS, GOES_ON}, 3},
    {"a scale is taken from the block before", from_other_block, {-STOPS, -WRAPS, -GOES_ON}, 3},
    {"every block takes the first one's scale", from_first_block, {0}, 1},
    {"every row takes the first one's scales", from_first_row, {0}, 1},
    {"scales are ignored", unscaled_element, {0}, 1},
    {"scales are narrowed to bf16", with_narrow_scale, {7, -7}, 2},
    {"operands are narrowed to tf32", with_narrow_element, {10, -10}, 2},
    {"operands are narrowed to bf16", with_narrow_element, {7, -7}, 2},
    {FLUSHED, flushed, {ELEMENTS, SCALES, SCALED_ELEMENTS}, 3},
};

/* `which` is a set of the operands. */
static bool misreading_fits(const samples *s, misreading *read, int parameter, int which) {
    const operand *a = &s->e->a;
    const operand *b = &s->e->b;
    for (const sample *x = s->items; x < s->items + s->count; x++) {
        double sum = 0;
        for (int64_t k = 0; k < a->length; k++)
            sum += (which & 1 ? read(a, x->row, k, parameter) * operand_alpha_at(a, x->row)
                              : operand_value(a, x->row, k)) *
                   (which & 2 ? read(b, x->col, k, parameter) * b->alpha
                              : operand_value(b, x->col, k));
        if (!gives(s, x, sum))
            return false;
    }
    return true;
}

static bool any_form_fits(const samples *s, int cause) {
    for (int i = 0; i < 3 * misreadings[cause].count; i++)
        if (misreading_fits(s, misreadings[cause].read, misreadings[cause].parameters[i / 3],
                            1 + i % 3))
            return true;
    return false;
}

/* How a kernel takes a matrix of scales to lie in memory, where it is dense and row-major. */
typedef enum scale_pitch { PADDED_TO_4, TRANSPOSED } scale_pitch;

/* False if that is past the last scale; the sum then takes those for zero. */
static bool sum_misplaced(const samples *s, const sample *x, bool in_b, scale_pitch taken,
                          double *sum) {
    const operand *own = in_b ? &s->e->b : &s->e->a;
    const int shift = s->e->part->graph->matmul->from[in_b]->type.row_shift;
    const int64_t row = in_b ? x->col : x->row;
    const int64_t bands = ceil_div(own->codes.rows, (int64_t)1 << shift);
    bool is_inside = true;
    *sum = 0;
    for (int64_t k = 0; k < own->length; k++) {
        const int64_t block = k >> own->block_shift;
        const int64_t at = taken == TRANSPOSED
                               ? block * bands + (row >> shift)
                               : (row >> shift) * next_multiple(own->blocks, 4) + block;
        is_inside = is_inside && at < bands * own->blocks;
        if (at < bands * own->blocks)
            *sum += under_scale(own, row, k,
                                (at / own->blocks << shift) * own->blocks + at % own->blocks) *
                    operand_alpha_at(own, row) *
                    operand_value(in_b ? &s->e->a : &s->e->b, in_b ? x->row : x->col, k);
    }
    return is_inside;
}

/* What lies past the scales is unknown, so it is believed only as zero, as poison, or beside proof.
 */
static bool pitch_fits(const samples *s, bool in_b, scale_pitch taken) {
    const region area = s->e->part->area;
    const int64_t blocks = (in_b ? &s->e->b : &s->e->a)->blocks;
    const bool is_along_k = s->e->part->graph->matmul->from[in_b]->type.scaling > SCALING_OUTER;
    if (area.row || area.col || !is_along_k || (blocks < 2 && taken == TRANSPOSED))
        return false;
    bool has_proof = false;
    bool is_explained = true;
    for (const sample *x = s->items; x < s->items + s->count; x++) {
        double sum = 0;
        const bool is_inside = sum_misplaced(s, x, in_b, taken, &sum);
        if (is_inside && !gives(s, x, sum))
            return false;
        has_proof |= is_inside && x < s->items + s->wrong;
        is_explained &= gives(s, x, sum) || !(fabs(x->actual) < 0x1p64 * (1 + fabs(x->exact)));
    }
    return has_proof || is_explained;
}

static char *describe_pitch(const samples *s, scale_pitch taken) {
    const bool fits[] = {pitch_fits(s, false, taken), pitch_fits(s, true, taken)};
    if (fits[0] == fits[1])
        return NULL;
    return text_format("the scales of %s are misread, as if %s", fits[0] ? "a" : "b",
                       taken == TRANSPOSED ? "they were transposed"
                                           : "each row were padded to a multiple of 4");
}

static double toward_zero(const samples *s, double value) {
    const double spacing = grid_spacing(&s->encoding->grid, value);
    return fmax(fmin(trunc(value / spacing) * spacing, s->encoding->grid.largest),
                -s->encoding->grid.largest);
}

static bool truncation_fits(const samples *s) {
    for (const sample *x = s->items; x < s->items + s->count; x++)
        if (!(x->actual >= toward_zero(s, x->exact - x->radius) &&
              x->actual <= toward_zero(s, x->exact + x->radius)))
            return false;
    return true;
}

static bool flushed_results_fit(const samples *s) {
    for (const sample *x = s->items; x < s->items + s->wrong; x++)
        if (x->actual != 0 || fabs(x->exact) - x->radius >= s->encoding->grid.min_normal)
            return false;
    return true;
}

/* A bound so wide that zeros would pass explains anything, and so nothing. */
static bool passes_with(const samples *s, const char *accum) {
    const evaluation *e = s->e;
    const region area = e->part->area;
    mxc_accumulator stated;
    accum_bits_parse(accum, &stated);
    const error_bound bound = bound_for_any_order(stated.fraction_bits, stated.partial_format,
                                                  stated.partial_roundings, e->a.length);
    int64_t wrong = 0;
    int64_t close = 0;
    for (int64_t i = 0; i < area.rows * area.cols; i++) {
        const int64_t row = i / area.cols;
        const int64_t col = i % area.cols;
        if (!is_wrong(s, row, col))
            continue;
        const sample x = {row, col, e->sums.exact[sum_index(e, row, col)],
                          value_at(s, s->actual, row, col),
                          .radius = bound_interval(&bound, &e->sums, row, col).radius};
        if (!gives(s, &x, x.exact))
            return false;
        wrong++;
        close += fabs(x.actual - x.exact) < 0x1p-7 * e->sums.weight[sum_index(e, row, col)] &&
                 x.radius < fabs(x.exact);
    }
    return 2 * close > wrong;
}

/* Those of Hopper's and Ada's FP8 tensor cores, of split-K in the output's type, and of f16. */
static char *describe_narrow_accumulator(const samples *s) {
    static const char *const usual[] = {"bits13", "bits23-f16x4", "bits23-bf16x4", "bits10"};
    for (int i = 0; i < COUNT_OF(usual); i++)
        if ((!strstr(usual[i], "-f16") || s->encoding->format == MXC_F16) &&
            passes_with(s, usual[i]))
            return text_format("would pass with accum=%s", usual[i]);
    return NULL;
}

typedef struct candidates {
    char *first;
    bool has_others;
} candidates;

/* Takes over the text, which may be NULL. */
static void propose(candidates *found, char *text) {
    found->has_others |= found->first && text && strcmp(found->first, text) != 0;
    if (found->first)
        free(text);
    else
        found->first = text;
}

static char *find_cause(samples *s) {
    candidates found = {0};
    for (int cause = 0; cause < COUNT_OF(misreadings); cause++)
        propose(&found, any_form_fits(s, cause) ? text_copy(misreadings[cause].text) : NULL);
    propose(&found, describe_pitch(s, PADDED_TO_4));
    propose(&found, describe_pitch(s, TRANSPOSED));
    propose(&found, flushed_results_fit(s) ? text_copy(FLUSHED) : NULL);
    propose(&found, truncation_fits(s) ? text_copy("the output is truncated") : NULL);
    /* Flushing, too, drops products. */
    if (!found.first) {
        propose(&found, describe_miscount(s, 0));
        propose(&found, describe_miscount(s, 2));
    }
    if (!found.has_others)
        return found.first ? found.first : describe_narrow_accumulator(s);
    free(found.first);
    return NULL;
}

char *product_cause(const evaluation *e, const mxc_tensor *actual) {
    const graph *g = e->part->graph;
    if (!g->multiplies || g->result->from[0] != g->matmul || g->result->scales != NOT_STORED)
        return NULL;
    samples *s = xcalloc(1, sizeof *s);
    *s = (samples){e, &e->outputs->encoding, &actual[g->result->codes],
                   .allowed = &e->part->matrix[g->result->codes]};
    take_samples(s);
    char *cause = s->wrong >= FEWEST_WRONG && s->count >= FEWEST_SAMPLES ? find_cause(s) : NULL;
    free(s);
    return cause;
}
