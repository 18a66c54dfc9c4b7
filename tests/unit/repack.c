/* Repacked weights give the products that the weights themselves give. */
#include "kernels/core/repacked.h"
#include "mxcheck/grouped.h"
#include "tests/unit/unit.h"

enum { M = 3, GROUPS = 2, ROOM = 1 << 18 };

static _Alignas(256) uint8_t codes[ROOM], scales[ROOM], tiles[ROOM], new_codes[ROOM],
    new_scales[ROOM];
static float tokens[M * 512];

static uint32_t mixed(uint32_t i) {
    return (i + 1) * 2654435761U * (i | 1) >> 13;
}

static mxc_tensor dense(void *data, mxc_format format, int64_t rows, int64_t cols) {
    return (mxc_tensor){data, format, rows, cols, cols, 1};
}

/* Every code is finite, and the scales are near 1. */
static mxc_scaled weights_of(mxc_format format, mxc_scaling scaling, int64_t rows, int64_t k) {
    const uint32_t masks[] = {[MXC_E4M3] = 0xFE,
                              [MXC_E5M2] = 0xBF,
                              [MXC_E2M3] = 0x3F,
                              [MXC_E3M2] = 0x3F,
                              [MXC_E2M1] = 0xFF};
    const bool is_mx = scaling == MXC_MX;
    for (uint32_t i = 0; i < ROOM; i++) {
        codes[i] = (uint8_t)(mixed(i) & masks[format]);
        scales[i] = (uint8_t)((is_mx ? 120 : 48) + mixed(i + ROOM) % 16);
    }
    for (uint32_t i = 0; i < sizeof tokens / sizeof *tokens; i++)
        tokens[i] = (float)(mixed(i) % 255 + 1);
    return (mxc_scaled){
        dense(codes, format, rows, format == MXC_E2M1 ? divide_up(k, 2) : k),
        dense(scales, is_mx ? MXC_E8M0 : MXC_UE4M3, rows, divide_up(k, is_mx ? 32 : 16)), scaling,
        MXC_PLAIN};
}

static mxc_quantized room_for(const mxc_quantized *weights, int64_t groups) {
    mxc_quantized out;
    assert_int_equal(mxc_describe_repacked(weights, groups, &out), MXC_OK);
    out.data.data = memset(new_codes, 0xFF, ROOM);
    out.scale.data = memset(new_scales, 0xFF, ROOM);
    return out;
}

static mxc_scaled repacked(mxc_scaled b, int64_t groups) {
    const mxc_quantized weights = {b.data, b.scale, b.layout};
    const mxc_quantized out = room_for(&weights, groups);
    assert_int_equal(mxc_cpu_repack(&weights, groups, &out), MXC_OK);
    return (mxc_scaled){out.data, out.scale, b.scaling, out.layout};
}

static mxc_gemm product_of(mxc_scaled b, int64_t n, int64_t k, float *d) {
    return (mxc_gemm){.m = M,
                      .n = n,
                      .k = k,
                      .a.data = dense(tokens, MXC_F32, M, k),
                      .b = b,
                      .d.data = dense(d, MXC_F32, M, n)};
}

static void assert_same_product(mxc_scaled b, mxc_scaled other, int64_t n, int64_t k) {
    int32_t counts[GROUPS] = {1, M - 1};
    const mxc_groups groups = {dense(counts, MXC_INT32, GROUPS, 1), false};
    float d[2][M * 256] = {{0}};
    for (int i = 0; i < 2; i++) {
        const mxc_gemm gemm = product_of(i ? other : b, n, k, d[i]);
        assert_int_equal(b.data.rows == n ? mxc_cpu_gemm(&gemm, false, NULL)
                                          : mxc_cpu_grouped_gemm(&groups, &gemm, false, NULL),
                         MXC_OK);
    }
    assert_true(d[0][M * n - 1] != 0);
    assert_memory_equal(d[0], d[1], sizeof *d);
}

TEST(every_format_gives_the_same_product) {
    const int64_t shapes[][2] = {{1, 3}, {128, 128}, {145, 391}};
    for (mxc_format format = MXC_E4M3; format <= MXC_E2M1; format++)
        for (mxc_scaling s = MXC_MX; s <= (format == MXC_E2M1 ? MXC_NVFP4 : MXC_MX); s++)
            for (int i = 0; i < 3 * GROUPS; i++) {
                const int64_t groups = i / 3 + 1;
                const int64_t *shape = shapes[i % 3];
                const mxc_scaled b = weights_of(format, s, groups * shape[0], shape[1]);
                assert_same_product(b, repacked(b, groups), shape[0], shape[1]);
            }
}

TEST(blocked_scales_of_groups_are_read_past_their_padding) {
    enum { N = 37, K = 200 };
    const mxc_scaled b = weights_of(MXC_E2M1, MXC_NVFP4, (int64_t)GROUPS * N, K);
    for (mxc_scale_layout layout = MXC_BLOCKED; layout <= MXC_BLOCKED_CDNA4; layout++) {
        const int64_t bytes = mxc_blocked_bytes(layout, N, b.scale.cols);
        for (int64_t g = 0; g < GROUPS; g++) {
            const mxc_tensor plain =
                dense(scales + g * N * b.scale.cols, MXC_UE4M3, N, b.scale.cols);
            const mxc_tensor own = dense(tiles + g * bytes, MXC_UE4M3, 1, bytes);
            assert_int_equal(mxc_cpu_swizzle(layout, &plain, &own), MXC_OK);
        }
        const mxc_scaled blocked = {b.data, dense(tiles, MXC_UE4M3, GROUPS, bytes), MXC_NVFP4,
                                    layout};
        assert_same_product(b, repacked(blocked, GROUPS), N, K);
    }
}

TEST(the_padding_is_written_and_nothing_past_it) {
    const mxc_scaled b = repacked(weights_of(MXC_E4M3, MXC_MX, 5, 40), 1);
    assert_ptr_equal(memchr(new_codes, 0xFF, ROOM), new_codes + b.data.rows * b.data.cols);
    assert_ptr_equal(memchr(new_scales, 0xFF, ROOM), new_scales + b.scale.rows * b.scale.cols);
}

TEST(a_word_of_integers_has_a_pair_in_each_nibble_of_its_halves) {
    uint16_t wide_scale = 0x3F80;
    for (int i = 0; i < 16; i++)
        codes[i] = (uint8_t)(i | (15 - i) << 4);
    const mxc_quantized weights = {dense(codes, MXC_U4, 1, 16), dense(&wide_scale, MXC_BF16, 1, 1),
                                   MXC_PLAIN};
    const mxc_quantized out = room_for(&weights, 1);
    assert_int_equal(mxc_cpu_repack(&weights, 1, &out), MXC_OK);
    const uint32_t words[] = {0x37BFC840, 0x26AED951, 0x159DEA62, 0x048CFB73, 0};
    assert_memory_equal(new_codes, words, sizeof words);
    assert_memory_equal(new_scales, ((uint16_t[]){wide_scale, 0}), 4);
}

TEST(what_does_not_fit_is_refused) {
    enum { N = 130, K = 160 };
    const mxc_scaled b = weights_of(MXC_E4M3, MXC_MX, N, K);
    mxc_quantized weights = {b.data, b.scale, MXC_PLAIN};
    mxc_quantized out = room_for(&weights, 1);
    assert_int_equal(mxc_cpu_repack(&weights, 3, &out), MXC_BAD_SHAPE);
    assert_int_equal(mxc_cpu_repack(&weights, 5, &out), MXC_BAD_SHAPE);
    assert_int_equal(mxc_cpu_repack(&weights, 1, &weights), MXC_BAD_ARGUMENT);
    assert_int_equal(mxc_cpu_repack(&out, 1, &out), MXC_BAD_ARGUMENT);
    out.data.data = new_codes + 8;
    assert_int_equal(mxc_cpu_repack(&weights, 1, &out), MXC_BAD_MEMORY);
    weights.data.format = MXC_INT8;
    assert_int_equal(mxc_describe_repacked(&weights, 1, &out), MXC_BAD_FORMAT);

    float d[M * N];
    mxc_gemm gemm = product_of(repacked(b, 1), N, K, d);
    assert_null(mxc_gemm_problem(&gemm));
    gemm.b.layout = MXC_PLAIN;
    assert_int_equal(mxc_cpu_gemm(&gemm, false, NULL), MXC_BAD_SHAPE);
    gemm.b = b;
    gemm.b.layout = MXC_REPACKED;
    assert_int_equal(mxc_cpu_gemm(&gemm, false, NULL), MXC_BAD_SHAPE);
    gemm.b = b;
    gemm.a = repacked(weights_of(MXC_E4M3, MXC_MX, M, K), 1);
    assert_int_equal(mxc_cpu_gemm(&gemm, false, NULL), MXC_BAD_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_product),
        cmocka_unit_test(blocked_scales_of_groups_are_read_past_their_padding),
        cmocka_unit_test(the_padding_is_written_and_nothing_past_it),
        cmocka_unit_test(a_word_of_integers_has_a_pair_in_each_nibble_of_its_halves),
        cmocka_unit_test(what_does_not_fit_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
