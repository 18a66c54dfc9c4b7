#include "tools/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"

typedef enum option_id {
    OPTION_LEVEL,
    OPTION_ONLY,
    OPTION_CASE,
    OPTION_SUITE,
    OPTION_INPUT,
    OPTION_GOLDEN,
    OPTION_SEED,
    OPTION_DEVICE,
    OPTION_REFERENCE,
    OPTION_KERNEL,
    OPTION_PLUGIN,
    OPTION_REPORT,
    OPTION_STRICT,
    OPTION_VERBOSE,
    OPTION_EXACT_BUFFERS,
    OPTION_OUT,
    OPTION_DIGESTS,
    OPTION_HELP,
    OPTION_COUNT
} option_id;

enum {
    RUN = 1 << COMMAND_RUN,
    GOLDEN = 1 << COMMAND_GOLDEN,
    LIST = 1 << COMMAND_LIST,
    BENCH = 1 << COMMAND_BENCH,
    ANY = RUN | GOLDEN | LIST | BENCH
};

static const struct {
    const char *name, *help;
} commands[] = {
    [COMMAND_RUN] = {"run", "check kernels against the reference"},
    [COMMAND_GOLDEN] = {"golden", "write inputs and expected outputs to an HDF5 file"},
    [COMMAND_LIST] = {"list",
                      "show operations, data and kernels, or the cases that options choose"},
    [COMMAND_BENCH] = {"bench",
                       "time kernels beside a copy or cuBLASLt, and the reference beside MPFR"},
};

static const struct {
    const char *name, *argument;
    int commands;
    const char *help;
} table[OPTION_COUNT] = {
    [OPTION_LEVEL] = {"level", "L0..L4", ANY, "that level and those below it (default L1)"},
    [OPTION_ONLY] = {"only", "[L0..L4]", ANY, "one level alone"},
    [OPTION_CASE] = {"case", "OP:KEY=VALUE,..", ANY,
                     "a filter; alone and with a shape, one case; repeatable"},
    [OPTION_SUITE] = {"suite", "FILE", ANY, "cases from a YAML file"},
    [OPTION_INPUT] = {"input", "FILE", ANY,
                      "each tensor of a .safetensors, .npy or HDF5 file; repeatable"},
    [OPTION_GOLDEN] = {"golden", "FILE", RUN | LIST,
                       "cases and expected outputs from a golden file"},
    [OPTION_SEED] = {"seed", "N", RUN | GOLDEN | BENCH, "of generated data (default 0)"},
    [OPTION_DEVICE] = {"device", "cuda|cpu", RUN | BENCH,
                       "default cuda, unless the kernels are all for the CPU"},
    [OPTION_REFERENCE] = {"reference", "auto|cpu", RUN | BENCH,
                          "cpu keeps the exact sums of large products off the GPU"},
    [OPTION_KERNEL] = {"kernel", "NAME", RUN | BENCH, "only this kernel"},
    [OPTION_PLUGIN] = {"plugin", "LIB", RUN | LIST | BENCH,
                       "this library's kernels instead of the built-in ones"},
    [OPTION_REPORT] = {"report", "DIR", RUN, "write report.json, junit.xml and index.html"},
    [OPTION_STRICT] = {"strict", NULL, RUN, "exit 2 if any case is unsupported"},
    [OPTION_VERBOSE] = {"verbose", NULL, RUN, "print every case"},
    [OPTION_EXACT_BUFFERS] = {"exact-buffers", NULL, RUN,
                              "no guard bands, for use under a memory checker"},
    [OPTION_OUT] = {"out", "FILE.h5", GOLDEN, "the golden file to write"},
    [OPTION_DIGESTS] = {"digests", NULL, LIST,
                        "with --golden, each case's input and expected digest"},
    [OPTION_HELP] = {"help", NULL, ANY, "this text"},
};

void print_usage(void) {
    puts("usage: mxcheck COMMAND [OPTIONS]\n       mxcheck --version\n\nCommands");
    for (int i = 0; i < COUNT_OF(commands); i++)
        printf("  %-8s%s\n", commands[i].name, commands[i].help);
    puts("\nOptions");
    for (int i = 0; i < OPTION_COUNT; i++) {
        char *form =
            text_format("%s %s", table[i].name, table[i].argument ? table[i].argument : "");
        printf("  --%-22s%s\n", form, table[i].help);
        free(form);
    }
    puts("\nExit status: 0 passed, 1 nonconforming, 2 could not check");
}

void append_option(char **command, const char *flag, const char *value) {
    if (!value)
        return;
    char *word = text_shell_word(value);
    text_append(command, " %s %s", flag, word);
    free(word);
}

static void add_text(text_list *list, const char *text) {
    list->items = grown((void *)list->items, (size_t)list->count, sizeof *list->items);
    list->items[list->count++] = text;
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

static bool apply(options *o, option_id id, const char *value, error *err) {
    const char **const texts[OPTION_COUNT] = {
        [OPTION_SUITE] = &o->chosen.suite, [OPTION_GOLDEN] = &o->chosen.golden,
        [OPTION_DEVICE] = &o->device,      [OPTION_REFERENCE] = &o->reference,
        [OPTION_KERNEL] = &o->kernel,      [OPTION_PLUGIN] = &o->plugin,
        [OPTION_REPORT] = &o->report,      [OPTION_OUT] = &o->out};
    bool *const flags[OPTION_COUNT] = {
        [OPTION_ONLY] = &o->chosen.only, [OPTION_STRICT] = &o->strict,
        [OPTION_VERBOSE] = &o->verbose,  [OPTION_EXACT_BUFFERS] = &o->exact_buffers,
        [OPTION_DIGESTS] = &o->digests,  [OPTION_HELP] = &o->help};
    if (flags[id])
        *flags[id] = true;
    if (!value)
        return true;
    if (!*value)
        return FAIL(err, "--%s needs a value", table[id].name);
    if (texts[id])
        *texts[id] = value;
    if (id == OPTION_CASE || id == OPTION_INPUT)
        add_text(id == OPTION_CASE ? &o->chosen.cases : &o->chosen.inputs, value);
    if (id == OPTION_SEED && !(text_to_count(value, &o->seed) && o->seed <= INT64_MAX))
        return FAIL(err, "--seed takes a whole number below 2^63, not '%s'", value);
    if (id == OPTION_DEVICE && strcasecmp(value, "cuda") != 0 && strcasecmp(value, "cpu") != 0)
        return FAIL(err, "there is no device '%s'; choose cuda or cpu", value);
    if (id == OPTION_REFERENCE && strcasecmp(value, "auto") != 0 && strcasecmp(value, "cpu") != 0)
        return FAIL(err, "--reference is auto or cpu, not '%s'", value);
    return (id != OPTION_LEVEL && id != OPTION_ONLY) || set_level(&o->chosen, value, err);
}

static bool parse_flags(options *o, int argc, char **argv, error *err) {
    struct option known[OPTION_COUNT + 1] = {{0}};
    for (int i = 0; i < OPTION_COUNT; i++)
        known[i] = (struct option){table[i].name, table[i].argument != NULL, NULL, i};
    known[OPTION_ONLY].has_arg = optional_argument;
    bool given[OPTION_COUNT] = {false};
    for (int id = 0; (id = getopt_long(argc, argv, "+:h", known, NULL)) != -1;) {
        if (id == '?' || id == ':')
            return FAIL(err,
                        id == '?' ? "unknown option %s; see mxcheck --help" : "%s needs a value",
                        argv[optind - 1]);
        id = id == 'h' ? OPTION_HELP : id;
        if (!(table[id].commands >> o->command & 1))
            return FAIL(err, "%s does not take --%s", commands[o->command].name, table[id].name);
        if (given[id] && id != OPTION_CASE && id != OPTION_INPUT)
            return FAIL(err, "--%s is given twice", table[id].name);
        given[id] = true;
        const bool level_follows =
            id == OPTION_ONLY && !optarg && optind < argc && *argv[optind] != '-';
        if (!apply(o, (option_id)id, level_follows ? argv[optind++] : optarg, err))
            return false;
    }
    if (o->chosen.only && o->chosen.level == NO_LEVEL)
        return FAIL(err, "--only needs a level");
    return optind == argc ||
           FAIL(err, "unexpected argument '%s'; see mxcheck --help", argv[optind]);
}

bool options_parse(options *o, int argc, char **argv, error *err) {
    *o = (options){.program = argv[0], .chosen.level = NO_LEVEL};
    for (int i = 0; i < argc; i++) {
        char *word = text_shell_word(argv[i]);
        text_append(&o->command_line, "%s%s", i ? " " : "", word);
        free(word);
    }
    if (argc < 2)
        return FAIL(err, "no command is given; see mxcheck --help");
    o->version = strcmp(argv[1], "--version") == 0;
    o->help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0) {
            o->command = (command_id)i;
            o->chosen.benchmark = i == COMMAND_BENCH;
            return parse_flags(o, argc - 1, argv + 1, err);
        }
    return o->help || o->version ||
           FAIL(err, "there is no command '%s'; see mxcheck --help", argv[1]);
}

void options_free(options *o) {
    free(o->command_line);
    free((void *)o->chosen.cases.items);
    free((void *)o->chosen.inputs.items);
}
