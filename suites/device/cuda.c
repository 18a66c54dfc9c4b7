#include <stdio.h>

#include "common/tensor_spec.h"
#include "suites/device/cuda_parts.h"

cudaStream_t harness_stream;
static cudaStream_t load_stream;
static cudaError_t first_fault;
static struct cudaDeviceProp properties;

/* Pinned, which makes transfers several times faster. */
enum { STAGING_BYTES = 32 << 20 };
static void *staging;

void cuda_check(cudaError_t status) {
    if (first_fault == cudaSuccess)
        first_fault = status;
}

int cuda_multiprocessors(void) {
    return properties.multiProcessorCount;
}

static const char *fault(void) {
    return first_fault == cudaSuccess ? NULL : cudaGetErrorString(first_fault);
}

void *cuda_allocate(size_t bytes) {
    void *memory = NULL;
    const cudaError_t status = cudaMalloc(&memory, bytes ? bytes : 1);
    if (status == cudaErrorMemoryAllocation)
        cudaGetLastError();
    else
        cuda_check(status);
    return memory;
}

static void release(void *memory) {
    cuda_check(cudaFree(memory));
}

/* Two-dimensional calls are slow on narrow rows, and limit the pitch. */
static byte_rows simplified(byte_rows rows) {
    if (rows.pitch == rows.width || rows.width == 0)
        return (byte_rows){rows.start, rows.width * rows.lines, 1, rows.width * rows.lines};
    return rows;
}

static bool goes_in_one_call(byte_rows rows) {
    return rows.lines > 1 && rows.pitch <= properties.memPitch;
}

static void fill(byte_rows target, uint8_t byte) {
    target = simplified(target);
    if (goes_in_one_call(target))
        cuda_check(cudaMemset2DAsync(target.start, target.pitch, byte, target.width, target.lines,
                                     harness_stream));
    else
        for (size_t line = 0; line < target.lines && target.width; line++)
            cuda_check(cudaMemsetAsync(target.start + line * target.pitch, byte, target.width,
                                       harness_stream));
}

static void copy(char *target, size_t target_pitch, const char *source, size_t source_pitch,
                 byte_rows rows) {
    if (goes_in_one_call(rows))
        cuda_check(cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, rows.width,
                                     rows.lines, cudaMemcpyDefault, harness_stream));
    else
        for (size_t line = 0; line < rows.lines && rows.width; line++)
            cuda_check(cudaMemcpyAsync(target + line * target_pitch, source + line * source_pitch,
                                       rows.width, cudaMemcpyDefault, harness_stream));
    cuda_check(cudaStreamSynchronize(harness_stream));
}

static void upload(byte_rows target, const void *source) {
    target = simplified(target);
    const size_t bytes = target.width * target.lines;
    if (bytes <= STAGING_BYTES)
        copy_bytes(staging, source, bytes);
    copy(target.start, target.pitch, bytes <= STAGING_BYTES ? staging : source, target.width,
         target);
}

static void download(void *target, byte_rows source) {
    source = simplified(source);
    const size_t bytes = source.width * source.lines;
    copy(bytes <= STAGING_BYTES ? staging : target, source.width, source.start, source.pitch,
         source);
    if (bytes <= STAGING_BYTES)
        copy_bytes(target, staging, bytes);
}

void cuda_upload(void *target, const void *source, size_t bytes) {
    upload((byte_rows){target, bytes, 1, bytes}, source);
}

void cuda_download(void *target, const void *source, size_t bytes) {
    download(target, (byte_rows){(char *)source, bytes, 1, bytes});
}

static size_t span_bytes(const mxc_tensor *t) {
    if (t->rows == 0 || t->cols == 0)
        return 0;
    const int64_t last = (t->rows - 1) * t->row_stride + (t->cols - 1) * t->col_stride;
    return (size_t)((last + 1) * mxc_unit_bytes(t->format));
}

/* The inputs arrive on the stream only after a pause, so a kernel on another stream misses them. */
static const char *run_delayed(const mxc_kernel *kernel, const mxc_call *call) {
    enum { DELAY_MS = 30 };
    void *saved[MAX_TENSORS] = {0};
    const char *problem = NULL;
    for (int i = 0; i < call->input_count && !problem; i++) {
        const mxc_tensor *input = &call->inputs[i].tensor;
        saved[i] = cuda_allocate(span_bytes(input));
        if (!saved[i]) {
            problem = "no GPU memory for the delayed copy of an input";
            break;
        }
        cuda_check(cudaMemcpyAsync(saved[i], input->data, span_bytes(input), cudaMemcpyDefault,
                                   harness_stream));
        cuda_check(cudaMemsetAsync(input->data, 0x3C, span_bytes(input), harness_stream));
    }
    cuda_check(cudaStreamSynchronize(harness_stream));
    cuda_enqueue_delay(harness_stream, DELAY_MS);
    for (int i = 0; i < call->input_count && saved[i]; i++)
        cuda_check(cudaMemcpyAsync(call->inputs[i].tensor.data, saved[i],
                                   span_bytes(&call->inputs[i].tensor), cudaMemcpyDefault,
                                   harness_stream));
    if (!problem)
        problem = kernel->run(call);
    cuda_check(cudaDeviceSynchronize());
    for (int i = 0; i < call->input_count; i++)
        release(saved[i]);
    return problem;
}

/* Capture fails for a kernel that allocates or synchronises; replaying twice shows stale state. */
static const char *run_as_graph(const mxc_kernel *kernel, const mxc_call *call) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t runnable = NULL;
    cuda_check(cudaStreamBeginCapture(harness_stream, cudaStreamCaptureModeGlobal));
    const char *problem = kernel->run(call);
    if (cudaStreamEndCapture(harness_stream, &graph) != cudaSuccess)
        return "it cannot be captured in a CUDA graph: it allocates, synchronises or leaves the "
               "stream";
    if (!problem && cudaGraphInstantiateWithFlags(&runnable, graph, 0) != cudaSuccess)
        problem = "its CUDA graph cannot be instantiated";
    size_t nodes = 0;
    cuda_check(cudaGraphGetNodes(graph, NULL, &nodes));
    if (!problem && nodes == 0 && call->shape[0] * call->shape[1] > 0)
        problem = "it put no work on the stream being captured";
    for (int replay = 0; replay < 2 && !problem; replay++)
        cuda_check(cudaGraphLaunch(runnable, harness_stream));
    cuda_check(cudaStreamSynchronize(harness_stream));
    if (runnable)
        cuda_check(cudaGraphExecDestroy(runnable));
    cuda_check(cudaGraphDestroy(graph));
    return problem;
}

static const char *run_under_load(const mxc_kernel *kernel, const mxc_call *call) {
    enum { LOAD_MS = 3, LOAD_BYTES = 128 << 20 };
    void *memory = cuda_allocate(LOAD_BYTES);
    if (!memory)
        return "no GPU memory for the background load";
    cuda_enqueue_load(load_stream, LOAD_MS, memory, LOAD_BYTES);
    const char *problem = kernel->run(call);
    cuda_check(cudaDeviceSynchronize());
    release(memory);
    return problem;
}

static const char *run_plainly(const mxc_kernel *kernel, const mxc_call *call) {
    return kernel->run(call);
}

static const char *execute(const mxc_kernel *kernel, const mxc_call *call, launch_mode mode) {
    static const char *(*const launchers[])(const mxc_kernel *, const mxc_call *) = {
        [LAUNCH_PLAIN] = run_plainly,
        [LAUNCH_DELAYED] = run_delayed,
        [LAUNCH_GRAPH] = run_as_graph,
        [LAUNCH_LOADED] = run_under_load,
    };
    cuda_check(cudaDeviceSynchronize());
    const char *problem = launchers[mode](kernel, call);
    const cudaError_t refused = cudaGetLastError();
    cuda_check(cudaDeviceSynchronize());
    if (problem || fault())
        return problem ? problem : fault();
    return refused == cudaSuccess ? NULL : cudaGetErrorString(refused);
}

bool device_open_cuda(device *d, error *err) {
    int driver = 0;
    int runtime = 0;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cuda_check(cudaGetDeviceProperties(&properties, 0));
    cuda_check(cudaStreamCreateWithFlags(&harness_stream, cudaStreamNonBlocking));
    cuda_check(cudaStreamCreateWithFlags(&load_stream, cudaStreamNonBlocking));
    cuda_check(cudaMallocHost(&staging, STAGING_BYTES));
    cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes));
    cuda_check(cudaDriverGetVersion(&driver));
    cuda_check(cudaRuntimeGetVersion(&runtime));
    if (fault())
        return FAIL(err, "no usable GPU (%s); --device cpu checks the portable kernels",
                    driver ? fault() : "no NVIDIA driver is installed");
    *d = (device){.kind = MXC_CUDA,
                  .capacity = free_bytes,
                  .stream = harness_stream,
                  .allocate = cuda_allocate,
                  .release = release,
                  .fill = fill,
                  .upload = upload,
                  .download = download,
                  .execute = execute,
                  .fault = fault,
                  .sweeps = &cuda_sweep_engine,
                  .sum = cuda_sum};
    snprintf(d->name, sizeof d->name, "%s (sm_%d%d)", properties.name, properties.major,
             properties.minor);
    snprintf(d->software, sizeof d->software, "CUDA driver %d.%d, runtime %d.%d", driver / 1000,
             driver % 1000 / 10, runtime / 1000, runtime % 1000 / 10);
    return true;
}
