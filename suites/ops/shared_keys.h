/* Keys that several operations have. */
#ifndef SUITES_OPS_SHARED_KEYS_H
#define SUITES_OPS_SHARED_KEYS_H

#include "suites/case/accum_bits.h"
#include "suites/case/convention_key.h"
#include "suites/case/model_file.h"
#include "suites/graph/groups.h"
#include "suites/graph/operation.h"

#define IN_KEY {"in", "bf16", .formats = format_is_wide}
#define RULE_KEY(usual, ...) {"rule", (usual), .names = scale_rule_name, __VA_ARGS__}
#define LEVELS_KEY(...) {"levels", "2", CHOICES("1", "2"), __VA_ARGS__}
#define SCALES_KEY(...) {"scales", "plain", .names = layout_name, __VA_ARGS__}
#define ORDER_KEY(usual, ...) {"order", (usual), CHOICES("row-major", "col-major"), __VA_ARGS__}
#define CONVENTION_KEY(...)                                                                        \
    {"convention",                                                                                 \
     "default",                                                                                    \
     .names = convention_name,                                                                     \
     .read = read_convention,                                                                      \
     .others = "or FILE.yaml",                                                                     \
     __VA_ARGS__}
#define RELEASED_CONVENTION_KEY                                                                    \
    CONVENTION_KEY(.samples = "default torchao torchao-cpu transformer-engine",                    \
                   .flags = ALL_IS_SAMPLES)
#define ADDED_CONVENTION_KEY(...) CONVENTION_KEY(.samples = "default", .flags = ADDED, __VA_ARGS__)
#define SWITCH_KEY(name, ...) {(name), "off", CHOICES("off", "on"), __VA_ARGS__}
#define ADDED_SWITCH_KEY(name, ...) SWITCH_KEY(name, .samples = "off", .flags = ADDED, __VA_ARGS__)
#define FAKE_KEY ADDED_SWITCH_KEY("fake", )
#define ACCUM_KEY                                                                                  \
    {"accum",                                                                                      \
     "declared",                                                                                   \
     CHOICES("declared", "exact"),                                                                 \
     .read = read_accum,                                                                           \
     .samples = "declared",                                                                        \
     .others = "or bits13, bits23-bf16x4 and the like, " MODEL_NAMES}

/* The formats that NVIDIA's instructions have. */
#define INSTRUCTION_FORMATS "f32 bf16 f16 e4m3 e5m2 e2m3 e3m2 e2m1"

static inline bool format_is_operand(mxc_format format) {
    return format_is_wide(format) || format_is_element(format);
}

/* Lists of data patterns. */
#define RANDOM_DATA "normal heavy outliers varied bits ones identity "
#define EDGE_DATA "subnormals specials extremes "
#define LONE_DATA "lone-nan lone-inf "
#define CAST_DATA RANDOM_DATA "zeros midpoints boundaries scales " EDGE_DATA LONE_DATA
#define PRODUCT_DATA                                                                               \
    RANDOM_DATA EDGE_DATA                                                                          \
        "one-block one-scale exact cancel single range positive mirrored "                         \
        "nan-in-a nan-in-b inf-in-a inf-in-b nan-in-a-scale nan-in-b-scale scattered full-width"

static inline scale_layout case_layout(const test_case *c) {
    return case_is_set(c, "scales") ? (scale_layout)case_number(c, "scales") : LAYOUT_PLAIN;
}

static inline bool has_two_levels(const test_case *c) {
    return case_is(c, "levels", "2");
}

static inline bool has_columnwise(const test_case *c) {
    return case_is(c, "axis", "col") || case_is(c, "axis", "both");
}

/* MX or NVFP4, with all that the case's keys say about it. */
quant_type block_type(const test_case *c, bool columnwise);

/* The outputs of a cast of x, by the case's axis, order and fake. `type` is the row-wise one. */
bool output_casts(graph *g, const node *x, quant_type type, const node *scalar, error *err);

#endif
