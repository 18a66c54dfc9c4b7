/* The built-in kernels' adapters to the plug-in ABI. */
#include <stdbool.h>

#include "common/util.h"
#include "kernels/builtin.h"
#include "tests/unit/unit.h"

static const char *refusal_of(const mxc_kernel *kernel, const char *key, const char *value) {
    const mxc_key keys[] = {{key, value}, {"accum", "declared"}, {"fmt", "e4m3"}};
    const mxc_call call = {.op = kernel->op, .key_count = COUNT_OF(keys), .keys = keys};
    return kernel->supports(&call);
}

static const mxc_key read_keys[] = {
    {"convention", "torchao"}, {"rule", "ceil"},    {"scales", "blocked"},
    {"scale", "scalar"},       {"out_scale", "mx"}, {"amax", "given"},
    {"axis", "col"},           {"block", "16x16"},  {"fast", "on"},
    {"grouping", "masked"},    {"pass", "dgrad"},   {"pow2", "on"},
    {"round", "none"},         {"w", "in_out"}};

/* The GPU's products and instructions, from its gemm on, ask the device what it takes. */
static bool needs_gpu(const mxc_kernel *kernel) {
    return kernel->device == MXC_CUDA && strcmp(kernel->op, "gemm") == 0;
}

static void check_kernels(const mxc_kernel *const *kernels) {
    for (int i = 0; kernels[i] && !needs_gpu(kernels[i]); i++)
        for (int k = 0; k < COUNT_OF(read_keys); k++) {
            const mxc_kernel *kernel = kernels[i];
            const char *key = read_keys[k].name;
            assert_null(refusal_of(kernel, key, read_keys[k].value));
            const char *refusal = refusal_of(kernel, key, "novel");
            assert_non_null(refusal);
            assert_non_null(strstr(refusal, "=novel"));
        }
}

TEST(an_unknown_value_is_declined) {
    check_kernels(mxc_cpu_kernels);
    check_kernels(mxc_cuda_kernels);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_unknown_value_is_declined)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
