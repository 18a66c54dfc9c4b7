/* A tensor core's own instruction, chained over 128 products. */
#include "reference/fast/chain.h"
#include "suites/data/chain_data.h"
#include "suites/ops/shared_keys.h"

static void defaults(test_case *c) {
    if (!case_is_set(c, "in") && case_number(c, "scale") > SCALING_NONE)
        case_choose(c, "in", case_is(c, "scale", "nvfp4") ? MXC_E2M1 : MXC_E4M3);
}

static bool build(graph *g, const test_case *c, error *err) {
    const quant_type type =
        quant_type_of(case_format(c, "in"), case_number(c, "scale"), LAYOUT_PLAIN);
    const node *a = input_table(g, "a", type, 'M', CHAIN_K);
    const node *b = input_table(g, "b", type, 'N', CHAIN_K);
    input_scales(g, "a_scale", a);
    input_scales(g, "b_scale", b);
    output(g, "d", NULL, mma(g, a, b, input(g, "c", unscaled(MXC_F32), "MN")));
    if (type.scaling == SCALING_NVFP4 && type.element != MXC_E2M1)
        return FAIL(err, "scale=nvfp4 needs in=e2m1");
    if (type.scaling == SCALING_MX && format_is_wide(type.element))
        return FAIL(err, "scale=mx needs a narrow format");
    if (c->rows > MAX_STORED_ELEMENTS / CHAIN_K || c->cols > MAX_STORED_ELEMENTS / CHAIN_K)
        return FAIL(err, "a factor is over the limit of 2^34 elements");
    return true;
}

static bool inputs(input_source *source, const tile *part, error *err) {
    (void)err;
    const chain_matrices matrices = {{tile_matrix(part, "a"), tile_matrix(part, "b")},
                                     {tile_matrix(part, "a_scale"), tile_matrix(part, "b_scale")},
                                     tile_matrix(part, "c")};
    const data_spec data = {
        .pattern = (pattern_id)case_pattern(part->c), .rows = part->c->rows, .cols = part->c->cols};
    fill_chain(&data, source->seed, part->area, &matrices);
    return true;
}

static const key_spec keys[] = {
    {"in", "bf16", .formats = format_is_operand, .only = INSTRUCTION_FORMATS},
    {"scale", "none", .names = scaling_name, .only = "none mx nvfp4"},
    {"accum", "blackwell", .read = read_model_name, .others = MODEL_NAMES},
    LAST_KEYS("steps", "steps edges"),
};

const operation mma_operation = {
    .name = "mma",
    .summary = "a tensor core's instruction, chained over 128 products: d = c + a * b transposed",
    .dimensions = "MN",
    .keys = keys,
    .build = build,
    .inputs = inputs,
    .defaults = defaults,
    .on_request = true,
};
