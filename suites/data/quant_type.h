/* How a matrix is stored: its element format, its scales, and how both are made and laid out. */
#ifndef SUITES_DATA_QUANT_TYPE_H
#define SUITES_DATA_QUANT_TYPE_H

#include "common/tensor_spec.h"
#include "reference/define/layout.h"
#include "reference/define/quantizer.h"
#include "reference/fast/operand.h"

typedef enum scaling_id {
    SCALING_NONE,
    SCALING_SCALAR,
    SCALING_OUTER,
    SCALING_VEC128,
    SCALING_BLOCK128,
    SCALING_MX,
    SCALING_NVFP4
} scaling_id;

/* NULL past the last. */
const char *scaling_name(int id);

/* Rows and columns below are those of a matrix whose blocks run along its rows. */
typedef struct quant_type {
    mxc_format element;
    scaling_id scaling;
    mxc_format scale;
    int row_shift, col_shift; /* a scale covers 2^row_shift by 2^col_shift elements */
    int64_t group;            /* or that many along a row, unless it is 0 */
    scale_layout layout;
    bool columnwise; /* the matrix is stored transposed, so its blocks run down columns */
    bool col_major;  /* its codes' order in a kernel's memory */
    /* The rest say how a cast chooses scales and rounds. */
    scale_rule rule;
    convention_id convention;
    mxc_format input; /* the wide format on the other side of a cast */
    bool two_level, square_blocks, power_of_two, stochastic;
    bool has_given_scale; /* one for all, which is not stored with the codes */
} quant_type;

/* With the usual recipe. A negative `scaling` means none, and fp32 scales are never tiled. */
quant_type quant_type_of(mxc_format element, int scaling, scale_layout layout);

static inline quant_type unscaled(mxc_format element) {
    return quant_type_of(element, SCALING_NONE, LAYOUT_PLAIN);
}

static inline bool has_byte_scales(const quant_type *type) {
    return type->scale != MXC_F32;
}

static inline bool scales_change_along_rows(const quant_type *type) {
    return type->col_shift != WHOLE_SHIFT;
}

/* The elements that a cast takes one maximum over. */
static inline position block_shape(const quant_type *type) {
    return (position){type->square_blocks ? MXC_NVFP4_BLOCK : (int64_t)1 << type->row_shift,
                      type->group ? type->group : (int64_t)1 << type->col_shift};
}

/* Between the stored matrix's (row, column) and the view's, in either direction. */
static inline position orient(const quant_type *type, position at) {
    return type->columnwise ? (position){at.col, at.row} : at;
}

/* The part of each tensor that holds a window of the stored matrix's elements. */
tensor_spec codes_spec(const quant_type *type, const char *name, region elements);
tensor_spec scales_spec(const quant_type *type, const char *name, region elements);

/* The plain scales of a window of the view. */
region scale_window(const quant_type *type, region elements);

/* `tensor_amax` counts only with two levels. */
quantizer quantizer_of(const quant_type *type, uint32_t tensor_amax);

/* Codes and scales, transposed if need be so that blocks run along rows. */
typedef struct quant_view {
    const quant_type *type;
    int64_t rows, cols;       /* in elements */
    mxc_tensor codes, scales; /* tiled scales are as they are stored */
} quant_view;

/* `scales` is NULL if there are none, and `size` is the stored matrix's. */
quant_view view_open(const quant_type *type, position size, const mxc_tensor *codes,
                     const mxc_tensor *scales);

/* Where in `scales` the scale of an element is. */
static inline position view_scale_position(const quant_view *view, int64_t row, int64_t col) {
    const quant_type *type = view->type;
    const position plain = {row >> type->row_shift,
                            type->group ? col / type->group : col >> type->col_shift};
    return type->layout ? blocked_position(type->layout, plain.row, plain.col) : plain;
}

static inline uint32_t view_scale(const quant_view *view, int64_t row, int64_t col) {
    const position at = view_scale_position(view, row, col);
    return matrix_get(&view->scales, at.row, at.col);
}

/* A plain copy of the scales, for the caller to free. */
mxc_tensor view_plain_scales(const quant_view *view);
void view_store_scales(const quant_view *view, const mxc_tensor *plain);

/* Between x and its codes with plain scales. `scalar` is the tensor's amax, or a given scale. */
void quantize_plain(const quant_type *type, uint32_t scalar, const mxc_tensor *x,
                    const mxc_tensor *codes, const mxc_tensor *plain_scales);
void dequantize_plain(const quant_type *type, uint32_t scalar, const mxc_tensor *codes,
                      const mxc_tensor *plain_scales, const mxc_tensor *x);

/* As an operand of a product, for the caller to close. */
operand view_operand(const quant_view *view);

#endif
