#include "reference/fast/sums.h"

#include <stdlib.h>

#include "common/util.h"
#include "reference/define/dot.h"
#include "reference/fast/simd_tile.h"

enum { NO_BITS = 8000, SURVEY_SPAN = 256 };

WIDEST_VECTORS static void survey_span(const double *values, int count, int16_t *lowest_bits,
                                       row_survey *row) {
    const uint64_t fraction = (1ULL << 52) - 1;
    int64_t top = row->top;
    int64_t lowest = row->lowest;
    int64_t nonzero = 0;
    int64_t special = 0;
    for (int i = 0; i < count; i++) {
        const double magnitude = fabs(values[i]);
        const uint64_t bits = double_bits(magnitude);
        /* Clearing the fraction's last set bit leaves that bit as the difference. */
        const double last = bits & fraction ? magnitude - double_of(bits & (bits - 1)) : magnitude;
        const bool counts = magnitude > 0 && magnitude < (double)INFINITY;
        const int64_t low = counts ? (int64_t)(double_bits(last) >> 52) - 1023 : NO_BITS;
        lowest_bits[i] = (int16_t)low;
        top = max64(top, counts ? (int64_t)(bits >> 52) - 1022 : -NO_BITS);
        lowest = min64(lowest, low);
        nonzero += counts;
        special |= !(magnitude < (double)INFINITY);
    }
    *row = (row_survey){(int)top, (int)lowest, row->count + (int)nonzero, row->special || special};
}

static row_survey survey_row(const operand *x, int64_t row, int16_t *lowest_bits) {
    const int block = (int)min64(SURVEY_SPAN, (int64_t)1 << x->block_shift);
    row_survey survey = {-NO_BITS, NO_BITS, 0, false};
    for (int64_t first = 0; first < x->length; first += SURVEY_SPAN) {
        const int count = (int)min64(SURVEY_SPAN, x->length - first);
        double values[SURVEY_SPAN];
        operand_read(x, row, first, count, values, 1);
        for (int start = 0; x->scaled && start < count; start += block) {
            const double scale = operand_scale(x, row, first + start) * operand_alpha_at(x, row);
            for (int i = start; i < min64(start + block, count); i++)
                values[i] *= scale;
        }
        survey_span(values, count, lowest_bits + first, &survey);
    }
    if (survey.count == 0)
        survey.top = 0;
    return survey;
}

static scale_range late_scales_of(const operand *x, int64_t row) {
    scale_range range = {INFINITY, 0};
    for (int64_t block = 0; block < (has_software_scales(x) ? x->blocks : 1); block++) {
        const double scale =
            fabs(operand_alpha_at(x, row)) *
            (has_software_scales(x) ? fabs(x->scales[row * x->blocks + block]) : 1);
        if (scale > 0 && scale < (double)INFINITY)
            range = (scale_range){lesser(range.least, scale), greater(range.most, scale)};
    }
    return range.most > 0 ? range : (scale_range){1, 1};
}

static surveyed survey(const operand *x, int width) {
    const int64_t rows = x->codes.rows;
    surveyed s = {
        .x = x,
        .rows = xcalloc((size_t)rows, sizeof(row_survey)),
        .lowest_bits = check_alloc(malloc((size_t)(rows * x->length + 1) * sizeof(int16_t))),
        .late_scales = xcalloc((size_t)rows, sizeof(scale_range)),
        .largest_code = has_software_scales(x) ? format_grid(x->codes.format).largest : 0};
    int64_t span = 1;
#pragma omp parallel for reduction(max : span) if (rows * x->length > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < rows; row++) {
        s.rows[row] = survey_row(x, row, s.lowest_bits + row * x->length);
        s.late_scales[row] = late_scales_of(x, row);
        span = max64(span, s.rows[row].top - s.rows[row].lowest);
    }
    s.slices = (int)ceil_div(span, width);
    return s;
}

/* One product that is not finite decides the sum, whatever the finite ones are. */
static double special_sum(const operand *a, int64_t row, const operand *b, int64_t col) {
    double sum = 0;
    for (int64_t k = 0; k < a->length && !isnan(sum); k++) {
        const double product = operand_value(a, row, k) * operand_value(b, col, k);
        sum += isfinite(product) ? 0 : product;
    }
    return sum;
}

static void finish(const product_sums *sums) {
    /* Covers the rounding of MAX_K additions. */
    const double upward = 1 + 0x1p-30;
#pragma omp parallel for if (sums->rows * sums->cols > PARALLEL_ELEMENTS / 16)
    for (int64_t row = 0; row < sums->rows; row++)
        for (int64_t col = 0; col < sums->cols; col++) {
            sums->weight[row * sums->cols + col] *= upward;
            if (sums->a.rows[row].special || sums->b.rows[col].special)
                sums->exact[row * sums->cols + col] = special_sum(sums->a.x, row, sums->b.x, col);
        }
}

product_sums sums_compute(const operand *a, const operand *b, sum_engine *device) {
    enum { DEVICE_PRODUCTS = 1 << 28, DEVICE_ROWS = 64 };
    const int width = slice_width(a->length);
    const size_t bytes = (size_t)(a->codes.rows * b->codes.rows + 1) * sizeof(double);
    product_sums sums = {.a = survey(a, width),
                         .b = survey(b, width),
                         .rows = a->codes.rows,
                         .cols = b->codes.rows,
                         .width = width,
                         .exact = check_alloc(malloc(bytes)),
                         .weight = check_alloc(malloc(bytes))};
    sums.on_device = device && !a->row_alphas &&
                     sums.rows * sums.cols * a->length >= DEVICE_PRODUCTS &&
                     min64(sums.rows, sums.cols) >= DEVICE_ROWS && device(&sums);
    if (!sums.on_device)
        sum_on_cpu(&sums);
    finish(&sums);
    return sums;
}

void sums_free(product_sums *sums) {
    free(sums->a.rows);
    free(sums->a.lowest_bits);
    free(sums->a.late_scales);
    free(sums->b.rows);
    free(sums->b.lowest_bits);
    free(sums->b.late_scales);
    free(sums->exact);
    free(sums->weight);
}

bool sums_agree_with_definition(const product_sums *sums, int64_t row, int64_t col) {
    const operand *a = sums->a.x;
    const operand *b = sums->b.x;
    double weight = 0;
    for (int64_t k = 0; k < a->length; k++)
        weight += operand_weight(a, operand_element(a, row, k), operand_scale(a, row, k),
                                 operand_alpha_at(a, row)) *
                  operand_weight(b, operand_element(b, col, k), operand_scale(b, col, k),
                                 operand_alpha_at(b, col));
    const double defined = exact_dot(a, row, b, col);
    const double exact = sums->exact[row * sums->cols + col];
    const double bulk_weight = sums->weight[row * sums->cols + col];
    return (isnan(defined) ? isnan(exact) : double_bits(defined) == double_bits(exact)) &&
           bulk_weight >= weight && bulk_weight <= weight * (1 + 0x1p-29);
}

VECTORISED static bool all_reach(const int16_t *a, const int16_t *b, int64_t length, int exponent) {
    enum { STEP = 128 };
    for (int64_t first = 0; first < length; first += STEP) {
        int16_t lowest = INT16_MAX;
        for (int64_t k = first; k < min64(first + STEP, length); k++) {
            const int16_t product = (int16_t)(a[k] + b[k]);
            lowest = (int16_t)(product < lowest ? product : lowest);
        }
        if (lowest < exponent)
            return false;
    }
    return true;
}

bool products_are_multiples(const product_sums *sums, int64_t row, int64_t col, int exponent) {
    if (sums->a.rows[row].lowest + sums->b.rows[col].lowest >= exponent)
        return true;
    const double exact = sums->exact[row * sums->cols + col];
    const int64_t length = sums->a.x->length;
    return (exact == 0 || lowest_bit_of(exact) >= exponent) &&
           all_reach(sums->a.lowest_bits + row * length, sums->b.lowest_bits + col * length, length,
                     exponent);
}
