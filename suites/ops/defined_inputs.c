/* The inputs of a defined operation: generated to suit its steps, or read from a file. */
#include <math.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/fast/grid_code.h"
#include "suites/graph/pieces.h"
#include "suites/ops/attention_inputs.h"
#include "suites/ops/definition_file.h"

static void add_constant(input_terms *terms, double number) {
    if (number != 0 && isfinite(number) && terms->constant_count < MAX_CONSTANTS)
        terms->constants[terms->constant_count++] = fabs(number);
}

static void list_constants(const expression *e, input_terms *terms) {
    add_constant(terms, 1);
    for (const expression_step *s = e->steps; s < e->steps + e->count; s++) {
        for (int i = 0; is_pointwise(s->function) && i < functions[s->function].operands; i++)
            add_constant(terms, e->steps[s->from[i]].number);
        /* Where e^x, and e^2x, leave fp32; and where e^x leaves f16. */
        static const double overflows[] = {88.73, 44.37, 11.09};
        for (int i = 0;
             (s->function == FN_EXP || s->function == FN_SIGMOID || s->function == FN_TANH) &&
             i < COUNT_OF(overflows);
             i++)
            add_constant(terms, overflows[i]);
    }
}

/* It has the first dimension; or is the first input, where none has. */
static bool is_activation(const program *p, int index) {
    int64_t sizes[MAX_VARIABLES];
    memcpy(sizes, p->probe, sizeof sizes);
    tensor_shape *at = program_shapes(p, sizes, &(error){""});
    sizes[0] *= 2;
    tensor_shape *doubled = program_shapes(p, sizes, &(error){""});
    const int step = p->tensors[index].step;
    const bool grows = doubled && doubled[step].count != at[step].count;
    free(at);
    free(doubled);
    return grows || index == 0;
}

/* NaN or extremes in every input would leave no output to judge, so they take turns. */
static pattern_id pattern_of(const tile *part, int index) {
    const program *p = part->graph->program;
    const pattern_id stated = (pattern_id)case_pattern(part->c);
    const uint32_t turn =
        scramble((uint32_t)(part->c->rows + 3 * part->c->cols)) % (2 * (uint32_t)p->input_count);
    const bool has_turn = (int)turn == index || (index == 0 && (int)turn >= p->input_count);
    return narrowest_domain(stated) == DOMAIN_ORDINARY || has_turn ? stated : PATTERN_NORMAL;
}

static uint32_t poison_of(mxc_format format) {
    return grid_code(format, format_has_nan(format) ? NAN : format_largest(format));
}

static void generate(const input_source *source, const tile *part, const tensor_shape *shapes,
                     int index) {
    const program *p = part->graph->program;
    const program_tensor *t = &p->tensors[index];
    const mxc_tensor *matrix = &part->matrix[index];
    const attention_layout layout = attention_layout_of(p, shapes, source->seed);
    if (fill_structure(&layout, index, matrix))
        return;
    const region window = node_window(part->graph, part->graph->tensors[index].holds, part->area);
    const position size = stored_size(&shapes[t->step]);
    input_terms terms = {pattern_of(part, index),
                         case_domain(part->c),
                         source->seed,
                         (uint32_t)index,
                         size.row,
                         size.col,
                         is_activation(p, index),
                         .has_range = t->least != NO_STEP};
    if (terms.has_range) {
        terms.least = shapes[t->least].value;
        terms.most = shapes[t->most].value;
    }
    list_constants(&p->e, &terms);
    terms.role = role_of(&layout, index);
    token *tokens = terms.role ? tokens_of(&layout, terms.role, window) : NULL;
    terms.tokens = tokens;
    fill_input(&terms, window, matrix);
    for (int64_t row = 0; tokens && row < window.rows; row++)
        for (int64_t col = 0; tokens[row].position < 0 && col < window.cols; col++)
            matrix_set_element(matrix, row, col, poison_of(matrix->format));
    free(tokens);
}

bool defined_inputs(input_source *source, const tile *part, error *err) {
    const program *p = part->graph->program;
    int64_t variables[MAX_VARIABLES];
    case_variables(part->c, variables);
    tensor_shape *shapes = program_shapes(p, variables, err);
    bool loaded = shapes != NULL;
    for (int i = 0; loaded && !part->tensors.spec[i].is_output; i++) {
        const tensor_spec *spec = &part->tensors.spec[i];
        if (source->file)
            loaded = tensor_file_read(source->file, tensor_file_find(source->file, spec->name),
                                      spec->window, &part->matrix[i], err);
        else if (i < p->input_count)
            generate(source, part, shapes, i);
        else /* NVFP4's amax, as if calibrated: from 2 to 32 */
            matrix_set(&part->matrix[i], 0, 0,
                       F32_ONE + (1U << 23) +
                           (scramble((uint32_t)(part->c->rows + part->c->cols)) >> 7));
    }
    free(shapes);
    return loaded;
}
