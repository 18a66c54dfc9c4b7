#include "tools/bench/bench.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/timings.h"
#include "suites/gate/replay.h"
#include "suites/ops/catalogue.h"
#include "suites/run/task.h"

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

#ifndef MXCHECK_CUDA
#define time_beside(t, baseline, timing) "no GPU" /* which no such build gets as far as */
#endif

/* cuBLASLt's bf16 product, checked once for all the cases of its shape that follow each other. */
typedef struct bf16_baseline {
    planned_case planned;
    case_result result;
    trial trial;
    bool is_open, passed;
} bf16_baseline;

typedef struct bench {
    const run_context *w;
    const run_request *request;
    kernel_set builtin;
    bf16_baseline bf16;
    json_t *timings;
    run_results results;
} bench;

static bool passes(trial *t, const bench *b, const planned_case *planned, const mxc_kernel *kernel,
                   case_result *result, error *err) {
    return trial_open(t, &b->w->worker.settings, planned, kernel, result, err) && trial_upload(t) &&
           trial_check_slab(t) && result->verdict == VERDICT_PASS;
}

static void close_baseline(bf16_baseline *y) {
    if (!y->is_open)
        return;
    trial_close(&y->trial);
    result_free(&y->result);
    case_free(&y->planned.c);
    y->is_open = false;
}

/* A grouped product's has as much work, and reads as many weights. */
static const trial *baseline_for(bench *b, const test_case *c) {
    bf16_baseline *y = &b->bf16;
    const test_case *own = &y->planned.c;
    const int64_t groups = max64(case_number(c, "groups"), 1);
    const int64_t rows = (c->rows + groups - 1) / groups;
    const int64_t cols = c->cols * groups;
    if (!y->is_open || own->rows != rows || own->cols != cols || own->k != c->k) {
        close_baseline(y);
        static error ignored;
        char *text = text_format("gemm:a=bf16,out=bf16,shape=%" PRId64 "x%" PRId64 "x%" PRId64,
                                 rows, cols, c->k);
        y->is_open =
            case_parse(&y->planned.c, text, &ignored) && case_complete(&y->planned.c, &ignored);
        y->passed = y->is_open &&
                    passes(&y->trial, b, &y->planned, b->builtin.kernels, &y->result, &ignored);
        free(text);
    }
    return y->passed ? &y->trial : NULL;
}

static void add_timing(bench *b, const trial *t) {
    const test_case *c = &t->case_data.planned->c;
    const trial *baseline = has_k(c) ? baseline_for(b, c) : NULL;
    kernel_timing timing = {0};
    const char *trouble = has_k(c) && !baseline
                              ? "cuBLASLt's bf16 product of this shape did not pass, so there is "
                                "nothing to time it beside"
                              : time_beside(t, baseline, &timing);
    if (trouble) {
        result_conclude(t->result, VERDICT_ERROR, trouble);
        return;
    }
    const double flops = 2 * (double)c->rows * (double)c->cols * (double)c->k;
    const double speed = timing.baseline_seconds / timing.seconds;
    timings_add(b->timings,
                &(timing_row){t->result->text, t->result->kernel, t->result->path, baseline != NULL,
                              baseline ? speed : speed * timing.bytes / timing.copy_bytes,
                              timing.seconds, timing.baseline_seconds,
                              (baseline ? flops : timing.bytes) / timing.seconds});
}

static bool bench_case(bench *b, const planned_case *planned, const mxc_kernel *kernel,
                       int *variant_count, error *err) {
    case_result result;
    trial t;
    if (passes(&t, b, planned, kernel, &result, err))
        add_timing(b, &t);
    trial_close(&t);
    *variant_count = (int)min64(result.variant_count, MAX_VARIANTS);
    result.replay = replay_line(b->w, b->request, planned, kernel, NULL);
    results_add(&b->results, &result);
    console_case(&b->results, b->request->verbose || is_failure(&result));
    return !t.data_failed;
}

static bool bench_variants(bench *b, const planned_case *planned, const mxc_kernel *kernel,
                           error *err) {
    int count = 1;
    if (case_variant(&planned->c) != VARIANT_ALL)
        return bench_case(b, planned, kernel, &count, err);
    bool readable = true;
    task t = task_for(planned, kernel);
    for (int variant = 0; readable && variant < count; variant++) {
        planned_case numbered;
        t.variant = VARIANT_FIRST + variant;
        task_case(&t, &numbered);
        readable = bench_case(b, &numbered, kernel, &count, err);
        case_free(&numbered.c);
    }
    return readable;
}

static int bench_kernels(const run_context *w, const run_request *request, json_t *timings,
                         error *err) {
    say("%s, %s. Each kernel is checked before it is timed.\n", w->worker.device.name,
        w->worker.device.driver);
    bench *b = xcalloc(1, sizeof *b);
    b->w = w;
    b->request = request;
    b->timings = timings;
    bool readable = kernel_set_load(&b->builtin, NULL, err) &&
                    kernel_set_keep_named(&b->builtin, "cublaslt", err);
    for (size_t i = 0; readable && i < w->plan.count; i++)
        for (int k = 0; readable && k < w->kernels.count; k++)
            if (kernel_takes(&w->kernels.kernels[k], &w->plan.cases[i]))
                readable = bench_variants(b, &w->plan.cases[i], &w->kernels.kernels[k], err);
    print_timings(timings);
    if (readable && b->results.verdicts[VERDICT_UNSUPPORTED] == b->results.count)
        readable =
            FAIL(err, "no chosen kernel takes any of these cases%s%s", b->results.count ? ": " : "",
                 b->results.count ? b->results.cases->reason : "");
    b->results.complete = true;
    const int status = readable ? results_exit_status(&b->results) : EXIT_UNCHECKED;
    close_baseline(&b->bf16);
    kernel_set_free(&b->builtin);
    results_free(&b->results);
    free(b);
    return status;
}

static bool bench_references(uint64_t seed, error *err) {
    return bench_reference(seed, err) && bench_reference_sums(seed, err) &&
           bench_reference_defined(seed, err);
}

static int bench_device(const run_context *w, const run_request *request, const bench_files *files,
                        error *err) {
    const char *name = w->worker.device.name;
    json_t *earlier = files->earlier ? read_timings(files->earlier, name, err) : NULL;
    if (files->earlier && !earlier)
        return EXIT_UNCHECKED;
    json_t *timings = timings_new(name);
    int status = bench_kernels(w, request, timings, err);
    if (status == EXIT_PASSED && earlier && count_slowdowns(timings, earlier) > 0)
        status = EXIT_NONCONFORMING;
    if (status != EXIT_UNCHECKED && files->out && !write_timings(timings, files->out, err))
        status = EXIT_UNCHECKED;
    json_decref(timings);
    json_decref(earlier);
    return status;
}

static int bench_all(const run_context *w, const run_request *request, const bench_files *files,
                     error *err) {
    const bool has_gpu = w->worker.device.kind == MXC_CUDA;
    if (!has_gpu && (files->out || files->earlier)) {
        error_set(err, "--out and --baseline are for kernels, which are timed only on a GPU");
        return EXIT_UNCHECKED;
    }
    if (is_same_file(files->out ? files->out : "", files->earlier)) {
        error_set(err, "--out would replace the baseline");
        return EXIT_UNCHECKED;
    }
    const int status = has_gpu ? bench_device(w, request, files, err) : EXIT_PASSED;
    if (!has_gpu)
        say_line("Kernels are timed only on a GPU.");
    const selection *chosen = &request->chosen;
    if (status != EXIT_PASSED || request->given_kernels || request->plugin || chosen->cases.count ||
        chosen->suite || chosen->inputs.count)
        return status;
    return bench_references(request->seed, err) ? EXIT_PASSED : EXIT_NONCONFORMING;
}

int run_benchmark(const run_request *request, const bench_files *files, error *err) {
    run_context w;
    const int status = run_context_open_in_process(&w, request, err)
                           ? bench_all(&w, request, files, err)
                           : EXIT_UNCHECKED;
    run_context_close(&w);
    return status;
}
