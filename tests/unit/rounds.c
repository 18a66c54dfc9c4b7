/* Launches under load, on a CPU that stands in for a GPU. */
#include "kernels/builtin.h"
#include "suites/ops/catalogue.h"
#include "suites/run/runner.h"
#include "tests/unit/unit.h"

enum { ALL_LAUNCHES = 16 };

static const mxc_kernel *sound_kernel;
static int launches, faulty_launch;
static const char *spoiled_tensor;

static const char *run_with_a_race(const mxc_call *call) {
    const char *trouble = sound_kernel->run(call);
    if (launches++ == faulty_launch)
        *(uint8_t *)mxc_find(call, spoiled_tensor)->data ^= 1;
    return trouble;
}

static case_result result_of(const char *text) {
    error err;
    device gpu;
    planned_case planned = {0};
    assert_true(device_open_cpu(&gpu, &err));
    if (!case_parse(&planned.c, text, &err) || !case_complete(&planned.c, &err))
        fail_msg("%s: %s", text, err.text);
    gpu.kind = MXC_CUDA;
    const mxc_kernel *const *found = mxc_cpu_kernels;
    while (strcmp((*found)->op, planned.c.op->name) != 0)
        found++;
    sound_kernel = *found;
    mxc_kernel racy = **found;
    racy.run = run_with_a_race;
    launches = 0;
    case_result result = {0};
    assert_true(run_case(&(run_settings){.device = &gpu}, &planned, &racy, &result, &err));
    case_free(&planned.c);
    return result;
}

static void assert_any_launch_can_fail(const char *text, const char *tensor) {
    spoiled_tensor = tensor;
    for (faulty_launch = 0; faulty_launch <= ALL_LAUNCHES; faulty_launch++) {
        case_result result = result_of(text);
        assert_int_equal(result.verdict,
                         faulty_launch < ALL_LAUNCHES ? VERDICT_FAIL : VERDICT_PASS);
        result_free(&result);
    }
    assert_int_equal(launches, ALL_LAUNCHES);
}

TEST(one_wrong_bit_in_any_launch_fails) {
    assert_any_launch_can_fail("cast:launch=loaded,shape=130x96", "scale");
    assert_any_launch_can_fail("cast:launch=loaded,shape=130x96", "x");
    assert_any_launch_can_fail("grouped_cast:launch=loaded,grouping=masked,shape=64x96", "data");
}

TEST(so_does_a_sum_that_varies_within_its_bound) {
    assert_any_launch_can_fail("gemm:launch=loaded,shape=8x16x512", "d");
}

/* Baselines hold these digests, which are those of judging all eight rounds. */
TEST(rounds_that_repeat_are_in_the_digests) {
    faulty_launch = -1;
    case_result result =
        result_of("grouped_cast:launch=loaded,grouping=masked,data=bits,shape=64x96");
    assert_int_equal(result.input_digest, 0xF9B08F374501471E);
    assert_int_equal(result.output_digest, 0x56F2E71362C17D62);
    result_free(&result);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_wrong_bit_in_any_launch_fails),
                                       cmocka_unit_test(so_does_a_sum_that_varies_within_its_bound),
                                       cmocka_unit_test(rounds_that_repeat_are_in_the_digests)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
