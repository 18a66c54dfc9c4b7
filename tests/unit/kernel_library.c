/* What the suites cannot reach: refusals, and strides that no case has. */
#include "mxcheck/kernels.h"
#include "tests/unit/unit.h"

static float values[4 * 64];
static uint8_t codes[4 * 64];
static uint8_t scales[512];

static const mxc_tensor x = {values, MXC_F32, 2, 40, 40, 1};
static const mxc_quantized out = {
    {codes, MXC_E4M3, 2, 40, 40, 1}, {scales, MXC_E8M0, 2, 2, 2, 1}, MXC_PLAIN};

static mxc_status cast(const mxc_tensor *input, const mxc_quantized *output) {
    return mxc_cpu_cast(input, MXC_FLOOR, MXC_DEFAULT, output, NULL);
}

#define WITH(type, original, field, value, call)                                                   \
    do {                                                                                           \
        type changed = original;                                                                   \
        changed.field = value;                                                                     \
        call;                                                                                      \
    } while (0)
#define REFUSES_INPUT(field, value, status)                                                        \
    WITH(mxc_tensor, x, field, value, assert_int_equal(cast(&changed, &out), status))
#define REFUSES_OUTPUT(field, value, status)                                                       \
    WITH(mxc_quantized, out, field, value, assert_int_equal(cast(&x, &changed), status))

TEST(bad_calls_are_refused_and_write_nothing) {
    memset(codes, 0xEE, sizeof codes);
    assert_int_equal(cast(NULL, &out), MXC_BAD_ARGUMENT);
    assert_int_equal(cast(&x, NULL), MXC_BAD_ARGUMENT);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    assert_int_equal(mxc_cpu_cast(&x, (mxc_rule)4, MXC_DEFAULT, &out, NULL), MXC_BAD_ARGUMENT);
    assert_int_equal(mxc_cpu_cast(&x, MXC_FLOOR, MXC_DEFAULT, &out, &out), MXC_BAD_SHAPE);
    assert_int_equal(mxc_cpu_nvfp4_cast(&x, NULL, 1, MXC_DEFAULT, &out), MXC_BAD_FORMAT);
    assert_int_equal(mxc_cpu_nvfp4_cast(&x, NULL, 8, MXC_DEFAULT, &out), MXC_BAD_ARGUMENT);
    assert_int_equal(mxc_cpu_swizzle(MXC_BLOCKED, &out.scale, &out.scale), MXC_BAD_SHAPE);
    REFUSES_INPUT(format, MXC_E4M3, MXC_BAD_FORMAT);
    REFUSES_INPUT(rows, -2, MXC_BAD_SHAPE);
    REFUSES_INPUT(cols, INT64_MAX, MXC_BAD_SHAPE);
    REFUSES_INPUT(data, NULL, MXC_BAD_MEMORY);
    REFUSES_INPUT(data, (char *)values + 2, MXC_BAD_MEMORY);
    REFUSES_INPUT(row_stride, INT64_MIN, MXC_BAD_MEMORY);
    REFUSES_OUTPUT(data.format, MXC_E2M1, MXC_BAD_SHAPE);
    REFUSES_OUTPUT(data.format, MXC_E8M0, MXC_BAD_FORMAT);
    REFUSES_OUTPUT(data.row_stride, 0, MXC_BAD_MEMORY);
    REFUSES_OUTPUT(scale.format, MXC_UE4M3, MXC_BAD_FORMAT);
    REFUSES_OUTPUT(scale.cols, 1, MXC_BAD_SHAPE);
    REFUSES_OUTPUT(layout, MXC_BLOCKED, MXC_BAD_SHAPE);
    assert_int_equal(codes[0], 0xEE);
    assert_int_equal(cast(&x, &out), MXC_OK);
    assert_int_equal(codes[0], 0);
}

TEST(negative_skipping_and_broadcast_strides) {
    for (int i = 0; i < 80; i++)
        values[i] = i % 2 ? 1000.0F : (float)(i / 2 % 4);
    const mxc_tensor reversed = {values + 78, MXC_F32, 2, 40, 0, -2};
    assert_int_equal(cast(&reversed, &out), MXC_OK);
    assert_memory_equal(scales, ((uint8_t[]){120, 120, 120, 120}), 4);
    for (size_t i = 0; i < 80; i += 4)
        assert_memory_equal(codes + i, ((uint8_t[]){0x7C, 0x78, 0x70, 0x00}), 4);
}

TEST(a_blocked_scale_may_be_flat) {
    assert_int_equal(mxc_blocked_bytes(MXC_BLOCKED, 129, 5), 256 * 8);
    assert_int_equal(mxc_blocked_bytes(MXC_BLOCKED_8X4, 129, 9), 136 * 12);
    assert_int_equal(mxc_blocked_bytes(MXC_BLOCKED_CDNA4, 129, 9), 160 * 16);
    memset(scales, 0xEE, sizeof scales);
    for (int i = 0; i < 80; i++)
        values[i] = 256;
    const mxc_quantized blocked = {out.data, {scales, MXC_E8M0, 1, 512, 512, 1}, MXC_BLOCKED};
    assert_int_equal(cast(&x, &blocked), MXC_OK);
    for (int i = 0; i < 512; i++)
        assert_int_equal(scales[i], i < 32 && i % 16 < 2 ? 127 : 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bad_calls_are_refused_and_write_nothing),
                                       cmocka_unit_test(negative_skipping_and_broadcast_strides),
                                       cmocka_unit_test(a_blocked_scale_may_be_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
