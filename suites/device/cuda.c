#include <cublasLt.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <stdio.h>

#include "common/tensor_spec.h"
#include "suites/device/cuda_parts.h"

cudaStream_t harness_stream, load_stream;
static cudaError_t first_fault;
static struct cudaDeviceProp properties;

/* Pinned, which makes transfers several times faster. */
enum { STAGING_BYTES = 32 << 20 };
static void *staging;

/*
 * Small cases would spend most of their time mapping memory. cudaFree returns a buffer to its pool.
 */
enum { POOLED_BYTES = 64 << 20, POOL_KEPT_BYTES = 512 << 20 };
static cudaMemPool_t pool;

/*
 * Made once for each GPU, and kept. A kernel's framework may still refer to a stream that it was
 * given, and PyTorch caches memory for each one that it sees.
 */
enum { MOST_GPUS = 64 };
static struct {
    cudaStream_t harness, load;
} streams[MOST_GPUS];

/* Set while the thread is on a GPU other than its own. */
static PFN_cuCtxSetCurrent_v4000 set_context;
static CUcontext callers_context;

void cuda_check(cudaError_t status) {
    if (first_fault == cudaSuccess)
        first_fault = status;
}

int cuda_multiprocessors(void) {
    return properties.multiProcessorCount;
}

const char *cuda_fault(void) {
    return first_fault == cudaSuccess ? NULL : cudaGetErrorString(first_fault);
}

void *cuda_allocate(size_t bytes) {
    void *memory = NULL;
    const cudaError_t status =
        bytes <= POOLED_BYTES
            ? cudaMallocFromPoolAsync(&memory, bytes ? bytes : 1, pool, harness_stream)
            : cudaMalloc(&memory, bytes);
    cuda_check(cudaStreamSynchronize(harness_stream));
    if (status == cudaErrorMemoryAllocation)
        cudaGetLastError();
    else
        cuda_check(status);
    return memory;
}

void cuda_release(void *memory) {
    /* For pooled memory, cudaFree does not wait. */
    cuda_check(cudaStreamSynchronize(harness_stream));
    cuda_check(cudaFree(memory));
}

/* Two-dimensional calls are slow on narrow rows, and limit the pitch. */
static byte_rows simplified(byte_rows rows) {
    if (rows.pitch == rows.width || rows.width == 0)
        return (byte_rows){rows.start, rows.width * rows.count, 1, rows.width * rows.count};
    return rows;
}

static bool goes_in_one_call(byte_rows rows) {
    return rows.count > 1 && rows.pitch <= properties.memPitch;
}

static void fill(byte_rows target, uint8_t byte) {
    target = simplified(target);
    if (goes_in_one_call(target))
        cuda_check(cudaMemset2DAsync(target.start, target.pitch, byte, target.width, target.count,
                                     harness_stream));
    else
        for (size_t row = 0; row < target.count && target.width; row++)
            cuda_check(cudaMemsetAsync(target.start + row * target.pitch, byte, target.width,
                                       harness_stream));
}

static void copy(char *target, size_t target_pitch, const char *source, size_t source_pitch,
                 byte_rows rows) {
    if (goes_in_one_call(rows))
        cuda_check(cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, rows.width,
                                     rows.count, cudaMemcpyDefault, harness_stream));
    else
        for (size_t row = 0; row < rows.count && rows.width; row++)
            cuda_check(cudaMemcpyAsync(target + row * target_pitch, source + row * source_pitch,
                                       rows.width, cudaMemcpyDefault, harness_stream));
    cuda_check(cudaStreamSynchronize(harness_stream));
}

static void upload(byte_rows target, const void *source) {
    target = simplified(target);
    const size_t bytes = target.width * target.count;
    if (bytes <= STAGING_BYTES)
        copy_bytes(staging, source, bytes);
    copy(target.start, target.pitch, bytes <= STAGING_BYTES ? staging : source, target.width,
         target);
}

static void download(void *target, byte_rows source) {
    source = simplified(source);
    const size_t bytes = source.width * source.count;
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

/* CUDA knows only the version of its own interface. NVML comes with the driver. */
static void describe_driver(device *d, int interface) {
    char release[80] = "unknown";
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    int (*start)(void) = NULL;
    int (*get_release)(char *, unsigned) = NULL;
    if (nvml) {
        *(void **)&start = dlsym(nvml, "nvmlInit_v2");
        *(void **)&get_release = dlsym(nvml, "nvmlSystemGetDriverVersion");
    }
    if (start && get_release && start() == 0)
        get_release(release, sizeof release);
    snprintf(d->driver, sizeof d->driver, "NVIDIA %.40s, CUDA %d.%d", release, interface / 1000,
             interface % 1000 / 10);
}

/* As it has been since CUDA 4.0. */
static void find_in_driver(const char *name, void **function) {
    cuda_check(cudaGetDriverEntryPointByVersion(name, function, 4000, cudaEnableDefault, NULL));
}

/* The caller's context, not its ordinal: cudaSetDevice would start CUDA on a GPU that is unused. */
static void remember_context(void) {
    PFN_cuCtxGetCurrent_v4000 get_context = NULL;
    find_in_driver("cuCtxGetCurrent", (void **)&get_context);
    if (get_context && get_context(&callers_context) == CUDA_SUCCESS)
        find_in_driver("cuCtxSetCurrent", (void **)&set_context);
}

/* Returns its ordinal. */
static int enter_gpu(int wanted) {
    int visible = 0;
    int current = 0;
    cuda_check(cudaGetDeviceCount(&visible));
    cuda_check(cudaGetDevice(&current));
    if (cuda_fault())
        return 0;
    const int ordinal = wanted == CURRENT_GPU ? current : wanted % visible;
    if (ordinal >= MOST_GPUS) {
        cuda_check(cudaErrorInvalidDevice);
        return 0;
    }
    if (ordinal != current)
        remember_context();
    cuda_check(cudaSetDevice(ordinal));
    return ordinal;
}

static cudaStream_t kept_stream(cudaStream_t *kept) {
    if (!*kept)
        cuda_check(cudaStreamCreateWithFlags(kept, cudaStreamNonBlocking));
    return *kept;
}

/* Errors are dropped: the device may have failed, and the next opening starts afresh. */
static void close_gpu(void) {
    if (pool) {
        cudaStreamSynchronize(harness_stream);
        cudaMemPoolDestroy(pool);
    }
    if (staging)
        cudaFreeHost(staging);
    cudaGetLastError();
    if (set_context)
        set_context(callers_context);
    pool = NULL;
    staging = NULL;
    set_context = NULL;
    first_fault = cudaSuccess;
}

bool device_open_cuda(device *d, error *err) {
    int driver = 0;
    int runtime = 0;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    const int ordinal = enter_gpu(d->ordinal);
    cuda_check(cudaGetDeviceProperties(&properties, ordinal));
    harness_stream = kept_stream(&streams[ordinal].harness);
    load_stream = kept_stream(&streams[ordinal].load);
    cuda_check(cudaMemPoolCreate(
        &pool, &(struct cudaMemPoolProps){.allocType = cudaMemAllocationTypePinned,
                                          .location = {cudaMemLocationTypeDevice, ordinal}}));
    cuda_check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold,
                                       &(uint64_t){POOL_KEPT_BYTES}));
    cuda_check(cudaMallocHost(&staging, STAGING_BYTES));
    cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes));
    cuda_check(cudaDriverGetVersion(&driver));
    cuda_check(cudaRuntimeGetVersion(&runtime));
    const char *fault = cuda_fault();
    if (fault) {
        close_gpu();
        return FAIL(err, "no usable GPU (%s); --device cpu checks the portable kernels",
                    driver ? fault : "no NVIDIA driver is installed");
    }
    *d = (device){.kind = MXC_CUDA,
                  .ordinal = ordinal,
                  .capability = 10 * properties.major + properties.minor,
                  .capacity = free_bytes,
                  .stream = harness_stream,
                  .allocate = cuda_allocate,
                  .release = cuda_release,
                  .fill = fill,
                  .upload = upload,
                  .download = download,
                  .execute = cuda_execute,
                  .fault = cuda_fault,
                  .sieve = cuda_sieve,
                  .sieve_total = cuda_sieve_total,
                  .sweeps = &cuda_sweep_engine,
                  .sum = cuda_sum,
                  .screens = &cuda_screen_engine,
                  .close = close_gpu};
    snprintf(d->name, sizeof d->name, "%s (sm_%d%d)", properties.name, properties.major,
             properties.minor);
    snprintf(d->identity, sizeof d->identity, "GPU %d at %04x:%02x:%02x", ordinal,
             (unsigned)properties.pciDomainID, (unsigned)properties.pciBusID,
             (unsigned)properties.pciDeviceID);
    describe_driver(d, driver);
    const size_t cublaslt = cublasLtGetVersion();
    snprintf(d->libraries, sizeof d->libraries, "CUDA runtime %d.%d, cuBLASLt %d.%d.%d",
             runtime / 1000, runtime % 1000 / 10, (int)(cublaslt / 10000),
             (int)(cublaslt / 100 % 100), (int)(cublaslt % 100));
    return true;
}
