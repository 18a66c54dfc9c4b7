#include "common/util.h"
#include "suites/device/cuda_parts.h"
#include "tools/bench/bench.h"

enum { ROUNDS = 11, LAUNCHES_PER_ROUND = 16, MAX_SETS = 16, BYTES_PAST_THE_CACHE = 512 << 20 };

/* Launches take turns among copies of the buffers, so that none finds its data in the L2 cache. */
typedef struct rotation {
    const trial *t;
    int sets;
    buffer buffers[MAX_SETS][MAX_TENSORS];
    void *copy_targets[MAX_SETS];
    void *workspaces[MAX_SETS]; /* only of a kernel that prepares them */
    int largest;                /* the tensor that the device copy moves */
    double bytes;
    const char *trouble;
} rotation;

static size_t content_bytes(const buffer *b) {
    return b->contents.width * b->contents.count;
}

static void call_on_set(rotation *r, int set, const char *(*function)(const mxc_call *)) {
    mxc_argument arguments[MAX_TENSORS];
    for (int i = 0; i < r->t->slab_tensors.count; i++) {
        arguments[i] = r->t->arguments[i];
        arguments[i].tensor = r->buffers[set][i].tensor;
    }
    mxc_call call = r->t->call;
    call.inputs = arguments;
    call.outputs = arguments + call.input_count;
    call.workspace = r->workspaces[set] ? r->workspaces[set] : call.workspace;
    const char *trouble = function(&call);
    r->trouble = r->trouble ? r->trouble : trouble;
}

static bool allocate_set(rotation *r, int set) {
    for (int i = 0; i < r->t->slab_tensors.count; i++) {
        const buffer *original = trial_buffer(r->t, 0, i);
        buffer *copy = &r->buffers[set][i];
        *copy = *original;
        if (!buffer_allocate(copy))
            return false;
        cuda_check(cudaMemcpyAsync(copy->allocation, original->allocation, buffer_bytes(copy),
                                   cudaMemcpyDefault, harness_stream));
    }
    if (r->t->kernel->prepare) {
        r->workspaces[set] = r->t->device->allocate(r->t->call.workspace_bytes + 1);
        if (!r->workspaces[set])
            return false;
        call_on_set(r, set, r->t->kernel->prepare);
    }
    r->copy_targets[set] = r->t->device->allocate(content_bytes(&r->buffers[set][r->largest]));
    return r->copy_targets[set] != NULL;
}

static void launch_kernel(rotation *r, int set) {
    call_on_set(r, set, r->t->kernel->run);
}

static void launch_copy(rotation *r, int set) {
    const buffer *source = &r->buffers[set][r->largest];
    cuda_check(cudaMemcpyAsync(r->copy_targets[set], source->allocation, content_bytes(source),
                               cudaMemcpyDeviceToDevice, harness_stream));
}

/* The delay lets the host queue every launch first, so that only the device's time is measured. */
static double seconds_per_launch(rotation *r, void (*launch)(rotation *, int)) {
    cudaEvent_t start = NULL;
    cudaEvent_t stop = NULL;
    cuda_check(cudaEventCreate(&start));
    cuda_check(cudaEventCreate(&stop));
    cuda_enqueue_delay(harness_stream, 3);
    launch(r, r->sets - 1);
    cuda_check(cudaEventRecord(start, harness_stream));
    for (int i = 0; i < LAUNCHES_PER_ROUND; i++)
        launch(r, i % r->sets);
    cuda_check(cudaEventRecord(stop, harness_stream));
    cuda_check(cudaEventSynchronize(stop));
    float milliseconds = 0;
    cuda_check(cudaEventElapsedTime(&milliseconds, start, stop));
    cuda_check(cudaEventDestroy(start));
    cuda_check(cudaEventDestroy(stop));
    return milliseconds * 1e-3 / LAUNCHES_PER_ROUND;
}

static void open_rotation(rotation *r, const trial *t) {
    *r = (rotation){.t = t};
    for (int i = 0; i < t->slab_tensors.count; i++) {
        const size_t bytes = content_bytes(trial_buffer(t, 0, i));
        r->bytes += (double)bytes;
        if (bytes > content_bytes(trial_buffer(t, 0, r->largest)))
            r->largest = i;
    }
    r->sets = (int)min64(MAX_SETS, 1 + BYTES_PAST_THE_CACHE / max64((int64_t)r->bytes, 1));
    for (int set = 0; set < r->sets && !r->trouble; set++)
        if (!allocate_set(r, set))
            r->trouble = "no GPU memory for the benchmark's buffers";
}

static void close_rotation(rotation *r) {
    for (int set = 0; set < r->sets; set++) {
        for (int i = 0; i < MAX_TENSORS; i++)
            buffer_release(&r->buffers[set][i]);
        r->t->device->release(r->copy_targets[set]);
        r->t->device->release(r->workspaces[set]);
    }
}

const char *time_beside(const trial *t, const trial *baseline, kernel_timing *timing) {
    rotation own;
    rotation other = {0};
    open_rotation(&own, t);
    if (baseline)
        open_rotation(&other, baseline);
    double seconds[ROUNDS] = {0};
    double baseline_seconds[ROUNDS] = {0};
    for (int round = 0; round < ROUNDS && !own.trouble && !other.trouble; round++) {
        baseline_seconds[round] = baseline ? seconds_per_launch(&other, launch_kernel)
                                           : seconds_per_launch(&own, launch_copy);
        seconds[round] = seconds_per_launch(&own, launch_kernel);
    }
    *timing = (kernel_timing){median(seconds, ROUNDS), median(baseline_seconds, ROUNDS), own.bytes,
                              2 * (double)content_bytes(trial_buffer(t, 0, own.largest))};
    close_rotation(&own);
    close_rotation(&other);
    const char *trouble = own.trouble ? own.trouble : other.trouble;
    return trouble ? trouble : t->device->fault();
}
