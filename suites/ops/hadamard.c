/* The random Hadamard transform of each 16 elements of a row, alone or with an NVFP4 cast. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/hadamard.h"
#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

static bool is_cast(const test_case *c) {
    return !format_is_wide(case_format(c, "out"));
}

static bool build(graph *g, const test_case *c, error *err) {
    const mxc_format in = case_format(c, "in");
    const node *x = input(g, "x", unscaled(in), "MN");
    const node *tensor_amax = has_two_levels(c) ? input_scalar(g, "amax", MXC_F32) : NULL;
    const node *transform =
        constant(g, in, HADAMARD_POINTS, hadamard_coefficient, (uint32_t)case_number(c, "signs"));
    const node *y = matmul(g, split_rows(g, x, HADAMARD_POINTS), transform, NULL);
    if (is_cast(c))
        output(g, "data", "scale",
               quantize(g, round_to(g, y, MXC_BF16), block_type(c, false), tensor_amax));
    else
        output(g, "y", NULL, quantize(g, y, unscaled(case_format(c, "out")), NULL));
    if (c->cols % HADAMARD_POINTS)
        return FAIL(err, "a row of %" PRId64 " elements is not a multiple of %d", c->cols,
                    HADAMARD_POINTS);
    return true;
}

static bool bind_rows(test_case *c, const tensor_file *file, int index, input_binding *outcome,
                      error *err) {
    const bool bound = bind_x(c, file, index, outcome, err);
    if (c->cols % HADAMARD_POINTS && !outcome->declined)
        outcome->declined = text_copy("the tensor's rows are not a multiple of 16 long");
    c->cols = next_multiple(c->cols, HADAMARD_POINTS);
    return bound;
}

static bool read_mask(const key_spec *k, const char *text, key_value *value, error *err) {
    char *end = NULL;
    const unsigned long mask = strtoul(text, &end, 16);
    if (strncasecmp(text, "0x", 2) != 0 || *end || mask > UINT16_MAX)
        return FAIL(err, "%s is a mask from 0x0000 to 0xffff, not '%s'", k->name, text);
    *value = (key_value){text_intern(text_format("0x%04lx", mask)), (int64_t)mask};
    return true;
}

static const key_spec keys[] = {
    IN_KEY,
    {"out", "bf16", .formats = format_is_operand, .only = "f32 bf16 f16 e2m1"},
    LEVELS_KEY(.applies = is_cast),
    {"signs", "0xd7e8", .read = read_mask, .others = "or any 16-bit mask",
     .samples = "0xd7e8 0x1b35"},
    SCALES_KEY(.applies = is_cast),
    ADDED_CONVENTION_KEY(.applies = is_cast),
    ACCUM_KEY,
    LAST_KEYS("normal", RANDOM_DATA "zeros " EDGE_DATA LONE_DATA),
};

const operation hadamard_operation = {
    .name = "hadamard",
    .summary = "16-point random Hadamard transform along rows; out=e2m1 adds the NVFP4 cast",
    .dimensions = "MN",
    .keys = keys,
    .build = build,
    .inputs = cast_inputs,
    .bind_inputs = bind_rows,
};
