/* Faults that shipped in real kernels, each rewritten as a kernel of one of the test plug-ins. */
#ifndef TESTS_DETECTION_FAULTS_H
#define TESTS_DETECTION_FAULTS_H

#include "suites/run/kernel_set.h"

typedef struct real_fault {
    const char *summary;
    const char *plugin, *kernel, *mended;
    const char *keys;  /* what the real kernel was for; only such cases may catch it */
    const char *usual; /* the further keys of a usual test */
    int due_level;
} real_fault;

enum { REAL_FAULTS = 38 };
extern const real_fault real_faults[REAL_FAULTS];

/* The two kernels of a fault, once its plug-in is loaded. */
typedef struct kernel_pair {
    const mxc_kernel *faulty, *mended;
} kernel_pair;

#endif
