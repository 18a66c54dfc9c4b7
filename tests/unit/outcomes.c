/* A block's intervals allow exactly the scales and codes that some values within them are cast to.
 */
#include "reference/enclose/codes.h"

#include "common/util.h"
#include "tests/unit/unit.h"

enum { STEPS = 128, FP4_CODES = 16, SCALES = 256 };

static bool allows(const block_encoding *encoding, const enclosure pair[2], stored_block *stored) {
    const result_block results = results_from(pair, 2, 1);
    return clamp_to_allowed(encoding, &results, stored, NULL);
}

/* Two elements, on a grid so fine that it meets every code and scale within their intervals. */
static void check_pair(const quantizer *q, const enclosure sums[2]) {
    const block_encoding encoding = scaled_encoding(q);
    static bool possible[SCALES][FP4_CODES][FP4_CODES];
    memset(possible, 0, sizeof possible);
    for (int i = 0; i < (STEPS + 1) * (STEPS + 1); i++) {
        const int steps[] = {i / (STEPS + 1), i % (STEPS + 1)};
        uint32_t x[2];
        uint8_t codes[2];
        for (int j = 0; j < 2; j++)
            x[j] = f32_bits((float)(sums[j].range.low +
                                    (sums[j].range.high - sums[j].range.low) * steps[j] / STEPS));
        const uint32_t scale = quantize_block(q, x, 2, codes);
        possible[scale][codes[0]][codes[1]] = true;
    }
    for (uint32_t i = 0; i < SCALES * FP4_CODES * FP4_CODES; i++) {
        stored_block stored = {i / 256, {i / 16 % 16, i % 16}};
        const bool expected = possible[stored.scale][stored.codes[0]][stored.codes[1]];
        if (allows(&encoding, sums, &stored) != expected)
            fail_msg("scale %u, codes %u and %u should%s pass", i / 256, i / 16 % 16, i % 16,
                     expected ? "" : " not");
        assert_true(possible[stored.scale][stored.codes[0]][stored.codes[1]]);
    }
}

static enclosure between(double low, double high) {
    return (enclosure){{.low = low, .high = high}, (low + high) / 2, false};
}

TEST(no_more_and_no_less_than_the_intervals_can_give) {
    const enclosure pairs[][2] = {{between(5.5, 6.5), between(-0.5, 0.5)},
                                  {between(-8.5, -7.5), between(6.5, 8.5)},
                                  {between(2.5, 6.5), between(-6.5, -2.5)},
                                  {between(1.25, 1.25), between(4.25, 4.75)}};
    for (scale_rule rule = 0; scale_rule_name(rule); rule++) {
        const quantizer q = mx_quantizer(MXC_E2M1, rule, CONVENTION_DEFAULT);
        for (int i = 0; i < COUNT_OF(pairs); i++)
            check_pair(&q, pairs[i]);
    }
}

/* Whatever a format does with signs and NaN, the codes that pass are those of a range of values. */
TEST(in_every_format_the_codes_around_zero_pass_and_no_others) {
    EACH_ELEMENT_FORMAT (format) {
        const quantizer q = mx_quantizer(format, RULE_FLOOR, CONVENTION_DEFAULT);
        const block_encoding encoding = scaled_encoding(&q);
        const double *values = encoding.values;
        const enclosure pair[] = {allow_only(-encoding.grid.largest, false),
                                  between(-values[2], values[3])};
        for (uint32_t code = 0; code < 1U << format_bits(format); code++) {
            const result_block results = results_from(pair, 2, 1);
            stored_block stored = block_of_centres(&encoding, &results);
            stored.codes[1] = code;
            const bool is_code = code < 1U << format_code_bits(format);
            assert_int_equal(allows(&encoding, pair, &stored),
                             is_code && values[code] >= -values[2] && values[code] <= values[3]);
        }
    }
}

TEST(a_block_has_a_nan_scale_if_and_only_if_it_can_be_not_finite) {
    const quantizer q = mx_quantizer(MXC_E4M3, RULE_RCEIL, CONVENTION_DEFAULT);
    const block_encoding encoding = scaled_encoding(&q);
    const enclosure blocks[][2] = {{between(1, 2), between(1, 2)},
                                   {between(1, 2), between(0x1p127, 0x1p129)},
                                   {between(1, 2), between(0x1p129, 0x1p130)},
                                   {between(1, 2), allow_only(NAN, false)}};
    for (int i = 0; i < COUNT_OF(blocks); i++) {
        assert_int_equal(allows(&encoding, blocks[i], &(stored_block){255, {7, 9}}), i >= 1);
        assert_int_equal(allows(&encoding, blocks[i], &(stored_block){246, {0, 0x7E}}), i == 1);
    }
}

TEST(with_no_scale_a_nan_must_be_stored_only_where_the_format_has_one) {
    const enclosure pair[] = {allow_only(NAN, false), allow_only(1, false)};
    EACH_ELEMENT_FORMAT (format) {
        const block_encoding encoding = plain_encoding(format);
        const uint32_t one = format_from_double(format, 1, format_overflow(format));
        for (uint32_t code = 0; code < 1U << format_code_bits(format); code++) {
            assert_int_equal(allows(&encoding, pair, &(stored_block){0, {code, one}}),
                             !format_has_nan(format) || format_is_nan(format, code));
            assert_false(allows(&encoding, pair, &(stored_block){0, {code, one + 1}}));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_more_and_no_less_than_the_intervals_can_give),
        cmocka_unit_test(in_every_format_the_codes_around_zero_pass_and_no_others),
        cmocka_unit_test(a_block_has_a_nan_scale_if_and_only_if_it_can_be_not_finite),
        cmocka_unit_test(with_no_scale_a_nan_must_be_stored_only_where_the_format_has_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
