#include "suites/judge/cast_grades.h"

#include <stdlib.h>

#include "common/size_class.h"
#include "common/util.h"
#include "reference/enclose/sound.h"
#include "reference/fast/bulk.h"
#include "suites/graph/primitive.h"
#include "suites/judge/grades.h"

/* Codes under their scales; or a fake quantizer's values, with none. */
typedef struct stored_cast {
    quant_view view;
    const double *values, *scales;
    double tensor_scale;
} stored_cast;

typedef struct graded_cast {
    const quant_type *type;
    mxc_tensor x;
    const double *x_values;
    position block;
    scale_terms terms;
    stored_cast expected, actual;
    double least_amax; /* that the rest of the tensor gives a block which spans it */
    bool is_fake, accepts_any, is_spoilt; /* by NaN or Inf elsewhere, through a tensor's scale */
    float_grid out;
} graded_cast;

void keep_worse(difference *kept, const difference *other) {
    const double order[] = {(double)other->grade - kept->grade, kept->extremity - other->extremity,
                            (double)(kept->at.row - other->at.row),
                            (double)(kept->at.col - other->at.col)};
    int first = 0;
    while (first + 1 < COUNT_OF(order) && order[first] == 0)
        first++;
    const unsigned shared = kept->signs & other->signs;
    if (order[first] > 0)
        *kept = *other;
    kept->signs = first > 0 ? shared : kept->signs;
}

static double input_at(const graded_cast *g, int64_t row, int64_t col) {
    return code_value(g->x_values, matrix_get(&g->x, row, col));
}

static double code_at(const stored_cast *s, int64_t row, int64_t col) {
    return code_value(s->values, matrix_element(&s->view.codes, row, col));
}

static double scale_at(const stored_cast *s, int64_t row, int64_t col) {
    if (s->view.type->scaling == SCALING_NONE)
        return s->tensor_scale;
    return code_value(s->scales, view_scale(&s->view, row, col)) * s->tensor_scale;
}

static bool has_same_bits(const graded_cast *g, region block) {
    const quant_view *a = &g->expected.view;
    const quant_view *b = &g->actual.view;
    bool same = g->expected.tensor_scale == g->actual.tensor_scale;
    for (int64_t row = block.row; same && row < block.row + block.rows; row++) {
        same = a->type->scaling == SCALING_NONE ||
               view_scale(a, row, block.col) == view_scale(b, row, block.col);
        for (int64_t col = block.col; same && col < block.col + block.cols; col++)
            same = matrix_element(&a->codes, row, col) == matrix_element(&b->codes, row, col);
    }
    return same;
}

static block_terms survey(const graded_cast *g, region block, position *largest) {
    double amax = 0;
    bool has_nan = false;
    bool has_inf = g->is_spoilt;
    *largest = (position){block.row, block.col};
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++) {
            const double magnitude = fabs(input_at(g, row, col));
            has_nan |= isnan(magnitude);
            has_inf |= isinf(magnitude) != 0;
            if (isfinite(magnitude) && magnitude > amax) {
                amax = magnitude;
                *largest = (position){row, col};
            }
        }
    block_terms terms =
        terms_for(&g->terms, greater(amax, g->least_amax), greater(amax, g->least_amax));
    terms.has_nan = has_nan;
    terms.has_inf = has_inf && !g->terms.is_given;
    return terms;
}

static bool is_same_value(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* What is no worse than the reference's own result does no harm. */
static grade beside_reference(grade alone, double x, double value, double expected) {
    if (is_same_value(value, expected))
        return GRADE_SAME_VALUE;
    return isfinite(value) && fabs(value - x) <= fabs(expected - x) ? GRADE_EQUALLY_NEAR : alone;
}

static difference difference_at(const graded_cast *g, int64_t row, int64_t col) {
    return (difference){.at = {row, col},
                        .value = code_at(&g->actual, row, col) * scale_at(&g->actual, row, col),
                        .expected =
                            code_at(&g->expected, row, col) * scale_at(&g->expected, row, col)};
}

static grade grade_element(const graded_cast *g, const block_terms *terms, position at,
                           double scale, double expected_scale) {
    const double x = input_at(g, at.row, at.col);
    const double code = code_at(&g->actual, at.row, at.col);
    return beside_reference(grade_code(terms, x, code, scale), x, code * scale,
                            code_at(&g->expected, at.row, at.col) * expected_scale);
}

static difference grade_codes(const graded_cast *g, const block_terms *terms, region block) {
    grade worst = GRADE_NONE;
    position at = {block.row, block.col};
    for (int64_t row = block.row; row < block.row + block.rows; row++) {
        const double scale = scale_at(&g->actual, row, block.col);
        const double expected_scale = scale_at(&g->expected, row, block.col);
        for (int64_t col = block.col; col < block.col + block.cols; col++) {
            const grade own = grade_element(g, terms, (position){row, col}, scale, expected_scale);
            at = own > worst ? (position){row, col} : at;
            worst = worse_grade(worst, own);
        }
    }
    difference found = difference_at(g, at.row, at.col);
    found.grade = worst;
    return found;
}

static difference grade_values(const graded_cast *g, const block_terms *terms, region block) {
    const int64_t count = block.rows * block.cols;
    double *x = xcalloc(2 * (size_t)count, sizeof *x);
    double *y = x + count;
    bool same = true;
    for (int64_t i = 0; i < count; i++) {
        const position at = {block.row + i / block.cols, block.col + i % block.cols};
        x[i] = input_at(g, at.row, at.col);
        y[i] = code_at(&g->actual, at.row, at.col);
        same = same && is_same_value(y[i], code_at(&g->expected, at.row, at.col));
    }
    int64_t worst = 0;
    const grade own =
        same ? GRADE_SAME_VALUE : grade_decoded(&g->terms, terms, &g->out, x, y, count, &worst);
    free(x);
    difference found =
        difference_at(g, block.row + worst / block.cols, block.col + worst % block.cols);
    found.grade = own;
    return found;
}

static void accept_scale(const graded_cast *g, int64_t row, int64_t col) {
    const quant_view *expected = &g->expected.view;
    const position at = view_scale_position(expected, row, col);
    if (expected->type->scaling != SCALING_NONE)
        matrix_set(&expected->scales, at.row, at.col, view_scale(&g->actual.view, row, col));
}

/* Under a scale that is right, a harmful code is held to the nearest one. */
static void accept_block(const graded_cast *g, const block_terms *terms, region block, bool whole) {
    for (int64_t row = block.row; row < block.row + block.rows; row++) {
        const double scale = scale_at(&g->actual, row, block.col);
        for (int64_t col = block.col; col < block.col + block.cols; col++) {
            const double x = input_at(g, row, col);
            uint32_t code = matrix_element(&g->actual.view.codes, row, col);
            if (!whole && !is_harmless(grade_code(terms, x, code_at(&g->actual, row, col), scale)))
                code = format_from_double(g->type->element, x / scale, SATURATE);
            matrix_set_element(&g->expected.view.codes, row, col, code);
        }
        accept_scale(g, row, block.col);
    }
}

/* Whether accept_block would leave a difference for each harmful code. */
static bool can_mend(const graded_cast *g, const block_terms *terms, region block, position at) {
    const double scale = scale_at(&g->actual, at.row, block.col);
    const double x = input_at(g, at.row, at.col);
    return !g->is_fake && g->expected.tensor_scale == g->actual.tensor_scale && scale > 0 &&
           isfinite(x) && is_known_scale(terms, scale) &&
           grid_nearest(&terms->grid, x / scale) != code_at(&g->actual, at.row, at.col);
}

static const char *const sign_texts[] = {"a zero block gives NaN or Inf",
                                         "a NaN or Inf of the input is lost",
                                         "a block is flushed to zero",
                                         "the scale clips the largest elements",
                                         "the scale is too coarse",
                                         "elements are truncated, not rounded",
                                         "elements are rounded twice, first to 16 bits"};

const char *cause_of_signs(unsigned signs) {
    return is_power_of_two(signs) ? sign_texts[__builtin_ctz(signs)] : NULL;
}

/* What a block's worst element shows, in the order of the texts. */
static unsigned signs_of(const graded_cast *g, const block_terms *terms, const difference *found,
                         position largest) {
    static const float_grid bf16 = {0x1p-7, 0x1p-126, INFINITY, INFINITY};
    static const float_grid f16 = {0x1p-10, 0x1p-14, INFINITY, INFINITY};
    const double x = input_at(g, found->at.row, found->at.col);
    const double scale = scale_at(&g->actual, found->at.row, found->at.col);
    const double code = code_at(&g->actual, found->at.row, found->at.col);
    const double scaled = (float)(x / scale);
    const double step = grid_spacing(&terms->grid, scaled);
    const bool is_finite = found->grade != GRADE_NOT_FINITE;
    const bool is_flushed = is_finite && difference_at(g, largest.row, largest.col).value == 0;
    const bool has_code = is_finite && !is_flushed && !g->is_fake;
    const bool is_nearest = has_code && code == grid_nearest(&terms->grid, scaled);
    const bool is_misrounded = has_code && !is_nearest;
    const bool fits[] = {
        !is_finite && isfinite(x) && terms->amax == 0,
        !isfinite(x),
        is_flushed,
        is_nearest && scale > 0 && scale <= terms->coarsest,
        is_nearest && scale > terms->coarsest,
        is_misrounded && fabs(code) < fabs(scaled) && fabs(scaled - code) <= step * (1 + 0x1p-10),
        is_misrounded && (code == grid_nearest(&terms->grid, grid_nearest(&bf16, scaled)) ||
                          code == grid_nearest(&terms->grid, grid_nearest(&f16, scaled)))};
    unsigned signs = 0;
    for (int i = 0; i < COUNT_OF(fits) && !is_harmless(found->grade); i++)
        signs |= (unsigned)fits[i] << i;
    return signs;
}

/* Of a block that is too large for a sample, the element and the one that sets its scale. */
static sample_block sample_of(const graded_cast *g, region block, position largest, position at) {
    sample_block sample = {
        .count = 2,
        .columnwise = g->type->columnwise,
        .codes = {matrix_get(&g->x, largest.row, largest.col), matrix_get(&g->x, at.row, at.col)}};
    if (block.rows > 1 || block.cols > COUNT_OF(sample.codes))
        return sample;
    for (sample.count = 0; sample.count < block.cols; sample.count++)
        sample.codes[sample.count] = matrix_get(&g->x, block.row, block.col + sample.count);
    return sample;
}

static difference grade_block(const graded_cast *g, region block) {
    position largest;
    const block_terms terms = survey(g, block, &largest);
    difference found = g->is_fake ? grade_values(g, &terms, block) : grade_codes(g, &terms, block);
    found.extremity = extremity_of(terms.has_nan || terms.has_inf ? (double)INFINITY : terms.amax);
    found.signs = signs_of(g, &terms, &found, largest);
    found.block = sample_of(g, block, largest, found.at);
    if (g->accepts_any && (is_harmless(found.grade) || can_mend(g, &terms, block, found.at)))
        accept_block(g, &terms, block, is_harmless(found.grade));
    found.at = orient(g->type, found.at);
    return found;
}

static double tensor_scale_in(const tile *part, const node *cast, const mxc_tensor *matrices) {
    const node *scalar = cast->from[1];
    if (!cast->type.two_level && !cast->type.has_given_scale)
        return 1;
    const bool is_output =
        scalar->codes != NOT_STORED && part->tensors.spec[scalar->codes].is_output;
    const double value = f32_from_bits(is_output ? matrix_get(&matrices[scalar->codes], 0, 0)
                                                 : node_scalar(part, scalar));
    return cast->type.two_level ? value / 2688 : value;
}

static stored_cast stored_in(const tile *part, const node *n, const node *cast,
                             const mxc_tensor *matrices) {
    stored_cast s = {node_view(part, n, matrices), format_values(n->type.element),
                     format_values(n->type.scale),
                     n == cast ? tensor_scale_in(part, cast, matrices) : 1};
    if (n != cast && cast->type.columnwise)
        s.view.codes = matrix_transposed(&s.view.codes);
    return s;
}

static bool has_specials(const graded_cast *g, const tile *part) {
    const bool is_whole = part->area.rows == part->c->rows && part->area.cols == part->c->cols;
    const int data = case_pattern(part->c);
    if (!is_whole && data != KEY_UNSET && case_domain(part->c) == DOMAIN_FULL &&
        (data == PATTERN_BITS || narrowest_domain((pattern_id)data) == DOMAIN_FULL))
        return true;
    for (int64_t i = 0; i < g->x.rows * g->x.cols; i++)
        if (!isfinite(input_at(g, i / g->x.cols, i % g->x.cols)))
            return true;
    return false;
}

static graded_cast open_cast(const tile *part, const node *n, const mxc_tensor *actual) {
    const node *cast = n->primitive == &quantize_primitive ? n : n->from[0];
    const quant_type *type = &cast->type;
    const double tensor_scale = tensor_scale_in(part, cast, part->matrix);
    graded_cast g = {type,
                     cast_values(part, cast),
                     format_values(cast->from[0]->type.element),
                     block_shape(type),
                     {format_grid(type->element), type->scale, tensor_scale == 0 ? 1 : tensor_scale,
                      type->scaling == SCALING_NONE},
                     stored_in(part, n, cast, part->matrix),
                     stored_in(part, n, cast, actual),
                     .is_fake = n != cast,
                     .accepts_any = quantizer_of(type, 0).rules->accepts_any,
                     .out = format_grid(n->type.element)};
    const bool is_whole = part->area.rows == part->c->rows && part->area.cols == part->c->cols;
    if (type->scaling == SCALING_SCALAR && !is_whole) {
        const double amax = g.is_fake ? f32_from_bits(node_scalar(part, cast->from[1]))
                                      : scale_at(&g.expected, 0, 0) * g.terms.grid.largest;
        g.is_spoilt = !isfinite(amax);
        g.least_amax = g.is_spoilt ? 0 : amax;
    }
    if (type->two_level && (g.is_fake || !isfinite(g.actual.tensor_scale)))
        g.is_spoilt = has_specials(&g, part);
    return g;
}

static region block_at(const graded_cast *g, int64_t index) {
    return tile_at(&g->x, g->block.row, g->block.col, index);
}

difference grade_cast(const tile *part, const node *n, const mxc_tensor *actual) {
    const graded_cast g = open_cast(part, n, actual);
    const int64_t blocks = tile_count(&g.x, g.block.row, g.block.col);
    difference worst = {0};
#pragma omp parallel if (blocks > 1 && g.x.rows * g.x.cols > PARALLEL_ELEMENTS / 8)
    {
        difference own = {0};
#pragma omp for
        for (int64_t i = 0; i < blocks; i++)
            if (!has_same_bits(&g, block_at(&g, i))) {
                const difference found = grade_block(&g, block_at(&g, i));
                keep_worse(&own, &found);
            }
#pragma omp critical
        keep_worse(&worst, &own);
    }
    /* A kernel's own amax is right if its blocks decode well under it. */
    const int amax = !g.is_fake && n->from[1] ? n->from[1]->codes : NOT_STORED;
    if (g.accepts_any && amax != NOT_STORED && part->tensors.spec[amax].is_output &&
        is_harmless(worst.grade))
        matrix_copy(&part->matrix[amax], &actual[amax]);
    return worst;
}

void accept_known_scales(const tile *part, const node *cast, const mxc_tensor *actual) {
    const graded_cast g = open_cast(part, cast, actual);
    const bool accepts_any = quantizer_of(&cast->type, 0).rules->accepts_any;
    for (int64_t i = 0; accepts_any && i < tile_count(&g.x, g.block.row, g.block.col); i++) {
        const region block = block_at(&g, i);
        position largest;
        const block_terms terms = survey(&g, block, &largest);
        const double scale = scale_at(&g.actual, block.row, block.col);
        const bool is_known = terms.amax == 0 ? isfinite(scale) : is_known_scale(&terms, scale);
        if (!is_known || terms.has_nan || terms.has_inf || scale == 0 ||
            scale == scale_at(&g.expected, block.row, block.col))
            continue;
        for (int64_t row = block.row; row < block.row + block.rows; row++) {
            accept_scale(&g, row, block.col);
            for (int64_t col = block.col; col < block.col + block.cols; col++)
                matrix_set_element(&g.expected.view.codes, row, col,
                                   format_from_double(cast->type.element,
                                                      input_at(&g, row, col) / scale, SATURATE));
        }
    }
}
