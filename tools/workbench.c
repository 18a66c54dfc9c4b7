#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "common/text.h"
#include "tools/commands.h"

bool make_plan(plan *p, const options *o, error *err) {
    if (!plan_make(p, &o->chosen, err))
        return false;
    if (p->rounded)
        fprintf(stderr,
                "note: in %zu cases the tensor is first rounded, to nearest-even, to the "
                "case's format\n",
                p->rounded);
    return true;
}

static bool open_device(workbench *w, const options *o, error *err) {
    const bool on_cuda = o->device ? strcasecmp(o->device, "cuda") == 0
                                   : kernel_set_has_device(&w->kernels, MXC_CUDA);
    return (on_cuda ? device_open_cuda(&w->device, err) : device_open_cpu(&w->device, err)) &&
           kernel_set_keep_device(&w->kernels, w->device.kind, err);
}

bool workbench_open(workbench *w, const options *o, error *err) {
    *w = (workbench){.settings = {&w->device, o->seed, o->exact_buffers,
                                  o->reference && strcasecmp(o->reference, "cpu") == 0}};
    return make_plan(&w->plan, o, err) && kernel_set_load(&w->kernels, o->plugin, err) &&
           (!o->kernel || kernel_set_keep_named(&w->kernels, o->kernel, err)) &&
           open_device(w, o, err);
}

void workbench_close(workbench *w) {
    kernel_set_free(&w->kernels);
    plan_free(&w->plan);
}

bool kernel_takes(const mxc_kernel *kernel, const planned_case *planned) {
    return strcasecmp(kernel->op, planned->c.op->name) == 0;
}

char *replay_command(const workbench *w, const options *o, const planned_case *planned,
                     const mxc_kernel *kernel) {
    char *command = text_shell_word(o->program);
    text_append(&command, " run --device %s", device_kind_name(w->device.kind));
    append_option(&command, "--plugin", o->plugin);
    append_option(&command, "--kernel", kernel->name);
    append_option(&command, planned->golden ? "--golden" : "--input", planned->path);
    if (!planned->path || planned->c.op->summation)
        text_append(&command, " --seed %" PRIu64, o->seed);
    append_option(&command, "--case", planned->c.text);
    return command;
}
