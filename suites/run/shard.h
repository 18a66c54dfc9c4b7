/* Shares out a plan's cases so that the shards take about equally long. */
#ifndef SUITES_RUN_SHARD_H
#define SUITES_RUN_SHARD_H

#include "suites/plan/plan.h"
#include "suites/run/kernel_set.h"

enum { MAX_SHARDS = 4096 };

/* In nanoseconds of a run with 16 cores, where the host's checks take most of the time. */
double cost_on(const test_case *c, mxc_device device);

/* The shard of each case, the same on every machine; for the caller to free. */
int *assign_shards(const plan *p, const kernel_set *kernels, int shards);

#endif
