#include "suites/run/kernel_set.h"

#include <dlfcn.h>
#include <fenv.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "kernels/plugin/builtin.h"
#include "suites/case.h"

const char *device_kind_name(mxc_device kind) {
    return kind == MXC_CUDA ? "cuda" : "cpu";
}

static bool add_plugin(kernel_set *set, const mxc_plugin *plugin, error *err) {
    if (!plugin || plugin->abi != MXC_PLUGIN_ABI)
        return FAIL(err, "it was built for plug-in ABI %d, and this mxcheck has ABI %d",
                    plugin ? plugin->abi : 0, MXC_PLUGIN_ABI);
    for (int i = 0; i < plugin->kernel_count; i++) {
        const mxc_kernel *kernel = &plugin->kernels[i];
        test_case probe;
        if (!kernel->name || !kernel->op || !kernel->run || (unsigned)kernel->device > MXC_CUDA)
            return FAIL(err, "kernel %d needs a name, an op, a device and a run function", i);
        if (!case_start(&probe, kernel->op, err))
            return FAIL_IN(err, "kernel '%s'", kernel->name);
        for (const mxc_kernel *other = plugin->kernels; other < kernel; other++)
            if (!strcmp(other->name, kernel->name) && !strcasecmp(other->op, kernel->op) &&
                other->device == kernel->device)
                return FAIL(
                    err, "two kernels for %s are named '%s', so reports could not tell them apart",
                    kernel->op, kernel->name);
        set->kernels = grown(set->kernels, (size_t)set->count, sizeof *set->kernels);
        set->kernels[set->count++] = *kernel;
    }
    return true;
}

static bool open_plugin(kernel_set *set, const char *path, error *err) {
    /* A bare name would be looked for among the system's libraries. */
    char *file = text_format("%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    free(file);
    /* Loading a library built with -ffast-math can make the whole process flush subnormals. */
    fesetenv(FE_DFL_ENV);
    if (!library)
        return FAIL(err, "%s", dlerror());
    const mxc_plugin *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(library, "mxcheck_plugin");
    if (!entry)
        return FAIL(err, "it does not export mxcheck_plugin");
    return add_plugin(set, entry(), err) && (set->count > 0 || FAIL(err, "it has no kernels"));
}

bool kernel_set_load(kernel_set *set, const char *plugin_path, error *err) {
    *set = (kernel_set){0};
    if (plugin_path)
        return open_plugin(set, plugin_path, err) || FAIL_IN(err, "--plugin %s", plugin_path);
    return add_plugin(set, &mxc_cuda_plugin, err) &&
           add_plugin(set, &mxc_cuda_products_plugin, err) &&
           add_plugin(set, &mxc_cuda_instructions_plugin, err) &&
           add_plugin(set, &mxc_portable_plugin, err);
}

bool kernel_set_adopt(kernel_set *set, const mxc_plugin *plugin, error *err) {
    *set = (kernel_set){0};
    return add_plugin(set, plugin, err);
}

bool kernel_set_keep_named(kernel_set *set, const char *name, error *err) {
    int kept = 0;
    for (int i = 0; i < set->count; i++)
        if (strcasecmp(set->kernels[i].name, name) == 0)
            set->kernels[kept++] = set->kernels[i];
    set->count = kept;
    return kept > 0 || FAIL(err, "there is no kernel '%s'; `mxcheck list` shows them", name);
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
        if (set->kernels[i].device == kind)
            return true;
    return false;
}

void kernel_set_free(kernel_set *set) {
    free(set->kernels);
}
