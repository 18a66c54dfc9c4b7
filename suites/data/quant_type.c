#include "suites/data/quant_type.h"

#include "common/util.h"
#include "reference/fast/bulk.h"

static const struct {
    const char *name;
    mxc_format format;
    int row_shift, col_shift;
} scalings[] = {
    [SCALING_NONE] = {"none", MXC_F32, WHOLE_SHIFT, WHOLE_SHIFT},
    [SCALING_SCALAR] = {"scalar", MXC_F32, WHOLE_SHIFT, WHOLE_SHIFT},
    [SCALING_OUTER] = {"outer", MXC_F32, 0, WHOLE_SHIFT},
    [SCALING_VEC128] = {"vec128", MXC_F32, 0, 7},
    [SCALING_BLOCK128] = {"block128", MXC_F32, 7, 7},
    [SCALING_MX] = {"mx", MXC_E8M0, 0, 5},
    [SCALING_NVFP4] = {"nvfp4", MXC_UE4M3, 0, 4},
};

const char *scaling_name(int id) {
    return id < COUNT_OF(scalings) ? scalings[id].name : NULL;
}

quant_type quant_type_of(mxc_format element, int scaling, scale_layout layout) {
    const scaling_id id = scaling < 0 ? SCALING_NONE : (scaling_id)scaling;
    return (quant_type){.element = element,
                        .scaling = id,
                        .scale = scalings[id].format,
                        .row_shift = scalings[id].row_shift,
                        .col_shift = scalings[id].col_shift,
                        .layout = scalings[id].format == MXC_F32 ? LAYOUT_PLAIN : layout,
                        .rule = RULE_RCEIL,
                        .convention = CONVENTION_DEFAULT};
}

static region oriented(const quant_type *type, region area) {
    return type->columnwise ? (region){area.col, area.row, area.cols, area.rows} : area;
}

static int64_t covering(int64_t count, int shift) {
    return shift == WHOLE_SHIFT ? 1 : ceil_div(count, (int64_t)1 << shift);
}

region scale_window(const quant_type *type, region elements) {
    if (type->group)
        return (region){elements.row >> type->row_shift, elements.col / type->group,
                        covering(elements.rows, type->row_shift),
                        ceil_div(elements.cols, type->group)};
    return (region){elements.row >> type->row_shift, elements.col >> type->col_shift,
                    covering(elements.rows, type->row_shift),
                    covering(elements.cols, type->col_shift)};
}

tensor_spec codes_spec(const quant_type *type, const char *name, region elements) {
    const int per_unit = format_per_unit(type->element);
    region units = oriented(type, elements);
    units.col /= per_unit;
    units.cols = ceil_div(units.cols, per_unit);
    return (tensor_spec){.name = name,
                         .format = type->element,
                         .window = oriented(type, units),
                         .col_major = type->col_major,
                         .pairs_down = type->columnwise};
}

tensor_spec scales_spec(const quant_type *type, const char *name, region elements) {
    const region plain = scale_window(type, oriented(type, elements));
    return (tensor_spec){.name = name,
                         .format = type->scale,
                         .window = type->layout ? blocked_region(type->layout, plain)
                                                : oriented(type, plain),
                         .is_scale = true,
                         .flat = type->layout || type->scaling == SCALING_SCALAR};
}

static quantizer plain_quantizer(const quant_type *type, uint32_t tensor_amax) {
    if (type->scaling == SCALING_NONE)
        return rounding_quantizer(type->element, type->convention);
    if (type->scaling == SCALING_MX)
        return mx_quantizer(type->element, type->rule, type->convention);
    if (type->scaling != SCALING_NVFP4)
        return fp8_quantizer(type->element, scales_change_along_rows(type), type->convention);
    return nvfp4_quantizer(type->two_level ? &tensor_amax : NULL,
                           type->square_blocks ? MXC_NVFP4_BLOCK : 1, type->convention);
}

quantizer quantizer_of(const quant_type *type, uint32_t tensor_amax) {
    quantizer q = plain_quantizer(type, tensor_amax);
    q.power_of_two = type->power_of_two;
    q.input = q.rules->depends_on_input ? type->input : MXC_F32;
    return q;
}

quant_view view_open(const quant_type *type, position size, const mxc_tensor *codes,
                     const mxc_tensor *scales) {
    const position own = orient(type, size);
    quant_view view = {.type = type, .rows = own.row, .cols = own.col};
    view.codes = type->columnwise ? matrix_transposed(codes) : *codes;
    if (scales)
        view.scales = type->columnwise && !type->layout ? matrix_transposed(scales) : *scales;
    return view;
}

mxc_tensor view_plain_scales(const quant_view *view) {
    const region size = scale_window(view->type, (region){0, 0, view->rows, view->cols});
    const mxc_tensor plain = matrix_new(view->type->scale, size.rows, size.cols);
    if (view->type->layout)
        layout_unswizzle(view->type->layout, &view->scales, &plain);
    else if (view->type->scaling != SCALING_NONE)
        matrix_copy(&plain, &view->scales);
    return plain;
}

void view_store_scales(const quant_view *view, const mxc_tensor *plain) {
    if (view->type->layout)
        layout_swizzle(view->type->layout, plain, &view->scales);
    else if (view->type->scaling != SCALING_NONE)
        matrix_copy(&view->scales, plain);
}

void quantize_plain(const quant_type *type, uint32_t scalar, const mxc_tensor *x,
                    const mxc_tensor *codes, const mxc_tensor *plain_scales) {
    const quantizer q = quantizer_of(type, scalar);
    if (type->scaling == SCALING_NONE)
        bulk_encode(&q, type->has_given_scale ? scalar : F32_ONE, x, codes);
    else if (has_byte_scales(type))
        bulk_cast(&q, x, codes, plain_scales);
    else
        bulk_fp8_cast(&q, block_shape(type), type->scaling == SCALING_SCALAR ? &scalar : NULL, x,
                      codes, plain_scales);
}

void dequantize_plain(const quant_type *type, uint32_t scalar, const mxc_tensor *codes,
                      const mxc_tensor *plain_scales, const mxc_tensor *x) {
    const quantizer q = quantizer_of(type, scalar);
    const mxc_tensor given = {&scalar, MXC_F32, 1, 1, 1, 1};
    if (has_byte_scales(type))
        bulk_dequantize(&q, codes, plain_scales, x);
    else
        bulk_fp8_dequantize(&q, block_shape(type), codes,
                            type->has_given_scale ? &given : plain_scales, x);
}

operand view_operand(const quant_view *view) {
    if (view->type->scaling == SCALING_NONE)
        return operand_open(&view->codes, view->cols, NULL, 0, 0);
    mxc_tensor plain = view_plain_scales(view);
    const operand x = operand_open(&view->codes, view->cols, &plain, view->type->row_shift,
                                   view->type->col_shift);
    matrix_free(&plain);
    return x;
}
