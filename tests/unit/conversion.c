/* Runs of consecutive fp32 codes give what each code gives alone. */
#include "reference/define/conversion.h"

#include "common/util.h"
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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_agree_with_single_codes),
                                       cmocka_unit_test(a_long_run_has_each_of_its_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
