#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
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
    w->worker.device.kind = on_cuda ? MXC_CUDA : MXC_CPU;
    /* The child gets its copy of the kernels now, so they are chosen first. */
    error no_kernel;
    const bool has_kernels = kernel_set_keep_device(&w->kernels, w->worker.device.kind, &no_kernel);
    return worker_start(&w->worker, err) && (has_kernels || FAIL(err, "%s", no_kernel.text));
}

/* A memory checker follows one process, and a caller's own kernels may not survive a fork. */
bool workbench_open(workbench *w, const options *o, error *err) {
    *w = (workbench){
        .worker = {
            .settings = {.seed = o->seed,
                         .exact_buffers = o->exact_buffers,
                         .reference_on_cpu = o->reference && strcasecmp(o->reference, "cpu") == 0},
            .in_process = o->in_process || o->exact_buffers || o->given_kernels ||
                          o->command == COMMAND_BENCH || o->command == COMMAND_PROBE ||
                          o->command == COMMAND_SCREEN,
            .device.ordinal = choose_gpu(&o->shard),
            .timeout = (double)o->timeout}};
    return make_plan(&w->plan, o, err) &&
           (o->given_kernels ? kernel_set_adopt(&w->kernels, o->given_kernels, err)
                             : kernel_set_load(&w->kernels, o->plugin, err)) &&
           (!o->kernel || kernel_set_keep_named(&w->kernels, o->kernel, err)) &&
           open_device(w, o, err);
}

void workbench_close(workbench *w) {
    error ignored;
    worker_stop(&w->worker, &ignored);
    kernel_set_free(&w->kernels);
    plan_free(&w->plan);
}

bool kernel_takes(const mxc_kernel *kernel, const planned_case *planned) {
    return strcasecmp(kernel->op, planned->c.op->name) == 0;
}

/* A JSON string is a Python string too. */
static void append_keyword(char **call, const char *name, const char *value) {
    char *printable = text_printable(value);
    json_t *string = allocated(json_string(printable));
    char *literal = allocated(json_dumps(string, JSON_ENCODE_ANY));
    text_append(call, ", %s=%s", name, literal);
    free(literal);
    json_decref(string);
    free(printable);
}

static char *replay_in_python(const options *o, const char *case_text, const char *flag,
                              const char *path) {
    char *call = text_copy("check(...");
    append_keyword(&call, "case", case_text);
    if (path)
        append_keyword(&call, flag + strlen("--"), path);
    text_append(&call, ", seed=%" PRIu64 ")", o->seed);
    return call;
}

char *replay_command(const workbench *w, const options *o, const planned_case *planned,
                     const mxc_kernel *kernel, const char *golden) {
    const char *flag = golden || planned->golden ? "--golden" : "--input";
    const char *path = golden ? golden : planned->path;
    if (o->given_kernels)
        return replay_in_python(o, planned->c.text, flag, path);
    const bool seeded = !path || (planned->file && !golden && planned->c.op->summation);
    char *command = text_shell_word(o->program);
    text_append(&command, " run --device %s", device_kind_name(w->worker.device.kind));
    append_option(&command, "--plugin", o->plugin);
    append_option(&command, "--kernel", kernel->name);
    append_option(&command, flag, path);
    if (seeded)
        text_append(&command, " --seed %" PRIu64, o->seed);
    append_option(&command, "--case", planned->c.text);
    return command;
}
