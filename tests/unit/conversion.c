/* Runs of consecutive fp32 codes give what each code gives alone. */
#include "reference/define/conversion.h"

#include "common/util.h"
#include <stdlib.h>

#include "reference/fast/conversion_table.h"
#include "tests/unit/unit.h"

static void check_run_around(const conversion *how, uint32_t middle) {
    enum { LENGTH = 10 };
    uint32_t codes[LENGTH];
    uint32_t results[LENGTH];
    for (uint32_t i = 0; i < LENGTH; i++)
        codes[i] = middle + i - middle / 0x1000 % LENGTH;
    convert_codes(how, codes, LENGTH, results);
    for (int i = 0; i < LENGTH; i++)
        assert_int_equal(results[i], convert_code(how, codes[i]));
}

/* These steps meet every tie of the narrow formats, Inf, both zeros, and some ties of the wide. */
TEST(runs_agree_with_single_codes) {
    static const mxc_format targets[] = {MXC_BF16, MXC_F16, MXC_E4M3, MXC_E2M1, MXC_E8M0};
    for (int i = 0; i < COUNT_OF(targets); i++) {
        const conversion how = {MXC_F32, targets[i], true, NULL};
        for (uint64_t code = 0; code <= UINT32_MAX; code += 1 << 19) {
            check_run_around(&how, (uint32_t)code);
            check_run_around(&how, (uint32_t)code + (targets[i] == MXC_F16 ? 0x1000 : 0x8000));
        }
    }
}

TEST(a_long_run_has_each_of_its_results) {
    enum { LENGTH = 1 << 16 };
    static uint32_t codes[LENGTH];
    static uint32_t results[LENGTH];
    const conversion how = {MXC_F32, MXC_F16, false, NULL};
    for (uint32_t i = 0; i < LENGTH; i++)
        codes[i] = f32_bits(65300) + i;
    convert_codes(&how, codes, LENGTH, results);
    for (int i = 0; i < LENGTH; i++)
        assert_int_equal(results[i], convert_code(&how, codes[i]));
    assert_int_equal(results[LENGTH - 1], 0x7C00);
}

TEST(a_table_gives_what_the_definition_does) {
    static const mxc_format pairs[][2] = {{MXC_F32, MXC_E4M3},  {MXC_F32, MXC_F16},
                                          {MXC_F32, MXC_E2M1},  {MXC_F32, MXC_E8M0},
                                          {MXC_BF16, MXC_E5M2}, {MXC_E4M3, MXC_F16}};
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        const conversion how = {pairs[i][0], pairs[i][1], .upward = true};
        conversion_table *table = conversion_table_for(&how);
        for (uint32_t draw = 0; draw < 200000; draw++) {
            /* Every other one is at a possible tie, or just beside it. */
            const uint32_t bits = draw % 2 ? scramble(draw) : (scramble(draw) << 16) + draw % 3 - 1;
            const uint32_t code = bits >> (32 - 8 * mxc_unit_bytes(how.from));
            assert_int_equal(lookup_conversion(table, code), convert_code(&how, code));
        }
        free(table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_table_gives_what_the_definition_does),
                                       cmocka_unit_test(runs_agree_with_single_codes),
                                       cmocka_unit_test(a_long_run_has_each_of_its_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
