/* The casts to MX and to NVFP4, and the way back. */
#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

quant_type block_type(const test_case *c, bool columnwise) {
    const bool nvfp4 = case_key(c, "levels") != NULL;
    quant_type type = quant_type_of(nvfp4 ? MXC_E2M1 : case_format(c, "fmt"),
                                    nvfp4 ? SCALING_NVFP4 : SCALING_MX, case_layout(c));
    type.columnwise = columnwise;
    type.col_major = columnwise && case_is(c, "order", "col-major");
    type.two_level = has_two_levels(c);
    type.square_blocks = case_is(c, "block", "16x16");
    if (case_is_set(c, "rule"))
        type.rule = (scale_rule)case_number(c, "rule");
    type.convention = case_convention(c);
    return type;
}

static bool takes_amax(const test_case *c) {
    return has_two_levels(c) && !case_is(c, "amax", "computed");
}

bool output_casts(graph *g, const node *x, quant_type type, const node *scalar, error *err) {
    const test_case *c = g->c;
    quant_type columns = type;
    columns.columnwise = true;
    columns.col_major = case_is(c, "order", "col-major");
    if (case_is(c, "fake", "on")) {
        const node *cast = quantize(g, x, has_columnwise(c) ? columns : type, scalar);
        output(g, "y", NULL, dequantize(g, cast, x->type.element, scalar));
        return !case_is(c, "axis", "both") ||
               FAIL(err, "fake=on has one output, so axis is row or col");
    }
    if (!case_is(c, "axis", "col"))
        output(g, "data", "scale", quantize(g, x, type, scalar));
    if (has_columnwise(c))
        output(g, "data_col", "scale_col", quantize(g, x, columns, scalar));
    return true;
}

static bool add_casts(graph *g, const test_case *c, bool stochastic, error *err) {
    const node *x = input(g, "x", unscaled(case_format(c, "in")), "MN");
    const node *tensor_amax = NULL;
    if (takes_amax(c))
        tensor_amax = input_scalar(g, "amax",
                                   case_is_set(c, "amax_in") ? case_format(c, "amax_in") : MXC_F32);
    else if (has_two_levels(c))
        tensor_amax = amax(g, x);
    if (stochastic)
        input_scalar(g, "seed", MXC_INT64);
    quant_type rowwise = block_type(c, false);
    rowwise.stochastic = stochastic;
    const bool built = output_casts(g, x, rowwise, tensor_amax, err);
    if (tensor_amax && !takes_amax(c) && !case_is(c, "fake", "on"))
        output(g, "amax", NULL, tensor_amax);
    return built;
}

static bool build_cast(graph *g, const test_case *c, error *err) {
    return add_casts(g, c, false, err);
}

static bool build_stochastic_cast(graph *g, const test_case *c, error *err) {
    return add_casts(g, c, true, err);
}

static bool build_dequantize(graph *g, const test_case *c, error *err) {
    (void)err;
    const bool columnwise = has_columnwise(c);
    const node *x = input(g, columnwise ? "data_col" : "data", block_type(c, columnwise), "MN");
    input_scales(g, columnwise ? "scale_col" : "scale", x);
    const node *tensor_amax = has_two_levels(c) ? input_scalar(g, "amax", MXC_F32) : NULL;
    output(g, "y", NULL, dequantize(g, x, case_format(c, "out"), tensor_amax));
    return true;
}

#define FMT_KEY {"fmt", "e4m3", .formats = format_is_element}
#define OUT_KEY {"out", "bf16", .formats = format_is_wide}
#define AXIS_KEY(...) {"axis", "row", CHOICES("row", "col", "both"), __VA_ARGS__}
#define COLUMN_ORDER_KEY ORDER_KEY("col-major", .applies = has_columnwise)
#define BLOCK_KEY {"block", "1x16", CHOICES("1x16", "16x16")}
#define AMAX_KEY                                                                                   \
    {"amax", "computed", CHOICES("computed", "given", "low", "high"), .applies = has_two_levels}

const operation cast_operation = {
    .name = "cast",
    .summary = "MX cast: blocks of 32 with E8M0 scales",
    .dimensions = "MN",
    .keys = (const key_spec[]){IN_KEY, FMT_KEY, RULE_KEY("floor", ), AXIS_KEY(), SCALES_KEY(),
                               COLUMN_ORDER_KEY, RELEASED_CONVENTION_KEY, FAKE_KEY,
                               LAST_KEYS("normal", CAST_DATA "pairs elements maxima hashed")},
    .build = build_cast,
    .inputs = cast_inputs,
    .bind_inputs = bind_x,
};

const operation nvfp4_cast_operation = {
    .name = "nvfp4_cast",
    .summary = "NVFP4 cast: E2M1 in blocks of 16 with UE4M3 scales",
    .dimensions = "MN",
    .keys =
        (const key_spec[]){IN_KEY,
                           LEVELS_KEY(),
                           BLOCK_KEY,
                           AMAX_KEY,
                           {"amax_in", "f32", .formats = format_is_wide, .applies = takes_amax,
                            .flags = OMIT_IF_DEFAULT},
                           SCALES_KEY(),
                           RELEASED_CONVENTION_KEY,
                           FAKE_KEY,
                           LAST_KEYS("normal", CAST_DATA "pairs rescaled elements maxima hashed")},
    .build = build_cast,
    .inputs = cast_inputs,
    .bind_inputs = bind_x,
};

const operation stochastic_cast_operation = {
    .name = "stochastic_cast",
    .summary = "row-wise MXFP4 cast with stochastic rounding",
    .dimensions = "MN",
    .keys = (const key_spec[]){IN_KEY,
                               {"fmt", "e2m1", .formats = format_is_element, .only = "e2m1"},
                               RULE_KEY("floor", ),
                               SCALES_KEY(),
                               RELEASED_CONVENTION_KEY,
                               LAST_KEYS("normal", CAST_DATA)},
    .build = build_stochastic_cast,
    .inputs = cast_inputs,
    .bind_inputs = bind_x,
};

const operation stochastic_nvfp4_cast_operation = {
    .name = "stochastic_nvfp4_cast",
    .summary = "NVFP4 cast with stochastic rounding",
    .dimensions = "MN",
    .keys = (const key_spec[]){IN_KEY, LEVELS_KEY(), BLOCK_KEY, AMAX_KEY, SCALES_KEY(),
                               RELEASED_CONVENTION_KEY, LAST_KEYS("normal", CAST_DATA)},
    .build = build_stochastic_cast,
    .inputs = cast_inputs,
    .bind_inputs = bind_x,
};

const operation grouped_cast_operation = {
    .name = "grouped_cast",
    .summary = "row-wise MX cast of each group's rows",
    .dimensions = "MN",
    .keys = (const key_spec[]){IN_KEY, FMT_KEY, RULE_KEY("floor", ), SCALES_KEY(),
                               RELEASED_CONVENTION_KEY, GROUP_KEYS, LAST_KEYS("normal", CAST_DATA)},
    .build = build_cast,
    .inputs = cast_inputs,
};

const operation grouped_nvfp4_cast_operation = {
    .name = "grouped_nvfp4_cast",
    .summary = "NVFP4 cast of each group's rows, under its own amax",
    .dimensions = "MN",
    .keys = (const key_spec[]){IN_KEY, LEVELS_KEY(), AMAX_KEY, SCALES_KEY(),
                               RELEASED_CONVENTION_KEY, GROUP_KEYS, LAST_KEYS("normal", CAST_DATA)},
    .build = build_cast,
    .inputs = cast_inputs,
};

const operation dequantize_operation = {
    .name = "dequantize",
    .summary = "MX codes times their scales, rounded once",
    .dimensions = "MN",
    .keys = (const key_spec[]){FMT_KEY, OUT_KEY, AXIS_KEY(.only = "row col"), SCALES_KEY(),
                               COLUMN_ORDER_KEY, ADDED_CONVENTION_KEY(),
                               LAST_KEYS("bits", "bits codes")},
    .build = build_dequantize,
    .inputs = code_inputs,
};

const operation nvfp4_dequantize_operation = {
    .name = "nvfp4_dequantize",
    .summary = "NVFP4 codes times their block and tensor scales",
    .dimensions = "MN",
    .keys = (const key_spec[]){OUT_KEY, LEVELS_KEY(), SCALES_KEY(), RELEASED_CONVENTION_KEY,
                               LAST_KEYS("bits", "bits codes")},
    .build = build_dequantize,
    .inputs = code_inputs,
};
