#include "suites/graph/tile.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/graph/pieces.h"

enum { TILE_ELEMENTS = 1 << 22 };

/* A flat tile may not be too wide, since blocked scales pad it to 128 rows. */
region usual_tile_shape(region area) {
    enum { USUAL_COLS = 1 << 13, MAX_COLS = 1 << 19 };
    const int64_t fitting = TILE_ELEMENTS / area.rows / LAYOUT_STEP * LAYOUT_STEP;
    const int64_t cols =
        min64(max64(fitting, USUAL_COLS), min64(MAX_COLS, next_multiple(area.cols, TILE_STEP)));
    return (region){0, 0, next_multiple(TILE_ELEMENTS / cols, LAYOUT_STEP), cols};
}

/* Square where it can be, since each tile makes its rows of a and of b again. */
static region product_tile_shape(const graph *g, region area) {
    enum { OPERAND_ELEMENTS = 1 << 24, USUAL_SIDE = 1 << 11 };
    const int64_t most_rows = max64(OPERAND_ELEMENTS / max64(g->c->k, 1), TILE_STEP);
    const int64_t width = max64(min64(area.cols, USUAL_SIDE), TILE_STEP);
    const int64_t rows = min64(most_rows, TILE_ELEMENTS / width) / TILE_STEP * TILE_STEP;
    const int64_t height = max64(min64(area.rows, rows), TILE_STEP);
    const int64_t step = max64(g->col_step, TILE_STEP);
    return (region){0, 0, rows, max64(min64(most_rows, TILE_ELEMENTS / height) / step, 1) * step};
}

static region tile_shape(const graph *g, region area) {
    if (g->program)
        return program_tile_shape(g, area);
    if (g->multiplies)
        return product_tile_shape(g, area);
    const region usual = usual_tile_shape(area);
    return g->whole_rows && usual.cols < area.cols ? (region){0, 0, TILE_STEP, area.cols} : usual;
}

/* An empty case has one tile, since it can still have a scalar output. */
int64_t case_tile_count(const graph *g, region area) {
    if (area.rows == 0 || area.cols == 0)
        return 1;
    const region shape = tile_shape(g, area);
    return ceil_div(area.rows, shape.rows) * ceil_div(area.cols, shape.cols);
}

region case_tile_area(const graph *g, region area, int64_t index) {
    if (area.rows == 0 || area.cols == 0)
        return area;
    const region shape = tile_shape(g, area);
    region part =
        tile_at(&(mxc_tensor){.rows = area.rows, .cols = area.cols}, shape.rows, shape.cols, index);
    part.row += area.row;
    part.col += area.col;
    return part;
}

void source_close(input_source *source) {
    for (int i = 0; i < COUNT_OF(source->generators); i++)
        generator_close(&source->generators[i]);
}

int tile_find(const tile *part, const char *name) {
    for (int i = 0; i < part->tensors.count; i++)
        if (strcmp(part->tensors.spec[i].name, name) == 0)
            return i;
    return -1;
}

const mxc_tensor *tile_matrix(const tile *part, const char *name) {
    const int index = tile_find(part, name);
    return index < 0 ? NULL : &part->matrix[index];
}

char *describe_code(mxc_format format, uint32_t code) {
    const double value = format_to_double(format, code);
    const int digits = format_bits(format) / 4;
    if (isnan(value))
        return text_format("0x%0*" PRIx32 " (NaN)", digits, code);
    if (format == MXC_E8M0)
        return text_format("0x%02" PRIx32 " (2^%d)", code, (int)code - 127);
    return text_format("0x%0*" PRIx32 " (%.9g)", digits, code, value);
}

uint32_t tensor_element(const tensor_spec *spec, const mxc_tensor *matrix, int64_t row,
                        int64_t col) {
    if (!spec->pairs_down)
        return matrix_element(matrix, row, col);
    const mxc_tensor by_column = matrix_transposed(matrix);
    return matrix_element(&by_column, col, row);
}

char *describe_place(const tile *part, int tensor, int64_t row, int64_t col) {
    const tensor_spec *spec = &part->tensors.spec[tensor];
    const int per_unit = format_per_unit(spec->format);
    const tensor_spec *whole = &part->whole->spec[tensor];
    const int64_t matrix = whole->batch.rank ? part->group : 0;
    const int64_t first_row =
        spec->window.row - matrix * whole->window.rows / batch_count(&whole->batch);
    row += first_row * (spec->pairs_down ? per_unit : 1);
    col += spec->window.col * (spec->pairs_down ? 1 : per_unit);
    int64_t indices[MAX_BATCH_RANK];
    batch_indices(&whole->batch, matrix, indices);
    char *text = text_format("%s[", spec->name);
    for (int i = 0; i < whole->batch.rank; i++)
        text_append(&text, "%" PRId64 ",", indices[i]);
    if (spec->flat)
        text_append(&text, "%" PRId64 "]", row * whole->window.cols + col);
    else
        text_append(&text, "%" PRId64 ",%" PRId64 "]", row, col);
    return text;
}

char *describe_element(const tile *part, int tensor, int64_t row, int64_t col) {
    const tensor_spec *spec = &part->tensors.spec[tensor];
    char *text = describe_place(part, tensor, row, col);
    char *code = describe_code(spec->format, tensor_element(spec, &part->matrix[tensor], row, col));
    text_append(&text, " = %s", code);
    free(code);
    return text;
}
