/* The grammar is Python's, for numbers, names, calls, lists of numbers and operators. */
#include "reference/define/notation.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/notation_parts.h"

enum { MAX_DEPTH = 64, MAX_CALLS = 8 * MAX_STEPS, MAX_ARGUMENTS = MAX_AXES + 1, LONGEST_NAME = 63 };

#define REFUSED(n, ...) (error_set((n)->err, __VA_ARGS__), NO_STEP)

void notation_bind(notation *n, const char *name, int bound, const char *text) {
    n->names = array_grow(n->names, (size_t)n->name_count, sizeof *n->names);
    n->names[n->name_count++] = (binding){name, bound, text};
}

/* Letter case matters only where two names differ in nothing else. */
static const binding *find(const notation *n, const char *name) {
    const binding *found = NULL;
    for (int i = n->name_count - 1; i >= n->first_name; i--) {
        if (strcmp(n->names[i].name, name) == 0)
            return &n->names[i];
        found = !found && strcasecmp(n->names[i].name, name) == 0 ? &n->names[i] : found;
    }
    return found;
}

static void skip_space(notation *n) {
    while (isspace((unsigned char)*n->at))
        n->at++;
}

static bool take(notation *n, const char *token) {
    skip_space(n);
    const bool is_next = strncmp(n->at, token, strlen(token)) == 0;
    n->at += is_next ? strlen(token) : 0;
    return is_next;
}

static int refuse_text(notation *n, const char *wanted) {
    if (!*n->at)
        return REFUSED(n, "the text ends where %s is needed", wanted);
    return REFUSED(n, "%s is needed at '%.24s'", wanted, n->at);
}

static phrase phrase_from(const notation *n, const char *start, int value) {
    int length = (int)(n->at - start);
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    return (phrase){value, length, start};
}

/* NO_STEP, with no error, if there is no number. */
static int read_number(notation *n, const char **text, const char *name) {
    const char *start = *text;
    char *end = NULL;
    const double number = strtod(start, &end);
    *text = end;
    if (end == start)
        return NO_STEP;
    const size_t length = (size_t)(end - start);
    const char *digits =
        strncasecmp(start, "0x", 2) == 0 ? "0123456789abcdefABCDEFxX" : "-0123456789";
    const bool is_integer = strspn(start, digits) >= length && fabs(number) < 0x1p53;
    return add_step(
        n, (expression_step){FN_NUMBER, .number = number, .is_integer = is_integer, .name = name});
}

static int read_table(notation *n) {
    expression_step table = {FN_TABLE, .is_integer = true};
    bool is_whole = true;
    do {
        char *end = NULL;
        const double number = strtod(n->at, &end);
        is_whole = end != n->at;
        table.table = array_grow(table.table, (size_t)table.index, sizeof number);
        table.table[table.index++] = number;
        table.is_integer &= strspn(n->at, " -0123456789") >= (size_t)(end - n->at);
        n->at = end;
    } while (is_whole && take(n, ","));
    if (is_whole && take(n, "]"))
        return add_step(n, table);
    free(table.table);
    return refuse_text(n, is_whole ? "]" : "a number");
}

static int value_named(notation *n, const char *name) {
    const binding *bound = find(n, name);
    if (bound && !bound->text)
        return bound->step;
    const char *text = bound ? bound->text : name;
    mxc_format format = MXC_F32;
    if (format_by_name(text, &format))
        return add_step(n, (expression_step){FN_FORMAT, .format = format});
    if (strcasecmp(text, "anything") == 0)
        return add_plain(n, FN_ANYTHING, 0, 0);
    const char *rest = text;
    const int number = read_number(n, &rest, bound ? bound->name : NULL);
    if (rest != text && !*rest)
        return number;
    if (bound)
        return REFUSED(n, "the key %s is '%s', which is no number and no format", name, text);
    return REFUSED(n, "'%s' is no input, key, size or earlier step", name);
}

static phrase read_expression(notation *n, int least_precedence);

static int read_whole(notation *n, const char *text) {
    const char *outer = n->at;
    n->at = text;
    int value = read_expression(n, 0).step;
    skip_space(n);
    value = value != NO_STEP && *n->at ? refuse_text(n, "an operator") : value;
    n->at = outer;
    return value;
}

static int call_derived(notation *n, const derived_function *f, const phrase *arguments,
                        int count) {
    int wanted = 0;
    while (wanted < COUNT_OF(f->parameters) && f->parameters[wanted])
        wanted++;
    if (count != wanted)
        return REFUSED(n, "%s takes %d arguments, not %d", f->name, wanted, count);
    const notation outer = *n;
    n->first_name = n->name_count;
    n->function = n->function || *f->name == '_' ? n->function : f->name;
    for (int i = 0; i < count; i++)
        notation_bind(n, f->parameters[i], arguments[i].step, NULL);
    const int value = read_whole(n, f->body);
    n->name_count = outer.name_count;
    n->first_name = outer.first_name;
    n->function = outer.function;
    return value;
}

static bool takes_format(function_id id, mxc_format format) {
    if (format_is_integer(format) || format == MXC_INT64 || format == MXC_INT8)
        return format != MXC_INT64 && (id == FN_ROUND || (format == MXC_INT8 && id <= FN_CHOP));
    return id == FN_DECODE || !format_is_scale(format);
}

static int call_primitive(notation *n, function_id id, const phrase *arguments, int count,
                          phrase whole) {
    const function_info *f = &functions[id];
    const int least = f->operands + f->least_parameters;
    if (count < least || count > f->operands + f->most_parameters)
        return REFUSED(n, "%s takes %d arguments%s, not %d", f->name, least,
                       f->most_parameters > f->least_parameters ? " or a few more" : "", count);
    if (id == FN_MIN || id == FN_MAX)
        return add_binary(n, id, arguments[0], arguments[1], whole);
    expression_step call = {.function = id};
    for (int i = 0; i < count; i++)
        *(i < f->operands ? &call.from[i] : &call.parameters[call.parameter_count++]) =
            arguments[i].step;
    if (id == FN_WEIGHTS) {
        const expression_step *top = &n->e->steps[call.parameters[1]];
        if (top->function != FN_NUMBER || !(top->number == 0 || top->number >= 1))
            return REFUSED(n, "the largest of the weights is a number from 1, or 0 for any");
        call.number = top->number;
    }
    if ((is_pointwise(id) || id == FN_WEIGHTS) && call.parameter_count) {
        const expression_step *format = &n->e->steps[call.parameters[0]];
        if (format->function != FN_FORMAT || !takes_format(id, format->format))
            return REFUSED(n, "%s needs a format such as bf16", f->name);
        call = (expression_step){id, .from = {call.from[0]}, .format = format->format,
                                 .number = call.number};
    }
    return add_call(n, call, whole);
}

static int call_limit(notation *n, bool is_lowest, const phrase *arguments, int count) {
    if (count != 1 || n->e->steps[arguments->step].function != FN_FORMAT)
        return REFUSED(n, "largest and lowest take a format");
    const mxc_format format = n->e->steps[arguments->step].format;
    return add_number(n, is_lowest ? format_lowest(format) : format_largest(format),
                      format_is_integer(format));
}

static int call(notation *n, const char *name, const phrase *arguments, int count, phrase whole) {
    const binding *key = find(n, name);
    name = mutate_function(n, key && key->text ? key->text : name);
    for (function_id id = 0; id < FN_COUNT; id++)
        if (functions[id].name && strcasecmp(functions[id].name, name) == 0)
            return call_primitive(n, id, arguments, count, whole);
    if (derived_function_named(name))
        return call_derived(n, derived_function_named(name), arguments, count);
    if (strcasecmp(name, "largest") == 0 || strcasecmp(name, "lowest") == 0)
        return call_limit(n, strcasecmp(name, "lowest") == 0, arguments, count);
    if (strcasecmp(name, "mean") != 0)
        return REFUSED(n, "there is no function '%s'", name);
    const int sum = call_primitive(n, FN_SUM, arguments, count, whole);
    const int size = sum == NO_STEP ? sum : call_primitive(n, FN_SIZE, arguments, count, whole);
    return add_binary(n, FN_DIVIDE, (phrase){sum, 7, "the sum"}, (phrase){size, 1, "n"}, whole);
}

/* Up to a bracket, or the end of the text. Returns their count, or NO_STEP. */
static int read_arguments(notation *n, phrase *arguments, int most) {
    skip_space(n);
    int count = 0;
    for (bool more = *n->at && *n->at != ')'; more; more = take(n, ",")) {
        if (count == most)
            return REFUSED(n, "a tensor is over the limit of %d axes", MAX_AXES);
        arguments[count] = read_expression(n, 0);
        if (arguments[count++].step == NO_STEP)
            return NO_STEP;
    }
    return count;
}

static int read_name_or_call(notation *n) {
    const char *start = n->at;
    char name[LONGEST_NAME + 1] = "";
    for (int i = 0; isalnum((unsigned char)*n->at) || *n->at == '_'; i++) {
        if (i == LONGEST_NAME)
            return REFUSED(n, "a name is over the limit of %d characters", LONGEST_NAME);
        name[i] = *n->at++;
    }
    if (!take(n, "("))
        return value_named(n, name);
    phrase arguments[MAX_ARGUMENTS];
    const int count = read_arguments(n, arguments, MAX_ARGUMENTS);
    if (count == NO_STEP)
        return NO_STEP;
    if (!take(n, ")"))
        return refuse_text(n, ")");
    return call(n, name, arguments, count, phrase_from(n, start, NO_STEP));
}

enum { UNARY = 8 };

static int read_operand(notation *n) {
    if (take(n, "-")) {
        const int x = read_expression(n, UNARY).step;
        if (x == NO_STEP || n->e->steps[x].function != FN_NUMBER)
            return add_plain(n, FN_NEGATE, x, 0);
        return add_number(n, -n->e->steps[x].number, n->e->steps[x].is_integer);
    }
    if (take(n, "["))
        return read_table(n);
    if (take(n, "(")) {
        const int inner = read_expression(n, 0).step;
        return inner == NO_STEP || take(n, ")") ? inner : refuse_text(n, ")");
    }
    if (isalpha((unsigned char)*n->at) || *n->at == '_')
        return read_name_or_call(n);
    const char *start = n->at;
    const int number = read_number(n, &n->at, NULL);
    return n->at == start ? refuse_text(n, "a value") : number;
}

typedef struct infix {
    const char *token;
    int precedence;
    function_id function; /* or FN_COUNT */
    const char *derived;
} infix;

/* A token comes before any that it begins with. */
static const infix infixes[] = {
    {"**", 9, FN_COUNT, "_power"},
    {"//", 7, FN_FLOOR, NULL},
    {"<<", 5, FN_COUNT, "_shift_left"},
    {">>", 5, FN_COUNT, "_shift_right"},
    {"<=", 1, FN_LESS_EQUAL, NULL},
    {">=", 1, FN_COUNT, "_greater_equal"},
    {"==", 1, FN_EQUAL, NULL},
    {"!=", 1, FN_COUNT, "_unequal"},
    {"<", 1, FN_LESS, NULL},
    {">", 1, FN_COUNT, "_greater"},
    {"|", 2, FN_OR, NULL},
    {"^", 3, FN_XOR, NULL},
    {"&", 4, FN_AND, NULL},
    {"+", 6, FN_ADD, NULL},
    {"-", 6, FN_SUBTRACT, NULL},
    {"*", 7, FN_MULTIPLY, NULL},
    {"/", 7, FN_DIVIDE, NULL},
    {"@", 7, FN_MATMUL, NULL},
    {"%", 7, FN_COUNT, "_remainder"},
};

/* Whole and half powers, which need no logarithm, and so take any sign that they can. */
static int small_power(notation *n, phrase x, double exponent, phrase whole) {
    const int one = add_number(n, 1, true);
    if (fabs(exponent) == 0.5)
        return add_call(n, (expression_step){exponent > 0 ? FN_SQRT : FN_RSQRT, .from = {x.step}},
                        whole);
    int value = exponent == 0 ? add_step(n, (expression_step){FN_WHERE, .from = {one, one, x.step}})
                              : x.step;
    for (int i = 1; i < (int)fabs(exponent); i++)
        value = add_plain(n, FN_MULTIPLY, value, x.step);
    return exponent < 0 ? add_plain(n, FN_DIVIDE, one, value) : value;
}

static int apply_infix(notation *n, const infix *op, phrase a, phrase b, phrase whole) {
    const expression_step right = n->e->steps[b.step];
    const bool are_integers = n->e->steps[a.step].is_integer && right.is_integer;
    if (op->precedence > UNARY && right.function == FN_NUMBER && fabs(right.number) <= 64 &&
        (right.number == floor(right.number) || fabs(right.number) == 0.5))
        return small_power(n, a, right.number, whole);
    if (op->function == FN_COUNT)
        return call_derived(n, derived_function_named(op->derived), (phrase[]){a, b}, 2);
    if (op->function == FN_FLOOR)
        return add_plain(n, FN_FLOOR,
                         add_step(n, (expression_step){FN_DIVIDE, .from = {a.step, b.step},
                                                       .is_integer = are_integers}),
                         0);
    return add_binary(n, op->function, a, b, whole);
}

static const infix *next_infix(notation *n) {
    skip_space(n);
    for (int i = 0; i < COUNT_OF(infixes); i++)
        if (strncmp(n->at, infixes[i].token, strlen(infixes[i].token)) == 0)
            return &infixes[i];
    return NULL;
}

static phrase read_expression(notation *n, int least_precedence) {
    skip_space(n);
    const char *start = n->at;
    if (n->depth == MAX_DEPTH || n->calls++ == MAX_CALLS)
        return (phrase){REFUSED(n,
                                "the text is over the limit of %d nested brackets or %d operands",
                                MAX_DEPTH, MAX_CALLS),
                        0, start};
    n->depth++;
    const int first = read_operand(n);
    phrase left = phrase_from(n, start, first);
    for (const infix *op;
         left.step != NO_STEP && (op = next_infix(n)) && op->precedence >= least_precedence;) {
        take(n, op->token);
        const phrase right = read_expression(n, (int)min64(op->precedence + 1, UNARY));
        phrase whole = phrase_from(n, start, NO_STEP);
        whole.step = right.step == NO_STEP ? NO_STEP : apply_infix(n, op, left, right, whole);
        left = whole;
    }
    n->depth--;
    return left;
}

int notation_read(notation *n, const char *text) {
    return read_whole(n, text);
}

int notation_variable(notation *n, int index) {
    return add_step(n, (expression_step){FN_VARIABLE, .index = index, .is_integer = true});
}

int notation_input(notation *n, int index, mxc_format format, const char *sizes) {
    phrase arguments[MAX_AXES];
    n->at = sizes;
    expression_step input = {FN_INPUT, .format = format, .index = index};
    input.parameter_count = read_arguments(n, arguments, MAX_AXES);
    if (input.parameter_count == NO_STEP)
        return NO_STEP;
    for (int i = 0; i < input.parameter_count; i++)
        input.parameters[i] = arguments[i].step;
    return *n->at ? refuse_text(n, "a comma") : add_step(n, input);
}

int notation_output(notation *n, const char *name, const char *text, mxc_format format,
                    bool is_scaled) {
    int value = read_whole(n, text);
    if (value != NO_STEP && !is_scaled)
        value = mutate_output(n, name, value, format);
    /* An integer's range is not symmetric, as a grid's is. */
    const function_id function = format_is_integer(format) ? FN_ROUND : FN_COPY;
    return add_step(
        n, (expression_step){function, .from = {value}, .format = format, .is_output = true});
}
