/* Shared by the C and CUDA halves of the CUDA device. */
#ifndef SUITES_DEVICE_CUDA_PARTS_H
#define SUITES_DEVICE_CUDA_PARTS_H

#include <cuda_runtime_api.h>

#include "common/tensor_spec.h"
#include "suites/device/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Non-blocking, so that work on any other stream is not ordered with it. */
extern cudaStream_t harness_stream, load_stream;

/* Remembers the first failure of the harness's own calls, for device.fault. */
void cuda_check(cudaError_t status);
const char *cuda_fault(void);

const char *cuda_execute(const mxc_kernel *kernel, const mxc_call *call, launch_mode mode,
                         bool waits);

typedef struct spare_copy {
    void *original, *spare;
    size_t bytes;
} spare_copy;

typedef struct spare_copies {
    int count;
    spare_copy item[MAX_TENSORS];
} spare_copies;

/* Copies them back after a pause, in a kernel that lets a dependent launch begin before that. */
void cuda_enqueue_restoring(cudaStream_t stream, int milliseconds, const spare_copies *spares);

/* Keeps the stream busy, with one thread. */
void cuda_enqueue_delay(cudaStream_t stream, int milliseconds);

/* Keeps every multiprocessor busy with `memory`, and leaves room on each for other work. */
void cuda_enqueue_load(cudaStream_t stream, int milliseconds, void *memory, size_t bytes);

int cuda_multiprocessors(void);

/* NULL if there is no room. */
void *cuda_allocate(size_t bytes);
void cuda_release(void *memory);
void cuda_upload(void *target, const void *source, size_t bytes);
void cuda_download(void *target, const void *source, size_t bytes);

extern const sweep_engine cuda_sweep_engine;
extern const screen_engine cuda_screen_engine;
sum_engine cuda_sum;
void cuda_sieve(const sieve_job *job);
uint32_t cuda_sieve_total(void);

#ifdef __cplusplus
}
#endif

#endif
