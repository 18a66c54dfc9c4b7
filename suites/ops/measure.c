#include "suites/ops/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "suites/ops/quantized.h"

/* Sums are made for fixed tiles and then added in order. */
enum { TILE_LINES = 64, TILE_LENGTH = 256 };

typedef struct tile_sums {
    quantization_loss loss;
    square_sums kernel;
} tile_sums;

typedef struct cast_measure {
    axis_view expected, actual;
    bool kernel_differs;
    const uint32_t *from_f16;
    double value[256], per_step[256]; /* by code; a step is the gap to the next larger code */
    double scale[256], largest;
} cast_measure;

static double double_of(uint32_t f32_bits) {
    float value = 0;
    memcpy(&value, &f32_bits, sizeof value);
    return value;
}

static void fill_decoding(cast_measure *m, const quantizer *q) {
    const format_info *info = format_of(q->element);
    for (uint32_t code = 0; code < 256; code++) {
        m->value[code] = format_to_double(q->element, code);
        const int exponent = isnormal(m->value[code]) ? ilogb(m->value[code]) : INT16_MIN;
        m->per_step[code] = ldexp(1, info->fraction_bits - (int)max64(exponent, 1 - info->bias));
        m->scale[code] = double_of(quantizer_decoded_scale(q, code));
    }
    m->largest = m->value[format_max_code(q->element)];
}

/* An output that is NaN or Inf where the reference is finite is infinitely wrong. */
static double squared_error(double expected, double actual) {
    return isfinite(actual) ? (actual - expected) * (actual - expected) : (double)INFINITY;
}

static int loss_bin(double steps) {
    return (steps > 0) + (steps > 0.125) + (steps > 0.25) + (steps > 0.375) + (steps > 0.5) +
           (steps > 1);
}

static void measure_block(const cast_measure *m, int64_t line, int64_t block, tile_sums *sums) {
    const axis_view *view = &m->expected;
    const double scale = m->scale[view_scale(view, line, block)];
    const double per_scale = 1 / scale;
    const int64_t end = min64((block + 1) * view->block_length, view->wide.cols);
    square_sums loss = {0, 0};
    square_sums kernel = {0, 0};
    for (int64_t i = block * view->block_length; i < end; i++) {
        const double x =
            double_of(widen(view->wide.format, plane_get(&view->wide, line, i), m->from_f16));
        const uint32_t code = plane_element(&view->data, line, i);
        const double decoded = m->value[code] * scale;
        const double gap = fabs(decoded - x);
        if (!isfinite(gap)) {
            sums->loss.not_finite++;
            continue;
        }
        sums->loss.ulps[loss_bin(gap * per_scale * m->per_step[code])]++;
        sums->loss.saturated += scale > 0 && fabs(x) > m->largest * scale;
        sums->loss.flushed += (x != 0) & (decoded == 0);
        loss.signal += x * x;
        loss.noise += gap * gap;
        kernel.signal += decoded * decoded;
        if (m->kernel_differs)
            kernel.noise += squared_error(decoded, m->value[plane_element(&m->actual.data, line, i)] *
                                                       m->scale[view_scale(&m->actual, line, block)]);
    }
    add_square_sums(&sums->loss.energy, loss);
    add_square_sums(&sums->kernel, kernel);
}

static void add_loss(quantization_loss *total, const quantization_loss *part) {
    for (int bin = 0; bin < LOSS_BINS; bin++)
        total->ulps[bin] += part->ulps[bin];
    total->saturated += part->saturated;
    total->flushed += part->flushed;
    total->not_finite += part->not_finite;
    add_square_sums(&total->energy, part->energy);
}

static void measure_axis(const cast_measure *m, quantization_loss *loss, square_sums *kernel) {
    const mxc_tensor *x = &m->expected.wide;
    const int64_t blocks = ceil_div(x->cols, m->expected.block_length);
    const int64_t tile_blocks = TILE_LENGTH / m->expected.block_length;
    const int64_t across = ceil_div(blocks, tile_blocks);
    const int64_t tiles = across * ceil_div(x->rows, TILE_LINES);
    tile_sums *sums = zeroed((size_t)tiles, sizeof *sums);
#pragma omp parallel for if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t tile = 0; tile < tiles; tile++) {
        const int64_t top = tile / across * TILE_LINES;
        const int64_t left = tile % across * tile_blocks;
        for (int64_t block = left; block < min64(left + tile_blocks, blocks); block++)
            for (int64_t line = top; line < min64(top + TILE_LINES, x->rows); line++)
                measure_block(m, line, block, &sums[tile]);
    }
    for (int64_t tile = 0; tile < tiles; tile++) {
        add_loss(loss, &sums[tile].loss);
        add_square_sums(kernel, sums[tile].kernel);
    }
    free(sums);
}

void measure_cast(const chunk *part, const mxc_tensor *actual, case_result *result) {
    const quantizer q = chunk_quantizer(part);
    cast_measure m = {.from_f16 = f16_widening()};
    fill_decoding(&m, &q);
    result->loss_count = 0;
    for (int columnwise = 0; columnwise < 2; columnwise++) {
        if (!view_axis(&m.expected, part, part->plane, columnwise))
            continue;
        view_axis(&m.actual, part, actual, columnwise);
        m.kernel_differs = !plane_equal(&m.expected.data, &m.actual.data) ||
                           !plane_equal(&m.expected.scale, &m.actual.scale);
        quantization_loss *loss = &result->losses[result->loss_count++];
        loss->name = part->tensors.spec[m.expected.data_index].name;
        measure_axis(&m, loss, &result->kernel_energy);
    }
}

void measure_dequantize(const chunk *part, const mxc_tensor *actual, case_result *result) {
    const int index = chunk_find(part, "y");
    const mxc_tensor *y = &part->plane[index];
    const uint32_t *from_f16 = f16_widening();
    const int64_t rows = y->cols ? y->rows : 0;
    square_sums *sums = zeroed((size_t)rows, sizeof *sums);
#pragma omp parallel for if (y->rows * y->cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < rows; row++) {
        square_sums sum = {0, 0};
        for (int64_t col = 0; col < y->cols; col++) {
            const double expected = double_of(widen(y->format, plane_get(y, row, col), from_f16));
            const uint32_t got = widen(y->format, plane_get(&actual[index], row, col), from_f16);
            if (isfinite(expected))
                add_square_sums(&sum, (square_sums){expected * expected,
                                                    squared_error(expected, double_of(got))});
        }
        sums[row] = sum;
    }
    for (int64_t row = 0; row < rows; row++)
        add_square_sums(&result->kernel_energy, sums[row]);
    free(sums);
}
