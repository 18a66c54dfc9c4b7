#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->text, sizeof err->text, format, arguments);
    va_end(arguments);
}

void error_prefix(error *err, const char *format, ...) {
    const error cause = *err;
    char context[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(err, "%s: %s", context, cause.text);
}
