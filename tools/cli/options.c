#include "tools/cli/options.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "mxcheck/mma.h"
#include "reports/console.h"
#include "suites/ops/catalogue.h"

typedef enum option_id {
    OPTION_LEVEL,
    OPTION_ONLY,
    OPTION_OP,
    OPTION_CASE,
    OPTION_CONTRACT,
    OPTION_FILTER,
    OPTION_SUITE,
    OPTION_INPUT,
    OPTION_SKIP,
    OPTION_GOLDEN,
    OPTION_SEED,
    OPTION_DEVICE,
    OPTION_REFERENCE,
    OPTION_KERNEL,
    OPTION_PLUGIN,
    OPTION_REPORT,
    OPTION_BASELINE,
    OPTION_RMS_RATIO,
    OPTION_MIN_OUTPUTS,
    OPTION_SAME_BITS,
    OPTION_KNOWN_FAILURES,
    OPTION_SHARD,
    OPTION_RESUME,
    OPTION_FAIL_FAST,
    OPTION_STRICT,
    OPTION_VERBOSE,
    OPTION_EXACT_BUFFERS,
    OPTION_IN_PROCESS,
    OPTION_TIMEOUT,
    OPTION_OUT,
    OPTION_CACHE,
    OPTION_FORMAT,
    OPTION_DIGESTS,
    OPTION_MODELS,
    OPTION_SECONDS,
    OPTION_MODEL,
    OPTION_INJECT,
    OPTION_HELP,
    OPTION_COUNT
} option_id;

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

static const struct {
    const char *name, *help;
    int own_suite;
} commands[] = {
    [COMMAND_RUN] = {.name = "run", "check kernels against the reference"},
    [COMMAND_HUNT] = {.name = "hunt",
                      "search fresh shapes, strides and data for a case that fails"},
    [COMMAND_GOLDEN] = {.name = "golden", "write inputs and expected outputs to an HDF5 file"},
    [COMMAND_EXPORT] = {.name = "export", "GOLDEN.h5: write it out as raw binary or hex files"},
    [COMMAND_VERIFY] = {.name = "verify", "GOLDEN.h5 RESULTS: judge what another program computed"},
    [COMMAND_REPORT] = {.name = "report",
                        "PATH...: merge the reports of shards, or compare one with a baseline"},
    [COMMAND_HABITS] = {.name = "habits",
                        "find the convention that a cast follows, and write it as a file"},
    [COMMAND_MUTANTS] = {.name = "mutants",
                         "show which mistakes in a defined operation its cases would catch"},
    [COMMAND_PROBE] = {.name = "probe",
                       "[GOLDEN.h5 RESULTS]: find a tensor core's parameters from its outputs",
                       PROBE_SUITE},
    [COMMAND_SCREEN] = {.name = "screen",
                        "look for silent corruption on every multiprocessor",
                        PROBE_SUITE},
    [COMMAND_LIST] = {.name = "list",
                      "show operations, data and kernels, or the cases that options choose"},
    [COMMAND_BENCH] = {.name = "bench",
                       "time kernels beside a copy or cuBLASLt, and the reference beside MPFR",
                       BENCH_SUITE},
};

static const struct {
    const char *name, *argument;
    int commands;
    const char *help;
} table[OPTION_COUNT] = {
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
    [OPTION_BASELINE] = {"baseline", "REPORT", JUDGING,
                         "also fail on what has got worse since that report"},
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
    [OPTION_VERBOSE] = {"verbose", NULL, JUDGING | HUNT | SCREEN, "print every case"},
    [OPTION_EXACT_BUFFERS] = {"exact-buffers", NULL, RUN,
                              "no guard bands, for use under a memory checker"},
    [OPTION_IN_PROCESS] = {"in-process", NULL, RUNNING,
                           "no child process for the kernels, for use under a debugger"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS", RUNNING | LIST | BENCH | HABITS | PROBE,
                        "to load a plug-in, or call a kernel (default 60; more if large)"},
    [OPTION_OUT] = {"out", "PATH", GOLDEN | EXPORT | PROBE | HUNT | REPORT | HABITS,
                    "the golden file, folder or convention to write; or a suite of the failures"},
    [OPTION_CACHE] = {"cache", "DIR", GOLDEN, "reuse a golden file made before, or keep this one"},
    [OPTION_FORMAT] = {"format", "raw|hex", EXPORT, "of exported tensors (default raw)"},
    [OPTION_DIGESTS] = {"digests", NULL, LIST,
                        "with --golden, each case's input and expected digest"},
    [OPTION_MODELS] = {"models", "DIR", PROBE,
                       "write a model file for each instruction that is probed"},
    [OPTION_SECONDS] = {"seconds", "N", HUNT | SCREEN,
                        "how long a hunt or a screen takes (default 60)"},
    [OPTION_MODEL] = {"model", "UNIT", SCREEN,
                      "what a screen expects: a unit or a model file (default a known unit)"},
    [OPTION_INJECT] = {"inject", "N:BIT", SCREEN,
                       "flip a bit on multiprocessor N, to see the screen find it"},
    [OPTION_HELP] = {"help", NULL, ANY | HUNT | HABITS | REPORT | BRING_UP | MUTANTS, "this text"},
};

void print_usage(void) {
    say_line("usage: mxcheck COMMAND [OPTIONS]\n       mxcheck --version\n\nCommands");
    for (int i = 0; i < COUNT_OF(commands); i++)
        say("  %-7s  %s\n", commands[i].name, commands[i].help);
    say_line("\nOptions");
    for (int i = 0; i < OPTION_COUNT; i++) {
        char *usage =
            text_format("%s %s", table[i].name, table[i].argument ? table[i].argument : "");
        say("  --%-22s  %s\n", usage, table[i].help);
        free(usage);
    }
    say_line("\nExit status: 0 passed, 1 nonconforming, 2 could not check");
}

static bool set_level(selection *chosen, const char *text, error *err) {
    int level = NO_LEVEL;
    if (!level_parse(text, &level))
        return FAIL(err, "there is no level '%s'; choose from L0 to L4", text);
    if (chosen->level != NO_LEVEL && chosen->level != level)
        return FAIL(err, "--level and --only name different levels");
    chosen->level = level;
    return true;
}

static bool is_one_of(const char *value, const char *choices) {
    for (const char *choice = choices; choice; choice = strchr(choice, '|')) {
        choice += *choice == '|';
        if (strlen(value) == strcspn(choice, "|") && strncasecmp(value, choice, strlen(value)) == 0)
            return true;
    }
    return false;
}

/* The files that a command takes without a flag, in order; NULL once all are given. */
static const char **next_operand(options *o) {
    if (o->command != COMMAND_EXPORT && o->command != COMMAND_VERIFY && o->command != COMMAND_PROBE)
        return NULL;
    if (!o->run.chosen.golden)
        return &o->run.chosen.golden;
    return o->command != COMMAND_EXPORT && !o->results ? &o->results : NULL;
}

static bool take_operand(options *o, const char *value, error *err) {
    if (o->command == COMMAND_REPORT) {
        text_list_add(&o->reports, value);
        return true;
    }
    /* As the shell leaves them after --input and a pattern. */
    if (o->run.chosen.inputs.count > 0) {
        text_list_add(&o->run.chosen.inputs, value);
        return true;
    }
    const char **place = next_operand(o);
    if (!place)
        return FAIL(err, "unexpected argument '%s'; see mxcheck --help", value);
    *place = value;
    return true;
}

static bool read_injection(options *o, const char *value, error *err) {
    char *copy = text_copy(value);
    char *rest = copy;
    uint64_t multiprocessor = 0;
    uint64_t bit = 0;
    const bool read = text_to_count(strsep(&rest, ":"), &multiprocessor) && rest &&
                      text_to_count(rest, &bit) && multiprocessor < MXC_MAX_MULTIPROCESSORS &&
                      bit < 32;
    free(copy);
    o->faulty_multiprocessor = (int)multiprocessor;
    o->flipped_bits = 1U << bit % 32;
    return read || FAIL(err,
                        "--inject takes a multiprocessor below %d and a bit below 32, such as "
                        "17:5; not '%s'",
                        MXC_MAX_MULTIPROCESSORS, value);
}

static bool read_value(options *o, option_id id, const char *value, error *err) {
    uint64_t count = 0;
    char *end = NULL;
    switch (id) {
    case OPTION_LEVEL:
    case OPTION_ONLY:
        return set_level(&o->run.chosen, value, err);
    case OPTION_SEED:
        return (text_to_count(value, &o->run.seed) && o->run.seed <= INT64_MAX) ||
               FAIL(err, "--seed takes a whole number below 2^63, not '%s'", value);
    case OPTION_TIMEOUT:
        return (text_to_count(value, &o->run.timeout) && o->run.timeout > 0) ||
               FAIL(err, "--timeout takes a whole number of seconds, not '%s'", value);
    case OPTION_SECONDS:
        o->run.seconds = strtod(value, &end);
        return (!*end && isfinite(o->run.seconds) && o->run.seconds > 0) ||
               FAIL(err, "--seconds takes a number above 0, not '%s'", value);
    case OPTION_INJECT:
        return read_injection(o, value, err);
    case OPTION_MIN_OUTPUTS:
        if (!text_to_count(value, &count) || count > MAX_STORED_ELEMENTS)
            return FAIL(err, "--min-outputs takes a whole number up to 2^34, not '%s'", value);
        o->run.limits.min_outputs = (int64_t)count;
        return true;
    case OPTION_RMS_RATIO:
        o->run.limits.rms_ratio = strtod(value, &end);
        return (!*end && isfinite(o->run.limits.rms_ratio) && o->run.limits.rms_ratio >= 1) ||
               FAIL(err, "--rms-ratio takes a number from 1 up, such as 1.25; not '%s'", value);
    case OPTION_DEVICE:
        o->run.device = strcasecmp(value, "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU;
        return true;
    case OPTION_REFERENCE:
        o->run.reference_on_cpu = strcasecmp(value, "cpu") == 0;
        return true;
    case OPTION_SHARD:
        return choose_shard(&o->run.shard, value, err);
    default:
        return true;
    }
}

/* Where the values of a repeatable option go; NULL for any other. */
static text_list *list_for(options *o, option_id id) {
    text_list *const lists[OPTION_COUNT] = {[OPTION_OP] = &o->run.chosen.definitions,
                                            [OPTION_CASE] = &o->run.chosen.cases,
                                            [OPTION_INPUT] = &o->run.chosen.inputs,
                                            [OPTION_SKIP] = &o->run.chosen.skips};
    return lists[id];
}

static bool apply(options *o, option_id id, const char *value, error *err) {
    const char **const texts[OPTION_COUNT] = {[OPTION_SUITE] = &o->run.chosen.suite,
                                              [OPTION_GOLDEN] = &o->run.chosen.golden,
                                              [OPTION_KERNEL] = &o->run.kernel,
                                              [OPTION_PLUGIN] = &o->run.plugin,
                                              [OPTION_REPORT] = &o->run.report,
                                              [OPTION_OUT] = &o->out,
                                              [OPTION_FORMAT] = &o->format,
                                              [OPTION_BASELINE] = &o->run.baseline,
                                              [OPTION_KNOWN_FAILURES] = &o->run.known_failures,
                                              [OPTION_CACHE] = &o->cache,
                                              [OPTION_MODELS] = &o->models,
                                              [OPTION_MODEL] = &o->model,
                                              [OPTION_INJECT] = &o->inject};
    bool *const flags[OPTION_COUNT] = {[OPTION_ONLY] = &o->run.chosen.only,
                                       [OPTION_FAIL_FAST] = &o->run.fail_fast,
                                       [OPTION_STRICT] = &o->run.strict,
                                       [OPTION_VERBOSE] = &o->run.verbose,
                                       [OPTION_EXACT_BUFFERS] = &o->run.exact_buffers,
                                       [OPTION_DIGESTS] = &o->digests,
                                       [OPTION_HELP] = &o->help,
                                       [OPTION_CONTRACT] = &o->run.chosen.contracts,
                                       [OPTION_FILTER] = &o->filters,
                                       [OPTION_SEED] = &o->run.is_seeded,
                                       [OPTION_IN_PROCESS] = &o->run.in_process,
                                       [OPTION_SAME_BITS] = &o->run.limits.same_bits,
                                       [OPTION_RESUME] = &o->run.resume};
    if (flags[id])
        *flags[id] = true;
    if (!value)
        return true;
    if (!*value)
        return FAIL(err, "--%s needs a value", table[id].name);
    if (texts[id])
        *texts[id] = value;
    if (list_for(o, id))
        text_list_add(list_for(o, id), value);
    if (strchr(table[id].argument, '|') && !is_one_of(value, table[id].argument))
        return FAIL(err, "there is no %s '%s'; choose from %s", table[id].name, value,
                    table[id].argument);
    return read_value(o, id, value, err);
}

static bool check_complete(options *o, const bool *given, error *err) {
    if (!o->run.baseline &&
        (given[OPTION_RMS_RATIO] || given[OPTION_MIN_OUTPUTS] || given[OPTION_SAME_BITS]))
        return FAIL(err, "--rms-ratio, --min-outputs and --same-bits need --baseline");
    if (o->run.baseline && o->run.shard.count > 1)
        return FAIL(
            err,
            "one shard has only some of a baseline's cases; give --baseline to `mxcheck report`");
    if (o->command == COMMAND_HUNT && o->out && o->run.shard.count > 1)
        return FAIL(err, "every shard would write --out; give it to `mxcheck report`");
    if (o->run.resume && !o->run.report)
        return FAIL(err, "--resume needs the run's --report folder");
    if (o->run.chosen.only && o->run.chosen.level == NO_LEVEL)
        return FAIL(err, "--only needs a level");
    return o->help || !next_operand(o) || (o->command == COMMAND_PROBE && !o->run.chosen.golden) ||
           FAIL(err, "%s needs GOLDEN.h5%s", commands[o->command].name,
                o->command == COMMAND_EXPORT ? "" : " and RESULTS");
}

static bool take_flag(options *o, option_id id, bool *given, char **argv, error *err) {
    if (!(table[id].commands >> o->command & 1))
        return FAIL(err, "%s does not take --%s", commands[o->command].name, table[id].name);
    if (given[id] && !list_for(o, id))
        return FAIL(err, "--%s is given twice", table[id].name);
    given[id] = true;
    int level = NO_LEVEL;
    const bool level_follows = id == OPTION_ONLY && !optarg && argv[optind] &&
                               *argv[optind] != '-' &&
                               (!next_operand(o) || level_parse(argv[optind], &level));
    return apply(o, id, level_follows ? argv[optind++] : optarg, err);
}

/* With nothing else to choose cases, the operations of --op do. */
static bool define_operations(selection *chosen, error *err) {
    const bool are_chosen = !chosen->cases.count && !chosen->suite && !chosen->golden;
    for (int i = 0; i < chosen->definitions.count; i++) {
        yaml_file file;
        const operation *op = yaml_file_open(&file, chosen->definitions.items[i], err)
                                  ? operation_define(&file)
                                  : NULL;
        if (!op)
            return false;
        if (are_chosen)
            text_list_add(&chosen->cases, op->name);
    }
    return true;
}

static bool parse_flags(options *o, int argc, char **argv, error *err) {
    enum { OPERAND = 1, FIRST_FLAG = 256 };
    struct option known[OPTION_COUNT + 1] = {{0}};
    for (int i = 0; i < OPTION_COUNT; i++)
        known[i] = (struct option){table[i].name, table[i].argument != NULL, NULL, FIRST_FLAG + i};
    known[OPTION_ONLY].has_arg = optional_argument;
    optind = 0; /* starts getopt afresh */
    bool given[OPTION_COUNT] = {false};
    /* It goes on after a mistake, so that the caller knows which report is now out of date. */
    error later;
    bool parsed = true;
    for (int id = 0; (id = getopt_long(argc, argv, "-:h", known, NULL)) != -1;) {
        error *why = parsed ? err : &later;
        if (id == '?')
            parsed = FAIL(why, "unknown option %s; see mxcheck --help", argv[optind - 1]);
        else if (id == ':')
            parsed = FAIL(why, "%s needs a value", argv[optind - 1]);
        else if (id == OPERAND)
            parsed &= take_operand(o, optarg, why);
        else
            parsed &= take_flag(o, id == 'h' ? OPTION_HELP : (option_id)(id - FIRST_FLAG), given,
                                argv, why);
    }
    while (parsed && optind < argc)
        parsed = take_operand(o, argv[optind++], err);
    return parsed && check_complete(o, given, err) && define_operations(&o->run.chosen, err);
}

bool options_parse(options *o, int argc, char **argv, error *err) {
    *o = (options){.run = default_request()};
    o->run.program = argv[0];
    for (int i = 0; i < argc; i++) {
        char *word = text_shell_word(argv[i]);
        text_append(&o->command_line, "%s%s", i ? " " : "", word);
        free(word);
    }
    o->run.command = o->command_line;
    if (argc < 2)
        return FAIL(err, "no command is given; see mxcheck --help");
    o->version = strcmp(argv[1], "--version") == 0;
    o->help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0) {
            o->command = (command_id)i;
            o->run.chosen.own_suite = commands[i].own_suite;
            return parse_flags(o, argc - 1, argv + 1, err);
        }
    return o->help || o->version ||
           FAIL(err, "there is no command '%s'; see mxcheck --help", argv[1]);
}

void options_free(options *o) {
    free(o->command_line);
    free((void *)o->run.chosen.cases.items);
    free((void *)o->run.chosen.definitions.items);
    free((void *)o->run.chosen.inputs.items);
    free((void *)o->run.chosen.skips.items);
    free((void *)o->reports.items);
}
