/*
 * Prints the detection table: detection [cpu|cuda]. With neither, it needs a GPU and has all the
 * faults. Exits 1 if a fault is caught later than it is due, or not at all.
 */
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "suites/run/worker.h"
#include "tests/detection/usual.h"

enum { LAST_LEVEL = 3, NOT_CAUGHT = LAST_LEVEL + 1 };

typedef struct row {
    const real_fault *fault;
    kernel_set plugin;
    kernel_pair kernels;
    int level;
    usual_outcome usual[CRITERIA];
} row;

static mxc_device device_of(const real_fault *fault) {
    return strstr(fault->plugin, "cuda") ? MXC_CUDA : MXC_CPU;
}

static bool load_kernels(row *r, const char *folder, error *err) {
    char *path = text_format("%s/lib%s.so", folder, r->fault->plugin);
    const bool loaded = kernel_set_load(&r->plugin, path, err);
    free(path);
    for (int i = 0; loaded && i < r->plugin.count; i++) {
        const mxc_kernel *kernel = &r->plugin.kernels[i];
        if (strcmp(kernel->name, r->fault->kernel) == 0)
            r->kernels.faulty = kernel;
        if (strcmp(kernel->name, r->fault->mended) == 0)
            r->kernels.mended = kernel;
    }
    return loaded && ((r->kernels.faulty && r->kernels.mended) || FAIL(err, "a kernel is missing"));
}

static bool verdict_on(worker *w, const task *t, verdict *given, int *variants, error *err) {
    task_outcome outcome;
    worker_run(w, t, &outcome);
    *given = outcome.result.verdict;
    *variants = outcome.result.variant_count;
    result_free(&outcome.result);
    return !outcome.data_failed || FAIL(err, "%s", outcome.err.text);
}

/* A failure counts only if the mended kernel passes the same task. */
static bool try_case(row *r, worker *w, const planned_case *planned, error *err) {
    task t = task_for(planned, r->kernels.faulty);
    const bool every_variant = t.variant == VARIANT_ALL;
    int variants = 1;
    for (int variant = 0; variant < (every_variant ? variants : 1); variant++) {
        t.variant = every_variant ? VARIANT_FIRST + variant : t.variant;
        verdict given = VERDICT_PASS;
        if (!verdict_on(w, &t, &given, &variants, err))
            return false;
        if (given == VERDICT_PASS || given == VERDICT_UNSUPPORTED)
            continue;
        fprintf(stderr, "%s fails %s\n", t.kernel->name, planned->c.text);
        r->level = planned->level;
        t.kernel = r->kernels.mended;
        return verdict_on(w, &t, &given, &variants, err) &&
               (given == VERDICT_PASS || FAIL(err, "the mended kernel fails that case too"));
    }
    return true;
}

static bool find_level(row *r, error *err) {
    const char *filter = r->fault->keys;
    worker w = {.device.kind = device_of(r->fault)};
    plan p;
    bool sound =
        plan_make(&p, &(selection){.level = r->fault->due_level, .cases = {&filter, 1}}, err) &&
        worker_start(&w, err);
    r->level = NOT_CAUGHT;
    for (size_t i = 0; sound && i < p.count && r->level == NOT_CAUGHT; i++)
        sound = try_case(r, &w, &p.cases[i], err);
    worker_stop(&w, &(error){""});
    plan_free(&p);
    return sound;
}

/* Last, since no worker can be started once this process has used CUDA. */
static bool try_usual_criteria(row *rows, int count, error *err) {
    device devices[2] = {0};
    for (row *r = rows; r < rows + count; r++) {
        device *d = &devices[device_of(r->fault)];
        if (!d->allocate &&
            !(device_of(r->fault) == MXC_CUDA ? device_open_cuda : device_open_cpu)(d, err))
            return false;
        if (!apply_usual_criteria(r->fault, r->kernels, d, r->usual, err))
            return false;
    }
    return true;
}

/* Returns how many were caught. */
static int print_table(const row *rows, int count) {
    static const char *const levels[] = {"L0", "L1", "L2", "L3", "**not caught**"};
    static const char *const marks[] = {[MISSED] = "", [CAUGHT] = "yes", [NOT_APPLICABLE] = "n/a"};
    int caught = 0;
    int usually_caught[CRITERIA] = {0};
    puts("| # | Fault | Operation | Device | mxcheck | SQNR | Cosine | 95% close | Exact "
         "|\n|---|---|---|---|---|---|---|---|---|");
    for (const row *r = rows; r < rows + count; r++) {
        printf("| %d | %s | `%s` | %s | %s |", (int)(r->fault - real_faults) + 1, r->fault->summary,
               r->kernels.faulty->op, device_kind_name(device_of(r->fault)), levels[r->level]);
        for (int i = 0; i < CRITERIA; i++) {
            printf(" %s |", marks[r->usual[i]]);
            usually_caught[i] += r->usual[i] == CAUGHT;
        }
        puts("");
        caught += r->level != NOT_CAUGHT;
    }
    printf("| | Caught, of %d | | | %d |", count, caught);
    for (int i = 0; i < CRITERIA; i++)
        printf(" %d |", usually_caught[i]);
    puts("");
    return caught;
}

int main(int argc, char **argv) {
    static row rows[REAL_FAULTS];
    int count = 0;
    for (const real_fault *fault = real_faults; fault < real_faults + REAL_FAULTS; fault++)
        if (argc == 1 || strcmp(argv[1], device_kind_name(device_of(fault))) == 0)
            rows[count++].fault = fault;
    error err = {"usage: detection [cpu|cuda]"};
    const char *folder = dirname(argv[0]);
    bool sound = count > 0 && argc <= 2;
    for (row *r = rows; sound && r < rows + count; r++)
        sound = (load_kernels(r, folder, &err) && find_level(r, &err)) ||
                FAIL_IN(&err, "%s", r->fault->kernel);
    if (sound && try_usual_criteria(rows, count, &err))
        return print_table(rows, count) == count ? EXIT_PASSED : EXIT_NONCONFORMING;
    fprintf(stderr, "detection: %s\n", err.text);
    return EXIT_UNCHECKED;
}
