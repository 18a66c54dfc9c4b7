#include "suites/plan/sizes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/size_class.h"
#include "common/text.h"
#include "common/util.h"
#include "suites/graph/groups.h"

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

size_rules operation_sizes(const test_case *c) {
    test_case filled = *c;
    if (c->op->defaults)
        c->op->defaults(&filled);
    case_fill_defaults(&filled);
    graph g;
    graph_open(&g, &filled);
    size_rules rules = {0};
    for (int i = 0; i < MAX_DIMENSIONS; i++)
        rules.of[i].multiple = g.multiple[i];
    return rules;
}

static bool leaves_groups_empty(const test_case *c) {
    const int groups = case_number(c, "groups");
    for (int group = 0; group < groups; group++)
        if (rows_of_group(c, group).used > 0)
            return false;
    return groups > 0 && c->rows > 0;
}

bool case_settle(test_case *c) {
    enum { MOST_ADDED_ROWS = 1 << 16 };
    const size_rules rules = operation_sizes(c);
    for (int i = 0; i < MAX_DIMENSIONS; i++)
        c->size[i] = size_fitted(&rules.of[i], c->size[i]);
    while (case_is_set(c, "sizes") && leaves_groups_empty(c)) {
        if (c->rows > MOST_ADDED_ROWS)
            return false;
        c->rows *= 2;
    }
    return case_complete(c, &(error){""});
}

double case_work(const test_case *c) {
    const double results = (double)c->rows * (double)c->cols;
    const double groups = (double)max64(case_number(c, "groups"), 1);
    const double operands = ((double)c->rows + groups * (double)c->cols) * (double)c->k;
    const double overhead = (groups - 1) * 0x1p13;
    if (!case_key(c, "accum"))
        return results + overhead;
    return results * (4 + (double)c->k / 8) + 2 * operands + overhead;
}
