#include "suites/case/convention_key.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"

static bool names_a_file(const char *text) {
    const char *dot = strrchr(text, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0);
}

static bool refuse_name(const char *text, error *err) {
    char *known = NULL;
    for (int id = 0; convention_name(id); id++)
        text_append(&known, "%s, ", convention_name(id));
    return FAIL(err, "convention cannot be '%s'; choose from %sor FILE.yaml", text,
                text_intern(known));
}

bool read_convention(const key_spec *k, const char *text, key_value *value, error *err) {
    convention_id id = CONVENTION_DEFAULT;
    if (!names_a_file(text) && !strchr(text, '='))
        return refuse_name(text, err);
    if (!(names_a_file(text) ? convention_from_file : convention_from_text)(text, &id, err))
        return FAIL_IN(err, "%s", k->name);
    *value = (key_value){convention_of(id)->name, id};
    return true;
}

const char *value_for_kernel(const key_spec *k, key_value value) {
    const bool describes = k->read == read_convention &&
                           (value.number == CONVENTION_ANY || value.number >= convention_count());
    return describes ? k->default_value : value.text;
}
