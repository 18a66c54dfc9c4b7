/* The commands and their options, as the parser, the help and the shell's completion see them. */
#ifndef TOOLS_CLI_USAGE_H
#define TOOLS_CLI_USAGE_H

#include <stdbool.h>

typedef enum command_id {
    COMMAND_RUN,
    COMMAND_HUNT,
    COMMAND_GOLDEN,
    COMMAND_EXPORT,
    COMMAND_VERIFY,
    COMMAND_REPORT,
    COMMAND_HABITS,
    COMMAND_MUTANTS,
    COMMAND_PROBE,
    COMMAND_SCREEN,
    COMMAND_LIST,
    COMMAND_BENCH,
    COMMAND_COMPLETE,
    COMMAND_COUNT
} command_id;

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
    OPTION_DRAWS,
    OPTION_MODEL,
    OPTION_INJECT,
    OPTION_HELP,
    OPTION_COUNT
} option_id;

typedef struct command_info {
    const char *name, *operands, *help;
    const char *examples; /* a line each, without the program's name */
    int own_suite;
} command_info;

typedef struct option_info {
    const char *name, *argument;
    int commands; /* a bit for each that takes it */
    const char *help;
} option_info;

extern const command_info command_table[COMMAND_COUNT];
extern const option_info option_table[OPTION_COUNT];

static inline bool takes_option(command_id command, option_id id) {
    return option_table[id].commands >> command & 1;
}

/* COMMAND_COUNT if there is none. */
command_id command_named(const char *name);

/* Names with ", " between them, for the caller to free. */
char *command_names(void);
char *option_names(command_id command);

void print_usage(void);
void print_command_usage(command_id command);

#endif
