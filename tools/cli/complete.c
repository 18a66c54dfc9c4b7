/* mxcheck complete: what may follow the line that Bash's `complete -C` gives in COMP_LINE. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reports/console.h"
#include "suites/ops/catalogue.h"
#include "tools/cli/commands.h"

static char *choices_in_case(char *text) {
    char *choices = text_copy("");
    char *colon = strchr(text, ':');
    for (int i = 0; !colon && operation_at(i); i++)
        text_append(&choices, "%s ", operation_at(i)->name);
    if (!colon)
        return choices;
    *colon = 0;
    const operation *op = operation_named(text);
    const char *last = strrchr(colon + 1, ',') ? strrchr(colon + 1, ',') + 1 : colon + 1;
    const size_t length = strcspn(last, "=");
    for (const key_spec *k = op ? op->keys : NULL; k && k->name; k++) {
        const bool is_named =
            last[length] && strlen(k->name) == length && !strncmp(k->name, last, length);
        if (!last[length])
            text_append(&choices, "%s= ", k->name);
        for (int i = 0; is_named && key_listed(k, i); i++)
            text_append(&choices, "%s ", key_listed(k, i));
    }
    return choices;
}

/* With nothing, the shell offers files. */
static char *choices_after(const char *first, const char *previous, char *word) {
    const command_id command = command_named(first);
    if (command == COMMAND_COUNT)
        return command_names();
    if (*word == '-')
        return option_names(command);
    if (strcmp(previous, "--case") == 0)
        return choices_in_case(word);
    if (strcmp(previous, "--level") == 0 || strcmp(previous, "--only") == 0)
        return text_copy("L0 L1 L2 L3 L4");
    for (const option_info *o = option_table; o < option_table + OPTION_COUNT; o++)
        if (strncmp(previous, "--", 2) == 0 && strcmp(previous + 2, o->name) == 0)
            return text_copy(o->argument && strchr(o->argument, '|') ? o->argument : "");
    return command == COMMAND_LIST ? list_topics() : text_copy("");
}

int command_complete(const options *o, error *err) {
    const char *whole = getenv("COMP_LINE");
    const char *point = getenv("COMP_POINT");
    if (!whole || !point || !o->topic) {
        error_set(err, "this is %s", command_table[COMMAND_COMPLETE].help);
        return EXIT_UNCHECKED;
    }
    char *line = text_format("%.*s", (int)strtol(point, NULL, 10), whole);
    const char *first = "";
    const char *previous = "";
    char *rest = line;
    for (int count = 0; strchr(rest, ' ');) {
        const char *word = strsep(&rest, " ");
        previous = *word ? word : previous;
        first = *word && ++count == 2 ? word : first;
    }
    /* The shell's own word starts after a colon or an equals sign, but not after a comma. */
    const char *begun = strrchr(o->topic, ',') ? strrchr(o->topic, ',') + 1 : o->topic;
    begun += strspn(begun, ":=");
    const int kept = strchr(o->topic, ',') ? (int)(begun - o->topic) : 0;
    char *choices = choices_after(first, previous, rest);
    for (char *left = choices, *choice = NULL; (choice = strsep(&left, " ,|"));)
        if (*choice && strncmp(choice, begun, strlen(begun)) == 0)
            say("%.*s%s\n", kept, o->topic, choice);
    free(choices);
    free(line);
    return EXIT_PASSED;
}
