/* One pass of a linear layer under a recipe: the casts of two of its tensors, and their product. */
#include <stdlib.h>

#include "reference/define/recipe.h"
#include "suites/ops/gemm.h"
#include "suites/ops/inputs.h"
#include "suites/ops/shared_keys.h"

#define DEFAULT_RECIPE "mxfp8_cublas_rceil"

typedef struct pass {
    const char *name;
    const char *inputs[OPERAND_COUNT], *shapes[OPERAND_COUNT];
    const char *result;
    operand_id named_by; /* in a file, each of the three tensors stands for one pass */
} pass;

static const pass passes[] = {
    {"forward", {"x", "w"}, {"MK", "NK"}, "y", OPERAND_A},
    {"dgrad", {"grad", "w"}, {"MK", "KN"}, "dx", OPERAND_B},
    {"wgrad", {"grad", "x"}, {"KM", "KN"}, "dw", OPERAND_A},
    {0},
};

static const char *pass_name(int number) {
    return passes[number].name;
}

static const char *recipe_name(int number) {
    return recipe_at(number) ? recipe_at(number)->name : NULL;
}

static bool is_mx(const test_case *c) {
    return recipe_at(case_number(c, "recipe"))->scale == MXC_E8M0;
}

static void defaults(test_case *c) {
    if (!case_is_set(c, "recipe"))
        case_set(c, "recipe", DEFAULT_RECIPE, &(error){""});
    if (!case_is_set(c, "rule") && is_mx(c))
        case_choose(c, "rule", (int)recipe_at(case_number(c, "recipe"))->rule);
}

static bool build(graph *g, const test_case *c, error *err) {
    const pass *own = &passes[case_number(c, "pass")];
    const recipe *cast = recipe_at(case_number(c, "recipe"));
    const quant_type wide = unscaled(case_format(c, "in"));
    quant_type type =
        quant_type_of(cast->element, is_mx(c) ? SCALING_MX : SCALING_NVFP4, LAYOUT_PLAIN);
    type.rule = cast->rule;
    type.convention = case_convention(c);
    type.two_level = !is_mx(c);

    const node *operands[OPERAND_COUNT];
    const node *maxima[OPERAND_COUNT] = {NULL};
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++)
        operands[which] = input(g, own->inputs[which], wide, own->shapes[which]);
    for (operand_id which = OPERAND_A; type.two_level && which < OPERAND_COUNT; which++)
        maxima[which] = input_scalar(g, which == OPERAND_A ? "a_amax" : "b_amax", MXC_F32);
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++) {
        const node *rows =
            *own->shapes[which] == 'K' ? transpose(g, operands[which]) : operands[which];
        operands[which] = quantize(g, rows, type, maxima[which]);
        output(g, operand_names[which], operand_scale_names[which], operands[which]);
    }
    const node *alpha =
        type.two_level ? tensor_scales(g, maxima[OPERAND_A], maxima[OPERAND_B]) : NULL;
    output(g, own->result, NULL,
           quantize(g, matmul(g, operands[OPERAND_A], operands[OPERAND_B], alpha), wide, NULL));

    if (is_mx(c) && case_number(c, "rule") != (int)cast->rule)
        return FAIL(err, "recipe=%s has rule=%s", cast->name, scale_rule_name(cast->rule));
    return true;
}

/* Settles `in`, which the contract has stated or not. */
static bool bind_type(test_case *c, int stated, const tensor_file *file, int index,
                      input_binding *outcome, error *err) {
    const imported_tensor *tensor = tensor_file_entry(file, index);
    test_case alone = case_of(c->op);
    input_binding as_cast = {0};
    case_choose(&alone, "in", stated);
    bind_x(&alone, file, index, &as_cast, err);
    const bool refused = as_cast.declined || as_cast.outside;
    free(as_cast.declined);
    if (refused)
        return FAIL(err, "tensor '%s' is %s, not f32, bf16, f16 or f64%s", tensor->name,
                    tensor->type_name,
                    tensor->type == IMPORT_BITS16 ? "; in= gives the format of bit patterns" : "");
    also_reads(outcome, index);
    outcome->rounds |= as_cast.rounds;
    case_choose(c, "in", case_number(&alone, "in"));
    return true;
}

static bool bind_pass(test_case *c, const pass *own, const tensor_file *file, int index,
                      input_binding *outcome, error *err) {
    const int stated = case_number(c, "in");
    const imported_tensor *inputs[OPERAND_COUNT];
    int formats[OPERAND_COUNT];
    for (operand_id which = OPERAND_A; which < OPERAND_COUNT; which++) {
        const int found = find_in_layer(file, index, own->inputs[which]);
        if (found < 0)
            return FAIL(err, "tensor '%s' has no '%s' beside it, which pass=%s needs",
                        tensor_file_entry(file, index)->name, own->inputs[which], own->name);
        if (!bind_type(c, stated, file, found, outcome, err))
            return false;
        inputs[which] = tensor_file_entry(file, found);
        formats[which] = case_number(c, "in");
    }
    const imported_tensor *a = inputs[OPERAND_A];
    const imported_tensor *b = inputs[OPERAND_B];
    if (formats[OPERAND_A] != formats[OPERAND_B])
        return FAIL(err, "tensors '%s' and '%s' differ in type; in= says which to round both to",
                    a->name, b->name);
    const bool a_by_k = *own->shapes[OPERAND_A] == 'K';
    const bool b_by_k = *own->shapes[OPERAND_B] == 'K';
    const int64_t size[] = {a_by_k ? a->cols : a->rows, b_by_k ? b->cols : b->rows,
                            a_by_k ? a->rows : a->cols};
    outcome->is_case = c->shape_kind == SHAPE_UNSET || memcmp(c->size, size, sizeof size) == 0;
    memcpy(c->size, size, sizeof size);
    return check_extent(b, b->name, b_by_k ? c->k : c->cols, b_by_k ? c->cols : c->k, c, err);
}

static bool bind_layer(test_case *c, const tensor_file *file, int index, input_binding *outcome,
                       error *err) {
    const char *name = tensor_file_entry(file, index)->name;
    for (const pass *own = passes; own->name; own++) {
        if (strcmp(name + layer_length(name), own->inputs[own->named_by]) != 0)
            continue;
        if (case_is_set(c, "pass") && !case_is(c, "pass", own->name))
            return true;
        case_choose(c, "pass", (int)(own - passes));
        return bind_pass(c, own, file, index, outcome, err);
    }
    outcome->outside = "tensors that are no layer's x, w or grad, under linear";
    return true;
}

static const key_spec keys[] = {
    IN_KEY,
    {"recipe", DEFAULT_RECIPE, .names = recipe_name},
    {"pass", "forward", .names = pass_name, .flags = SWEPT},
    RULE_KEY("rceil", .only = "floor rceil", .applies = is_mx),
    ADDED_CONVENTION_KEY(),
    ACCUM_KEY,
    LAST_KEYS("normal", CAST_DATA " positive"),
};

const operation linear_operation = {
    .name = "linear",
    .summary = "a pass of a linear layer: two casts, and their product of shape=MxNxK",
    .dimensions = "MNK",
    .keys = keys,
    .build = build,
    .inputs = cast_inputs,
    .bind_inputs = bind_layer,
    .defaults = defaults,
};
