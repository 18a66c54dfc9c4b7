/* A tile's operands: written directly, or cast from wide data, generated or from a file. */
#include "common/util.h"
#include "reference/define/formula.h"
#include "suites/graph/primitive.h"
#include "suites/ops/gemm.h"
#include "suites/ops/inputs.h"

static int place_in_file(const input_source *source, operand_id which) {
    return source->file ? operand_in_file(source, which) : -1;
}

static bool starts_as_codes(const input_source *source, const operand_part *f) {
    const int index = place_in_file(source, f->which);
    if (index < 0)
        return is_written_directly(f->product->pattern);
    return tensor_file_entry(source->file, index)->type == IMPORT_BYTES;
}

static wide_input wide_operand(const input_source *source, const operand_part *f) {
    wide_input x = {f->type->element,
                    operand_row_count(f),
                    f->product->k,
                    .index = place_in_file(source, f->which),
                    .operand = f,
                    .seed = source->seed,
                    .domain = f->product->domain};
    x.file = x.index < 0 ? NULL : source->file;
    if (!format_is_wide(x.format))
        x.format = x.file ? import_wide_format(tensor_file_entry(x.file, x.index)->type) : MXC_BF16;
    return x;
}

static bool cast_operand(input_source *source, const operand_part *f, error *err) {
    const wide_input x = wide_operand(source, f);
    uint32_t *tensor_amax = &source->tensor_amax[f->which];
    if (format_is_wide(f->type->element))
        return load_wide(&x, f->window, &f->codes, err);
    const bool needs_amax = f->type->scaling == SCALING_SCALAR || f->type->two_level;
    if (needs_amax && !source->prepared && !find_amax(&x, F32_LARGEST, NULL, tensor_amax, err))
        return false;
    mxc_tensor values = matrix_new(x.format, f->window.rows, f->window.cols);
    const bool loaded = load_wide(&x, f->window, &values, err);
    quantize_plain(f->type, *tensor_amax, &values, &f->codes, &f->scales);
    matrix_free(&values);
    return loaded;
}

/* NVFP4's codes and block scales are ordinary as they are, and alpha is the product's. */
static void confine_operand(const operand_part *f) {
    quant_type plain = *f->type;
    plain.layout = LAYOUT_PLAIN;
    const quant_view view = {&plain, f->window.rows, f->window.cols, f->codes, f->scales};
    if (format_is_wide(plain.element))
        confine_wide(f->product->domain, &f->codes);
    else
        confine_codes(f->product->domain, &view, 1);
}

static bool fill_operand(input_source *source, const operand_part *f, error *err) {
    const bool generated = place_in_file(source, f->which) < 0;
    if (starts_as_codes(source, f) && !generated)
        return read_operand(source, f, err);
    if (starts_as_codes(source, f)) {
        operand_write(f, source->seed);
        confine_operand(f);
        return true;
    }
    const bool loaded = cast_operand(source, f, err);
    if (generated) {
        operand_plant_specials(f, source->seed);
        confine_operand(f);
    }
    return loaded;
}

/* Rows that only pad the layout get NaN, which must not reach the result. */
static void poison_padding(const quant_view *view, const mxc_tensor *plain) {
    const scale_layout layout = view->type->layout;
    for (int64_t row = plain->rows; layout && row < view->scales.rows * layout_tile(layout).row;
         row++)
        for (int64_t block = 0; block < plain->cols; block++) {
            const position at = blocked_position(layout, row, block);
            matrix_set(&view->scales, at.row, at.col, format_nan_code(plain->format));
        }
}

/* It is made with dense rows along K and plain scales, and then stored as its type says. */
static bool load_operand(input_source *source, const tile *part, const product_data *product,
                         operand_id which, error *err) {
    const quant_view view = node_view(part, part->graph->matmul->from[which], part->matrix);
    const region window = {which == OPERAND_A ? part->area.row : part->area.col, 0, view.rows,
                           view.cols};
    const region blocks = scale_window(view.type, window);
    operand_part f = {product, which, view.type, window, .codes = view.codes};
    if (view.type->columnwise)
        f.codes = matrix_new(view.codes.format, view.codes.rows, view.codes.cols);
    if (view.type->scaling != SCALING_NONE)
        f.scales = matrix_new(view.type->scale, blocks.rows, blocks.cols);
    const bool filled = fill_operand(source, &f, err);
    view_store_scales(&view, &f.scales);
    poison_padding(&view, &f.scales);
    matrix_free(&f.scales);
    if (view.type->columnwise) {
        matrix_copy(&view.codes, &f.codes);
        matrix_free(&f.codes);
    }
    return filled;
}

/*
 * The product of what the file states, and of the tensor scale of each operand that is cast here.
 */
static bool load_alpha(const input_source *source, int data, const mxc_tensor *alpha, error *err) {
    const int stated = named_input(source, "alpha");
    matrix_set(alpha, 0, 0, operand_alpha(data));
    if (stated >= 0 && !tensor_file_read(source->file, stated, (region){0, 0, 1, 1}, alpha, err))
        return false;
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++) {
        const formula_variables variables = {.s = matrix_get(alpha, 0, 0),
                                             .G = source->tensor_amax[which]};
        if (variables.G)
            matrix_set(alpha, 0, 0, formula_evaluate("s*(G/2688)", &variables));
    }
    return true;
}

/* The first row's stands for all. Powers of two keep exact sums exact. */
static void vary_alphas(const input_source *source, const tile *part, const mxc_tensor *alphas) {
    const double alpha = f32_from_bits(matrix_get(alphas, 0, 0));
    const uint32_t salt = hashed_salt(source->seed);
    for (int64_t row = 0; row < alphas->rows; row++) {
        const int halvings = source->file ? 0 : (int)(hash_at(salt, part->area.row + row, 0) % 3);
        matrix_set(alphas, row, 0,
                   format_from_double(MXC_F32, ldexp(alpha, -halvings), OVERFLOW_TO_INF));
    }
}

bool product_inputs(input_source *source, const tile *part, const quant_type *out, error *err) {
    const test_case *c = part->c;
    const node *const *from = part->graph->matmul->from;
    const product_data product = {
        case_pattern(c), c->rows, c->cols, c->k, {&from[0]->type, &from[1]->type}, out,
        case_domain(c)};
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++)
        if (!load_operand(source, part, &product, which, err))
            return false;
    source->prepared = true;
    const mxc_tensor *alpha = from[2] ? &part->matrix[from[2]->codes] : NULL;
    if (!alpha || alpha->rows == 0)
        return true;
    const bool loaded = load_alpha(source, product.pattern, alpha, err);
    if (from[2]->role != ROLE_SCALAR)
        vary_alphas(source, part, alpha);
    return loaded;
}

bool gemm_inputs(input_source *source, const tile *part, error *err) {
    return product_inputs(source, part, &part->graph->result->type, err);
}
