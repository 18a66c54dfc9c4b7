#include "reference/define/quantizer.h"

#include "common/util.h"
#include "reference/fast/lookup.h"
#include "tests/unit/unit.h"

static uint32_t scale_of(mxc_format format, scale_rule rule, convention_id id, uint32_t amax) {
    const quantizer q = mx_quantizer(format, rule, id);
    return quantizer_scale(&q, amax);
}

static void assert_block(const quantizer *q, uint32_t first, uint32_t second, uint32_t scale,
                         uint32_t first_code, uint32_t second_code) {
    uint8_t codes[2];
    assert_int_equal(quantize_block(q, (uint32_t[]){first, second}, 2, codes), scale);
    assert_int_equal(codes[0], first_code);
    assert_int_equal(codes[1], second_code);
}

/* What torchao gives for a block of equal values. */
TEST(known_answers) {
    static const uint32_t table[][5] = {
        {0, 0, 0x00, 0, 0x00},
        {0x00010000, 0, 0x08, 0, 0x08},
        {0x00800000, 0, 0x40, 0, 0x40},
        {0x43E00000, 127, 0x7E, 127, 0x7E},
        {0x43F00000, 127, 0x7E, 128, 0x77},
        {0x40600001, 120, 0x7E, 121, 0x76},
        {0x43FFFFFF, 127, 0x7E, 128, 0x78},
        {F32_LARGEST, 246, 0x7E, 247, 0x78},
    };
    const quantizer floor = mx_quantizer(MXC_E4M3, RULE_FLOOR, CONVENTION_TORCHAO);
    const quantizer rceil = mx_quantizer(MXC_E4M3, RULE_RCEIL, CONVENTION_TORCHAO);
    for (int i = 0; i < COUNT_OF(table); i++) {
        const uint32_t *row = table[i];
        assert_block(&floor, row[0], row[0] | 1U << 31, row[1], row[2], row[2] | 0x80);
        assert_block(&rceil, row[0], row[0] | 1U << 31, row[3], row[4], row[4] | 0x80);
    }
}

TEST(each_rule_steps_where_it_should) {
    static const struct {
        scale_rule rule;
        uint32_t first_with_128;
    } table[] = {{RULE_FLOOR, 0x44000000},
                 {RULE_CEIL, 0x43800001},
                 {RULE_EVEN, 0x43F80000},
                 {RULE_RCEIL, 0x43E00001}};
    for (int i = 0; i < COUNT_OF(table); i++) {
        const uint32_t step = table[i].first_with_128;
        assert_int_equal(scale_of(MXC_E4M3, table[i].rule, CONVENTION_DEFAULT, step - 1), 127);
        assert_int_equal(scale_of(MXC_E4M3, table[i].rule, CONVENTION_DEFAULT, step), 128);
    }
}

TEST(rceil_rounds_the_fp32_quotient) {
    static const uint32_t last_with_byte_0[] = {0x04600001, 0x07E00001, 0x01700001, 0x02600001,
                                                0x01400001};
    for (convention_id id = 0; id < CONVENTION_ANY; id++)
        for (mxc_format format = MXC_E4M3; format <= MXC_E2M1; format++) {
            const uint32_t amax = last_with_byte_0[format - MXC_E4M3];
            assert_int_equal(scale_of(format, RULE_RCEIL, id, amax), 0);
            assert_int_equal(scale_of(format, RULE_RCEIL, id, amax + 1), 1);
        }
}

TEST(no_convention_marks_a_finite_block_or_loses_a_nan) {
    for (convention_id id = 0; convention_name(id); id++)
        EACH_ELEMENT_FORMAT (format)
            for (scale_rule rule = 0; rule < RULE_COUNT; rule++) {
                assert_in_range(scale_of(format, rule, id, F32_LARGEST), 239, 254);
                const quantizer q = mx_quantizer(format, rule, id);
                uint8_t codes[2];
                const uint32_t scale =
                    quantize_block(&q, (uint32_t[]){0x7F800001, F32_ONE}, 2, codes);
                assert_true(scale == 255 || format_is_nan(format, codes[0]));
            }
}

TEST(conventions_differ_on_nan_and_inf) {
    const quantizer plain = mx_quantizer(MXC_E4M3, RULE_RCEIL, CONVENTION_DEFAULT);
    const quantizer engine = mx_quantizer(MXC_E4M3, RULE_RCEIL, CONVENTION_TRANSFORMER_ENGINE);
    assert_block(&plain, F32_INFINITY, F32_ONE, 255, 0, 0);
    assert_block(&engine, 0xFF800000, F32_ONE, 254, 0xFE, 0);
    assert_block(&engine, 0x7FC00000, f32_bits(448), 127, 0x7F, 0x7E);
}

TEST(nvfp4_conventions) {
    const uint32_t amax = f32_bits(2688);
    const quantizer plain = nvfp4_quantizer(&amax, 1, CONVENTION_DEFAULT);
    const quantizer torchao = nvfp4_quantizer(&amax, 1, CONVENTION_TORCHAO_CPU);
    const quantizer engine = nvfp4_quantizer(&amax, 1, CONVENTION_TRANSFORMER_ENGINE);
    assert_block(&plain, f32_bits(6), f32_bits(-2.5F), 0x38, 7, 0xC);
    assert_block(&plain, 0, 1U << 31, 0x00, 0, 8);
    assert_block(&torchao, 0, 1U << 31, 0x08, 0, 8);
    assert_block(&plain, f32_bits(1e-4F), 0, 0x00, 7, 0);
    assert_block(&plain, F32_INFINITY, 0, 0x7F, 0, 0);
    assert_block(&engine, F32_INFINITY, 0, 0x7E, 7, 0);
    assert_block(&engine, 0x7FC00000, F32_ONE, 0x7F, 0, 0);
}

/* One division in place of TransformerEngine's two reciprocals gives 1.0 here, not 0.5. */
TEST(nvfp4_keeps_the_order_of_operations) {
    const uint32_t amax = f32_bits(1.0625F);
    const quantizer q = nvfp4_quantizer(&amax, 1, CONVENTION_DEFAULT);
    assert_block(&q, amax, f32_bits(0.1328125F), 0x7E, 7, 1);
}

TEST(decoding_rounds_once) {
    const quantizer q = mx_quantizer(MXC_E4M3, RULE_FLOOR, CONVENTION_DEFAULT);
    assert_int_equal(quantizer_decode(&q, 0x38, quantizer_decoded_scale(&q, 0), MXC_F32),
                     0x00400000);
    assert_int_equal(quantizer_decode(&q, 0x78, quantizer_decoded_scale(&q, 247), MXC_F32),
                     F32_INFINITY);
    assert_int_equal(quantizer_decode(&q, 0x3C, quantizer_decoded_scale(&q, 103), MXC_F16), 2);
    assert_true(format_is_nan(MXC_BF16,
                              quantizer_decode(&q, 0, quantizer_decoded_scale(&q, 255), MXC_BF16)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_answers),
        cmocka_unit_test(each_rule_steps_where_it_should),
        cmocka_unit_test(rceil_rounds_the_fp32_quotient),
        cmocka_unit_test(no_convention_marks_a_finite_block_or_loses_a_nan),
        cmocka_unit_test(conventions_differ_on_nan_and_inf),
        cmocka_unit_test(nvfp4_conventions),
        cmocka_unit_test(nvfp4_keeps_the_order_of_operations),
        cmocka_unit_test(decoding_rounds_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
