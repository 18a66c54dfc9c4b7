/* The ways in which a kernel is launched on a GPU, each of which shows other ordering faults. */
#include "suites/device/cuda_parts.h"

static size_t span_bytes(const mxc_argument *argument) {
    int64_t last = 0;
    for (int i = 0; i < argument->rank; i++) {
        if (argument->shape[i] == 0)
            return 0;
        last += (argument->shape[i] - 1) * argument->strides[i];
    }
    return (size_t)((last + 1) * mxc_unit_bytes(argument->tensor.format));
}

/* Room for a copy of each tensor. Release it either way. */
static bool allocate_spares(spare_copies *spares, const mxc_argument *tensors, int count) {
    bool allocated = true;
    spares->count = count;
    for (int i = 0; i < count; i++) {
        const size_t bytes = span_bytes(&tensors[i]);
        spares->item[i] = (spare_copy){tensors[i].tensor.data, cuda_allocate(bytes), bytes};
        allocated = allocated && spares->item[i].spare;
    }
    return allocated;
}

static void release_spares(const spare_copies *spares) {
    for (int i = 0; i < spares->count; i++)
        cuda_release(spares->item[i].spare);
}

static void enqueue_saving(const spare_copies *spares) {
    for (const spare_copy *copy = spares->item; copy < spares->item + spares->count; copy++)
        cuda_check(cudaMemcpyAsync(copy->spare, copy->original, copy->bytes, cudaMemcpyDefault,
                                   harness_stream));
}

/* Other valid inputs: finite in every format, and groups with no rows. */
static void enqueue_decoys(const mxc_call *call) {
    for (int i = 0; i < call->input_count; i++) {
        const mxc_tensor *input = &call->inputs[i].tensor;
        cuda_check(cudaMemsetAsync(input->data, format_is_integer(input->format) ? 0 : 0x3C,
                                   span_bytes(&call->inputs[i]), harness_stream));
    }
}

/*
 * The inputs arrive only after a pause, so a kernel that does not wait for its producer misses
 * them.
 */
static const char *run_delayed(const mxc_kernel *kernel, const mxc_call *call) {
    enum { DELAY_MS = 20 };
    spare_copies inputs;
    const char *problem = "no GPU memory for copies of the inputs";
    if (allocate_spares(&inputs, call->inputs, call->input_count)) {
        enqueue_saving(&inputs);
        enqueue_decoys(call);
        cuda_check(cudaStreamSynchronize(harness_stream));
        cuda_enqueue_restoring(harness_stream, DELAY_MS, &inputs);
        problem = prepare_and_run(kernel, call);
    }
    cuda_check(cudaDeviceSynchronize());
    release_spares(&inputs);
    return problem;
}

/*
 * Two launches on other inputs come first, which shows state that is left behind. The last is
 * followed at once by a reader of its outputs and a writer of its inputs, which shows work that
 * is still running elsewhere.
 */
static const char *enqueue_chain(const mxc_kernel *kernel, const mxc_call *call,
                                 const spare_copies *inputs, const spare_copies *outputs) {
    enum { HEAD_START_MS = 3 };
    enqueue_saving(inputs);
    enqueue_decoys(call);
    cuda_enqueue_delay(harness_stream, HEAD_START_MS);
    const char *problem = prepare_and_run(kernel, call);
    problem = problem ? problem : prepare_and_run(kernel, call);
    cuda_enqueue_restoring(harness_stream, 0, inputs);
    problem = problem ? problem : prepare_and_run(kernel, call);
    enqueue_saving(outputs);
    enqueue_decoys(call);
    return problem;
}

static const char *run_chained(const mxc_kernel *kernel, const mxc_call *call) {
    spare_copies inputs;
    spare_copies outputs = {0};
    const char *problem = "no GPU memory for copies of the tensors";
    if (allocate_spares(&inputs, call->inputs, call->input_count) &&
        allocate_spares(&outputs, call->outputs, call->output_count)) {
        problem = enqueue_chain(kernel, call, &inputs, &outputs);
        cuda_check(cudaDeviceSynchronize());
        cuda_enqueue_restoring(harness_stream, 0, &inputs);
        cuda_enqueue_restoring(harness_stream, 0, &outputs);
    }
    cuda_check(cudaDeviceSynchronize());
    release_spares(&inputs);
    release_spares(&outputs);
    return problem;
}

/* Capture fails for a kernel that allocates or synchronises; replaying twice shows stale state. */
static const char *run_as_graph(const mxc_kernel *kernel, const mxc_call *call) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t runnable = NULL;
    cuda_check(cudaStreamBeginCapture(harness_stream, cudaStreamCaptureModeGlobal));
    const char *problem = prepare_and_run(kernel, call);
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
    const char *problem = prepare_and_run(kernel, call);
    cuda_check(cudaDeviceSynchronize());
    cuda_release(memory);
    return problem;
}

static const char *run_plainly(const mxc_kernel *kernel, const mxc_call *call) {
    return prepare_and_run(kernel, call);
}

const char *cuda_execute(const mxc_kernel *kernel, const mxc_call *call, launch_mode mode,
                         bool waits) {
    static const char *(*const launchers[])(const mxc_kernel *, const mxc_call *) = {
        [LAUNCH_PLAIN] = run_plainly,     [LAUNCH_DELAYED] = run_delayed,
        [LAUNCH_CHAINED] = run_chained,   [LAUNCH_GRAPH] = run_as_graph,
        [LAUNCH_LOADED] = run_under_load,
    };
    if (waits)
        cuda_check(cudaDeviceSynchronize());
    const char *problem = launchers[mode](kernel, call);
    const cudaError_t refused = cudaGetLastError();
    if (waits || problem)
        cuda_check(cudaDeviceSynchronize());
    if (problem || cuda_fault())
        return problem ? problem : cuda_fault();
    return refused == cudaSuccess ? NULL : cudaGetErrorString(refused);
}
