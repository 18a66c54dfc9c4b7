/* A projection, RoPE on the last 64 features of each head, and MXFP8 casts along both axes. */
#include <inttypes.h>

#include "reference/define/rope.h"
#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

static quant_type mxfp8(const test_case *c, bool columnwise) {
    quant_type type = quant_type_of(MXC_E4M3, SCALING_MX, LAYOUT_PLAIN);
    type.columnwise = columnwise;
    type.convention = case_convention(c);
    return type;
}

static bool build(graph *g, const test_case *c, error *err) {
    quant_type type = case_is(c, "in", "mxfp8") ? quant_type_of(MXC_E4M3, SCALING_MX, LAYOUT_PLAIN)
                                                : unscaled(MXC_BF16);
    const node *x = input(g, "x", type, "MK");
    type.columnwise = case_is(c, "w", "in_out");
    const node *w = input(g, "w", type, type.columnwise ? "KN" : "NK");
    const node *cosines = input_table(g, "cos", unscaled(MXC_BF16), 'M', ROTARY_WIDTH);
    const node *sines = input_table(g, "sin", unscaled(MXC_BF16), 'M', ROTARY_WIDTH);
    input_scales(g, "x_scale", x);
    input_scales(g, "w_scale", w);

    const node *y =
        round_to(g, matmul(g, x, w, NULL), case_is(c, "round", "none") ? MXC_F32 : MXC_BF16);
    y = rope(g, y, cosines, sines);
    output(g, "data", "scale", quantize(g, y, mxfp8(c, false), NULL));
    output(g, "data_col", "scale_col", quantize(g, y, mxfp8(c, true), NULL));
    /* The production size is 2^37 products, and the model is what pins every bit of it. */
    g->fully_modelled = 0x1p38;
    needs_multiple(g, 'K', MXC_MX_BLOCK);

    if (c->cols % HEAD_WIDTH != 0)
        return FAIL(err,
                    "N = %" PRId64
                    " is not a whole number of heads; the shape is TOKENSx(192*HEADS)xK",
                    c->cols);
    if (c->k == 0 || c->k % MXC_MX_BLOCK != 0)
        return FAIL(err, "K = %" PRId64 " is not a positive multiple of 32", c->k);
    return true;
}

static bool has_generated_data(const test_case *c) {
    return !c->tensor;
}

static const key_spec keys[] = {
    {"in", "bf16", CHOICES("bf16", "mxfp8")},
    {"w", "out_in", CHOICES("out_in", "in_out")},
    {"round", "bf16", CHOICES("bf16", "none")},
    {"tables", "yarn", CHOICES("yarn", "random"), .applies = has_generated_data, .flags = SWEPT},
    ADDED_CONVENTION_KEY(),
    ACCUM_KEY,
    LAST_KEYS("normal", PRODUCT_DATA),
};

const operation proj_rope_operation = {
    .name = "proj_rope",
    .summary = "projection, RoPE and both MXFP8 casts; shape=TOKENSxNxK, with N = 192 * heads",
    .dimensions = "MNK",
    .keys = keys,
    .build = build,
    .inputs = proj_rope_inputs,
    .bind_inputs = proj_rope_bind,
};
