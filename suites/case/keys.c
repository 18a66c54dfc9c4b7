#include "suites/case/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/format.h"

static const char *choice_name(const key_spec *k, int number) {
    if (k->choices)
        return k->choices[number];
    if (k->names)
        return k->names(number);
    return k->formats && number < format_count() ? format_of((mxc_format)number)->name : NULL;
}

static bool is_taken(const key_spec *k, int number, const char *name) {
    if ((k->formats && !k->formats((mxc_format)number)) || (k->takes && !k->takes(number)))
        return false;
    return !k->only || text_has_word(k->only, name);
}

key_value key_choice(const key_spec *k, int number) {
    if (k->read == read_integer)
        return (key_value){text_intern(text_format("%d", number)), number};
    return (key_value){choice_name(k, number), number};
}

const char *key_listed(const key_spec *k, int index) {
    if (!choice_name(k, 0))
        return index == 0 ? k->default_value : NULL;
    const char *name = NULL;
    for (int number = 0; (name = choice_name(k, number)); number++)
        if (is_taken(k, number, name) && index-- == 0)
            break;
    return name;
}

bool key_read(const key_spec *k, const char *text, key_value *value, error *err) {
    const char *name = NULL;
    for (int number = 0; (name = choice_name(k, number)); number++)
        if (strcasecmp(name, text) == 0 && is_taken(k, number, name)) {
            *value = (key_value){name, number};
            return true;
        }
    return k->read && k->read(k, text, value, err);
}

bool read_integer(const key_spec *k, const char *text, key_value *value, error *err) {
    uint64_t number = 0;
    if (!text_to_count(text, &number) || (double)number < k->least || (double)number > k->most)
        return FAIL(err, "%s is a number from %.0f to %.0f, not '%s'", k->name, k->least, k->most,
                    text);
    *value = (key_value){text_intern(text_format("%" PRIu64, number)), (int64_t)number};
    return true;
}

/* Its one spelling has the fewest digits that give the same number again. */
bool read_real(const key_spec *k, const char *text, key_value *value, error *err) {
    char *end = NULL;
    const double real = strtod(text, &end);
    if (end == text || *end || !(real >= k->least && real <= k->most))
        return FAIL(err, "%s is a number from %g to %g, not '%s'", k->name, k->least, k->most,
                    text);
    char *shortest = NULL;
    for (int digits = 6; !shortest || strtod(shortest, NULL) != real; digits++) {
        free(shortest);
        shortest = text_format("%.*g", digits, real);
    }
    *value = (key_value){text_intern(shortest), 0};
    return true;
}

int key_samples(const key_spec *k, key_value values[MAX_SAMPLES]) {
    char *copy = k->samples ? text_copy(k->samples) : NULL;
    char *rest = copy;
    int count = 0;
    for (const char *text; (text = copy ? strsep(&rest, " ") : key_listed(k, count)); count++)
        if (count == MAX_SAMPLES || !key_read(k, text, &values[count], &(error){""}))
            internal_error("a key has too many samples, or one that is not among its values");
    free(copy);
    return count;
}

const char *key_among_all(const key_spec *k, int index) {
    if (!(k->flags & ALL_IS_SAMPLES))
        return key_listed(k, index);
    key_value samples[MAX_SAMPLES];
    return index < key_samples(k, samples) ? samples[index].text : NULL;
}
