#include "mxcheck/runner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "reports/console.h"
#include "reports/files.h"
#include "suites/gate/facts.h"
#include "suites/gate/habits.h"
#include "suites/gate/mutants.h"
#include "suites/gate/run.h"
#include "tools/api/entry.h"
#include "tools/bench/bench.h"
#include "tools/cli/commands.h"
#include "tools/cli/supervisor.h"

int flush_console(int status, error *err) {
    const bool written = fflush(console_stream()) == 0 && !ferror(console_stream());
    if (written || status != EXIT_PASSED)
        return status;
    error_set(err, "cannot write to standard output");
    return EXIT_UNCHECKED;
}

static int command_run(const options *o, error *err) {
    return run_kernels(&o->run, err);
}

static int command_hunt(const options *o, error *err) {
    run_request request = o->run;
    request.chosen.hunts = true;
    request.chosen.contracts = !o->filters;
    request.finds = o->out;
    return run_kernels(&request, err);
}

static int command_verify(const options *o, error *err) {
    return verify_results(&o->run, o->results, err);
}

static int command_bench(const options *o, error *err) {
    run_request request = o->run;
    request.baseline = NULL; /* which here is not a report */
    return run_benchmark(&request, &(bench_files){o->out, o->run.baseline}, err);
}

static void print_habits(const mxc_kernel *kernel, const mxc_cast_habits *found, void *unused) {
    (void)unused;
    say("%s\n  rule: %s\n  ties: %s\n  NaN: %s\n  Inf: %s\n  zeros: %s\n",
        text_interned(kernel->name), found->rule, found->ties, found->nan, found->inf,
        found->zeros);
    say("  contract: %s\n", found->contract);
    if (*found->misfit)
        say("  %s\n", found->misfit);
}

static int command_habits(const options *o, error *err) {
    return find_habits(&o->run, o->out, print_habits, NULL, err) ? EXIT_PASSED : EXIT_UNCHECKED;
}

static int command_mutants(const options *o, error *err) {
    return report_mutants(&o->run, err);
}

static int dispatch(const options *o, error *err) {
    static command_function *const commands[] = {
        [COMMAND_RUN] = command_run,          [COMMAND_HUNT] = command_hunt,
        [COMMAND_GOLDEN] = command_golden,    [COMMAND_EXPORT] = command_export,
        [COMMAND_VERIFY] = command_verify,    [COMMAND_HABITS] = command_habits,
        [COMMAND_LIST] = command_list,        [COMMAND_BENCH] = command_bench,
        [COMMAND_REPORT] = command_report,    [COMMAND_PROBE] = command_probe,
        [COMMAND_SCREEN] = command_screen,    [COMMAND_MUTANTS] = command_mutants,
        [COMMAND_COMPLETE] = command_complete};
    if (o->help && o->command < COMMAND_COUNT)
        print_command_usage(o->command);
    else if (o->help)
        print_usage();
    else if (o->version)
        say_line(generator_name());
    else if (o->run.plugin && o->command != COMMAND_RUN &&
             o->command != COMMAND_HUNT) /* which have a worker to load it */
        return run_supervised(commands[o->command], o, err);
    else
        return commands[o->command](o, err);
    return EXIT_PASSED;
}

/* A report's command and replays must lead to the given kernels, and not to the built-in ones. */
static bool take_kernels(options *o, const mxc_plugin *kernels, error *err) {
    o->run.given_kernels = kernels;
    if (!kernels)
        return true;
    if (o->run.plugin)
        return FAIL(err, "this program gives its own kernels, so it takes no --plugin");
    char *given = text_shell_word(o->run.program);
    char *own = text_shell_word(program_invocation_name);
    char *line = text_format("%s%s", own, o->command_line + strlen(given));
    free(o->command_line);
    o->run.command = o->command_line = line;
    o->run.program = program_invocation_name;
    free(own);
    free(given);
    return true;
}

/*
 * An earlier PASS must not stand for a command line that is refused. But a mistyped option may have
 * been meant to read that report, so any second mention saves it.
 */
static void discard_stale_report(const run_request *request, int argc, char **argv) {
    if (!request->report || request->resume)
        return;
    char *file = text_format("%s/report.json", request->report);
    int mentions = 0;
    for (int i = 1; i < argc; i++) {
        const char *value =
            *argv[i] == '-' && strchr(argv[i], '=') ? strchr(argv[i], '=') + 1 : argv[i];
        mentions += is_same_file(value, request->report) || is_same_file(value, file);
    }
    free(file);
    if (mentions == 1)
        remove_reports(request->report, &(error){""});
}

typedef struct arguments {
    int argc;
    char **argv;
    const mxc_plugin *kernels;
} arguments;

static int run_command_line(void *context, error *err) {
    const arguments *given = context;
    options o;
    const bool parsed =
        options_parse(&o, given->argc, given->argv, err) && take_kernels(&o, given->kernels, err);
    if (!parsed)
        discard_stale_report(&o.run, given->argc, given->argv);
    const int status = flush_console(parsed ? dispatch(&o, err) : EXIT_UNCHECKED, err);
    options_free(&o);
    return status;
}

int mxc_main(int argc, char **argv, const mxc_plugin *kernels, char **output) {
    error err = {""};
    const int status =
        as_only_check(run_command_line, &(arguments){argc, argv, kernels}, output, &err);
    if (!err.text[0])
        return status;
    char *message = text_printable(err.text);
    if (output)
        text_append(output, "mxcheck: %s\n", message);
    else
        fprintf(stderr, "mxcheck: %s\n", message);
    free(message);
    return status;
}

void mxc_free(char *output) {
    free(output);
}
