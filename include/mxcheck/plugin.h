/*
 * The interface between mxcheck and every kernel that it checks. See docs/plugins.md.
 *
 * It grows without breaking built plug-ins. New members come in whole 8-byte words, at the end of
 * mxc_kernel or mxc_call, or from the start of a `reserved`; and zero means what it was before.
 */
#ifndef MXCHECK_PLUGIN_H
#define MXCHECK_PLUGIN_H

#include <stddef.h>
#include <string.h>

#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* C++17 has only positional initialisers, and this keeps them free of warnings as structs grow. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define MXC_OPTIONAL = {}
#else
#define MXC_OPTIONAL
#endif

enum { MXC_DEFAULT_VARIANT = -1 };

typedef enum mxc_device { MXC_CPU, MXC_CUDA } mxc_device;

typedef struct mxc_key {
    const char *name, *value;
} mxc_key;

typedef struct mxc_argument {
    const char *name;
    mxc_tensor tensor;
    int flat; /* contiguous, and one-dimensional in files: blocked scales and single values */
    /* With a batch, `tensor` is its first matrix. These describe it all, in storage units. */
    int64_t rank MXC_OPTIONAL;
    const int64_t *shape MXC_OPTIONAL, *strides MXC_OPTIONAL;
    int64_t reserved[5] MXC_OPTIONAL;
} mxc_argument;

typedef struct mxc_dimension {
    const char *name;
    int64_t size; /* in elements */
} mxc_dimension;

/* One case, as a kernel sees it. */
typedef struct mxc_call {
    const char *op;
    const char *text; /* the case in full */
    int64_t shape[3]; /* in elements; unused dimensions are 0 */
    int key_count, input_count, output_count;
    const mxc_key *keys;
    const mxc_argument *inputs, *outputs;
    void *stream;    /* a cudaStream_t for CUDA kernels, else NULL */
    void *workspace; /* 256-byte aligned and not zeroed */
    size_t workspace_bytes;
    int variant; /* from 0, or MXC_DEFAULT_VARIANT for the kernel's own choice */
    int dimension_count MXC_OPTIONAL;
    const mxc_dimension *dimensions MXC_OPTIONAL;
} mxc_call;

/* How a kernel adds up products. All zero declares fp32 accumulation in any order. */
typedef struct mxc_accumulator {
    int fraction_bits;         /* kept by the running sum; 0 means 23 */
    mxc_format partial_format; /* in which split-K partial sums are stored */
    int partial_roundings;     /* how often a sum is rounded to that format; 0 means once */
    const char *model;         /* a tensor-core model and schedule to be held to, or NULL */
    int order_varies;          /* from launch to launch, as with atomic additions */
    int64_t reserved[12] MXC_OPTIONAL;
} mxc_accumulator;

/* `run` may also decline, by returning this followed by the reason. */
#define MXC_DECLINED "unsupported: "

/*
 * In a `path` label, this is followed by the name of a published fault of that variant. A failure
 * there is an expected one, unless the variant is the kernel's own choice.
 */
#define MXC_KNOWN_FAULT "known fault: "

/* Only `run` is required. Returned strings must stay valid until the kernel's next call. */
typedef struct mxc_kernel {
    const char *name;
    const char *op;
    mxc_device device;
    /* NULL, or why the case is declined. Pointers show their alignment but lead to no memory. */
    const char *(*supports)(const mxc_call *call);
    /* NULL, or what went wrong. A CUDA kernel only enqueues work on call->stream. */
    const char *(*run)(const mxc_call *call);
    size_t (*workspace_bytes)(const mxc_call *call);
    /* A label for the code path that this call takes, shown in reports. */
    const char *(*path)(const mxc_call *call);
    /* For operations that sum; the cast family never asks. */
    mxc_accumulator (*accumulator)(const mxc_call *call);
    /* How many algorithms or tunings the kernel has for this call; variant=all runs each. */
    int (*variant_count)(const mxc_call *call);
    /*
     * The keys newer than mxcheck 0.1.0 that the kernel knows, separated by spaces; or NULL. It is
     * given no case in which another such key differs from its default. "*" stands for all keys.
     */
    const char *keys MXC_OPTIONAL;
    /*
     * The sizes that it takes, such as "K%128, N=7168, M<=64"; or NULL. It is given no others, and
     * a level's cases are fitted to these.
     */
    const char *sizes MXC_OPTIONAL;
    /*
     * Work that users do once, such as repacking weights into the workspace. It comes before `run`
     * and under the same rules, but a benchmark leaves it out of the time.
     */
    const char *(*prepare)(const mxc_call *call)MXC_OPTIONAL;
} mxc_kernel;

/* A version in 7 bits, and then in 6 bits each, how many words of these structs are in use. */
enum {
    MXC_PLUGIN_ABI = 2 | sizeof(mxc_kernel) / 8 << 7 | sizeof(mxc_call) / 8 << 13 |
                     offsetof(mxc_argument, reserved) / 8 << 19 |
                     offsetof(mxc_accumulator, reserved) / 8 << 25
};

typedef struct mxc_plugin {
    int abi; /* MXC_PLUGIN_ABI */
    int kernel_count;
    const mxc_kernel *kernels;
} mxc_plugin;

/* The one symbol that a plug-in exports. */
__attribute__((visibility("default"))) const mxc_plugin *mxcheck_plugin(void);

/* The value of a key, or "" if the case has no such key. */
static inline const char *mxc_value(const mxc_call *call, const char *key) {
    for (int i = 0; i < call->key_count; i++)
        if (strcmp(call->keys[i].name, key) == 0)
            return call->keys[i].value;
    return "";
}

static inline int mxc_is(const mxc_call *call, const char *key, const char *value) {
    return strcmp(mxc_value(call, key), value) == 0;
}

/* The size of a dimension such as "K", or -1 if the case has no such dimension. */
static inline int64_t mxc_size(const mxc_call *call, const char *dimension) {
    for (int i = 0; i < call->dimension_count; i++)
        if (strcmp(call->dimensions[i].name, dimension) == 0)
            return call->dimensions[i].size;
    return -1;
}

/* The input or output of that name, or NULL if the case has none. */
static inline const mxc_tensor *mxc_find(const mxc_call *call, const char *name) {
    for (int i = 0; i < call->input_count; i++)
        if (strcmp(call->inputs[i].name, name) == 0)
            return &call->inputs[i].tensor;
    for (int i = 0; i < call->output_count; i++)
        if (strcmp(call->outputs[i].name, name) == 0)
            return &call->outputs[i].tensor;
    return NULL;
}

#ifdef __cplusplus
}
#endif

#endif
