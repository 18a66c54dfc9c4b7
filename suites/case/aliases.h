/* Other names for formats, as libraries and papers have them. */
#ifndef SUITES_CASE_ALIASES_H
#define SUITES_CASE_ALIASES_H

typedef struct format_alias {
    const char *name, *format;
    const char *scaling; /* that the name implies, or NULL */
} format_alias;

/* Or NULL. */
const format_alias *alias_named(const char *name);

#endif
