/* Which products Hopper's mixed-input kernel takes, and what it copies first. */
#include "kernels/gemm/mixed_plan.h"
#include "tests/unit/unit.h"

enum { ROWS = 40, K = 256 };

static _Alignas(256) char memory[1];

static scaled_matrix operand(mxc_format format, mxc_scaling scaling) {
    const int64_t cols = format == MXC_E2M1 ? K / 2 : K;
    return (scaled_matrix){.data = {memory, format, ROWS, cols, cols, 1}, .scaling = scaling};
}

static mixed_plan plan_of(scaled_matrix a, scaled_matrix b, size_t *workspace_bytes) {
    const gemm_job job = {.a = a, .b = b, .d = {memory, MXC_BF16, ROWS, ROWS, ROWS, 1}, .k = K};
    arena sizes = {NULL, 0};
    const mixed_plan plan = mxc_plan_mixed(&job, NULL, &sizes);
    *workspace_bytes = sizes.used;
    return plan;
}

TEST(no_usual_product_is_left_to_fp64) {
    size_t bytes = 0;
    for (mxc_format b = MXC_E4M3; b <= MXC_E2M1; b++)
        for (mxc_scaling scaling = MXC_UNSCALED; scaling <= MXC_NVFP4; scaling++) {
            if (has_fp32_scales(scaling) ? b > MXC_E5M2 : scaling == MXC_NVFP4 && b != MXC_E2M1)
                continue;
            const scaled_matrix tokens[] = {operand(MXC_BF16, MXC_UNSCALED),
                                            operand(MXC_F16, MXC_UNSCALED), operand(b, scaling)};
            for (int i = 0; i < 3; i++)
                assert_int_not_equal(plan_of(tokens[i], operand(b, scaling), &bytes).form, NO_FORM);
        }
}

TEST(what_16_bits_cannot_hold_is_refused) {
    size_t bytes = 1;
    const scaled_matrix f16 = operand(MXC_F16, MXC_UNSCALED);
    assert_int_equal(plan_of(operand(MXC_F32, MXC_UNSCALED), f16, &bytes).form, NO_FORM);
    assert_int_equal(plan_of(operand(MXC_BF16, MXC_UNSCALED), f16, &bytes).form, NO_FORM);
    assert_int_equal(plan_of(operand(MXC_E4M3, MXC_MX), f16, &bytes).form, NO_FORM);
    assert_int_equal(bytes, 0);
}

TEST(only_what_tma_cannot_read_is_copied) {
    size_t bytes = 1;
    const scaled_matrix bf16 = operand(MXC_BF16, MXC_UNSCALED);
    scaled_matrix weights = operand(MXC_E2M1, MXC_MX);
    plan_of(bf16, weights, &bytes);
    assert_int_equal(bytes, 0);
    assert_int_equal(plan_of(operand(MXC_F16, MXC_UNSCALED), weights, &bytes).planes, 2);
    assert_int_equal(bytes, 2 * ROWS * K * 2);
    weights.data.row_stride++;
    assert_int_equal(plan_of(bf16, weights, &bytes).weights.format, MXC_E2M1);
    assert_int_equal(bytes, ROWS * K / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_usual_product_is_left_to_fp64),
                                       cmocka_unit_test(what_16_bits_cannot_hold_is_refused),
                                       cmocka_unit_test(only_what_tma_cannot_read_is_copied)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
