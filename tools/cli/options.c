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
#include "suites/ops/catalogue.h"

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
    if (o->command == COMMAND_LIST && !o->topic && o->run.chosen.inputs.count == 0) {
        o->topic = value;
        return true;
    }
    /* As the shell leaves them after --input and a pattern. */
    if (o->run.chosen.inputs.count > 0) {
        text_list_add(&o->run.chosen.inputs, value);
        return true;
    }
    const char **place = next_operand(o);
    if (!place)
        return FAIL(err, "unexpected argument '%s'; see mxcheck %s --help", value,
                    command_table[o->command].name);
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
    case OPTION_DRAWS:
        return (text_to_count(value, &o->run.draws) && o->run.draws > 0) ||
               FAIL(err, "--draws takes a whole number above 0, not '%s'", value);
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
        return FAIL(err, "--%s needs a value", option_table[id].name);
    if (texts[id])
        *texts[id] = value;
    if (list_for(o, id))
        text_list_add(list_for(o, id), value);
    if (strchr(option_table[id].argument, '|') && !is_one_of(value, option_table[id].argument))
        return FAIL(err, "there is no %s '%s'; choose from %s", option_table[id].name, value,
                    option_table[id].argument);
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
    if (given[OPTION_SECONDS] && given[OPTION_DRAWS])
        return FAIL(err, "a hunt takes --seconds or --draws, but not both");
    if (o->run.resume && !o->run.report)
        return FAIL(err, "--resume needs the run's --report folder");
    if (o->run.chosen.only && o->run.chosen.level == NO_LEVEL)
        return FAIL(err, "--only needs a level");
    return o->help || !next_operand(o) || (o->command == COMMAND_PROBE && !o->run.chosen.golden) ||
           FAIL(err, "%s needs GOLDEN.h5%s", command_table[o->command].name,
                o->command == COMMAND_EXPORT ? "" : " and RESULTS");
}

static bool take_flag(options *o, option_id id, bool *given, char **argv, error *err) {
    if (!takes_option(o->command, id))
        return FAIL(err, "%s does not take --%s", command_table[o->command].name,
                    option_table[id].name);
    if (given[id] && !list_for(o, id))
        return FAIL(err, "--%s is given twice", option_table[id].name);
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

static bool refuse_option(command_id command, const char *word, error *err) {
    char *names = option_names(command);
    char *name = text_format("%.*s", (int)strcspn(word, "="), word);
    error_set(err, "unknown option %s; see mxcheck %s --help%s", word, command_table[command].name,
              text_suggestion(name, names));
    free(name);
    free(names);
    return false;
}

static bool parse_flags(options *o, int argc, char **argv, error *err) {
    enum { OPERAND = 1, FIRST_FLAG = 256 };
    struct option known[OPTION_COUNT + 1] = {{0}};
    for (int i = 0; i < OPTION_COUNT; i++)
        known[i] = (struct option){option_table[i].name, option_table[i].argument != NULL, NULL,
                                   FIRST_FLAG + i};
    known[OPTION_ONLY].has_arg = optional_argument;
    optind = 0; /* starts getopt afresh */
    bool given[OPTION_COUNT] = {false};
    /* It goes on after a mistake, so that the caller knows which report is now out of date. */
    error later;
    bool parsed = true;
    for (int id = 0; (id = getopt_long(argc, argv, "-:h", known, NULL)) != -1;) {
        error *why = parsed ? err : &later;
        if (id == '?')
            parsed = refuse_option(o->command, argv[optind - 1], why);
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
    const char *name = o->help && argc > 2 ? argv[2] : argv[1];
    o->command = command_named(name);
    if (o->help || o->version)
        return true;
    if (o->command == COMMAND_COMPLETE && argc == 5) {
        o->topic = argv[3]; /* between the program's name and the word before */
        return true;
    }
    if (o->command < COMMAND_COUNT) {
        o->run.chosen.own_suite = command_table[o->command].own_suite;
        return parse_flags(o, argc - 1, argv + 1, err);
    }
    char *names = command_names();
    error_set(err, "there is no command '%s'; see mxcheck --help%s", name,
              text_suggestion(name, names));
    free(names);
    return false;
}

void options_free(options *o) {
    free(o->command_line);
    free((void *)o->run.chosen.cases.items);
    free((void *)o->run.chosen.definitions.items);
    free((void *)o->run.chosen.inputs.items);
    free((void *)o->run.chosen.skips.items);
    free((void *)o->reports.items);
}
