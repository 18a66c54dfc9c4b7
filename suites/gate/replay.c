#include "suites/gate/replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"

void append_option(char **command, const char *flag, const char *value) {
    if (!value)
        return;
    char *word = text_shell_word(value);
    text_append(command, " %s %s", flag, word);
    free(word);
}

static void append_settings(char **command, const run_request *request) {
    append_option(command, "--reference", request->reference_on_cpu ? "cpu" : NULL);
    if (request->timeout)
        text_append(command, " --timeout %" PRIu64, request->timeout);
    if (request->exact_buffers)
        text_append(command, " --exact-buffers");
    if (request->in_process)
        text_append(command, " --in-process");
    if (request->strict)
        text_append(command, " --strict");
}

static char *command_line(const run_request *request, const mxc_replay *replay, mxc_device kind,
                          bool seeded) {
    char *command = text_shell_word(request->program);
    text_append(&command, " run --device %s", device_kind_name(kind));
    for (int i = 0; i < request->chosen.definitions.count; i++)
        append_option(&command, "--op", request->chosen.definitions.items[i]);
    append_option(&command, "--plugin", request->plugin);
    append_option(&command, "--kernel", replay->kernel);
    append_option(&command, "--golden", replay->golden);
    for (int i = 0; i < replay->inputs.count; i++)
        append_option(&command, "--input", replay->inputs.items[i]);
    append_option(&command, "--known-failures", replay->known_failures);
    append_settings(&command, request);
    if (seeded)
        text_append(&command, " --seed %" PRIu64, request->seed);
    append_option(&command, "--case", replay->case_text);
    return command;
}

char *replay_line(const run_context *w, const run_request *request, const planned_case *planned,
                  const mxc_kernel *kernel, const char *golden) {
    text_list inputs = {0};
    if (!golden && !planned->golden && planned->path) {
        text_list_add(&inputs, planned->path);
        for (int i = 0; i < planned->other_paths.count; i++)
            text_list_add(&inputs, planned->other_paths.items[i]);
    }
    const mxc_replay replay = {
        .case_text = planned->c.text,
        .kernel = kernel->name,
        .level = planned->level,
        .golden = !golden && planned->golden ? planned->path : golden,
        .inputs = {inputs.items, inputs.count},
        /* A shrunken failure is another case, which was judged without the known failures. */
        .known_failures = golden ? NULL : request->known_failures};
    const bool seeded = request->seed || (!golden && !planned->path) ||
                        (planned->file && !golden && case_has_sums(&planned->c));
    char *line = NULL;
    if (request->write_replay) {
        const char *written = request->write_replay(&replay);
        line = text_printable(written ? written : "");
    } else {
        line = command_line(request, &replay, w->worker.device.kind, seeded);
    }
    free((void *)inputs.items);
    return line;
}
