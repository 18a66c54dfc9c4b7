#include "suites/data/step_data.h"

#include <math.h>

#include "common/util.h"
#include "reference/fast/grid_code.h"
#include "suites/data/hashed.h"

/* What an element is made from. Inputs share their rows' bits, so that a row is small in them all.
 */
typedef struct element_dice {
    double normal;
    uint32_t of_row, own;
    int64_t col;
    const token *place; /* or NULL */
} element_dice;

static double signed_by(double magnitude, uint32_t bit) {
    return bit & 1 ? -magnitude : magnitude;
}

/* From 1 to 64 in a row, with its two ends often among them. */
ALWAYS_INLINE bool is_needle(const input_terms *t, element_dice d) {
    const bool is_at_end =
        (d.col == t->cols - 1 && d.of_row >> 8 & 1) || (d.col == 0 && d.of_row >> 9 & 1);
    return is_at_end || (int64_t)(d.own >> 8) * t->cols < (int64_t)1 << (24 + (d.of_row >> 12) % 7);
}

/* So few bits that a product of several is rounded by no 16-bit format. */
static double coarse(uint32_t bits) {
    static const double values[] = {0.5, 1, 2, 1.5, 1, 0.25, 1, 3};
    return signed_by(values[bits >> 1 & 7], bits);
}

/* A needle outweighs the rest of its row, in a sum or a sum of squares, so losing it shows. */
ALWAYS_INLINE double scattered(const input_terms *t, element_dice d) {
    const uint32_t kind = d.of_row % 3;
    if (kind == 0 || !is_needle(t, d))
        return kind == 1 ? 0 : d.normal;
    return signed_by((1 + fabs(d.normal)) * (kind == 1 ? 4 : 2 * sqrt((double)t->cols)), d.own);
}

static double near_constant(const input_terms *t, const float_grid *grid, element_dice d) {
    const double of_row = t->constants[d.of_row % (uint32_t)t->constant_count];
    if (d.of_row >> 16 & 1)
        return d.normal * (d.of_row >> 17 & 1 ? sqrt(of_row) : of_row);
    const double own = grid_nearest(grid, t->constants[(d.own >> 8) % (uint32_t)t->constant_count]);
    return signed_by(own + grid_spacing(grid, own) * ((int)(d.own >> 1 & 3) - 1), d.own);
}

ALWAYS_INLINE double directed_value(const input_terms *t, const float_grid *grid, element_dice d) {
    if (d.place && t->pattern >= PATTERN_NEEDLE)
        return attention_value(t, *d.place, d.of_row, d.col, d.normal);
    if (t->pattern == PATTERN_POSITIVE)
        return fabs(d.normal);
    if (t->pattern == PATTERN_EXACT)
        return !t->is_activation || is_needle(t, d) ? coarse(d.own) : 0;
    if (!t->is_activation)
        return d.normal;
    const int place = (int)(d.of_row >> 8) % 30;
    switch (t->pattern) {
    case PATTERN_SCATTERED:
        return scattered(t, d);
    case PATTERN_MAGNITUDES:
        return place == 0 ? 0 : d.normal * power_of_two((int)min64(place - 15, 12));
    case PATTERN_OFFSET:
        return signed_by(power_of_two(place % 13 - 2) * (1 + (d.of_row >> 24) / 256.0), d.of_row) *
               (1 + d.normal * greater(grid->epsilon / 8,
                                       power_of_two(-1 - (int)(d.of_row >> 1 & 127) % 14)));
    case PATTERN_CONSTANTS:
        return near_constant(t, grid, d);
    default:
        return d.normal;
    }
}

/* Uniform, or for some patterns at the limits, where sums are largest and borrows happen. */
ALWAYS_INLINE double whole_value(const input_terms *t, double least, double most, uint32_t bits) {
    if (t->pattern == PATTERN_POSITIVE)
        return greater(most - bits % 4, least);
    if (t->pattern == PATTERN_CONSTANTS || t->pattern == PATTERN_EXTREMES) {
        const double limits[] = {least, most, lesser(greater(0, least), most),
                                 lesser(greater(-1, least), most)};
        return limits[bits % 4];
    }
    return least + floor((most - least + 1) * bits * 0x1p-32);
}

/* What lies outside is folded back in, so that the values still differ. */
static double within_range(const input_terms *t, double value) {
    if (!t->has_range || !isfinite(value) || (value >= t->least && value <= t->most))
        return value;
    const double offset = value == 0 ? 1 : fabs(value);
    if (isinf(t->most - t->least))
        return isinf(t->most) ? t->least + offset : t->most - offset;
    return t->least + (t->most - t->least) * (offset - floor(offset));
}

typedef struct filling {
    const input_terms *t;
    mxc_format format;
    float_grid grid;
    double least, most, gain;
    uint32_t row_salt, salt;
    region window;
} filling;

/* Each stage of a run is a loop of its own, so that most are done in vectors. */
enum { RUN = 256 };

VECTORISED static void whole_codes(const filling *f, const uint32_t *bits, int count,
                                   uint32_t *codes) {
    const input_terms terms = *f->t;
    const double least = f->least;
    const double most = f->most;
    const uint32_t mask = (uint32_t)(int64_t)(format_largest(f->format) - format_lowest(f->format));
    for (int i = 0; i < count; i++)
        codes[i] = (uint32_t)(int32_t)whole_value(&terms, least, most, bits[i]) & mask;
}

VECTORISED static void nearest_codes(const filling *f, double *values, int count, uint32_t *codes) {
    const mxc_format format = f->format;
    const float_grid grid = f->grid;
    for (int i = 0; i < count && f->t->has_range; i++)
        values[i] = within_range(f->t, values[i]);
    for (int i = 0; i < count && format_is_scale(format); i++)
        values[i] = greater(fabs(values[i]), 0x1p-8);
    int others = 0;
    for (int i = 0; i < count; i++) {
        const bool is_finite = fabs(values[i]) < INFINITY;
        const double held =
            is_finite ? lesser(greater(values[i], -grid.largest), grid.largest) : values[i];
        values[i] = format == MXC_E8M0 ? binade(held) : grid_nearest(&grid, held);
        others += !is_finite;
    }
    if (others || (format != MXC_F32 && format != MXC_BF16)) {
        for (int i = 0; i < count; i++)
            codes[i] = grid_code(format, values[i]);
        return;
    }
    for (int i = 0; i < count; i++)
        codes[i] = single_bits((float)values[i]) >> (format == MXC_BF16 ? 16 : 0);
}

/* `normal` has the window's base values, and `matrix` gets its codes. */
VECTORISED static void fill_row(const filling *f, const mxc_tensor *normal, int64_t row,
                                mxc_tensor matrix) {
    const input_terms terms = *f->t;
    const mxc_tensor base = *normal;
    const double *base_values = format_values(base.format);
    const int64_t whole_row = f->window.row + row;
    /* A lone row differs from shape to shape instead. */
    element_dice d = {.of_row = hash_at(f->row_salt, terms.rows > 1 ? whole_row : terms.cols, 0),
                      .place = terms.role ? &terms.tokens[row] : NULL};
    for (int64_t first = 0; first < f->window.cols; first += RUN) {
        const int count = (int)min64(RUN, f->window.cols - first);
        const int64_t col = f->window.col + first;
        uint32_t bits[RUN];
        uint32_t codes[RUN];
        double values[RUN];
        for (int i = 0; i < count; i++)
            bits[i] = hash_at(f->salt, whole_row, col + i);
        if (format_is_integer(f->format)) {
            whole_codes(f, bits, count, codes);
        } else {
            for (int i = 0; i < count; i++) {
                d.normal = code_value(base_values, matrix_get(&base, row, first + i));
                d.own = bits[i];
                d.col = col + i;
                values[i] = directed_value(&terms, &f->grid, d) * f->gain;
            }
            nearest_codes(f, values, count, codes);
        }
        for (int i = 0; i < count; i++)
            matrix_set_element(&matrix, row, first + i, codes[i]);
    }
}

void fill_input(const input_terms *terms, region window, const mxc_tensor *matrix) {
    const mxc_format format = matrix->format;
    const bool is_wide = format_is_wide(format);
    const bool has_own_fill = patterns[terms->pattern].fill && terms->pattern != PATTERN_POSITIVE &&
                              (is_wide || narrowest_domain(terms->pattern) == DOMAIN_ORDINARY);
    const data_spec data = {has_own_fill ? terms->pattern : PATTERN_NORMAL,
                            is_wide && has_own_fill ? format : MXC_F32,
                            MXC_E2M1,
                            true,
                            terms->rows,
                            terms->cols};
    generator g = generator_open(&data, terms->seed, terms->stream);
    const bool is_finished = is_wide && has_own_fill && !terms->has_range;
    const bool has_base = !is_finished && !format_is_integer(format);
    mxc_tensor base = matrix_new(data.format, has_base ? window.rows : 0, window.cols);
    if (is_finished || has_base)
        generator_fill(&g, window, is_finished ? matrix : &base);
    const filling f = {terms,
                       format,
                       format_grid(format),
                       terms->has_range ? greater(ceil(terms->least), format_lowest(format))
                                        : format_lowest(format),
                       terms->has_range ? lesser(floor(terms->most), format_largest(format))
                                        : format_largest(format),
                       format_is_element(format) ? binade(sqrt(format_largest(format))) : 1,
                       hash_at(hashed_salt(terms->seed), terms->rows, 1),
                       generator_hash(&g, 11, terms->rows, terms->cols),
                       window};
    generator_close(&g);
#pragma omp parallel for if (window.rows * window.cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < (is_finished ? 0 : window.rows); row++)
        fill_row(&f, &base, row, *matrix);
    matrix_free(&base);
    if (is_wide && !(terms->has_range && isfinite(terms->most - terms->least) &&
                     narrowest_domain(terms->pattern) == DOMAIN_ORDINARY))
        confine_wide(terms->domain, matrix);
}
