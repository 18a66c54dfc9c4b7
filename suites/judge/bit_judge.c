#include "suites/judge/bit_judge.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reference/define/format.h"
#include "suites/graph/primitive.h"

const uint8_t output_poisons[LAUNCHES] = {0xA5, 0x5A};

typedef struct judged_output {
    const tile *part;
    int tensor;
    const tensor_spec *spec;
    const mxc_tensor *expected, *actual[LAUNCHES];
    output_errors *errors;
    region whole; /* the tensor's, in the case */
} judged_output;

static bool is_acceptable(const judged_output *j, int64_t row, int64_t col, uint32_t expected,
                          uint32_t actual, bool written) {
    const mxc_format format = j->spec->format;
    if (actual == expected || (format_is_nan(format, expected) && format_is_nan(format, actual)))
        return true;
    const double scale = scale_of_code(j->part, j->tensor, (position){row, col});
    /* Every code means the same under a NaN scale, and every finite one under zero. */
    return isnan(scale) || (scale == 0 && written && isfinite(format_to_double(format, actual)));
}

static int64_t distance(mxc_format format, uint32_t expected, uint32_t actual) {
    if (format_is_nan(format, expected) || format_is_nan(format, actual))
        return -1;
    return llabs(format_ordinal(format, expected) - format_ordinal(format, actual));
}

static const char *hint_for(const judged_output *j, int64_t row, int64_t col) {
    if (is_unwritten(j->actual[0], j->actual[1], row, col))
        return "never written";
    if (matrix_get(j->actual[0], row, col) != matrix_get(j->actual[1], row, col))
        return "differs between two launches";
    return NULL;
}

static void widen_span(wrong_span *span, int64_t index, int64_t size) {
    span->first = span->lanes && span->first < index ? span->first : index;
    span->last = span->last > index ? span->last : index;
    span->size = size;
    span->lanes |= 1U << index % 32;
}

static char *explain(const judged_output *j, int64_t row, int64_t col) {
    char *text = explain_output(j->part, j->tensor, (position){row, col});
    if (j->part->graph->counts)
        text_append(&text, "; in group %d, which has %" PRId64 " rows", j->part->group,
                    j->part->c->rows);
    return text;
}

static void record(const judged_output *j, int64_t row, int64_t col, uint32_t expected,
                   uint32_t actual, const char *hint) {
    output_errors *errors = j->errors;
    const int down = j->spec->pairs_down ? format_per_unit(j->spec->format) : 1;
    const int across = j->spec->pairs_down ? 1 : format_per_unit(j->spec->format);
    widen_span(&errors->rows, row + down * j->spec->window.row, down * j->whole.rows);
    widen_span(&errors->cols, col + across * j->spec->window.col, across * j->whole.cols);
    errors->map[(row + down * j->spec->window.row) / map_cell_size(&errors->rows)] |=
        1U << (col + across * j->spec->window.col) / map_cell_size(&errors->cols);
    errors->is_unstable |= hint != NULL;
    errors->has_wrong_padding |= is_padding(j->part, j->tensor, (position){row, col});
    errors->ulps[0]--;
    errors->ulps[error_bin(distance(j->spec->format, expected, actual))]++;
    if (errors->mismatch_count < MISMATCHES_KEPT)
        errors->mismatches[errors->mismatch_count++] = (mismatch){
            describe_place(j->part, j->tensor, row, col), explain(j, row, col),
            describe_code(j->spec->format, expected), describe_code(j->spec->format, actual), hint};
}

static void judge_unit(const judged_output *j, int64_t unit_row, int64_t unit_col) {
    const int elements = format_per_unit(j->spec->format);
    const bool written = !is_unwritten(j->actual[0], j->actual[1], unit_row, unit_col);
    bool only_second_is_wrong = false;
    for (int i = 0; i < elements; i++) {
        const int64_t row = j->spec->pairs_down ? unit_row * elements + i : unit_row;
        const int64_t col = j->spec->pairs_down ? unit_col : unit_col * elements + i;
        const uint32_t expected = tensor_element(j->spec, j->expected, row, col);
        for (int launch = 0; launch < LAUNCHES; launch++) {
            const uint32_t actual = tensor_element(j->spec, j->actual[launch], row, col);
            if (is_acceptable(j, row, col, expected, actual, written))
                continue;
            record(j, row, col, expected, actual, hint_for(j, unit_row, unit_col));
            only_second_is_wrong = only_second_is_wrong || launch == 1;
            break;
        }
    }
    if (only_second_is_wrong)
        matrix_set(j->actual[0], unit_row, unit_col, matrix_get(j->actual[1], unit_row, unit_col));
}

void judge_output(const tile *part, int tensor, const mxc_tensor *first, const mxc_tensor *second,
                  output_errors *errors) {
    const judged_output j = {part,
                             tensor,
                             &part->tensors.spec[tensor],
                             &part->matrix[tensor],
                             {first, second},
                             errors,
                             part->whole->spec[tensor].window};
    const bool packed = format_per_unit(j.spec->format) > 1;
    const region elements =
        packed ? node_window(part->graph, part->graph->tensors[tensor].holds, part->area)
               : j.spec->window;
    errors->ulps[0] += elements.rows * elements.cols;
    if (matrix_equal(j.expected, first) && matrix_equal(j.expected, second))
        return;
    for (int64_t row = 0; row < j.expected->rows; row++)
        for (int64_t col = 0; col < j.expected->cols; col++) {
            const uint32_t expected = matrix_get(j.expected, row, col);
            if (matrix_get(first, row, col) != expected || matrix_get(second, row, col) != expected)
                judge_unit(&j, row, col);
        }
    /* Wrong padding nibbles are counted, though right ones are not. */
    if (errors->ulps[0] < 0)
        errors->ulps[0] = 0;
}
