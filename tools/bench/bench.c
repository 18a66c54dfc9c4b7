#include "tools/bench/bench.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "suites/gate/replay.h"
#include "suites/ops/catalogue.h"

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
    const char *heading;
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

static const trial *baseline_for(bench *b, const test_case *c) {
    bf16_baseline *y = &b->bf16;
    const test_case *own = &y->planned.c;
    if (!y->is_open || own->rows != c->rows || own->cols != c->cols || own->k != c->k) {
        close_baseline(y);
        static error ignored;
        char *text = text_format("gemm:a=bf16,out=bf16,shape=%" PRId64 "x%" PRId64 "x%" PRId64,
                                 c->rows, c->cols, c->k);
        y->is_open =
            case_parse(&y->planned.c, text, &ignored) && case_complete(&y->planned.c, &ignored);
        y->passed = y->is_open &&
                    passes(&y->trial, b, &y->planned, b->builtin.kernels, &y->result, &ignored);
        free(text);
    }
    return y->passed ? &y->trial : NULL;
}

static void print_heading(bench *b, const test_case *c) {
    const char *heading = has_k(c) ? "of bf16       us TFLOP/s  bf16 us  case"
                                   : "of copy       us    GB/s copy GB/s  case";
    if (!b->heading || strcmp(b->heading, heading) != 0)
        say_line(heading);
    b->heading = heading;
}

static void print_timing(bench *b, const trial *t) {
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
    print_heading(b, c);
    const double rate = timing.bytes / timing.seconds;
    const double copy_rate = timing.copy_bytes / timing.baseline_seconds;
    const double flops = 2 * (double)c->rows * (double)c->cols * (double)c->k;
    if (baseline)
        say("%7.3f %8.1f %7.1f %8.1f", timing.baseline_seconds / timing.seconds,
            timing.seconds * 1e6, flops / timing.seconds / 1e12, timing.baseline_seconds * 1e6);
    else
        say("%7.3f %8.1f %7.0f %9.0f", rate / copy_rate, timing.seconds * 1e6, rate / 1e9,
            copy_rate / 1e9);
    say("  %s [%s%s%s]\n", t->result->text, t->result->kernel, t->result->path ? ", " : "",
        t->result->path ? t->result->path : "");
    fflush(console_stream());
}

static bool bench_case(bench *b, const planned_case *planned, const mxc_kernel *kernel,
                       error *err) {
    case_result result;
    trial t;
    if (passes(&t, b, planned, kernel, &result, err))
        print_timing(b, &t);
    trial_close(&t);
    result.replay = replay_line(b->w, b->request, planned, kernel, NULL);
    results_add(&b->results, &result);
    console_case(&b->results, result.verdict != VERDICT_PASS);
    return !t.data_failed;
}

static int bench_kernels(const run_context *w, const run_request *request, error *err) {
    say("\n%s, %s. Each kernel is checked before it is timed.\n", w->worker.device.name,
        w->worker.device.driver);
    bench *b = xcalloc(1, sizeof *b);
    b->w = w;
    b->request = request;
    bool readable = kernel_set_load(&b->builtin, NULL, err) &&
                    kernel_set_keep_named(&b->builtin, "cublaslt", err);
    for (size_t i = 0; readable && i < w->plan.count; i++)
        for (int k = 0; readable && k < w->kernels.count; k++)
            if (kernel_takes(&w->kernels.kernels[k], &w->plan.cases[i]))
                readable = bench_case(b, &w->plan.cases[i], &w->kernels.kernels[k], err);
    if (readable && b->results.count == 0)
        error_set(err, "no chosen kernel takes any of these cases");
    b->results.complete = true;
    const int status = readable ? results_exit_status(&b->results) : EXIT_UNCHECKED;
    close_baseline(&b->bf16);
    kernel_set_free(&b->builtin);
    results_free(&b->results);
    free(b);
    return status;
}

int run_benchmark(const run_request *request, error *err) {
    run_context w;
    int status = EXIT_UNCHECKED;
    if (run_context_open_in_process(&w, request, err))
        status = request->given_kernels || request->plugin ||
                         (bench_reference(request->seed, err) &&
                          bench_reference_sums(request->seed, err) &&
                          bench_reference_defined(request->seed, err))
                     ? EXIT_PASSED
                     : EXIT_NONCONFORMING;
    if (status == EXIT_PASSED && w.worker.device.kind == MXC_CUDA)
        status = bench_kernels(&w, request, err);
    else if (status == EXIT_PASSED)
        say_line("Kernels are timed only on a GPU.");
    run_context_close(&w);
    return status;
}
