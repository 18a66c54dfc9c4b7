/* d = a * b transposed, for every format and kind of scale. */
#include "suites/ops/gemm.h"

#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

const char *const operand_names[OPERAND_COUNT] = {"a", "b"};
const char *const operand_scale_names[OPERAND_COUNT] = {"a_scale", "b_scale"};

quant_type operand_type(const test_case *c, operand_id which) {
    const mxc_format format = case_format(c, operand_names[which]);
    const int scaling = case_number(c, "scale");
    if (format_is_wide(format))
        return unscaled(format);
    quant_type type = quant_type_of(
        format, scaling == SCALING_BLOCK128 && which == OPERAND_A ? SCALING_VEC128 : scaling,
        case_layout(c));
    type.two_level = has_two_levels(c);
    type.power_of_two = case_is(c, "pow2", "on");
    return type;
}

static void defaults(test_case *c) {
    const int usual = case_is(c, "scale", "nvfp4") ? MXC_E2M1 : MXC_E4M3;
    if (!case_is_set(c, "a"))
        case_choose(c, "a", case_number(c, "b"));
    if (!case_is_set(c, "a"))
        case_choose(c, "a", case_number(c, "scale") > SCALING_NONE ? usual : MXC_BF16);
    if (!case_is_set(c, "b"))
        case_choose(c, "b", case_number(c, "a"));
}

static bool has_wide_operands(const test_case *c, int count) {
    return format_is_wide(case_format(c, "a")) + format_is_wide(case_format(c, "b")) == count;
}

static bool check_operand(const test_case *c, const quant_type *type, const char *name,
                          error *err) {
    const char *format = format_of(type->element)->name;
    if (type->scaling == SCALING_NVFP4 && type->element != MXC_E2M1)
        return FAIL(err, "%s is %s, but scale=nvfp4 needs e2m1", name, format);
    if (type->scaling != SCALING_NONE && !has_byte_scales(type) &&
        format_sign_bit(type->element) != 0x80)
        return FAIL(err, "%s is %s, but scale=%s needs an 8-bit format", name, format,
                    case_value(c, "scale"));
    return true;
}

static bool check_types(const test_case *c, const quant_type *a, const quant_type *b,
                        const quant_type *d, error *err) {
    const char *out = case_value(c, "out");
    if (d->scaling == SCALING_NVFP4 && d->element != MXC_E2M1)
        return FAIL(err, "d is %s, but out_scale=nvfp4 needs e2m1", out);
    if (case_is(c, "out_scale", "none") && d->element != MXC_E4M3 && d->element != MXC_E5M2)
        return FAIL(err, "d is %s, but out_scale=none needs e4m3 or e5m2", out);
    if (has_wide_operands(c, 2) && !case_is(c, "scale", "none"))
        return FAIL(err, "a and b are both wide, so scale=%s has nothing to scale",
                    case_value(c, "scale"));
    return check_operand(c, a, "a", err) && check_operand(c, b, "b", err);
}

static bool build(graph *g, const test_case *c, error *err) {
    const node *a = input(g, "a", operand_type(c, OPERAND_A), "MK");
    const node *b = input(g, "b", operand_type(c, OPERAND_B), "NK");
    input_scales(g, "a_scale", a);
    input_scales(g, "b_scale", b);
    const node *alpha = NULL;
    if (case_is(c, "alpha", "row"))
        alpha = input_table(g, "alpha", unscaled(MXC_F32), 'M', 1);
    else if (has_two_levels(c))
        alpha = input_scalar(g, "alpha", MXC_F32);
    quant_type d =
        quant_type_of(case_format(c, "out"), case_number(c, "out_scale"), case_layout(c));
    if (case_is_set(c, "rule"))
        d.rule = (scale_rule)case_number(c, "rule");
    d.convention = case_convention(c);
    output(g, "d", "d_scale", quantize(g, matmul(g, a, b, alpha), d, NULL));
    return check_types(c, &a->type, &b->type, &d, err);
}

static bool has_narrow_result(const test_case *c) {
    return !format_is_wide(case_format(c, "out"));
}

static bool has_mx_result(const test_case *c) {
    return case_is(c, "out_scale", "mx");
}

static bool is_nvfp4(const test_case *c) {
    return case_is(c, "scale", "nvfp4");
}

static bool has_block_operands(const test_case *c) {
    return case_is(c, "scale", "mx") || is_nvfp4(c);
}

static bool has_any_blocks(const test_case *c) {
    return has_block_operands(c) || case_number(c, "out_scale") > SCALING_NONE;
}

static bool can_skip_promotion(const test_case *c) {
    return has_wide_operands(c, 0) && !has_block_operands(c);
}

static bool has_scaled_tokens(const test_case *c) {
    return has_two_levels(c) && !format_is_wide(case_format(c, "a"));
}

static bool has_fp32_scales(const test_case *c) {
    return case_number(c, "scale") > SCALING_NONE && !has_block_operands(c);
}

static bool has_scaled_result(const test_case *c) {
    return case_number(c, "out_scale") > SCALING_NONE;
}

#define GEMM_KEYS                                                                                  \
    {"a", "bf16", .formats = format_is_operand}, {"b", "bf16", .formats = format_is_operand},      \
        {"out", "f32", .formats = format_is_operand, .only = INSTRUCTION_FORMATS},                 \
        {"scale", "none", .names = scaling_name},                                                  \
        {"out_scale", "mx", .names = scaling_name, .only = "none mx nvfp4",                        \
         .applies = has_narrow_result},                                                            \
        RULE_KEY("rceil", .applies = has_mx_result), LEVELS_KEY(.applies = is_nvfp4),              \
        SCALES_KEY(.applies = has_any_blocks), SWITCH_KEY("fast", .applies = can_skip_promotion),  \
        SWITCH_KEY("pow2", .applies = has_fp32_scales, .samples = "off", .flags = NARROWS),        \
        ADDED_CONVENTION_KEY(.applies = has_scaled_result), ACCUM_KEY

const operation gemm_operation = {
    .name = "gemm",
    .summary = "d (MxN) = a (MxK) times b (NxK) transposed; shape=MxNxK",
    .dimensions = "MNK",
    .keys = (const key_spec[]){GEMM_KEYS,
                               {"alpha", "scalar", CHOICES("scalar", "row"), .samples = "scalar",
                                .applies = has_scaled_tokens, .flags = ADDED},
                               LAST_KEYS("normal", PRODUCT_DATA)},
    .build = build,
    .inputs = gemm_inputs,
    .bind_inputs = gemm_bind,
    .defaults = defaults,
};

const operation grouped_gemm_operation = {
    .name = "grouped_gemm",
    .summary = "each group's rows of a times its own b; shape=MxNxK, with M over all groups",
    .dimensions = "MNK",
    .keys = (const key_spec[]){GEMM_KEYS, GROUP_KEYS, LAST_KEYS("normal", PRODUCT_DATA)},
    .build = build,
    .inputs = gemm_inputs,
    .defaults = defaults,
};
