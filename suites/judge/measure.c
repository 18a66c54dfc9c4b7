#include "suites/judge/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "reference/fast/bulk.h"
#include "suites/graph/primitive.h"

/* Sums are made for fixed tiles and then added in order. */
enum { TILE_ROWS = 32, TILE_COLS = 256 };

typedef struct tile_sums {
    quantization_loss loss;
    square_sums kernel;
    double input_noise;
} tile_sums;

typedef struct cast_measure {
    quant_view expected, actual;
    bool kernel_differs;
    const mxc_tensor *x;
    const uint32_t *from_f16;
    float value[256], step[256]; /* by code; a step is the gap to the next larger code */
    float scale[256], largest, given_scale;
} cast_measure;

/* Part of a row of x, and what it was cast to. */
typedef struct row_codes {
    uint32_t code[TILE_COLS];
    float scale[TILE_COLS];
} row_codes;

ALWAYS_INLINE float float_of(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void fill_decoding(cast_measure *m, const quantizer *q) {
    const format_info *info = format_of(q->element);
    for (uint32_t code = 0; code < 256; code++) {
        m->value[code] = (float)format_to_double(q->element, code);
        const int exponent = isnormal(m->value[code]) ? ilogbf(m->value[code]) : INT16_MIN;
        m->step[code] = ldexpf(1, (int)max64(exponent, 1 - info->bias) - info->fraction_bits);
        m->scale[code] = q->scale == MXC_F32 ? 0 : float_of(quantizer_decoded_scale(q, code));
    }
    m->largest = m->value[format_max_code(q->element)];
}

/* An output that is NaN or Inf where the reference is finite is infinitely wrong. */
static double squared_error(double expected, double actual) {
    return isfinite(actual) ? (actual - expected) * (actual - expected) : (double)INFINITY;
}

ALWAYS_INLINE float scale_at(const cast_measure *m, const quant_view *view, int64_t row,
                             int64_t col) {
    if (view->type->has_given_scale)
        return m->given_scale;
    const uint32_t code = view_scale(view, row, col);
    return has_byte_scales(view->type) ? m->scale[code] : float_of(code);
}

/* Rows of a tile mostly share their column-wise scales, which are then loaded only once. */
ALWAYS_INLINE void load_codes(const cast_measure *m, const quant_view *view, region area,
                              int64_t row, row_codes *out) {
    const bool packed = format_per_unit(view->codes.format) > 1;
    const int64_t length = block_shape(view->type).col;
    const uint8_t *data = view->codes.data;
    if (view->type->columnwise) {
        data += (row >> packed) * view->codes.col_stride + area.col;
        for (int i = 0; i < area.cols; i++)
            out->code[i] = packed ? data[i] >> (row % 2 * 4) & 0xFU : data[i];
        for (int i = 0; (row == area.row || row % length == 0) && i < area.cols; i++)
            out->scale[i] = scale_at(m, view, area.col + i, row);
        return;
    }
    data += row * view->codes.row_stride + (area.col >> packed);
    for (int i = 0; i < area.cols; i++)
        out->code[i] = packed ? (uint32_t)data[i / 2] >> (i % 2 * 4) & 0xF : data[i];
    for (int64_t start = 0, end = 0; start < area.cols; start = end) {
        const float scale = scale_at(m, view, row, area.col + start);
        end = min64(start + length - (area.col + start) % length, area.cols);
        for (int64_t i = start; i < end; i++)
            out->scale[i] = scale;
    }
}

/* Counts and sums by column, which vectorises without changing the order of any addition. */
typedef struct column_sums {
    int32_t above[LOSS_BINS][TILE_COLS]; /* finite elements, then those past each bin's top */
    int32_t saturated[TILE_COLS], flushed[TILE_COLS];
    double signal[TILE_COLS], noise[TILE_COLS], decoded_signal[TILE_COLS];
} column_sums;

ALWAYS_INLINE void add_row(const cast_measure *m, float *restrict x, const row_codes *codes,
                           int64_t cols, column_sums *restrict sums) {
    static const float bin_tops[LOSS_BINS - 1] = {0, 0.125F, 0.25F, 0.375F, 0.5F, 1};
    float values[TILE_COLS];
    float steps[TILE_COLS];
    float scales[TILE_COLS];
    for (int i = 0; i < cols; i++) {
        scales[i] = codes->scale[i];
        values[i] = m->value[codes->code[i]];
        steps[i] = m->step[codes->code[i]];
    }
    for (int i = 0; i < cols; i++) {
        const bool finite = x[i] * 0 + values[i] * 0 + scales[i] * 0 == 0;
        sums->above[0][i] += finite;
        x[i] = finite ? x[i] : 0;
        values[i] = finite ? values[i] : 0;
        scales[i] = finite ? scales[i] : 0;
    }
    for (int i = 0; i < cols; i++) {
        const double decoded = (double)values[i] * scales[i];
        sums->signal[i] += (double)x[i] * x[i];
        sums->noise[i] += (decoded - x[i]) * (decoded - x[i]);
        sums->decoded_signal[i] += decoded * decoded;
    }
    /* A zero scale makes this Inf or NaN, which land in the last bin and the first. */
    for (int i = 0; i < cols; i++) {
        const float scaled = x[i] / scales[i];
        const float gap = fabsf(scaled - values[i]);
#pragma GCC unroll 8
        for (int bin = 1; bin < LOSS_BINS; bin++)
            sums->above[bin][i] += gap > bin_tops[bin - 1] * steps[i];
        const bool flushed = (x[i] != 0) & ((values[i] == 0) | (scales[i] == 0));
        sums->above[1][i] += flushed & (gap == 0); /* the quotient underflowed */
        sums->flushed[i] += flushed;
        sums->saturated[i] += !flushed & (fabsf(scaled) > m->largest);
    }
}

static void add_kernel_noise(const cast_measure *m, const float *x, const row_codes *expected,
                             const row_codes *actual, int64_t cols, tile_sums *sums) {
    for (int i = 0; i < cols; i++) {
        const double wanted = (double)m->value[expected->code[i]] * expected->scale[i];
        const double got = (double)m->value[actual->code[i]] * actual->scale[i];
        if (!isfinite(wanted))
            continue;
        sums->kernel.noise += squared_error(wanted, got);
        sums->input_noise += squared_error(x[i], got);
    }
}

static void add_columns(const column_sums *columns, region area, tile_sums *sums) {
    quantization_loss *loss = &sums->loss;
    for (int i = 0; i < area.cols; i++) {
        for (int bin = 0; bin < LOSS_BINS; bin++)
            loss->ulps[bin] +=
                columns->above[bin][i] - (bin + 1 < LOSS_BINS ? columns->above[bin + 1][i] : 0);
        loss->not_finite += area.rows - columns->above[0][i];
        loss->saturated += columns->saturated[i];
        loss->flushed += columns->flushed[i];
        add_square_sums(&loss->energy, (square_sums){columns->signal[i], columns->noise[i]});
        sums->kernel.signal += columns->decoded_signal[i];
    }
}

VECTORISED static void measure_window(const cast_measure *m, region area, tile_sums *sums) {
    const mxc_tensor wide = {m->x->data, m->x->format, 0, 0, m->x->row_stride, 1};
    column_sums columns = {0};
    row_codes expected = {0};
    row_codes actual = {0};
    for (int64_t row = area.row; row < area.row + area.rows; row++) {
        float x[TILE_COLS];
        for (int i = 0; i < area.cols; i++)
            x[i] = float_of(widen(wide.format, matrix_get(&wide, row, area.col + i), m->from_f16));
        load_codes(m, &m->expected, area, row, &expected);
        add_row(m, x, &expected, area.cols, &columns);
        if (m->kernel_differs) {
            load_codes(m, &m->actual, area, row, &actual);
            add_kernel_noise(m, x, &expected, &actual, area.cols, sums);
        }
    }
    add_columns(&columns, area, sums);
}

static void measure_cast(const tile *part, const node *cast, const mxc_tensor *actual,
                         case_result *result) {
    const quantizer q = node_quantizer(part, cast);
    const mxc_tensor *x = &part->matrix[cast->from[0]->codes];
    cast_measure m = {node_view(part, cast, part->matrix), node_view(part, cast, actual), .x = x,
                      .from_f16 = f16_widening()};
    fill_decoding(&m, &q);
    m.given_scale = cast->type.has_given_scale ? float_of(node_scalar(part, cast->from[1])) : 1;
    m.kernel_differs =
        !matrix_equal(&m.expected.codes, &m.actual.codes) ||
        (!cast->type.has_given_scale && !matrix_equal(&m.expected.scales, &m.actual.scales));
    quantization_loss *loss = &result->losses[result->loss_count++];
    loss->name = part->tensors.spec[cast->codes].name;
    const int64_t tiles = tile_count(x, TILE_ROWS, TILE_COLS);
    tile_sums *sums = xcalloc((size_t)tiles, sizeof *sums);
#pragma omp parallel for if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < tiles; i++)
        measure_window(&m, tile_at(x, TILE_ROWS, TILE_COLS, i), &sums[i]);
    for (int64_t i = 0; i < tiles; i++) {
        add_loss(loss, &sums[i].loss);
        add_square_sums(&result->kernel_energy, sums[i].kernel);
        if (loss == result->losses)
            result->input_noise +=
                m.kernel_differs ? sums[i].input_noise : sums[i].loss.energy.noise;
    }
    free(sums);
}

static void measure_dequantize(const tile *part, int index, const mxc_tensor *actual,
                               case_result *result) {
    const mxc_tensor *y = &part->matrix[index];
    const uint32_t *from_f16 = f16_widening();
    const int64_t rows = y->cols ? y->rows : 0;
    square_sums *sums = xcalloc((size_t)rows, sizeof *sums);
#pragma omp parallel for if (y->rows * y->cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < rows; row++) {
        square_sums sum = {0, 0};
        for (int64_t col = 0; col < y->cols; col++) {
            const double expected = float_of(widen(y->format, matrix_get(y, row, col), from_f16));
            const uint32_t got = widen(y->format, matrix_get(&actual[index], row, col), from_f16);
            if (isfinite(expected))
                add_square_sums(&sum, (square_sums){expected * expected,
                                                    squared_error(expected, float_of(got))});
        }
        sums[row] = sum;
    }
    for (int64_t row = 0; row < rows; row++)
        add_square_sums(&result->kernel_energy, sums[row]);
    free(sums);
}

/* With its codes out of sight, only its errors can be measured. */
static void measure_fake_cast(const tile *part, const node *n, const mxc_tensor *actual,
                              case_result *result) {
    const mxc_tensor *x = &part->matrix[n->from[0]->from[0]->codes];
    const double *values = format_values(x->format);
    quantization_loss *loss = &result->losses[result->loss_count++];
    loss->name = part->tensors.spec[n->codes].name;
    for (int64_t i = 0; i < x->rows * x->cols; i++) {
        const double input = code_value(values, matrix_get(x, 0, i));
        const double expected = code_value(values, matrix_get(&part->matrix[n->codes], 0, i));
        if (!isfinite(input) || !isfinite(expected))
            continue;
        add_square_sums(&loss->energy,
                        (square_sums){input * input, squared_error(input, expected)});
        result->input_noise +=
            squared_error(input, code_value(values, matrix_get(&actual[n->codes], 0, i)));
    }
}

void measure_tile(const tile *part, const mxc_tensor *actual, case_result *result) {
    const graph *g = part->graph;
    if (has_enclosures(g))
        return;
    result->loss_count = 0;
    for (const node *cast = next_cast(g, NULL); cast && result->loss_count < MAX_LOSSES;
         cast = next_cast(g, cast))
        measure_cast(part, cast, actual, result);
    if (is_fake_cast(g->result))
        measure_fake_cast(part, g->result, actual, result);
    if (g->result->primitive == &dequantize_primitive)
        measure_dequantize(part, g->result->codes, actual, result);
}
