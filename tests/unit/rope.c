/* RoPE's arithmetic against MPFR, its intervals against the values in them, and bad arguments. */
#include "reference/enclose/rope.h"

#include "common/util.h"
#include "mxcheck/proj_rope.h"
#include "suites/data/exhaustive.h"
#include "tests/unit/unit.h"

/* Any finite fp32 value; most are near 1, so that their products meet. */
static double random_value(uint32_t index) {
    const uint32_t bits = scramble(index);
    const float value = f32_value(bits % 4 ? (bits & 0x83FFFFFF) | 0x3C000000 : scramble(bits));
    return isfinite(value) ? value : 0;
}

TEST(the_yarn_table_is_the_definitions) {
    const int64_t firsts[] = {0, 65000, (int64_t)1 << 31};
    mxc_tensor table = matrix_new(MXC_BF16, 300, ROTARY_WIDTH);
    for (int i = 0; i < 2 * COUNT_OF(firsts); i++) {
        fill_yarn_table(&table, i % 2, firsts[i / 2]);
        for (int64_t row = 0; row < table.rows; row++)
            for (long col = 0; col < ROTARY_WIDTH; col += 1 + row % 2)
                assert_int_equal(
                    matrix_get(&table, row, col),
                    yarn_by_definition(i % 2, firsts[i / 2] + row, col % (ROTARY_WIDTH / 2)));
    }
    matrix_free(&table);
}

TEST(each_form_is_the_definitions) {
    int forms_differ = 0;
    for (uint32_t i = 0; i < 400000; i += 4) {
        const double v[] = {random_value(i), random_value(i + 1), random_value(i + 2),
                            random_value(i + 3)};
        for (fma_variant form = 0; form < FMA_VARIANTS; form++) {
            const double defined = rotation_by_definition(form, v[0], v[1], v[2], v[3]);
            const double fast = rotation(form, v[0], v[1], v[2], v[3]);
            assert_true(isnan(defined) ? isnan(fast) : double_bits(defined) == double_bits(fast));
            forms_differ += fast != rotation(ROUND_BOTH, v[0], v[1], v[2], v[3]);
        }
    }
    assert_true(forms_differ > 1000);
}

TEST(an_interval_holds_every_result_and_reaches_the_extreme_ones) {
    for (uint32_t i = 0; i < 60000; i += 6) {
        double v[6];
        for (uint32_t j = 0; j < 6; j++)
            v[j] = f32_value((scramble(i + j) & 0x83FFFFFF) | 0x3C000000);
        const interval x = {.low = fmin(v[0], v[1]), .high = fmax(v[0], v[1])};
        const interval y = {.low = fmin(v[2], v[3]), .high = fmax(v[2], v[3])};
        const interval found = rotate_intervals(&x, v[4], &y, v[5]);
        double least = INFINITY;
        double most = -INFINITY;
        for (int corner = 0; corner < 4 * FMA_VARIANTS; corner++) {
            const double value = rotation_by_definition((fma_variant)(corner / 4), v[corner % 2],
                                                        v[4], v[2 + corner / 2 % 2], v[5]);
            least = fmin(least, value);
            most = fmax(most, value);
        }
        assert_true(found.low == least && found.high == most);
    }
}

TEST(inf_in_either_of_a_pair_spoils_the_result) {
    const interval one = {.low = 1, .high = 1};
    const interval inf = {.low = INFINITY, .high = INFINITY};
    const interval maybe = {.low = 1, .high = INFINITY};
    assert_true(isnan(rotate_intervals(&one, 1, &inf, 0).low));
    const interval found = rotate_intervals(&one, 1, &maybe, 0);
    assert_true(found.low == 1 && found.high == 1 && found.may_reach_plus_inf);
}

static mxc_tensor dense(mxc_format format, int64_t rows, int64_t cols) {
    static float memory[64 * MXC_HEAD_WIDTH];
    return (mxc_tensor){memory, format, rows, cols, cols, 1};
}

static mxc_proj_rope valid(bool mxfp8) {
    const mxc_format format = mxfp8 ? MXC_E4M3 : MXC_BF16;
    return (mxc_proj_rope){.x = dense(format, 2, 64),
                           .w = dense(format, 192, 64),
                           .x_scale = mxfp8 ? dense(MXC_E8M0, 2, 2) : (mxc_tensor){0},
                           .w_scale = mxfp8 ? dense(MXC_E8M0, 192, 2) : (mxc_tensor){0},
                           .cos = dense(MXC_BF16, 2, 64),
                           .sin = dense(MXC_BF16, 2, 64),
                           .data = dense(MXC_E4M3, 2, 192),
                           .scale = dense(MXC_E8M0, 2, 6),
                           .data_col = dense(MXC_E4M3, 2, 192),
                           .scale_col = dense(MXC_E8M0, 1, 192)};
}

#define REFUSED(mxfp8, change, start)                                                              \
    do {                                                                                           \
        mxc_proj_rope call = valid(mxfp8);                                                         \
        assert_null(mxc_proj_rope_problem(&call));                                                 \
        (change);                                                                                  \
        assert_int_not_equal(mxc_cpu_proj_rope(&call, false, call.x.data), MXC_OK);                \
        assert_memory_equal(mxc_proj_rope_problem(&call), start, strlen(start));                   \
    } while (0)

TEST(each_mistake_has_its_own_message) {
    REFUSED(false, call.w.format = MXC_E4M3, "x and w have different formats");
    REFUSED(false, call.x.format = call.w.format = MXC_F16, "x and w are neither");
    REFUSED(true, call.x_scale = (mxc_tensor){0}, "x_scale is missing");
    REFUSED(true, call.w_scale = (mxc_tensor){0}, "w_scale is missing");
    REFUSED(false, call.w_scale = valid(true).w_scale, "w_scale is given, but bf16");
    REFUSED(true, call.w_scale = dense(MXC_E8M0, 2, 192), "w_scale has the wrong shape");
    REFUSED(false, call.w_in_out = true, "w has the wrong shape");
    REFUSED(false, call.w.rows = 128, "w has outputs that are not whole heads");
    REFUSED(false, call.x.cols = 48, "x has a K that is not");
    REFUSED(false, call.sin.format = MXC_F32, "sin has the wrong format");
    REFUSED(false, call.scale_col.rows = 2, "scale_col has the wrong shape");
    REFUSED(false, call.data_col.row_stride = 0, "data_col is null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_yarn_table_is_the_definitions),
        cmocka_unit_test(each_form_is_the_definitions),
        cmocka_unit_test(an_interval_holds_every_result_and_reaches_the_extreme_ones),
        cmocka_unit_test(inf_in_either_of_a_pair_spoils_the_result),
        cmocka_unit_test(each_mistake_has_its_own_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
