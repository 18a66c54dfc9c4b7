#include "suites/run/shard.h"

#include <stdlib.h>
#include <strings.h>

#include "common/util.h"
#include "suites/graph/operation.h"

typedef struct costed_case {
    double cost;
    size_t place;
} costed_case;

double cost_on(const test_case *c, mxc_device device) {
    const double outputs = (double)c->rows * (double)c->cols;
    const double groups = (double)max64(case_number(c, "groups"), 1);
    const double operands = ((double)c->rows + groups * (double)c->cols) * (double)c->k;
    const double per_output = case_has_sums(c) ? 8 : 3 + 2 * case_is(c, "axis", "both");
    const double per_product = device == MXC_CUDA ? 0.002 : 0.1;
    const double work = outputs * (per_output + per_product * (double)c->k) + 4 * operands;
    const int repeats = (case_launch(c) == LAUNCH_LOADED ? 8 : 1);
    if (device == MXC_CUDA && is_gpu_sweep(c))
        return 1e8 + outputs / 200;
    return repeats * ((device == MXC_CUDA ? 2e6 : 1e5) + work) +
           (case_launch(c) == LAUNCH_DELAYED ? 4e7 : 0);
}

static int dearest_first(const void *first, const void *second) {
    const costed_case *a = first;
    const costed_case *b = second;
    if (a->cost != b->cost)
        return a->cost > b->cost ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

int *assign_shards(const plan *p, const kernel_set *kernels, int shards) {
    costed_case *cases = xcalloc(p->count, sizeof *cases);
    for (size_t i = 0; i < p->count; i++) {
        cases[i] = (costed_case){1, i};
        for (const mxc_kernel *kernel = kernels->kernels;
             kernel != END_OF(kernels->kernels, kernels->count); kernel++)
            if (strcasecmp(kernel->op, p->cases[i].c.op->name) == 0)
                cases[i].cost += cost_on(&p->cases[i].c, kernel->device);
    }
    qsort(cases, p->count, sizeof *cases, dearest_first);
    int *shard_of = xcalloc(p->count, sizeof *shard_of);
    double *loads = xcalloc((size_t)shards, sizeof *loads);
    for (size_t i = 0; i < p->count; i++) {
        int lightest = 0;
        for (int shard = 1; shard < shards; shard++)
            lightest = loads[shard] < loads[lightest] ? shard : lightest;
        shard_of[cases[i].place] = lightest;
        loads[lightest] += cases[i].cost;
    }
    free(loads);
    free(cases);
    return shard_of;
}
