#include <malloc.h>
#include <mpfr.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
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
        [COMMAND_LIST] = command_list,     [COMMAND_BENCH] = command_bench};
    if (o->help)
        print_usage();
    else if (o->version)
        puts(generator_name());
    else
        return commands[o->command](o, err);
    return EXIT_PASSED;
}

int main(int argc, char **argv) {
    /* Chunks come and go by the thousand; getting fresh pages for each would dominate a run. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    options o;
    error err = {""};
    int status = options_parse(&o, argc, argv, &err) ? dispatch(&o, &err) : EXIT_UNCHECKED;
    options_free(&o);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_PASSED) {
        error_set(&err, "cannot write to standard output");
        status = EXIT_UNCHECKED;
    }
    if (err.text[0]) {
        char *message = text_printable(err.text);
        progress_clear();
        fprintf(stderr, "mxcheck: %s\n", message);
        free(message);
    }
    return status;
}
