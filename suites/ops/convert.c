/* One conversion instruction on each element. */
#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

static void defaults(test_case *c) {
    if (!case_is_set(c, "out") && case_is_set(c, "in") && !format_is_wide(case_format(c, "in")))
        case_choose(c, "out", case_is(c, "in", "e8m0") ? MXC_BF16 : MXC_F16);
}

static bool build(graph *g, const test_case *c, error *err) {
    const mxc_format in = case_format(c, "in");
    const mxc_format out = case_format(c, "out");
    quant_type type = unscaled(in);
    type.convention = case_convention(c);
    const node *x = input(g, "x", type, "MN");
    output(g, "y", NULL, convert(g, x, out, case_is(c, "rule", "ceil")));
    needs_multiple(g, 'N', 2);
    if (in == out || !(format_is_wide(in) || format_is_wide(out)))
        return FAIL(err, "in and out must differ, and one must be f32, bf16 or f16");
    if (c->cols % 2)
        return FAIL(err, "instructions convert pairs, so a row's length must be even");
    return true;
}

static bool makes_scales(const test_case *c) {
    return case_is(c, "out", "e8m0");
}

static bool is_real(mxc_format format) {
    return !format_is_integer(format);
}

static const key_spec keys[] = {
    {"in", "f32", .formats = is_real, .only = INSTRUCTION_FORMATS " e8m0"},
    {"out", "e4m3", .formats = is_real, .only = INSTRUCTION_FORMATS " e8m0"},
    RULE_KEY("ceil", .only = "floor ceil", .applies = makes_scales),
    ADDED_CONVENTION_KEY(),
    LAST_KEYS("every", "bits every"),
};

const operation convert_operation = {
    .name = "convert",
    .summary = "one conversion instruction on each element, with no scale",
    .dimensions = "MN",
    .keys = keys,
    .build = build,
    .inputs = code_inputs,
    .defaults = defaults,
};
