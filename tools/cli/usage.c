#include "tools/cli/usage.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reports/console.h"
#include "suites/gate/request.h"

enum {
    RUN = 1 << COMMAND_RUN,
    HUNT = 1 << COMMAND_HUNT,
    GOLDEN = 1 << COMMAND_GOLDEN,
    LIST = 1 << COMMAND_LIST,
    BENCH = 1 << COMMAND_BENCH,
    EXPORT = 1 << COMMAND_EXPORT,
    VERIFY = 1 << COMMAND_VERIFY,
    HABITS = 1 << COMMAND_HABITS,
    REPORT = 1 << COMMAND_REPORT,
    PROBE = 1 << COMMAND_PROBE,
    SCREEN = 1 << COMMAND_SCREEN,
    MUTANTS = 1 << COMMAND_MUTANTS,
    BRING_UP = PROBE | SCREEN,
    RUNNING = RUN | HUNT,
    JUDGING = RUN | VERIFY | REPORT,
    GENERATING = RUN | GOLDEN | LIST | BENCH,
    ANY = GENERATING | EXPORT | VERIFY
};

const command_info command_table[COMMAND_COUNT] = {
    [COMMAND_RUN] =
        {"run", "", "check kernels against the reference",
         .examples = "run --level L0 --device cpu\n"
                     "run --case cast:fmt=e2m1,shape=64x96 --device cpu\n"
                     "run --plugin libmine.so --contract --case cast:rule=rceil --report report\n"},
    [COMMAND_HUNT] = {"hunt", "", "search fresh shapes, strides and data for a case that fails",
                      .examples = "hunt --case gemm:scale=mx --seconds 60\n"
                                  "hunt --plugin libmine.so --case gemm:a=bf16 --out finds.yaml\n"},
    [COMMAND_GOLDEN] =
        {"golden", "", "write inputs and expected outputs to an HDF5 file",
         .examples = "golden --level L0 --out golden.h5\n"
                     "golden --input model.safetensors --case cast:fmt=e2m1 --out model.h5\n"},
    [COMMAND_EXPORT] = {"export", "GOLDEN.h5", "write a golden file out as raw binary or hex files",
                        .examples = "export golden.h5 --format hex --out vectors\n"},
    [COMMAND_VERIFY] = {"verify", "GOLDEN.h5 RESULTS", "judge what another program computed",
                        .examples = "verify golden.h5 results.h5 --report report\n"},
    [COMMAND_REPORT] = {"report", "PATH...",
                        "merge the reports of shards, or compare one with a baseline",
                        .examples = "report nightly --report merged\n"
                                    "report report --baseline main/report.json\n"},
    [COMMAND_HABITS] = {"habits", "",
                        "find the convention that a cast follows, and write it as a file",
                        .examples =
                            "habits --plugin libmine.so --case cast:fmt=e4m3 --out mine.yaml\n"},
    [COMMAND_MUTANTS] = {"mutants", "",
                         "show which mistakes in a defined operation its cases would catch",
                         .examples = "mutants --op softcap.yaml\n"},
    [COMMAND_PROBE] = {"probe", "[GOLDEN.h5 RESULTS]",
                       "find a tensor core's parameters from its outputs",
                       "probe --models models\n", PROBE_SUITE},
    [COMMAND_SCREEN] = {"screen", "", "look for silent corruption on every multiprocessor",
                        "screen --seconds 600 --report report\n", PROBE_SUITE},
    [COMMAND_LIST] = {"list", "[OPERATION|data|recipes|kernels]",
                      "show the operations, one of them, or the cases that options choose",
                      .examples = "list\nlist gemm\nlist --level L0 --case cast\n"},
    [COMMAND_BENCH] = {"bench", "",
                       "time kernels beside a copy or cuBLASLt, and the reference beside MPFR",
                       "bench --out now.json --baseline before.json\nbench --case "
                       "cast:fmt=e4m3,shape=16384x7168\n",
                       BENCH_SUITE},
    [COMMAND_COMPLETE] = {"complete", "",
                          "for Bash, after: complete -o default -C 'mxcheck complete' mxcheck",
                          .examples = ""},
};

const option_info option_table[OPTION_COUNT] = {
    [OPTION_LEVEL] = {"level", "L0..L4", ANY | MUTANTS,
                      "that level and those below it (default L1)"},
    [OPTION_ONLY] = {"only", "[L0..L4]", ANY, "one level alone"},
    [OPTION_OP] = {"op", "FILE", ANY | HUNT | REPORT | MUTANTS,
                   "an operation of your own, defined in YAML; repeatable"},
    [OPTION_CASE] = {"case", "OP:KEY=VALUE,..", ANY | HUNT | HABITS | BRING_UP | MUTANTS,
                     "a filter; alone and with a shape, one case; repeatable"},
    [OPTION_CONTRACT] = {"contract", NULL, GENERATING,
                         "--case fixes every key but shape, data, strides, launch and variant"},
    [OPTION_FILTER] = {"filter", NULL, HUNT, "a hunt's --case fixes only the keys that it names"},
    [OPTION_SUITE] = {"suite", "FILE", GENERATING, "cases from a YAML file"},
    [OPTION_INPUT] = {"input", "PATH...", GENERATING,
                      "each tensor of these .safetensors, .npy or HDF5 files, folders or indexes"},
    [OPTION_SKIP] = {"skip", "GLOB", GENERATING,
                     "leave out the tensors of --input with such names; repeatable"},
    [OPTION_GOLDEN] = {"golden", "FILE", RUN | LIST,
                       "cases and expected outputs from a golden file"},
    [OPTION_SEED] = {"seed", "N", RUNNING | GOLDEN | BENCH | BRING_UP,
                     "of generated data (default 0), and of a hunt's draws"},
    [OPTION_DEVICE] = {"device", "cuda|cpu", RUNNING | BENCH | HABITS | BRING_UP,
                       "default cuda, unless the kernels are all for the CPU"},
    [OPTION_REFERENCE] = {"reference", "auto|cpu", RUNNING | BENCH,
                          "cpu keeps the exact sums of large products off the GPU"},
    [OPTION_KERNEL] = {"kernel", "NAME", RUNNING | BENCH | HABITS | BRING_UP, "only this kernel"},
    [OPTION_PLUGIN] = {"plugin", "LIB", RUNNING | LIST | BENCH | HABITS | PROBE,
                       "this library's kernels instead of the built-in ones"},
    [OPTION_REPORT] = {"report", "DIR", JUDGING | HUNT | SCREEN,
                       "write report.json, junit.xml, summary.md and index.html"},
    [OPTION_BASELINE] = {"baseline", "REPORT", JUDGING | BENCH,
                         "also fail on what has got worse since that report, or those timings"},
    [OPTION_RMS_RATIO] = {"rms-ratio", "X", JUDGING,
                          "how far an rms error may grow (default 1.25)"},
    [OPTION_MIN_OUTPUTS] = {"min-outputs", "N", JUDGING,
                            "the fewest outputs whose errors are compared (default 4096)"},
    [OPTION_SAME_BITS] = {"same-bits", NULL, JUDGING,
                          "fail on any output that differs from the baseline's"},
    [OPTION_KNOWN_FAILURES] = {"known-failures", "FILE", RUNNING | VERIFY,
                               "a YAML list of cases that are expected to fail"},
    [OPTION_SHARD] = {"shard", "I/N", RUNNING | SCREEN,
                      "one part of N, from 0; or auto, under mpirun, srun or torchrun"},
    [OPTION_RESUME] = {"resume", NULL, RUN, "go on with the run in the --report folder"},
    [OPTION_FAIL_FAST] = {"fail-fast", NULL, RUNNING | VERIFY,
                          "stop after the first case that fails"},
    [OPTION_STRICT] = {"strict", NULL, RUN, "exit 2 if any case is unsupported"},
    [OPTION_VERBOSE] = {"verbose", NULL, JUDGING | HUNT | SCREEN | BENCH, "print every case"},
    [OPTION_EXACT_BUFFERS] = {"exact-buffers", NULL, RUN,
                              "no guard bands, for use under a memory checker"},
    [OPTION_IN_PROCESS] = {"in-process", NULL, RUNNING,
                           "no child process for the kernels, for use under a debugger"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS", RUNNING | LIST | BENCH | HABITS | PROBE,
                        "to load a plug-in, or call a kernel (default 60; more if large)"},
    [OPTION_OUT] =
        {"out", "PATH", GOLDEN | EXPORT | PROBE | HUNT | REPORT | HABITS | BENCH,
         "the golden file, folder, convention or timings to write; or a suite of the failures"},
    [OPTION_CACHE] = {"cache", "DIR", GOLDEN, "reuse a golden file made before, or keep this one"},
    [OPTION_FORMAT] = {"format", "raw|hex", EXPORT, "of exported tensors (default raw)"},
    [OPTION_DIGESTS] = {"digests", NULL, LIST,
                        "with --golden, each case's input and expected digest"},
    [OPTION_MODELS] = {"models", "DIR", PROBE,
                       "write a model file for each instruction that is probed"},
    [OPTION_SECONDS] = {"seconds", "N", HUNT | SCREEN,
                        "how long a hunt or a screen takes (default 60)"},
    [OPTION_DRAWS] = {"draws", "N", HUNT, "how many cases a hunt draws, in place of a time"},
    [OPTION_MODEL] = {"model", "UNIT", SCREEN,
                      "what a screen expects: a unit or a model file (default a known unit)"},
    [OPTION_INJECT] = {"inject", "N:BIT", SCREEN,
                       "flip a bit on multiprocessor N, to see the screen find it"},
    [OPTION_HELP] = {"help", NULL, ~0, "this text"},
};

command_id command_named(const char *name) {
    command_id command = 0;
    while (command < COMMAND_COUNT && strcmp(name, command_table[command].name) != 0)
        command++;
    return command;
}

char *command_names(void) {
    char *names = NULL;
    for (int i = 0; i < COMMAND_COUNT; i++)
        text_append(&names, "%s%s", i ? ", " : "", command_table[i].name);
    return names;
}

char *option_names(command_id command) {
    char *names = NULL;
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (takes_option(command, id))
            text_append(&names, "%s--%s", names ? ", " : "", option_table[id].name);
    return names;
}

static void print_options(int commands) {
    say_line("\nOptions");
    for (const option_info *o = option_table; o < option_table + OPTION_COUNT; o++) {
        char *usage = text_format("%s %s", o->name, o->argument ? o->argument : "");
        if (o->commands & commands)
            say("  --%-22s  %s\n", usage, o->help);
        free(usage);
    }
    say_line("\nExit status: 0 passed, 1 nonconforming, 2 could not check");
}

void print_usage(void) {
    say_line("usage: mxcheck COMMAND [OPTIONS]\n       mxcheck COMMAND --help   (its own options, "
             "with examples)\n       mxcheck --version\n\nCommands");
    for (const command_info *c = command_table; c < command_table + COMMAND_COUNT; c++)
        say("  %-8s  %s\n", c->name, c->help);
    print_options(~0);
}

void print_command_usage(command_id command) {
    const command_info *c = &command_table[command];
    say("usage: mxcheck %s %s%s[OPTIONS]\n  %s\n", c->name, c->operands, *c->operands ? " " : "",
        c->help);
    if (*c->examples)
        say_line("\nExamples");
    for (const char *line = c->examples; *line; line = strchr(line, '\n') + 1)
        say("  mxcheck %.*s\n", (int)strcspn(line, "\n"), line);
    print_options(1 << command);
}
