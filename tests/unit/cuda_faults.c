/*
 * Choosing among cuBLASLt's algorithms, on any GPU and version. The real library builds the
 * descriptors; the platform, the heuristic and the algorithms are stand-ins.
 */
#include <cublasLt.h>

#include "common/util.h"
#include "kernels/builtin.h"
#include "kernels/gemm/cublaslt_faults.h"
#include "tests/unit/unit.h"

enum {
    STAGES_64 = CUBLASLT_MATMUL_STAGES_64xAUTO,
    STAGES_128 = CUBLASLT_MATMUL_STAGES_128xAUTO,
    STAGES_768 = 38
};

typedef struct offer {
    int id, stages, splits, reduction;
    cublasStatus_t state;
} offer;

static struct {
    cublaslt_platform platform;
    bool captures, refuses_other_splits;
    cublasStatus_t status;
    offer offers[3];
    int questions;
    offer launched;
} world;

static void start(size_t version, int capability, offer best) {
    memset(&world, 0, sizeof world);
    world.platform = (cublaslt_platform){version, capability, false};
    world.offers[0] = best;
}

cublaslt_platform mxc_cublaslt_platform(void) {
    return world.platform;
}

bool mxc_blocking_stream_is_captured(void) {
    return world.captures;
}

/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
#pragma GCC diagnostic ignored "-Wunused-parameter"
cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    *handle = (cublasLtHandle_t)&world;
    return CUBLAS_STATUS_SUCCESS;
}

/* An algorithm's opaque words hold its settings. */
cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t name,
                                                    void *value, size_t size, size_t *written) {
    memcpy(value, &algorithm->data[name], size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t *algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t name,
                                                    const void *value, size_t size) {
    memcpy(&algorithm->data[name], value, size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t *algorithm,
                                                 cublasLtMatmulAlgoCapAttributes_t name,
                                                 void *value, size_t size, size_t *written) {
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *count) {
    world.questions++;
    for (*count = 0; *count < wanted && world.offers[*count].id; ++*count) {
        const offer *o = &world.offers[*count];
        results[*count] = (cublasLtMatmulHeuristicResult_t){
            .algo = {{[CUBLASLT_ALGO_CONFIG_ID] = (uint32_t)o->id,
                      [CUBLASLT_ALGO_CONFIG_STAGES_ID] = (uint32_t)o->stages,
                      [CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = (uint32_t)o->splits,
                      [CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME] = (uint32_t)o->reduction}},
            .state = o->state};
    }
    return world.status;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                       cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                       const cublasLtMatmulAlgo_t *algorithm,
                                       cublasLtMatmulHeuristicResult_t *result) {
    result->workspaceSize = 0;
    return world.refuses_other_splits ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    world.launched = (offer){.id = (int)algorithm->data[CUBLASLT_ALGO_CONFIG_ID],
                             .splits = (int)algorithm->data[CUBLASLT_ALGO_CONFIG_SPLITK_NUM]};
    return CUBLAS_STATUS_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

/* Nothing reads or writes a tensor. */
static _Alignas(256) char memory[256];

static mxc_tensor dense(mxc_format format, int64_t rows, int64_t cols) {
    return (mxc_tensor){memory, format, rows, cols, cols, 1};
}

static mxc_scaled factor(mxc_format format, int64_t rows, int64_t k) {
    if (format != MXC_E2M1)
        return (mxc_scaled){.data = dense(format, rows, k)};
    return (mxc_scaled){dense(format, rows, k / 2),
                        dense(MXC_UE4M3, 1, mxc_blocked_bytes(MXC_BLOCKED, rows, k / 16)),
                        MXC_NVFP4, MXC_BLOCKED};
}

static mxc_gemm product(mxc_format format, int64_t n, int64_t k) {
    return (mxc_gemm){.m = 32,
                      .n = n,
                      .k = k,
                      .a = factor(format, 32, k),
                      .b = factor(format, n, k),
                      .d = {.data = dense(MXC_BF16, 32, n)}};
}

static mxc_cublaslt_choice choose(mxc_gemm gemm, int rank, mxc_status expected) {
    mxc_cublaslt_choice choice;
    assert_int_equal(
        mxc_cublaslt_choose(&world, &gemm, (mxc_cublaslt_options){false, rank}, &choice), expected);
    return choice;
}

static void assert_has(const char *text, const char *part) {
    assert_non_null(text);
    assert_non_null(strstr(text, part));
}

static offer split(int id, int stages, int splits) {
    return (offer){id, stages, splits, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 0};
}

TEST(each_fault_has_its_versions_gpus_and_condition) {
    static const struct {
        const char *fault;
        size_t version;
        int capability;
        mxc_format format;
        int64_t n, k;
        int id, stages, splits;
    } rows[] = {
        {"6580689", 130100, 90, MXC_BF16, 256, 11528, 66, STAGES_64, 9},
        {"6580689", 120603, 100, MXC_F16, 8, 49952, 66, STAGES_64, 39},
        {"6580689", 130700, 110, MXC_E4M3, 16, 17 * 2688 + 16, 66, STAGES_128, 17},
        {NULL, 130700, 110, MXC_E4M3, 16, 17 * 2624 + 16, 66, STAGES_128, 17},
        {NULL, 120602, 90, MXC_BF16, 256, 11528, 66, STAGES_64, 9},
        {NULL, 130800, 90, MXC_BF16, 256, 11528, 66, STAGES_64, 9},
        {NULL, 130100, 89, MXC_BF16, 256, 11528, 66, STAGES_64, 9},
        {NULL, 130100, 120, MXC_BF16, 256, 11528, 66, STAGES_64, 9},
        {NULL, 130100, 90, MXC_BF16, 256, 11528, 21, STAGES_64, 9},
        {NULL, 130100, 90, MXC_BF16, 256, 11520, 66, STAGES_64, 9},
        {NULL, 130100, 90, MXC_BF16, 256, 11536, 66, STAGES_64, 9},
        {NULL, 130100, 90, MXC_BF16, 256, 11528, 66, STAGES_64, -2},
        {"CUB-9572", 130100, 90, MXC_BF16, 8, 1 << 30, 66, STAGES_64, 1},
        {"CUB-9572", 130100, 90, MXC_BF16, 1 << 30, 8, 66, STAGES_64, 1},
        {NULL, 130100, 90, MXC_BF16, 8, (1 << 30) - 8, 66, STAGES_64, 1},
        {NULL, 130300, 90, MXC_BF16, 8, 1 << 30, 66, STAGES_64, 1},
        {"CUB-9577", 130100, 103, MXC_E2M1, 16, 64, 70, 0, 1},
        {NULL, 130100, 103, MXC_E2M1, 64, 64, 70, 0, 1},
        {NULL, 130100, 103, MXC_E4M3, 16, 64, 70, 0, 1},
        {NULL, 130100, 100, MXC_E2M1, 16, 64, 70, 0, 1},
        {NULL, 130300, 103, MXC_E2M1, 16, 64, 70, 0, 1},
        {"CUB-10573", 130501, 103, MXC_E2M1, 64, 768, 66, STAGES_768, 1},
        {NULL, 130501, 103, MXC_E2M1, 64, 768, 66, STAGES_128, 1},
        {NULL, 130400, 103, MXC_E2M1, 64, 768, 66, STAGES_768, 1},
        {NULL, 130800, 103, MXC_E2M1, 64, 768, 66, STAGES_768, 1},
        {"5846563", 130100, 121, MXC_BF16, 16, 64, 67, 0, 1},
        {"5846563", 130201, 121, MXC_F16, 16, 64, 67, 0, 1},
        {NULL, 130100, 121, MXC_E4M3, 16, 64, 67, 0, 1},
        {NULL, 130100, 120, MXC_BF16, 16, 64, 67, 0, 1},
        {NULL, 130300, 121, MXC_BF16, 16, 64, 67, 0, 1},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        start(rows[i].version, rows[i].capability,
              split(rows[i].id, rows[i].stages, rows[i].splits));
        const mxc_cublaslt_choice first =
            choose(product(rows[i].format, rows[i].n, rows[i].k), 1, MXC_OK);
        assert_int_equal(first.splits, rows[i].splits);
        if (rows[i].fault)
            assert_has(first.known_fault, rows[i].fault);
        else
            assert_null(first.known_fault);
    }
}

TEST(the_default_takes_the_most_splits_that_are_sound) {
    const mxc_cublaslt_options defaults = {0};
    for (int offered = 1; offered <= 40; offered++)
        for (int64_t k = 8; k <= 8192; k += 8) {
            start(130100, 90, split(66, STAGES_64, offered));
            const mxc_gemm gemm = product(MXC_BF16, 256, k);
            assert_int_equal(mxc_cublaslt_gemm(&world, &gemm, defaults, memory, NULL), MXC_OK);
            int sound = offered;
            while (k % sound != 0 && k / sound % 64 == 0)
                sound--;
            assert_int_equal(world.launched.splits, sound);
            assert_int_equal(world.questions, 1);
            const mxc_cublaslt_choice choice = choose(gemm, 0, MXC_OK);
            assert_int_equal(choice.splits, sound);
            assert_null(choice.known_fault);
        }
}

static void assert_questions_after(const mxc_gemm *gemm, int rank, int questions) {
    const mxc_cublaslt_options options = {false, rank};
    assert_int_equal(mxc_cublaslt_gemm(&world, gemm, options, memory, NULL), MXC_OK);
    assert_int_equal(world.questions, questions);
}

TEST(the_heuristic_is_asked_once_for_each_form_of_a_product) {
    start(130100, 90, split(66, STAGES_64, 9));
    mxc_gemm gemm = product(MXC_BF16, 264, 11528);
    assert_questions_after(&gemm, 0, 1);
    assert_questions_after(&gemm, 1, 2);
    assert_int_equal(world.launched.splits, 9);
    assert_questions_after(&gemm, 0, 2);
    assert_int_equal(world.launched.splits, 8);
    gemm.a.data.data = memory + 2;
    assert_questions_after(&gemm, 0, 3);
    gemm.d.data.row_stride++;
    assert_questions_after(&gemm, 0, 4);
    world.platform.capability = 89;
    assert_questions_after(&gemm, 0, 5);
    assert_int_equal(world.launched.splits, 9);
}

TEST(or_else_the_next_algorithm) {
    start(130100, 90, split(66, STAGES_64, 9));
    world.offers[1] = split(21, 0, 3);
    world.refuses_other_splits = true;
    const mxc_cublaslt_choice choice = choose(product(MXC_BF16, 256, 11528), 0, MXC_OK);
    assert_int_equal(choice.algorithm, 21);
    assert_int_equal(choice.splits, 3);
}

TEST(or_else_it_declines_by_name) {
    start(130100, 120, split(67, 0, 1));
    const mxc_gemm gemm = product(MXC_E4M3, 16, 64);
    choose(gemm, 0, MXC_OK);
    world.platform.geforce = true;
    assert_has(choose(gemm, 0, MXC_UNSUPPORTED).refusal, "5846563");
    assert_int_equal(mxc_cublaslt_gemm(&world, &gemm, (mxc_cublaslt_options){0}, memory, NULL),
                     MXC_UNSUPPORTED);
    assert_int_equal(world.launched.id, 0);
}

TEST(the_heuristic_is_not_asked_where_it_would_spoil_a_capture) {
    const mxc_gemm gemm = product(MXC_BF16, 16, 64);
    start(130501, 90, split(66, STAGES_64, 1));
    world.captures = true;
    assert_has(choose(gemm, 0, MXC_UNSUPPORTED).refusal, "6288786");
    assert_int_equal(world.questions, 0);
    world.platform.version = 130700;
    choose(gemm, 0, MXC_OK);
    start(130501, 90, split(66, STAGES_64, 1));
    choose(gemm, 0, MXC_OK);
}

TEST(a_result_counts_only_if_its_state_is_success) {
    start(130100, 90, (offer){.id = 66, .state = CUBLAS_STATUS_NOT_SUPPORTED});
    world.offers[1] = split(21, 0, 1);
    const mxc_gemm gemm = product(MXC_BF16, 16, 64);
    assert_int_equal(choose(gemm, 0, MXC_OK).algorithm, 21);
    assert_int_equal(choose(gemm, 1, MXC_OK).offered, 1);
}

static const mxc_kernel *vendor_kernel(void) {
    const mxc_kernel *const *kernel = mxc_cuda_kernels;
    while (strcmp((*kernel)->name, "cublaslt") != 0 || strcmp((*kernel)->op, "gemm") != 0)
        kernel++;
    return *kernel;
}

/* Of bf16 at 32x256x11528. */
static mxc_call call_for(int variant) {
    static const mxc_key keys[] = {{"accum", "declared"}};
    static mxc_argument tensors[3];
    const mxc_gemm gemm = product(MXC_BF16, 256, 11528);
    tensors[0] = (mxc_argument){.name = "a", .tensor = gemm.a.data};
    tensors[1] = (mxc_argument){.name = "b", .tensor = gemm.b.data};
    tensors[2] = (mxc_argument){.name = "d", .tensor = gemm.d.data};
    return (mxc_call){.op = "gemm",
                      .shape = {gemm.m, gemm.n, gemm.k},
                      .key_count = 1,
                      .input_count = 2,
                      .output_count = 1,
                      .keys = keys,
                      .inputs = tensors,
                      .outputs = tensors + 2,
                      .workspace = memory,
                      .variant = variant};
}

TEST(only_a_numbered_variant_runs_a_fault_and_is_labelled) {
    const mxc_kernel *kernel = vendor_kernel();
    start(130100, 90, split(66, STAGES_64, 9));
    mxc_call call = call_for(0);
    assert_null(kernel->supports(&call));
    assert_string_equal(kernel->path(&call),
                        "algorithm 66, tile 0, stages 35, splits 9; known fault: "
                        "cuBLAS 6580689, split-K drops the remainder of K");
    assert_null(kernel->run(&call));
    assert_int_equal(world.launched.splits, 9);

    call = call_for(MXC_DEFAULT_VARIANT);
    assert_string_equal(kernel->path(&call), "algorithm 66, tile 0, stages 35, splits 8");
    assert_null(kernel->run(&call));
    assert_int_equal(world.launched.splits, 8);
}

TEST(an_error_of_the_heuristic_is_not_a_refusal) {
    const mxc_kernel *kernel = vendor_kernel();
    start(130101, 90, (offer){0}); /* a library from which no choice has been kept */
    for (int variant = MXC_DEFAULT_VARIANT; variant <= 0; variant++) {
        const mxc_call call = call_for(variant);
        world.status = CUBLAS_STATUS_NOT_SUPPORTED;
        assert_has(kernel->supports(&call), "offers no algorithm");
        world.status = CUBLAS_STATUS_INVALID_VALUE;
        choose(product(MXC_BF16, 16, 64), variant + 1, MXC_LIBRARY_FAILED);
        assert_null(kernel->supports(&call));
        assert_int_equal(kernel->variant_count(&call), 1);
        assert_has(kernel->run(&call), "CUBLAS_STATUS_INVALID_VALUE");
    }
}

TEST(stream_k_in_place_declares_a_valid_accumulator) {
    start(130100, 90, (offer){66, STAGES_64, -2, CUBLASLT_REDUCTION_SCHEME_INPLACE, 0});
    const mxc_call call = call_for(0);
    const mxc_accumulator declared = vendor_kernel()->accumulator(&call);
    assert_int_equal(declared.partial_format, MXC_BF16);
    assert_in_range(declared.partial_roundings, 2 * 11528 / 64, 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_has_its_versions_gpus_and_condition),
        cmocka_unit_test(the_default_takes_the_most_splits_that_are_sound),
        cmocka_unit_test(or_else_the_next_algorithm),
        cmocka_unit_test(or_else_it_declines_by_name),
        cmocka_unit_test(the_heuristic_is_not_asked_where_it_would_spoil_a_capture),
        cmocka_unit_test(a_result_counts_only_if_its_state_is_success),
        cmocka_unit_test(only_a_numbered_variant_runs_a_fault_and_is_labelled),
        cmocka_unit_test(an_error_of_the_heuristic_is_not_a_refusal),
        cmocka_unit_test(stream_k_in_place_declares_a_valid_accumulator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
