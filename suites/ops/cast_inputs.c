/* The inputs of casts, transforms and conversions. */
#include <math.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/define/formula.h"
#include "reference/fast/bulk.h"
#include "suites/graph/primitive.h"
#include "suites/ops/inputs.h"

bool load_wide(const wide_input *x, region window, const mxc_tensor *matrix, error *err) {
    if (x->file)
        return tensor_file_read(x->file, x->index, window, matrix, err);
    if (x->block) {
        for (int64_t i = 0; i < window.rows * window.cols; i++) {
            const position at = {i / window.cols, i % window.cols};
            const int64_t along = x->block->columnwise ? window.row + at.row : window.col + at.col;
            matrix_set(matrix, at.row, at.col, x->block->codes[along % x->block->count]);
        }
    } else if (x->operand) {
        operand_part rows = *x->operand;
        rows.window = window;
        operand_fill_wide(&rows, x->seed, matrix);
    } else {
        generator_fill(x->generator, window, matrix);
    }
    confine_wide(x->block ? DOMAIN_FULL : x->domain, matrix);
    return true;
}

/* The recipe takes its amax after the transform, from finite values that are bf16. */
static uint32_t transformed_amax(const mxc_tensor *x, const node *transform, uint32_t so_far) {
    const int length = (int)transform->cols.size;
    const double *values = format_values(x->format);
    double *matrix = xcalloc((size_t)length * (size_t)length, sizeof *matrix);
    for (int i = 0; i < length * length; i++)
        matrix[i] = transform->element((uint32_t)transform->parameter, i / length, i % length);
    double largest = 0;
#pragma omp parallel for reduction(max : largest) if (x->rows * x->cols > PARALLEL_ELEMENTS)
    for (int64_t first = 0; first < x->rows * x->cols; first += length)
        for (int output = 0; output < length; output++) {
            double sum = 0;
            for (int i = 0; i < length; i++)
                sum +=
                    matrix[output * length + i] * code_value(values, matrix_get(x, 0, first + i));
            largest = isfinite(sum) ? greater(fabs(sum), largest) : largest;
        }
    free(matrix);
    return (uint32_t)max64(format_from_double(MXC_BF16, largest, SATURATE) << 16, so_far);
}

bool find_amax(const wide_input *x, uint32_t limit, const node *transform, uint32_t *largest,
               error *err) {
    const mxc_tensor whole = {.rows = x->rows, .cols = x->cols};
    *largest = 0;
    if (x->rows == 0 || x->cols == 0)
        return true;
    region shape = usual_tile_shape((region){0, 0, x->rows, x->cols});
    /* An operand's patterns are made a whole row at a time. */
    if (x->operand)
        shape = (region){0, 0, max64(shape.rows * shape.cols / x->cols, 1), x->cols};
    bool loaded = true;
    for (int64_t i = 0; loaded && i < tile_count(&whole, shape.rows, shape.cols); i++) {
        const region window = tile_at(&whole, shape.rows, shape.cols, i);
        mxc_tensor values = matrix_new(x->format, window.rows, window.cols);
        loaded = load_wide(x, window, &values, err);
        *largest = transform ? transformed_amax(&values, transform, *largest)
                             : bulk_amax(&values, limit, *largest);
        matrix_free(&values);
    }
    return loaded;
}

/* A calibrated amax is rarely the true one: too low saturates scales, too high shrinks them. */
static uint32_t stated_amax(const test_case *c, uint32_t true_amax) {
    const bool low = case_is(c, "amax", "low");
    if (!low && !case_is(c, "amax", "high"))
        return true_amax;
    const formula_variables variables = {.G = true_amax};
    const uint32_t stated = formula_evaluate(low ? "G*(3/10)" : "G*5", &variables);
    return stated == F32_INFINITY && true_amax < F32_INFINITY ? F32_LARGEST : stated;
}

/* Calibrated a little too low, so that the largest elements saturate. */
static uint32_t given_scale(const quant_type *type, uint32_t true_amax) {
    const formula_variables variables = {.G = true_amax, .element = type->element};
    return true_amax ? formula_evaluate("max((G/M)*0.75,0x1p-126)", &variables) : F32_ONE;
}

static void store_scalar(const mxc_tensor *scalar, uint32_t bits) {
    const overflow_mode overflow = bits < F32_INFINITY ? SATURATE : OVERFLOW_TO_INF;
    matrix_set(scalar, 0, 0,
               scalar->format == MXC_F32
                   ? bits
                   : format_from_double(scalar->format, f32_from_bits(bits), overflow));
}

/*
 * Data is generated with the cast's blocks along its rows, even for an input that is stored
 * transposed.
 */
static bool fill_wide(const wide_input *x, const tile *part, const node *stored, const node *made,
                      error *err) {
    const region window = node_window(part->graph, made, part->area);
    const mxc_tensor *matrix = &part->matrix[stored->codes];
    if (made == stored)
        return load_wide(x, window, matrix, err);
    mxc_tensor rows = matrix_new(x->format, window.rows, window.cols);
    const bool loaded = load_wide(x, window, &rows, err);
    const mxc_tensor transposed = matrix_transposed(&rows);
    matrix_copy(matrix, &transposed);
    matrix_free(&rows);
    return loaded;
}

/* One wide input, and the maximum that its cast takes. */
static bool load_cast_input(input_source *source, const tile *part, int which, error *err) {
    const graph *g = part->graph;
    const node *stored = g->tensors[which].holds;
    const node *cast = cast_of_input(g, stored);
    const node *made = cast && !source->file ? cast->from[0] : stored;
    const region whole = node_window(g, made, (region){0, 0, part->c->rows, part->c->cols});
    wide_input x = {stored->type.element,
                    whole.rows,
                    whole.cols,
                    source->file,
                    source->index,
                    source->block,
                    .generator = &source->generators[which],
                    .domain = case_domain(part->c)};
    if (source->file && g->multiplies)
        x.index = find_in_layer(source->file, source->index, g->tensors[which].name);
    if (!source->prepared && !x.file && !x.block) {
        const data_spec data = input_data(g, part->c, stored);
        source->generators[which] = generator_open(&data, source->seed, (uint32_t)which);
    }
    const node *scaled = cast ? cast : g->result;
    const node *maximum = scaled->from[1];
    const quantizer q = quantizer_of(&scaled->type, 0);
    if (maximum && !source->prepared &&
        !find_amax(&x, scaled->type.has_given_scale ? F32_LARGEST : quantizer_amax_limit(&q),
                   cast ? NULL : g->matmul->from[1], &source->tensor_amax[which], err))
        return false;
    if (maximum && maximum->primitive == &input_primitive)
        store_scalar(&part->matrix[maximum->codes],
                     scaled->type.has_given_scale
                         ? given_scale(&scaled->type, source->tensor_amax[which])
                         : stated_amax(part->c, source->tensor_amax[which]));
    return fill_wide(&x, part, stored, made, err);
}

bool cast_inputs(input_source *source, const tile *part, error *err) {
    for (int which = 0; which < (part->graph->multiplies ? OPERAND_COUNT : 1); which++)
        if (!load_cast_input(source, part, which, err))
            return false;
    source->prepared = true;
    const mxc_tensor *seed = tile_matrix(part, "seed");
    if (seed)
        matrix_set_unit(seed, 0, (source->seed + 1) * 0x9E3779B97F4A7C15U >> 1);
    return true;
}

/* A narrow code comes in both halves of a pair, since each row starts one further on. */
static void fill_in_turn(const tile *part) {
    const mxc_tensor *x = part->matrix;
    const region area = part->area;
    const bool is_wide = format_is_wide(x->format);
    const uint32_t mask = x->format == MXC_E8M0 ? UINT8_MAX : 2 * format_sign_bit(x->format) - 1;
#pragma omp parallel for if (area.rows * area.cols > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < area.rows; row++) {
        const int64_t first = (area.row + row) * (part->c->cols + !is_wide) + area.col;
        for (int64_t col = 0; col < area.cols; col++)
            matrix_set_element(x, row, col, (uint32_t)(first + col) & mask);
    }
}

static void confine_input(const tile *part) {
    const graph *g = part->graph;
    const node *x = g->nodes;
    const quant_view view = node_view(part, x, part->matrix);
    if (x->role == ROLE_SCALES)
        return;
    if (x->scales != NOT_STORED)
        confine_scales(case_domain(part->c), &part->matrix[x->scales]);
    if (format_is_wide(x->type.element))
        confine_wide(case_domain(part->c), &view.codes);
    else
        confine_codes(
            case_domain(part->c), &view,
            x->type.two_level ? f32_from_bits(node_scalar(part, g->result->from[1])) / 2688 : 1);
}

/* Random bits would nearly always overflow or vanish, so most keep only their fraction. */
static void temper_scales(const mxc_tensor *scales) {
    for (int64_t i = 0; i < scales->rows * scales->cols; i++) {
        const uint32_t bits = scramble(matrix_get(scales, 0, i));
        matrix_set(scales, 0, i,
                   bits >> 28 ? (bits & 0x07FFFFFFU) + (112U << 23) : scramble(bits) >> 1);
    }
}

/* The padding of blocked scales is left random, so a kernel that uses it fails. */
bool code_inputs(input_source *source, const tile *part, error *err) {
    (void)err;
    const graph *g = part->graph;
    if (case_pattern(part->c) == PATTERN_EVERY) {
        fill_in_turn(part);
        confine_input(part);
        return true;
    }
    for (int i = 0; !g->tensors[i].is_output; i++) {
        const tensor_spec *spec = &part->tensors.spec[i];
        const data_spec data = {.pattern = (pattern_id)case_pattern(part->c),
                                .format = spec->format};
        generator made = generator_open(&data, source->seed, (uint32_t)i);
        if (g->tensors[i].holds->role == ROLE_SCALAR) /* an amax between 2^-8 and 2^8 */
            matrix_set(&part->matrix[i], 0, 0,
                       F32_ONE - (8U << 23) + (generator_hash(&made, 1, 0, 0) >> 5));
        else
            generator_fill(&made, spec->window, &part->matrix[i]);
        generator_close(&made);
        if (spec->is_scale && spec->format == MXC_F32)
            temper_scales(&part->matrix[i]);
    }
    const quant_view view = node_view(part, g->nodes, part->matrix);
    if (view.cols % format_per_unit(view.codes.format))
        for (int64_t row = 0; row < view.rows; row++)
            matrix_set(&view.codes, row, view.codes.cols - 1,
                       matrix_element(&view.codes, row, view.cols - 1));
    confine_input(part);
    return true;
}
