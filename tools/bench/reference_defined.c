/* The speed of the judge of defined operations: a norm beside MPFR, and attention. */
#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/quantizer.h"
#include "reports/console.h"
#include "suites/judge/program_judge.h"
#include "suites/ops/catalogue.h"
#include "tools/bench/bench.h"

enum { COLS = 7168, ROWS = 512, MPFR_ROWS = 8, ROUNDS = 5 };
enum { FULL_SIZE_THREADS = 16 }; /* with fewer, the cases shrink in proportion */
enum { X, W, CODES, SCALES };

static void load(mpfr_ptr value, const mxc_tensor *x, int64_t row, int64_t col) {
    format_decode(value, x->format, matrix_get(x, row, col));
}

static void apply(function_id function, mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b) {
    function_define(function, MXC_F32, result, (mpfr_srcptr[]){a, b});
}

/* One value for each step. An enclosure has three. */
static void define_row(const quantizer *q, const mxc_tensor *tensors, int64_t row) {
    EXACT(r);
    EXACT(value);
    EXACT(weight);
    mpfr_set_zero(r, 1);
    for (int64_t col = 0; col < COLS; col++) {
        load(value, &tensors[X], row, col);
        apply(FN_SQUARE, value, value, NULL);
        apply(FN_ADD, r, r, value);
    }
    mpfr_div_ui(r, r, COLS, MPFR_RNDN);
    mpfr_add_d(r, r, 1e-6, MPFR_RNDN);
    apply(FN_RSQRT, r, r, NULL);
    for (int64_t first = 0; first < COLS; first += MXC_MX_BLOCK) {
        uint32_t block[MXC_MX_BLOCK];
        for (int i = 0; i < MXC_MX_BLOCK; i++) {
            load(value, &tensors[X], row, first + i);
            load(weight, &tensors[W], 0, first + i);
            apply(FN_MULTIPLY, value, value, r);
            apply(FN_MULTIPLY, value, value, weight);
            block[i] = format_encode(MXC_F32, value, format_overflow(MXC_F32));
        }
        uint8_t *codes = (uint8_t *)tensors[CODES].data + row * COLS + first;
        matrix_set(&tensors[SCALES], row, first / MXC_MX_BLOCK,
                   quantize_block(q, block, MXC_MX_BLOCK, codes));
    }
}

typedef struct timing {
    bool defines; /* the first rows of a norm in MPFR, whose outputs are then among those judged */
    double judging, defining;
} timing;

/* The outputs that it judges are the reference's own. */
static bool time_tile(tile *part, timing *seconds) {
    const int inputs = part->graph->program->input_count;
    mxc_tensor actual[MAX_TENSORS];
    memcpy(actual, part->matrix, sizeof actual);
    for (int i = inputs; i < part->tensors.count; i++) {
        actual[i] = matrix_new(actual[i].format, actual[i].rows, actual[i].cols);
        matrix_copy(&actual[i], &part->matrix[i]);
    }
    const double started = seconds_now();
    for (int64_t row = 0; seconds->defines && row < MPFR_ROWS; row++) {
        const quantizer q = quantizer_of(&part->graph->result->type, 0);
        define_row(&q, actual, row);
    }
    const double defined = seconds_now();
    const arithmetic how = case_arithmetic(part->c);
    bool agrees = judge_program(part, &how, actual, actual, &(sum_errors){0});
    seconds->judging += seconds_now() - defined;
    seconds->defining += defined - started;
    for (int i = inputs; i < part->tensors.count; i++) {
        agrees &= matrix_equal(&actual[i], &part->matrix[i]);
        matrix_free(&actual[i]);
    }
    return agrees;
}

/* It frees the text. */
static bool time_case(char *text, uint64_t seed, timing *seconds, error *err) {
    planned_case planned = {0};
    bool right = case_parse(&planned.c, text, err) && case_complete(&planned.c, err);
    free(text);
    if (!right)
        return false;
    case_data p;
    case_data_open(&p, &planned, seed);
    for (int64_t i = 0; right && i < case_tile_count(&p.graph, p.area); i++)
        right =
            case_data_load(&p, (tile_id){.area = case_tile_area(&p.graph, p.area, i)}, true, err) &&
            (time_tile(&p.tile, seconds) ||
             FAIL(err, "%s: the judge fails the reference's own result", planned.c.text));
    case_data_close(&p);
    case_free(&planned.c);
    return right;
}

static char *norm_case(int rows) {
    return text_format("rms_norm:out=e4m3,shape=%dx%d", rows, COLS);
}

static bool bench_norm(uint64_t seed, error *err) {
    const int threads = omp_get_max_threads();
    double bulk[ROUNDS];
    double plain[ROUNDS];
    bool right = true;
    omp_set_num_threads(1);
    for (int round = 0; right && round < ROUNDS; round++) {
        timing seconds = {.defines = true};
        right = time_case(norm_case(ROWS), seed, &seconds, err);
        bulk[round] = ROWS * COLS / seconds.judging / 1e6;
        plain[round] = MPFR_ROWS * COLS / seconds.defining / 1e6;
    }
    omp_set_num_threads(threads);
    const int rows = 1024 * (int)min64(threads, FULL_SIZE_THREADS);
    timing seconds = {0};
    if (!right || !time_case(norm_case(rows), seed, &seconds, err))
        return false;
    say("RMSNorm to MXFP8 on one core, in million elements per second\n"
        "  enclosed and judged       %7.1f\n"
        "  plain MPFR definition     %7.2f   bulk is %.1fx as fast\n"
        "  %dx%d is judged in %.2f s on %d cores\n",
        median(bulk, ROUNDS), median(plain, ROUNDS), median(bulk, ROUNDS) / median(plain, ROUNDS),
        rows, COLS, seconds.judging, threads);
    return true;
}

static bool bench_attention(uint64_t seed, error *err) {
    enum { SHARING = 4 };
    static const char *const cases[][2] = {
        {"mask=none,shape=4096x4096x128", "4096 queries, 4096 keys"},
        {"mask=causal,shape=4096x4096x128", "the same, causal"},
        {"cache=paged,shape=1x131072x128", "1 query, 131072 paged keys"}};
    const int threads = omp_get_max_threads();
    const int kv_heads = (int)ceil_div(min64(threads, FULL_SIZE_THREADS), 2);
    say("Attention with %d heads of 128, judged on %d cores\n", SHARING * kv_heads, threads);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        timing seconds = {0};
        if (!time_case(text_format("attention:sequences=1,kv_heads=%d,sharing=%d,%s", kv_heads,
                                   SHARING, cases[i][0]),
                       seed, &seconds, err))
            return false;
        say("  %-28s %5.2f s\n", cases[i][1], seconds.judging);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    say("  the most memory so far       %5.2f GB\n", (double)usage.ru_maxrss * 1024 / 1e9);
    return true;
}

bool bench_reference_defined(uint64_t seed, error *err) {
    return bench_norm(seed, err) && bench_attention(seed, err);
}
