/* Each command returns the exit status, and sets `err` if it could not do its work. */
#ifndef TOOLS_CLI_COMMANDS_H
#define TOOLS_CLI_COMMANDS_H

#include "tools/cli/options.h"

int command_golden(const options *o, error *err);
int command_export(const options *o, error *err);
int command_report(const options *o, error *err);
int command_probe(const options *o, error *err);
int command_screen(const options *o, error *err);
int command_complete(const options *o, error *err);
int command_list(const options *o, error *err);

/* What `list` can be asked for, with ", " between; for the caller to free. */
char *list_topics(void);

/* The command's status, or a failure if what it printed could not be written. */
int flush_console(int status, error *err);

#endif
