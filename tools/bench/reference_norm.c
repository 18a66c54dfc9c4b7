/* The speed of the judge of a defined operation, beside MPFR's on that operation. */
#include <inttypes.h>
#include <omp.h>

#include "common/util.h"
#include "reference/define/quantizer.h"
#include "reports/console.h"
#include "suites/judge/program_judge.h"
#include "suites/ops/catalogue.h"
#include "tools/bench/bench.h"

enum { ROWS_PER_THREAD = 1024, COLS = 7168, MPFR_ROWS = 8, ROUNDS = 3 };
enum { X, W, CODES, SCALES, TENSORS };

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

typedef struct tile_seconds {
    double judging, defining;
} tile_seconds;

/* The outputs that it judges are the reference's own, but for some rows that MPFR makes. */
static bool time_tile(tile *part, tile_seconds *seconds) {
    mxc_tensor actual[MAX_TENSORS] = {part->matrix[X], part->matrix[W]};
    for (int i = CODES; i < TENSORS; i++) {
        actual[i] = matrix_new(part->matrix[i].format, part->matrix[i].rows, part->matrix[i].cols);
        memcpy(actual[i].data, part->matrix[i].data, (size_t)(actual[i].rows * actual[i].cols));
    }
    const quantizer q = quantizer_of(&part->graph->result->type, 0);
    const double started = seconds_now();
    for (int64_t row = 0; row < min64(MPFR_ROWS, part->area.rows); row++)
        define_row(&q, actual, row);
    const double defined = seconds_now();
    const arithmetic how = case_arithmetic(part->c);
    bool agrees = judge_program(part, &how, actual, actual, &(sum_errors){0});
    *seconds = (tile_seconds){seconds_now() - defined, defined - started};
    for (int i = CODES; i < TENSORS; i++) {
        agrees &= matrix_equal(&actual[i], &part->matrix[i]);
        matrix_free(&actual[i]);
    }
    return agrees;
}

/* Of the first `rows` rows, a tile at a time. `defining` is the last tile's. */
static bool time_rows(case_data *p, int64_t rows, tile_seconds *seconds, error *err) {
    const int64_t step = program_tile_shape(&p->graph, p->area).rows;
    *seconds = (tile_seconds){0};
    for (int64_t row = 0; row < rows; row += step) {
        tile_seconds own;
        if (!case_data_load(p, (tile_id){.area = {row, 0, min64(step, rows - row), COLS}}, true,
                            err))
            return false;
        if (!time_tile(&p->tile, &own))
            return FAIL(err, "the enclosure of a norm does not hold MPFR's result");
        *seconds = (tile_seconds){seconds->judging + own.judging, own.defining};
    }
    return true;
}

static bool print_rates(case_data *p, int threads, error *err) {
    enum { ROWS = 128 };
    double bulk[ROUNDS];
    double plain[ROUNDS];
    tile_seconds seconds = {0};
    bool right = true;
    omp_set_num_threads(1);
    for (int round = 0; right && round < ROUNDS; round++) {
        right = time_rows(p, ROWS, &seconds, err);
        bulk[round] = ROWS * COLS / seconds.judging / 1e6;
        plain[round] = MPFR_ROWS * COLS / seconds.defining / 1e6;
    }
    omp_set_num_threads(threads);
    if (!right || !time_rows(p, p->area.rows, &seconds, err))
        return false;
    say("RMSNorm to MXFP8 on one core, in million elements per second\n"
        "  enclosed and judged       %7.1f\n"
        "  plain MPFR definition     %7.2f   bulk is %.1fx as fast\n"
        "  %" PRId64 "x%d is judged in %.2f s on %d cores\n",
        median(bulk, ROUNDS), median(plain, ROUNDS), median(bulk, ROUNDS) / median(plain, ROUNDS),
        p->area.rows, COLS, seconds.judging, threads);
    return true;
}

bool bench_reference_norm(uint64_t seed, error *err) {
    const int threads = omp_get_max_threads();
    planned_case planned = {0};
    if (!case_parse(&planned.c, "rms_norm:out=e4m3,shape=1x7168", err))
        return false;
    planned.c.rows = ROWS_PER_THREAD * min64(threads, 16);
    if (!case_complete(&planned.c, err))
        return false;
    case_data p;
    case_data_open(&p, &planned, seed);
    const bool right = print_rates(&p, threads, err);
    case_data_close(&p);
    case_free(&planned.c);
    return right;
}
