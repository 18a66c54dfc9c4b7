#include "suites/run/kernel_set.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <strings.h>

#include "common/float_env.h"
#include "common/text.h"
#include "common/util.h"
#include "kernels/builtin.h"
#include "suites/case/case.h"
#include "suites/ops/catalogue.h"
#include "suites/plan/sizes.h"
#include "suites/run/child.h"
#include "suites/run/libraries.h"
#include "suites/run/plugin_abi.h"

const char *device_kind_name(mxc_device kind) {
    return kind == MXC_CUDA ? "cuda" : "cpu";
}

static bool is_same_kernel(const mxc_kernel *a, const mxc_kernel *b) {
    return strcmp(a->name, b->name) == 0 && strcasecmp(a->op, b->op) == 0 && a->device == b->device;
}

static void add_kernel(kernel_set *set, const mxc_kernel *kernel) {
    set->kernels = array_grow(set->kernels, (size_t)set->count, sizeof *set->kernels);
    set->kernels[set->count++] = *kernel;
}

static bool has_known_operation(const mxc_kernel *kernel, error *why) {
    test_case probe;
    return case_start(&probe, kernel->op, why);
}

bool kernel_set_is_all_known(const kernel_set *set, error *err) {
    for (int i = 0; i < set->count; i++)
        if (!has_known_operation(&set->kernels[i], err))
            return FAIL_IN(err, "kernel '%s' is left out", set->kernels[i].name);
    return true;
}

static bool add_checked_kernel(kernel_set *set, const mxc_kernel *kernel, error *err) {
    if (!kernel->name || !kernel->op || !kernel->run || (unsigned)kernel->device > MXC_CUDA)
        return FAIL(err, "kernel %d needs a name, an op, a device and a run function", set->count);
    for (int i = 0; i < set->count; i++)
        if (is_same_kernel(&set->kernels[i], kernel))
            return FAIL(err,
                        "two kernels for %s are named '%s', so reports could not tell them apart",
                        kernel->op, kernel->name);
    test_case c;
    if (case_start(&c, kernel->op, &(error){""}) &&
        !size_rules_parse(&(size_rules){0}, kernel->sizes, c.syntax.dimensions, err))
        return FAIL_IN(err, "the sizes of kernel '%s'", kernel->name);
    add_kernel(set, kernel);
    return true;
}

static bool add_plugin(kernel_set *set, const mxc_plugin *plugin, error *err) {
    if (!plugin)
        return FAIL(err, "its mxcheck_plugin returned NULL");
    if (!plugin_abi_check(plugin, err))
        return false;
    bool any_known = false;
    for (int i = 0; i < plugin->kernel_count; i++) {
        const mxc_kernel kernel = plugin_abi_kernel(plugin, i);
        if (!add_checked_kernel(set, &kernel, err))
            return false;
        any_known |= has_known_operation(&kernel, &(error){0});
    }
    return any_known || kernel_set_is_all_known(set, err);
}

static bool add_builtin(kernel_set *set, const mxc_kernel *const *kernels, error *err) {
    for (; *kernels; kernels++)
        if (!add_checked_kernel(set, *kernels, err))
            return false;
    return true;
}

static bool open_plugin(kernel_set *set, const char *path, error *err) {
    /* A bare name would be looked for among the system's libraries. */
    char *file = text_format("%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    free(file);
    if (!library)
        return FAIL(err, "%s", dlerror());
    const mxc_plugin *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(library, "mxcheck_plugin");
    if (!entry)
        return FAIL(err, "it does not export mxcheck_plugin");
    return add_plugin(set, entry(), err) && (set->count > 0 || FAIL(err, "it has no kernels"));
}

static bool load_plugin(kernel_set *set, const char *path, error *err) {
    child_enter(CHILD_LOADING);
    set->first_library = libraries_loaded();
    const bool opened = open_plugin(set, path, err);
    set->library_end = libraries_loaded();
    /* Loading a library built with -ffast-math can make the process flush subnormals. */
    float_env_reset();
    child_enter(CHILD_WORKING);
    return opened || FAIL_IN(err, "--plugin %s", path);
}

bool kernel_set_load(kernel_set *set, const char *plugin_path, error *err) {
    *set = (kernel_set){0};
    if (plugin_path)
        return load_plugin(set, plugin_path, err);
    return add_builtin(set, mxc_cuda_kernels, err) && add_builtin(set, mxc_cpu_kernels, err);
}

bool kernel_set_adopt(kernel_set *set, const mxc_plugin *plugin, error *err) {
    *set = (kernel_set){.library_end = libraries_loaded()};
    return add_plugin(set, plugin, err);
}

typedef struct survey {
    const char *path;
    bool digests;
    /* The child fills in the rest. */
    bool loaded;
    int count;
    uint64_t digest;
    error err;
} survey;

static void send_survey(int socket, void *context) {
    survey *found = context;
    kernel_set set;
    found->loaded = kernel_set_load(&set, found->path, &found->err);
    found->count = found->loaded ? set.count : 0;
    found->digest = found->digests ? kernel_set_digest(&set) : 0;
    socket_send(socket, found, sizeof *found);
    for (int i = 0; i < found->count; i++) {
        socket_send_text(socket, set.kernels[i].name);
        socket_send_text(socket, set.kernels[i].op);
        socket_send_text(socket, set.kernels[i].sizes ? set.kernels[i].sizes : "");
        socket_send(socket, &set.kernels[i].device, sizeof(mxc_device));
    }
    kernel_set_free(&set);
}

static bool receive_kernel(int socket, kernel_set *set) {
    char *name = socket_receive_text(socket);
    char *op = socket_receive_text(socket);
    char *sizes = socket_receive_text(socket);
    mxc_device kind = MXC_CPU;
    const bool whole = name && op && sizes && socket_receive(socket, &kind, sizeof kind);
    if (whole) {
        const mxc_kernel kernel = {.name = text_interned(name),
                                   .op = text_interned(op),
                                   .device = kind,
                                   .sizes = text_interned(sizes)};
        add_kernel(set, &kernel);
    }
    free(name);
    free(op);
    free(sizes);
    return whole;
}

bool kernel_set_survey(kernel_set *set, const char *plugin_path, double timeout, bool digests,
                       error *err) {
    *set = (kernel_set){.unloaded = plugin_path};
    survey found = {.path = plugin_path, .digests = digests};
    child c;
    if (!child_start(&c, send_survey, &found, timeout, err))
        return false;
    bool whole = child_await(&c, 0) && socket_receive(c.socket, &found, sizeof found);
    for (int i = 0; whole && i < found.count; i++)
        whole = receive_kernel(c.socket, set);
    set->digest = found.digest;
    const child_end end = child_stop(&c, false);
    if (whole && !found.loaded)
        return FAIL(err, "%s", found.err.text);
    return (whole && end.clean) || FAIL(err, "--plugin %s %s", plugin_path, end.words);
}

static bool bind_kernel(mxc_kernel *surveyed, const kernel_set *loaded) {
    for (int i = 0; i < loaded->count; i++) {
        mxc_kernel kernel = loaded->kernels[i];
        kernel.name = text_interned(kernel.name);
        if (is_same_kernel(&kernel, surveyed)) {
            *surveyed = kernel;
            return true;
        }
    }
    return false;
}

bool kernel_set_bind(kernel_set *set, error *err) {
    if (!set->unloaded)
        return true;
    kernel_set loaded;
    bool bound = kernel_set_load(&loaded, set->unloaded, err);
    for (int i = 0; bound && i < set->count; i++)
        bound = bind_kernel(&set->kernels[i], &loaded) ||
                FAIL(err, "--plugin %s no longer has the kernel '%s' that the run began with",
                     set->unloaded, set->kernels[i].name);
    kernel_set_free(&loaded);
    return bound;
}

uint64_t kernel_set_digest(const kernel_set *set) {
    return set->unloaded ? set->digest : digest_libraries(set->first_library, set->library_end);
}

bool kernel_set_keep_named(kernel_set *set, const char *name, error *err) {
    int kept = 0;
    char *names = NULL;
    for (int i = 0; i < set->count; i++) {
        text_append(&names, "%s, ", set->kernels[i].name);
        if (strcasecmp(set->kernels[i].name, name) == 0)
            set->kernels[kept++] = set->kernels[i];
    }
    set->count = kept;
    const char *suggestion = text_suggestion(name, names);
    free(names);
    return kept > 0 || FAIL(err, "there is no kernel '%s'; `mxcheck list kernels` shows them%s",
                            name, suggestion);
}

bool kernel_set_keep_device(kernel_set *set, mxc_device kind, error *err) {
    int kept = 0;
    for (int i = 0; i < set->count; i++)
        if (set->kernels[i].device == kind)
            set->kernels[kept++] = set->kernels[i];
    set->count = kept;
    return kept > 0 ||
           FAIL(err, "none of the chosen kernels runs on --device %s", device_kind_name(kind));
}

bool kernel_set_has_device(const kernel_set *set, mxc_device kind) {
    for (int i = 0; i < set->count; i++)
        if (set->kernels[i].device == kind && has_known_operation(&set->kernels[i], &(error){0}))
            return true;
    return false;
}

void kernel_set_free(kernel_set *set) {
    free(set->kernels);
}
