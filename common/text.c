#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <libxml/chvalid.h>
#include <libxml/xmlstring.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

void text_list_add(text_list *list, const char *text) {
    list->items = array_grow((void *)list->items, (size_t)list->count, sizeof *list->items);
    list->items[list->count++] = text;
}

static char *format_list(const char *format, va_list arguments) {
    char *text = NULL;
    return check_alloc(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *tail = format_list(format, arguments);
    va_end(arguments);
    const size_t length = *text ? strlen(*text) : 0;
    const size_t added = strlen(tail) + 1;
    *text = check_alloc(realloc(*text, length + added));
    memcpy(*text + length, tail, added);
    free(tail);
}

char *text_copy(const char *text) {
    return check_alloc(strdup(text));
}

/* The length of the character at `text`, or 0 if it cannot be shown. */
static int printable_length(const char *text) {
    static const int shortest_form_from[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    int length = (int)strnlen(text, 4);
    const int code = xmlGetUTF8Char((const unsigned char *)text, &length);
    const bool continuation = ((unsigned char)*text & 0xC0) == 0x80;
    return !continuation && xmlIsCharQ(code) && code >= shortest_form_from[length] && code != 0x7F
               ? length
               : 0;
}

char *text_printable(const char *text) {
    char *shown = text_copy(text);
    for (char *at = shown; *at;) {
        const int length = printable_length(at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return shown;
}

const char *text_interned(const char *text) {
    static json_t *known;
    known = known ? known : check_alloc(json_object());
    char *printable = text_printable(text);
    if (!json_object_get(known, printable))
        json_object_set_new(known, printable, json_string(printable));
    const char *interned = json_string_value(json_object_get(known, printable));
    free(printable);
    return interned;
}

const char *text_intern(char *text) {
    const char *interned = text_interned(text);
    free(text);
    return interned;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

bool text_has_word(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

char *text_shell_word(const char *text) {
    if (*text && !text[strspn(text, NAME_CHARACTERS "/:=,@%+")])
        return text_copy(text);
    char *word = text_copy("'");
    while (*text) {
        const int length = printable_length(text);
        if (*text == '\'')
            text_append(&word, "'\\''");
        else if (length)
            text_append(&word, "%.*s", length, text);
        else
            text_append(&word, "'$'\\x%02X''", (unsigned char)*text);
        text += length ? length : 1;
    }
    text_append(&word, "'");
    return word;
}

char **text_shell_words(const char *line, int *count) {
    char **words = xcalloc(strlen(line) + 1, sizeof *words);
    for (*count = 0; *line; line += *line == ' ') {
        char *word = words[(*count)++] = xcalloc(strlen(line) + 1, 1);
        for (bool quoted = false; *line && (quoted || *line != ' '); line++) {
            if (*line == '\'') {
                quoted = !quoted;
                continue;
            }
            line += !quoted && *line == '\\' && line[1];
            *word++ = *line;
        }
    }
    return words;
}

char *text_percent_encoded(const char *text) {
    char *encoded = xcalloc(3 * strlen(text) + 1, 1);
    for (char *end = encoded; *text; text++) {
        if (strchr(NAME_CHARACTERS, *text))
            *end++ = *text;
        else
            end += snprintf(end, 4, "%%%02X", (unsigned char)*text);
    }
    return encoded;
}

bool text_to_count(const char *text, uint64_t *count) {
    errno = 0;
    *count = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, DIGITS)] && errno == 0;
}

enum { LONGEST_NAME = 63 };

/* The fewest letters to add, drop, change or swap, in either case. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int64_t least = i + j;
            if (i > 0 && j > 0)
                least = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + (strncasecmp(&a[i - 1], &b[j - 1], 1) != 0));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = min64(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)least;
        }
    return cost[a_length][b_length];
}

const char *text_suggestion(const char *typed, const char *names) {
    const int typed_length = (int)strnlen(typed, LONGEST_NAME);
    const char *nearest = NULL;
    int least = 2 + typed_length / 6;
    for (const char *name = names; name && *name; name += strspn(name, ", ")) {
        const int length = (int)strcspn(name, ", ");
        const int distance =
            edit_distance(typed, typed_length, name, (int)min64(length, LONGEST_NAME));
        if (distance < least && distance < typed_length) {
            nearest = name;
            least = distance;
        }
        name += length;
    }
    return nearest ? text_intern(
                         text_format(". Did you mean %.*s?", (int)strcspn(nearest, ", "), nearest))
                   : "";
}
