/* Where a kernel under test runs: its memory, and how calls are made on it. */
#ifndef SUITES_DEVICE_DEVICE_H
#define SUITES_DEVICE_DEVICE_H

#include "common/error.h"
#include "mxcheck/mma.h"
#include "mxcheck/plugin.h"
#include "reference/fast/sums.h"
#include "suites/case/harness_keys.h"
#include "suites/device/sieve_steps.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `count` rows of `width` bytes, `pitch` bytes apart. */
typedef struct byte_rows {
    char *start;
    size_t width, count, pitch;
} byte_rows;

/*
 * One axis of a cast's slab, transposed if need be so that its blocks run along rows; all in device
 * memory.
 */
typedef struct comparison_job {
    mxc_tensor x, data, scale;
    int block_length;
    bool columnwise;
} comparison_job;

/* Exhaustive sweeps are too large for the host, so a GPU makes and compares them itself. */
typedef struct sweep_engine {
    void (*load_tables)(const cast_tables *tables, const uint32_t *from_f16);
    void (*generate)(const exhaustive_sweep *sweep, int64_t first_row, const mxc_tensor *x);
    /* The first row of x whose block differs from the tables' result, or -1. */
    int64_t (*compare)(const comparison_job *job);
} sweep_engine;

/* All in host memory. The job's d holds what the unit gives for the inputs. */
typedef struct screen_work {
    mxc_mma_job job;
    const struct chain *inputs;
    const struct mma_model *unit;
} screen_work;

/* Repeats the same work on every multiprocessor. */
typedef struct screen_engine {
    const mxc_mma_instruction *const *instructions; /* ends with NULL */
    int (*multiprocessors)(void);
    /* Returns NULL, or what went wrong. */
    const char *(*repeat)(const mxc_mma_instruction *instruction, const screen_work *work);
} screen_engine;

extern const screen_engine cpu_screen_engine;

/* As an ordinal: the GPU that the calling thread already uses. */
enum { CURRENT_GPU = -1 };

typedef struct device {
    mxc_device kind;
    int ordinal; /* which GPU to open, counted round those that are visible */
    char name[300], driver[100], libraries[100];
    char identity[100]; /* tells it from others of its kind in one machine */
    int capability;     /* 90 for compute capability 9.0; 0 on the CPU */
    size_t capacity;    /* bytes that one case may take */
    void *stream;
    void *(*allocate)(size_t bytes); /* 256-byte aligned; NULL if there is no room */
    void (*release)(void *memory);
    void (*fill)(byte_rows target, uint8_t byte);
    /* The host side of these is dense. */
    void (*upload)(byte_rows target, const void *source);
    void (*download)(void *target, byte_rows source);
    /* Returns NULL, or what went wrong. If it waits, the device is idle before and after. */
    const char *(*execute)(const mxc_kernel *kernel, const mxc_call *call, launch_mode mode,
                           bool waits);
    /* NULL, or the error that has left the device unusable. */
    const char *(*fault)(void);
    /* In order with the calls above. A job's steps do not depend on each other. */
    void (*sieve)(const sieve_job *job);
    uint32_t (*sieve_total)(void); /* of the jobs since it was last asked for */
    const sweep_engine *sweeps;    /* or NULL */
    sum_engine *sum;               /* or NULL */
    const screen_engine *screens;
    void (*close)(void); /* or NULL */
} device;

bool device_open_cpu(device *d, error *err);
bool device_open_cuda(device *d, error *err);

/* Frees what opening took, and gives the thread its own GPU back. Only in the opening process. */
static inline void device_close(device *d) {
    if (d->close)
        d->close();
    d->close = NULL;
}

static inline const char *prepare_and_run(const mxc_kernel *kernel, const mxc_call *call) {
    const char *problem = kernel->prepare ? kernel->prepare(call) : NULL;
    return problem ? problem : kernel->run(call);
}

#ifdef __cplusplus
}
#endif

#endif
