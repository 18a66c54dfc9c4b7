/* What the grouped kernels refuse, and what they make of counts that are wrong. */
#include "mxcheck/grouped.h"
#include "tests/unit/unit.h"

enum { ROWS = 6, UNTOUCHED = 0xEE };

static float ones[ROWS] = {1, 1, 1, 1, 1, 1};
static uint8_t codes[ROWS + 1];
static uint8_t scales[3 * 32];
static const mxc_tensor x = {ones, MXC_F32, ROWS, 1, 1, 1};

static mxc_status cast(mxc_groups groups, int64_t scale_bytes) {
    const mxc_quantized out = {{codes, MXC_E4M3, ROWS, 1, 1, 1},
                               {scales, MXC_E8M0, 1, scale_bytes, scale_bytes, 1},
                               MXC_BLOCKED_8X4};
    memset(codes, UNTOUCHED, sizeof codes);
    return mxc_cpu_grouped_cast(&groups, &x, MXC_FLOOR, MXC_DEFAULT, &out);
}

TEST(a_count_is_cut_to_the_rows_that_there_are) {
    int64_t counts[] = {-5, 1, INT64_MAX};
    const mxc_tensor tensor = {counts, MXC_INT64, 3, 1, 1, 1};
    const uint8_t one = 0x78;
    const uint8_t packed[] = {one, one, one, one, one, one, UNTOUCHED};
    const uint8_t masked[] = {UNTOUCHED, UNTOUCHED, one, UNTOUCHED, one, one, UNTOUCHED};
    assert_int_equal(cast((mxc_groups){tensor, false}, sizeof scales), MXC_OK);
    assert_memory_equal(codes, packed, sizeof codes);
    assert_int_equal(cast((mxc_groups){tensor, true}, sizeof scales), MXC_OK);
    assert_memory_equal(codes, masked, sizeof codes);
}

TEST(tensors_that_do_not_fit_the_groups_are_refused) {
    int32_t counts[4] = {1, 1, 1, 1};
    const mxc_groups three = {{counts, MXC_INT32, 3, 1, 1, 1}, false};
    assert_int_equal(mxc_grouped_lines(&three, MXC_BLOCKED_8X4, ROWS), 24);
    assert_int_equal(cast(three, mxc_blocked_bytes(MXC_BLOCKED_8X4, ROWS, 1)), MXC_BAD_SHAPE);
    assert_int_equal(cast((mxc_groups){{counts, MXC_INT32, 4, 1, 1, 1}, true}, 128), MXC_BAD_SHAPE);
    assert_int_equal(cast((mxc_groups){{counts, MXC_INT32, 0, 1, 1, 1}, true}, 0), MXC_BAD_SHAPE);
    assert_int_equal(cast((mxc_groups){{counts, MXC_F32, 3, 1, 1, 1}, false}, 96), MXC_BAD_FORMAT);
    assert_int_equal(cast((mxc_groups){{NULL, MXC_INT32, 3, 1, 1, 1}, false}, 96), MXC_BAD_MEMORY);
    assert_int_equal(codes[0], UNTOUCHED);

    float d[ROWS];
    mxc_gemm gemm = {.m = ROWS, .n = 1, .k = 1, .a.data = x, .b.data = x, .d.data = x};
    gemm.d.data.data = d;
    assert_int_equal(mxc_cpu_grouped_gemm(&three, &gemm, false, NULL), MXC_BAD_SHAPE);
    gemm.b.data.rows = 3;
    assert_int_equal(mxc_cpu_grouped_gemm(&three, &gemm, false, NULL), MXC_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_is_cut_to_the_rows_that_there_are),
        cmocka_unit_test(tensors_that_do_not_fit_the_groups_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
