/* Adds steps for the reader, and in place of one of them the mistake that a kernel might make. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/notation_parts.h"

/* Counts one possible mutation. If it is the wanted one, keeps its description. */
__attribute__((format(printf, 2, 3))) static bool mutates(notation *n, const char *format, ...) {
    if (n->mutations_seen++ != n->mutation)
        return false;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    n->mutated = n->function ? text_format("%s, in %s", text, n->function) : text_copy(text);
    return true;
}

int add_step(notation *n, expression_step added) {
    for (int i = 0; i < functions[added.function].operands; i++) {
        if (added.from[i] == NO_STEP)
            return NO_STEP;
        if (n->e->steps[added.from[i]].function == FN_FORMAT)
            return error_set(n->err, "a format stands where a value is needed"), NO_STEP;
    }
    added.line = n->line;
    const int place = expression_add(n->e, added);
    if (place == NO_STEP)
        error_set(n->err, "the definition is over the limit of %d steps", MAX_STEPS);
    return place;
}

int add_plain(notation *n, function_id function, int a, int b) {
    return add_step(n, (expression_step){function, .from = {a, b}});
}

int add_number(notation *n, double number, bool is_integer) {
    return add_step(n, (expression_step){FN_NUMBER, .number = number, .is_integer = is_integer});
}

static bool reads_input(const expression *e, int place) {
    bool reads[MAX_STEPS];
    for (int i = 0; i <= place; i++) {
        const expression_step *s = &e->steps[i];
        reads[i] = s->function == FN_INPUT;
        for (int j = 0; s->function != FN_SIZE && j < functions[s->function].operands; j++)
            reads[i] |= reads[s->from[j]];
    }
    return place >= 0 && reads[place];
}

static int round_once_more(notation *n, int value, phrase whole) {
    if (!reads_input(n->e, value) || n->e->steps[value].is_integer)
        return value;
    for (mxc_format format = MXC_BF16; format <= MXC_F16; format++)
        if (mutates(n, "it rounds `%.*s` to %s", SHOWN(whole), format_of(format)->name))
            return add_step(n, (expression_step){FN_ROUND, .from = {value}, .format = format});
    return value;
}

/* Those that libraries use for a small term, and for a limit. Any other is made 1% larger. */
static int change_constant(notation *n, function_id function, phrase given, phrase whole) {
    static const double small[] = {1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 0x1p-23, 1e-8, 1e-10, 1e-12};
    static const double limits[] = {6, 7, 127, 128, 240, 448, 57344};
    const expression_step own = n->e->steps[given.step];
    if (own.function != FN_NUMBER || own.number == 0 || !isfinite(own.number))
        return given.step;
    const bool is_small = fabs(own.number) < 1e-2;
    const bool is_limit = function == FN_MIN || function == FN_MAX;
    const int count = is_small ? COUNT_OF(small) : is_limit ? COUNT_OF(limits) : 1;
    for (int i = 0; i < count; i++) {
        const double listed = is_small ? small[i] : limits[i];
        const double other =
            is_small || is_limit ? copysign(listed, own.number) : own.number * 1.01;
        if (other == own.number)
            continue;
        if (own.name
                ? mutates(n, "%s is %g", own.name, other)
                : mutates(n, "it has %g for %.*s in `%.*s`", other, SHOWN(given), SHOWN(whole)))
            return add_number(n, other, false);
    }
    return given.step;
}

/* The operand that stays keeps the result's shape. */
static int drop_operand(notation *n, function_id function, int kept, int dropped) {
    const int zero = add_number(n, 0, true);
    const int whole = add_plain(n, function, kept, dropped);
    return add_step(n, (expression_step){FN_WHERE, .from = {zero, whole, kept}});
}

static int shift_limit(notation *n, int value, int limit, phrase whole) {
    const bool are_integers = n->e->steps[value].is_integer && n->e->steps[limit].is_integer;
    for (int by = -1; are_integers && by <= 1; by += 2)
        if (mutates(n, "it is off by one in `%.*s`, with %d added to the right", SHOWN(whole), by))
            return add_plain(n, FN_ADD, limit, add_number(n, by, true));
    return limit;
}

int add_binary(notation *n, function_id function, phrase a, phrase b, phrase whole) {
    if (a.step == NO_STEP || b.step == NO_STEP)
        return NO_STEP;
    if (function == FN_LESS || function == FN_LESS_EQUAL)
        return add_plain(n, function, a.step, shift_limit(n, a.step, b.step, whole));
    const bool reads[] = {reads_input(n->e, a.step), reads_input(n->e, b.step)};
    if ((!reads[0] && !reads[1]) || (function > FN_MAX && function != FN_MATMUL))
        return add_plain(n, function, a.step, b.step);
    const bool commutes = function != FN_SUBTRACT && function != FN_DIVIDE;
    if (function != FN_MATMUL && reads[0] && a.step != b.step &&
        mutates(n, "it leaves `%.*s` out of `%.*s`", SHOWN(b), SHOWN(whole)))
        return drop_operand(n, function, a.step, b.step);
    if (function != FN_MATMUL && reads[1] && commutes &&
        mutates(n, "it leaves `%.*s` out of `%.*s`", SHOWN(a), SHOWN(whole)))
        return drop_operand(n, function, b.step, a.step);
    if (function <= FN_SUBTRACT && mutates(n, "it has the other sign in `%.*s`", SHOWN(whole)))
        function = function == FN_ADD ? FN_SUBTRACT : FN_ADD;
    if (n->e->steps[b.step].function == FN_SIZE &&
        mutates(n, "it has n - 1 for n in `%.*s`", SHOWN(whole)))
        b.step = add_plain(n, FN_SUBTRACT, b.step, add_number(n, 1, true));
    const int first = change_constant(n, function, a, whole);
    const int value = add_plain(
        n, function, first, b.step == NO_STEP ? NO_STEP : change_constant(n, function, b, whole));
    return function == FN_MIN || function == FN_MAX ? value : round_once_more(n, value, whole);
}

int add_call(notation *n, expression_step call, phrase whole) {
    if (call.function == FN_ROUND && reads_input(n->e, call.from[0]) &&
        mutates(n, "it skips the rounding in `%.*s`", SHOWN(whole)))
        return call.from[0];
    const bool computes =
        (call.function >= FN_SQRT && call.function <= FN_COS) || call.function == FN_SUM;
    const int value = add_step(n, call);
    return computes ? round_once_more(n, value, whole) : value;
}

const char *mutate_function(notation *n, const char *name) {
    static const char *const confused[][2] = {{"gelu", "gelu_tanh"}, {"gelu", "quick_gelu"},
                                              {"gelu_tanh", "gelu"}, {"gelu_tanh", "quick_gelu"},
                                              {"silu", "gelu"},      {"exp", "exp2"},
                                              {"log", "log2"},       {"rint", "trunc"},
                                              {"rint", "floor"},     {"sin", "cos"}};
    for (int i = 0; i < COUNT_OF(confused); i++)
        if (strcasecmp(name, confused[i][0]) == 0 &&
            mutates(n, "it has %s for %s", confused[i][1], confused[i][0]))
            return confused[i][1];
    return name;
}

int mutate_output(notation *n, const char *name, int value, mxc_format format) {
    if (format_is_integer(format) || format_is_scale(format))
        return value;
    if (format != MXC_F32 && mutates(n, "it rounds %s toward zero", name))
        return add_step(n, (expression_step){FN_CHOP, .from = {value}, .format = format});
    for (mxc_format narrow = MXC_F16; narrow <= MXC_E4M3; narrow++) {
        const double limit = format_grid(narrow).largest;
        if (limit < format_grid(format).largest && mutates(n, "it clamps %s at %g", name, limit))
            return add_plain(n, FN_MAX, add_plain(n, FN_MIN, value, add_number(n, limit, false)),
                             add_number(n, -limit, false));
    }
    return value;
}
