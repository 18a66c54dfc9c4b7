/* The command line. */
#ifndef TOOLS_CLI_OPTIONS_H
#define TOOLS_CLI_OPTIONS_H

#include "suites/gate/request.h"
#include "tools/cli/usage.h"

typedef struct options {
    command_id command;
    run_request run;
    char *command_line; /* quoted for a shell */
    /* The rest is for single commands. */
    const char *out, *format, *results, *cache, *models, *model, *inject;
    const char *topic;         /* of a list; or the word that is to be completed */
    int faulty_multiprocessor; /* these two are from `inject` */
    uint32_t flipped_bits;
    text_list reports; /* to be merged */
    bool filters, digests, help, version;
} options;

/* Free the options either way. */
bool options_parse(options *o, int argc, char **argv, error *err);
void options_free(options *o);

#endif
