/* mxcheck bench */
#include "tools/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "reports/console.h"
#include "tools/commands.h"

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

#ifdef MXCHECK_CUDA
static void print_timing(const trial *t) {
    kernel_timing timing;
    const char *trouble = time_beside_copy(t, &timing);
    if (trouble) {
        result_conclude(t->result, VERDICT_ERROR, trouble);
        return;
    }
    const double rate = timing.bytes / timing.seconds;
    const double copy_rate = timing.copy_bytes / timing.copy_seconds;
    printf("%7.3f %8.1f %6.0f %9.0f  %s [%s%s%s]\n", rate / copy_rate, timing.seconds * 1e6,
           rate / 1e9, copy_rate / 1e9, t->result->text, t->result->kernel,
           t->result->path ? ", " : "", t->result->path ? t->result->path : "");
    fflush(stdout);
}
#else
#define print_timing(t) ((void)0) /* no such build has a GPU to reach this with */
#endif

static bool bench_case(const workbench *w, const options *o, const planned_case *planned,
                       const mxc_kernel *kernel, run_results *results, error *err) {
    case_result result;
    trial t;
    if (trial_open(&t, &w->settings, planned, kernel, &result, err) && trial_upload(&t) &&
        trial_check_slab(&t) && result.verdict == VERDICT_PASS)
        print_timing(&t);
    trial_close(&t);
    result.replay = replay_command(w, o, planned, kernel);
    results_add(results, &result);
    console_case(results, result.verdict != VERDICT_PASS);
    return !t.data_failed;
}

static int bench_kernels(const workbench *w, const options *o, error *err) {
    printf("\n%s, %s. Each kernel is checked before it is timed.\n"
           "of copy       us   GB/s copy GB/s  case\n",
           w->device.name, w->device.software);
    run_results results = {0};
    bool readable = true;
    for (size_t i = 0; readable && i < w->plan.count; i++)
        for (int k = 0; readable && k < w->kernels.count; k++)
            if (kernel_takes(&w->kernels.kernels[k], &w->plan.cases[i]))
                readable =
                    bench_case(w, o, &w->plan.cases[i], &w->kernels.kernels[k], &results, err);
    if (results.count == 0)
        error_set(err, "no chosen kernel takes any of these cases");
    const int status = readable ? results_exit_status(&results) : EXIT_UNCHECKED;
    results_free(&results);
    return status;
}

int command_bench(const options *o, error *err) {
    workbench w;
    int status = EXIT_UNCHECKED;
    if (workbench_open(&w, o, err))
        status = bench_reference(o->seed, err) ? EXIT_PASSED : EXIT_NONCONFORMING;
    if (status == EXIT_PASSED && w.device.kind == MXC_CUDA)
        status = bench_kernels(&w, o, err);
    else if (status == EXIT_PASSED)
        puts("Kernels are timed only on a GPU.");
    workbench_close(&w);
    return status;
}
