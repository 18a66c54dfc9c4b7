#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "suites/device/device.h"

static void *allocate(size_t bytes) {
    void *memory = NULL;
    return posix_memalign(&memory, 256, bytes ? bytes : 1) == 0 ? memory : NULL;
}

static void fill(byte_rows target, uint8_t byte) {
    for (size_t row = 0; row < target.count && target.width; row++)
        memset(target.start + row * target.pitch, byte, target.width);
}

static void upload(byte_rows target, const void *source) {
    for (size_t row = 0; row < target.count && target.width; row++)
        memcpy(target.start + row * target.pitch, (const char *)source + row * target.width,
               target.width);
}

static void download(void *target, byte_rows source) {
    for (size_t row = 0; row < source.count && source.width; row++)
        memcpy((char *)target + row * source.width, source.start + row * source.pitch,
               source.width);
}

static const char *execute(const mxc_kernel *kernel, const mxc_call *call, launch_mode mode,
                           bool waits) {
    (void)mode;
    (void)waits;
    return prepare_and_run(kernel, call);
}

static const char *no_fault(void) {
    return NULL;
}

static uint32_t sieved;

static void sieve(const sieve_job *job) {
    for (const sieve_step *step = job->steps; step < job->steps + job->count; step++) {
        uint32_t total = 0;
#pragma omp parallel for reduction(+ : total) if (step->count > PARALLEL_ELEMENTS)
        for (int64_t item = 0; item < step->count; item++)
            total += sieve_item(step, item);
        sieved += total;
    }
}

static uint32_t sieve_total(void) {
    const uint32_t total = sieved;
    sieved = 0;
    return total;
}

bool device_open_cpu(device *d, error *err) {
    (void)err;
    /* With the tiles being judged, this keeps a run under 4 GB. */
    const size_t capacity = (size_t)3 << 30;
    *d = (device){.kind = MXC_CPU,
                  .identity = "the CPU",
                  .capacity = capacity,
                  .allocate = allocate,
                  .release = free,
                  .fill = fill,
                  .upload = upload,
                  .download = download,
                  .execute = execute,
                  .fault = no_fault,
                  .sieve = sieve,
                  .sieve_total = sieve_total,
                  .screens = &cpu_screen_engine};
    struct utsname system;
    uname(&system);
    snprintf(d->name, sizeof d->name, "the CPU");
    snprintf(d->driver, sizeof d->driver, "%.30s %.30s", system.sysname, system.machine);
    return true;
}
