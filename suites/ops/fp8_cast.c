/* The cast to FP8 with fp32 scales, and the way back. */
#include <inttypes.h>

#include "common/size_class.h"
#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

static bool has_groups(const test_case *c) {
    return case_is(c, "scale", "vec128") || case_is(c, "scale", "block128");
}

static bool has_one_scale(const test_case *c) {
    return case_is(c, "scale", "scalar");
}

static quant_type type_of(const test_case *c) {
    const bool is_static = case_is(c, "static", "on");
    quant_type type = quant_type_of(
        case_format(c, "fmt"), is_static ? SCALING_NONE : case_number(c, "scale"), LAYOUT_PLAIN);
    type.has_given_scale = is_static;
    type.power_of_two = case_is(c, "pow2", "on") && !is_static;
    type.convention = case_convention(c);
    if (has_groups(c))
        type.group = case_number(c, "group");
    if (type.scaling == SCALING_BLOCK128)
        type.row_shift = exponent_of((double)type.group);
    return type;
}

/* A tile has to hold whole blocks. */
static bool check_blocks(const graph *g, const quant_type *type, error *err) {
    enum { LONGEST_ROW = 1 << 19 };
    const test_case *c = g->c;
    if (type->scaling == SCALING_BLOCK128 &&
        (!is_power_of_two(type->group) || type->group > TILE_STEP))
        return FAIL(err, "square blocks have a side that is a power of two up to 128, not %" PRId64,
                    type->group);
    if (g->whole_rows && has_columnwise(c))
        return FAIL(err, "axis=%s needs scale=scalar, or a group that divides 256",
                    case_value(c, "axis"));
    if (g->whole_rows && c->cols > LONGEST_ROW)
        return FAIL(err, "with scale=outer, or a group that does not divide 256, a row is over the "
                         "limit of 2^19 elements");
    return true;
}

static bool build_cast(graph *g, const test_case *c, error *err) {
    const node *x = input(g, "x", unscaled(case_format(c, "in")), "MN");
    const quant_type type = type_of(c);
    const node *scalar = NULL;
    if (type.has_given_scale)
        scalar = input_scalar(g, "scale", MXC_F32);
    else if (has_one_scale(c))
        scalar = amax(g, x);
    return output_casts(g, x, type, scalar, err) && check_blocks(g, &type, err);
}

static bool build_dequantize(graph *g, const test_case *c, error *err) {
    const node *x = input(g, "data", type_of(c), "MN");
    input_scales(g, "scale", x);
    output(g, "y", NULL, dequantize(g, x, case_format(c, "out"), NULL));
    return check_blocks(g, &x->type, err);
}

#define TYPE_KEYS                                                                                  \
    {"fmt",                                                                                        \
     "e4m3",                                                                                       \
     .formats = format_is_element,                                                                 \
     .only = "e4m3 e5m2 e4m3fnuz e5m2fnuz",                                                        \
     .samples = "e4m3 e5m2",                                                                       \
     .flags = ALL_IS_SAMPLES},                                                                     \
        {"scale", "vec128", .names = scaling_name, .only = "scalar outer vec128 block128"}, {      \
        "group", "128", .read = read_integer, .others = "or from 2 to 16384", .least = 2,          \
            .most = 16384, .samples = "128", .applies = has_groups, .flags = ADDED                 \
    }

static const key_spec cast_keys[] = {
    IN_KEY,
    TYPE_KEYS,
    SWITCH_KEY("pow2", ),
    ADDED_SWITCH_KEY("static", .applies = has_one_scale),
    {"axis", "row", CHOICES("row", "col", "both"), .samples = "row", .flags = ADDED},
    ORDER_KEY("col-major", .applies = has_columnwise, .samples = "col-major", .flags = ADDED),
    ADDED_CONVENTION_KEY(),
    FAKE_KEY,
    LAST_KEYS("normal", CAST_DATA),
};

const operation fp8_cast_operation = {
    .name = "fp8_cast",
    .summary = "FP8 cast with fp32 scales for the tensor, each row, or groups and blocks",
    .dimensions = "MN",
    .keys = cast_keys,
    .build = build_cast,
    .inputs = cast_inputs,
    .bind_inputs = bind_x,
};

const operation fp8_dequantize_operation = {
    .name = "fp8_dequantize",
    .summary = "FP8 codes times their fp32 scales",
    .dimensions = "MN",
    .keys = (const key_spec[]){TYPE_KEYS,
                               {"out", "bf16", .formats = format_is_wide},
                               ADDED_CONVENTION_KEY(),
                               LAST_KEYS("bits", "bits codes")},
    .build = build_dequantize,
    .inputs = code_inputs,
};
