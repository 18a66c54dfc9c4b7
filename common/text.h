/* Building strings, and keeping outside text harmless. Results are the caller's to free. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/* It owns the array, but not the strings. */
typedef struct text_list {
    const char **items;
    int count;
} text_list;

void text_list_add(text_list *list, const char *text);

__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);

/* `*text` may be NULL. */
__attribute__((format(printf, 2, 3))) void text_append(char **text, const char *format, ...);

char *text_copy(const char *text);

/* Control characters and invalid UTF-8 become '?', so terminals, XML and JSON can all show it. */
char *text_printable(const char *text);

/* A printable copy that is never freed, and is the same pointer for the same text. */
const char *text_interned(const char *text);

/* The same, taking over `text`. */
const char *text_intern(char *text);

/* Cuts the white space from both ends, in place. */
char *text_trim(char *text);

/* Whether a list with spaces between its words has that one. */
bool text_has_word(const char *list, const char *word);

/* ". Did you mean NAME?", if one of a list with ", " between is a slip away; else "". Interned. */
const char *text_suggestion(const char *typed, const char *names);

/* One word for a shell. */
char *text_shell_word(const char *text);

/* The words of a line of such words, but for $'...', which stays as it is. The last is NULL. */
char **text_shell_words(const char *line, int *count);

/* Every byte but letters, digits and ._- becomes %XX. */
char *text_percent_encoded(const char *text);

/* Decimal digits and nothing else. */
bool text_to_count(const char *text, uint64_t *count);

#endif
