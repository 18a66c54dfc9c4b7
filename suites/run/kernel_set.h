/* The kernels that a command checks: the built-in ones, or a plug-in's. */
#ifndef SUITES_RUN_KERNEL_SET_H
#define SUITES_RUN_KERNEL_SET_H

#include "common/error.h"
#include "mxcheck/plugin.h"

typedef struct kernel_set {
    mxc_kernel *kernels;
    int count;
} kernel_set;

/* A NULL `plugin_path` gives the built-in kernels. Free the set either way. */
bool kernel_set_load(kernel_set *set, const char *plugin_path, error *err);
bool kernel_set_adopt(kernel_set *set, const mxc_plugin *plugin, error *err);

/* Each fails if it leaves no kernel. */
bool kernel_set_keep_named(kernel_set *set, const char *name, error *err);
bool kernel_set_keep_device(kernel_set *set, mxc_device kind, error *err);

bool kernel_set_has_device(const kernel_set *set, mxc_device kind);
void kernel_set_free(kernel_set *set);

const char *device_kind_name(mxc_device kind);

#endif
