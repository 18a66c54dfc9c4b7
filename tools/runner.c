#include "mxcheck/runner.h"

#include <mpfr.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/interrupt.h"
#include "common/text.h"
#include "reference/format.h"
#include "reports/console.h"
#include "tools/commands.h"

const char *generator_name(void) {
    static char name[100];
    snprintf(name, sizeof name, "mxcheck %s, MPFR %s", MXCHECK_VERSION, mpfr_get_version());
    return name;
}

static int dispatch(const options *o, error *err) {
    static int (*const commands[])(const options *, error *) = {
        [COMMAND_RUN] = command_run,       [COMMAND_GOLDEN] = command_golden,
        [COMMAND_EXPORT] = command_export, [COMMAND_VERIFY] = command_verify,
        [COMMAND_HABITS] = command_habits, [COMMAND_LIST] = command_list,
        [COMMAND_BENCH] = command_bench,   [COMMAND_REPORT] = command_report,
        [COMMAND_PROBE] = command_probe,   [COMMAND_SCREEN] = command_screen};
    if (o->help)
        print_usage();
    else if (o->version)
        say_line(generator_name());
    else
        return commands[o->command](o, err);
    return EXIT_PASSED;
}

void mxc_interrupt(void) {
    set_interrupted(true);
}

int mxc_main(int argc, char **argv, const mxc_plugin *kernels, char **output) {
    size_t length = 0;
    FILE *captured = output ? allocated(open_memstream(output, &length)) : NULL;
    console_redirect(captured);
    set_interrupted(false);
    options o;
    error err = {""};
    const bool parsed = options_parse(&o, argc, argv, &err);
    o.given_kernels = kernels;
    int status = parsed ? dispatch(&o, &err) : EXIT_UNCHECKED;
    options_free(&o);
    if ((fflush(console_stream()) != 0 || ferror(console_stream())) && status == EXIT_PASSED) {
        error_set(&err, "cannot write to standard output");
        status = EXIT_UNCHECKED;
    }
    progress_clear();
    progress_start(0);
    if (err.text[0]) {
        char *message = text_printable(err.text);
        fprintf(captured ? captured : stderr, "mxcheck: %s\n", message);
        free(message);
    }
    console_redirect(NULL);
    if (captured)
        fclose(captured);
    return status;
}

void mxc_free(char *output) {
    free(output);
}

const double *mxc_format_values(const char *name) {
    mxc_format format = MXC_F32;
    return format_by_name(name, &format) ? format_values(format) : NULL;
}
