/* A bad argument to a product is refused, by name, before anything is written. */
#include "mxcheck/gemm.h"
#include "tests/unit/unit.h"

static uint8_t codes[3][64];
static uint8_t scales[3][2];
static float results[2][3];

static mxc_gemm valid(void) {
    memset(codes, 0x38, sizeof codes);
    memset(scales, 128, sizeof scales);
    memset(results, 0, sizeof results);
    return (mxc_gemm){
        .m = 2,
        .n = 3,
        .k = 64,
        .a = {{codes, MXC_E4M3, 2, 64, 64, 1}, {scales, MXC_E8M0, 2, 2, 2, 1}, MXC_MX, MXC_PLAIN},
        .b = {{codes, MXC_E4M3, 3, 64, 64, 1}, {scales, MXC_E8M0, 3, 2, 2, 1}, MXC_MX, MXC_PLAIN},
        .d = {.data = {results, MXC_F32, 2, 3, 3, 1}}};
}

TEST(a_valid_call_runs) {
    const mxc_gemm gemm = valid();
    assert_null(mxc_gemm_problem(&gemm));
    assert_int_equal(mxc_cpu_gemm(&gemm, false, NULL), MXC_OK);
    assert_true(results[1][2] == 256);
}

#define REFUSED(change, status, start)                                                             \
    do {                                                                                           \
        mxc_gemm gemm = valid();                                                                   \
        (change);                                                                                  \
        assert_int_equal(mxc_cpu_gemm(&gemm, false, NULL), status);                                \
        assert_memory_equal(mxc_gemm_problem(&gemm), start, strlen(start));                        \
        assert_true(results[0][0] == 0);                                                           \
    } while (0)

TEST(each_mistake_names_its_tensor) {
    REFUSED(gemm.a.data.cols = 63, MXC_BAD_SHAPE, "a has the wrong shape");
    REFUSED(gemm.n = 2, MXC_BAD_SHAPE, "b has the wrong shape");
    REFUSED(gemm.b.scale.cols = 1, MXC_BAD_SHAPE, "b_scale has the wrong shape");
    REFUSED(gemm.a.layout = MXC_BLOCKED, MXC_BAD_SHAPE, "a_scale has the wrong shape");
    REFUSED(gemm.a.scale.format = MXC_UE4M3, MXC_BAD_FORMAT, "a_scale has the wrong format");
    REFUSED(gemm.b.scaling = MXC_NVFP4, MXC_BAD_FORMAT, "b has the wrong format");
    REFUSED(gemm.b.scale.data = NULL, MXC_BAD_MEMORY, "b_scale is null");
    REFUSED(gemm.d.data.format = MXC_E2M3, MXC_BAD_FORMAT, "d has the wrong format");
    REFUSED(gemm.d.data.row_stride = 0, MXC_BAD_MEMORY, "d is null");
    REFUSED(gemm.alpha = results[0], MXC_BAD_ARGUMENT, "alpha");
    REFUSED(gemm.k = -1, MXC_BAD_SHAPE, "the call");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_valid_call_runs),
                                       cmocka_unit_test(each_mistake_names_its_tensor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
