/* Why something could not be done, in words for the user. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <stdbool.h>

enum { EXIT_PASSED = 0, EXIT_NONCONFORMING = 1, EXIT_UNCHECKED = 2 };

typedef struct error {
    char text[1024];
} error;

__attribute__((format(printf, 2, 3))) void error_set(error *err, const char *format, ...);

/* Puts "<context>: " in front of the message. */
__attribute__((format(printf, 2, 3))) void error_prefix(error *err, const char *format, ...);

/* Both are false, so that a function can end with `return FAIL(...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_IN(...) (error_prefix(__VA_ARGS__), false)

#endif
