#include "suites/case/size_rules.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/size_class.h"
#include "common/tensor_spec.h"
#include "common/text.h"
#include "common/util.h"

static bool read_rule(size_rule *rule, char *text) {
    const size_t length = strspn(text, "%<>=");
    const char *value = text_trim(text + length);
    uint64_t count = 0;
    if (length == 1 && *text == '=' && strcasecmp(value, "2^n") == 0) {
        rule->powers_of_two = true;
        return true;
    }
    if (!text_to_count(value, &count) || count == 0 || count > MAX_STORED_ELEMENTS)
        return false;
    if (length == 1 && *text == '%')
        rule->multiple = (int64_t)count;
    else if (length == 1 && *text == '=')
        rule->least = rule->most = (int64_t)count;
    else if (length == 2 && strncmp(text, "<=", 2) == 0)
        rule->most = (int64_t)count;
    else if (length == 2 && strncmp(text, ">=", 2) == 0)
        rule->least = (int64_t)count;
    else
        return false;
    return true;
}

static bool is_allowed(const size_rule *rule, int64_t size) {
    if (size < rule->least || (rule->most && size > rule->most))
        return false;
    return size % max64(rule->multiple, 1) == 0 && (!rule->powers_of_two || is_power_of_two(size));
}

static bool read_term(size_rules *rules, char *term, const char *dimensions, error *err) {
    const char *letter = strchr(dimensions, toupper((unsigned char)*term));
    if (!letter)
        return FAIL(err, "'%s' names none of the dimensions %s", term, dimensions);
    size_rule *rule = &rules->of[letter - dimensions];
    if (!read_rule(rule, text_trim(term + 1)))
        return FAIL(err, "'%s' is not like N%%128, N=7168, N<=64, N>=16 or N=2^n", term);
    return is_allowed(rule, size_rounded(rule, 1, false)) ||
           FAIL(err, "no size of %c is left after '%s'", *letter, term);
}

bool size_rules_parse(size_rules *rules, const char *text, const char *dimensions, error *err) {
    *rules = (size_rules){0};
    char *copy = text ? text_copy(text) : NULL;
    bool read = true;
    for (char *rest = copy; read && rest;) {
        char *term = text_trim(strsep(&rest, ","));
        read = !*term || read_term(rules, term, dimensions, err);
    }
    free(copy);
    return read;
}

bool sizes_are_allowed(const size_rules *rules, const int64_t *size) {
    for (int i = 0; i < MAX_DIMENSIONS; i++)
        if (!is_allowed(&rules->of[i], size[i]))
            return false;
    return true;
}

static int64_t next_allowed(const size_rule *rule, int64_t size) {
    const int64_t rounded =
        next_multiple(max64(max64(size, rule->least), 1), max64(rule->multiple, 1));
    if (!rule->powers_of_two || is_power_of_two(rounded))
        return rounded;
    return (int64_t)1 << (64 - __builtin_clzll((uint64_t)rounded));
}

static int64_t previous_allowed(const size_rule *rule, int64_t size) {
    const int64_t rounded = size - size % max64(rule->multiple, 1);
    return rule->powers_of_two && rounded ? (int64_t)1 << (63 - __builtin_clzll((uint64_t)rounded))
                                          : rounded;
}

int64_t size_rounded(const size_rule *rule, int64_t size, bool downward) {
    int64_t rounded = downward ? previous_allowed(rule, size) : next_allowed(rule, size);
    if (rule->most && rounded > rule->most)
        rounded = previous_allowed(rule, rule->most);
    return max64(rounded, next_allowed(rule, 1));
}

int64_t size_fitted(const size_rule *rule, int64_t size) {
    return size ? size_rounded(rule, size, is_power_of_two(size + 1)) : 0;
}
