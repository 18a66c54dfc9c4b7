/* Every record of a format, convention or recipe, against what the rest of the reference assumes.
 */
#include "common/util.h"
#include "mxcheck/recipes.h"
#include "reference/define/formula.h"
#include "reference/define/hadamard.h"
#include "reference/define/layout.h"
#include "reference/define/recipe.h"
#include "reference/fast/bulk.h"
#include "reference/fast/sums.h"
#include "tests/unit/unit.h"

TEST(each_format_has_its_own_name_and_fits_its_storage) {
    for (mxc_format format = 0; (int)format < format_count(); format++) {
        mxc_format named = MXC_F32;
        assert_true(format_by_name(format_of(format)->name, &named));
        assert_int_equal(named, format);
        assert_true(format_code_bits(format) <= format_bits(format));
        assert_int_equal(format_bits(format) * format_per_unit(format), 8 * mxc_unit_bytes(format));
    }
}

static void assert_tables_hold(quantizer q) {
    error err;
    if (!tables_can_hold(&q, &err))
        fail_msg("%s", err.text);
}

TEST(the_tables_hold_every_element_format_under_every_convention) {
    static const uint32_t amaxes[] = {1, 0x04000001, 0x4123ABCD, F32_LARGEST, F32_INFINITY};
    for (convention_id id = 0; convention_name(id); id++) {
        EACH_ELEMENT_FORMAT (format) {
            for (scale_rule rule = 0; scale_rule_name(rule); rule++)
                assert_tables_hold(mx_quantizer(format, rule, id));
        }
        assert_tables_hold(nvfp4_quantizer(NULL, 1, id));
        for (section_id section = 0; section < SECTION_COUNT; section++)
            assert_true(check_section(convention_of(id), section, &(error){""}));
        for (int i = 0; i < COUNT_OF(amaxes); i++)
            assert_tables_hold(nvfp4_quantizer(&amaxes[i], 1, id));
    }
    error err;
    const quantizer too_wide = mx_quantizer(MXC_BF16, RULE_FLOOR, CONVENTION_DEFAULT);
    assert_false(tables_can_hold(&too_wide, &err));
}

TEST(every_element_format_can_be_cast_to_and_multiplied) {
    enum { ROWS = 3, COLS = 45 };
    float values[ROWS * COLS];
    for (int i = 0; i < ROWS * COLS; i++)
        values[i] = ldexpf((float)(i * 37 % 101 - 50), i / 20);
    const mxc_tensor x = {values, MXC_F32, ROWS, COLS, COLS, 1};
    EACH_ELEMENT_FORMAT (format) {
        const quantizer q = mx_quantizer(format, RULE_RCEIL, CONVENTION_DEFAULT);
        mxc_tensor codes = matrix_new(format, ROWS, ceil_div(COLS, format_per_unit(format)));
        mxc_tensor scales = matrix_new(q.scale, ROWS, ceil_div(COLS, q.block_length));
        bulk_cast(&q, &x, &codes, &scales);
        operand a = operand_open(&codes, COLS, &scales, 0, __builtin_ctz(MXC_MX_BLOCK));
        product_sums sums = sums_compute(&a, &a, NULL);
        for (int i = 0; i < ROWS * ROWS; i++)
            assert_true(sums_agree_with_definition(&sums, i / ROWS, i % ROWS));
        assert_true(sums.exact[0] > 0);
        sums_free(&sums);
        operand_close(&a);
        matrix_free(&codes);
        matrix_free(&scales);
    }
}

TEST(names_end_after_the_last) {
    assert_string_equal(convention_name(CONVENTION_TORCHAO_CPU), "torchao-cpu");
    assert_non_null(convention_name((convention_id)(convention_count() - 1)));
    assert_null(convention_name((convention_id)convention_count()));
    assert_string_equal(scale_rule_name(RULE_RCEIL), "rceil");
    assert_null(scale_rule_name(RULE_COUNT));
    assert_string_equal(layout_name(LAYOUT_128X4), "blocked");
    assert_null(layout_name(LAYOUT_COUNT));
}

TEST(malformed_formulas_are_refused) {
    static const char *const wrong[] = {"",    "a*", "(a",     "a)",     "a M",     "a/G",
                                        "a/x", "-a", "max(a)", "T(a,a)", "sqrt(a)", "aM"};
    error err;
    for (int i = 0; i < COUNT_OF(wrong); i++)
        assert_false(formula_check(wrong[i], "a", &err));
    assert_true(formula_check("max(a+1,1e-10)/M-0x1p-9", "a", &err));

    char deep[1000] = {0};
    memset(deep, '(', sizeof deep - 1);
    assert_false(formula_check(deep, "a", &err));
    assert_non_null(strstr(err.text, "over the limit"));

    convention rules = *convention_of(CONVENTION_DEFAULT);
    assert_false(convention_set(&rules, "nvfp4.element", "x*(1/a)", &err));
    assert_non_null(strstr(err.text, "nvfp4.element: '(1/a)' goes wrong at 'a)'"));
    assert_false(convention_set(&rules, "nvfp4.element", "x/s*S", &err));
}

TEST(each_function_of_a_formula_has_its_value) {
    static const struct {
        const char *formula;
        float value;
    } table[] = {{"max(a,1)", 1.75F},
                 {"min(a,1)", 1},
                 {"finite(1/0,a)", 1.75F},
                 {"finite(a,1)", 1.75F},
                 {"bits(a,1)", 2},
                 {"bits(1.25,1)", 1.5F},
                 {"ceil(a)", 2},
                 {"floor(a)", 1},
                 {"ceil2(a*3)", 8},
                 {"ceil2(4)", 4},
                 {"floor2(a*3)", 4},
                 {"exp2(log2(8))", 8},
                 {"bf16(1.001)", 1},
                 {"f16(1.001)", 1 + 0x1p-10F},
                 {"T(1.001)", 1 + 0x1p-10F},
                 {"M", 6},
                 {"L", 65504},
                 {"E", 0x1p-10F},
                 {"F", 0x1.FFFFFEp127F},
                 {"1e-10", 1e-10F}};
    const formula_variables v = {.a = f32_bits(1.75F), .element = MXC_E2M1, .input = MXC_F16};
    for (int i = 0; i < COUNT_OF(table); i++)
        assert_int_equal(formula_evaluate(table[i].formula, &v), f32_bits(table[i].value));
}

TEST(nvfp4_tables_outlast_those_of_other_tensors) {
    uint32_t amax = F32_ONE;
    const quantizer first = nvfp4_quantizer(&amax, 1, CONVENTION_DEFAULT);
    const cast_tables *held = tables_for(&first);
    static cast_tables copy;
    copy = *held;
    for (int i = 1; i < 2 * NVFP4_TABLES_KEPT; i++) {
        amax += 0x12345;
        const quantizer other = nvfp4_quantizer(&amax, 1, CONVENTION_DEFAULT);
        assert_int_equal(lookup_scale(tables_for(&other), F32_ONE),
                         quantizer_scale(&other, F32_ONE));
        assert_memory_equal(held->first_amax, copy.first_amax, sizeof copy.first_amax);
        if (i == NVFP4_TABLES_KEPT - 1 || i == NVFP4_TABLES_KEPT + 1)
            assert_ptr_equal(tables_for(&first), held);
    }
}

TEST(the_kernel_library_has_the_same_recipes) {
    int index = 0;
    for (; recipe_at(index); index++) {
        const recipe *own = recipe_at(index);
        const mxc_recipe *library = mxc_recipe_at(index);
        assert_non_null(library);
        assert_string_equal(library->name, own->name);
        assert_int_equal(library->format, own->element);
        assert_int_equal(library->rule ? MXC_E8M0 : MXC_UE4M3, own->scale);
        if (library->rule)
            assert_string_equal(library->rule, scale_rule_name(own->rule));
    }
    assert_null(mxc_recipe_at(index));
    assert_int_equal(nvfp4_alpha(f32_bits(3.3F), f32_bits(1e5F)),
                     f32_bits((3.3F / 2688) * (1e5F / 2688)));
}

TEST(the_hadamard_matrix_is_orthonormal) {
    for (int i = 0; i < HADAMARD_POINTS * HADAMARD_POINTS; i++) {
        const int first = i / HADAMARD_POINTS;
        const int second = i % HADAMARD_POINTS;
        double product = 0;
        for (int input = 0; input < HADAMARD_POINTS; input++)
            product += hadamard_coefficient(0xA5C3, first, input) *
                       hadamard_coefficient(0xA5C3, second, input);
        assert_true(product == (first == second));
        assert_true(hadamard_coefficient(1U << first, 0, second) ==
                    (first == second ? -0.25 : 0.25));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_has_its_own_name_and_fits_its_storage),
        cmocka_unit_test(the_tables_hold_every_element_format_under_every_convention),
        cmocka_unit_test(the_kernel_library_has_the_same_recipes),
        cmocka_unit_test(the_hadamard_matrix_is_orthonormal),
        cmocka_unit_test(every_element_format_can_be_cast_to_and_multiplied),
        cmocka_unit_test(names_end_after_the_last),
        cmocka_unit_test(each_function_of_a_formula_has_its_value),
        cmocka_unit_test(malformed_formulas_are_refused),
        cmocka_unit_test(nvfp4_tables_outlast_those_of_other_tensors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
