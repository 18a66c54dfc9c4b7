#include "reference/define/convention.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/formula.h"

const char *const section_names[SECTION_COUNT] = {"mx", "mxfp4", "nvfp4", "fp8", "fp8_blocks"};

#define FORMULA(member, where, its_letters)                                                        \
    {.name = #member, offsetof(cast_rules, member), (where), (its_letters)}
#define CHOICE(its_name, member, where, ...)                                                       \
    {                                                                                              \
        (its_name), offsetof(cast_rules, member), (where), NULL, {                                 \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* A name that comes twice has other variables in each kind of cast. */
const convention_field convention_fields[] = {
    FORMULA(amax, IN_ALL, "a"),
    FORMULA(rceil, IN_MX, "a"),
    FORMULA(tensor_scale, IN_NVFP4, "G"),
    FORMULA(ratio, IN_FP8, "a"),
    FORMULA(scale, IN_NVFP4, "aS"),
    FORMULA(scale, IN_FP8, "ar"),
    FORMULA(pow2_scale, IN_FP8, "ar"),
    FORMULA(min_scale, IN_ALL, ""),
    FORMULA(zero_scale, IN_ALL, ""),
    FORMULA(element, IN_NVFP4, "sS"),
    FORMULA(element, IN_FP8, "sr"),
    FORMULA(decoded_scale, IN_NVFP4, "sG"),
    FORMULA(decoded_scale, IN_FP8, "s"),
    CHOICE("ties", ties, IN_ALL, "even", "away", "toward-zero"),
    CHOICE("zeros", zeros, IN_ALL, "signed", "positive", "positive-inputs", "negative-inputs"),
    CHOICE("subnormals", flushes, IN_ALL, "kept", "flushed"),
    CHOICE("nan", nan_stays_in_element, IN_ALL, "marks-block", "stays-in-element"),
    CHOICE("inf", inf_by_formula, IN_ALL, "marks-block", "by-formula"),
    CHOICE("amax_over", amax_over, IN_NVFP4, "finite", "not-nan", "all"),
    CHOICE("int8_least", int8_reaches_minus_2, IN_MX, "-127", "-128"),
    CHOICE("overflow", overflows, IN_FP8, "saturates", "nan-or-inf"),
    {0}};

const char *convention_get(const cast_rules *rules, const convention_field *field) {
    const char *member = (const char *)rules + field->offset;
    return field->letters ? *(const char *const *)member : field->choices[*(const int *)member];
}

/* A block's elements share all but one operation, so that has to be the outermost. */
static bool set_element(cast_rules *rules, const char *formula, const char *letters, error *err) {
    const size_t length = strlen(formula);
    rules->rounds_to_input = strncasecmp(formula, "T(", 2) == 0 && formula[length - 1] == ')';
    const char *inner =
        text_intern(rules->rounds_to_input ? text_format("%.*s", (int)length - 3, formula + 2)
                                           : text_copy(formula));
    if (inner[0] != 'x' || (inner[1] != '*' && inner[1] != '/') || !formula_is_factor(inner + 2))
        return FAIL(err, "'%s' is not like x*r, x/(s*S) or T(x/s), with one factor after x",
                    formula);
    rules->divides = inner[1] == '/';
    rules->factor = inner + 2;
    return formula_check(rules->factor, letters, err);
}

static bool set_formula(cast_rules *rules, const convention_field *field, const char *value,
                        error *err) {
    const char *formula = text_intern(formula_tidied(value));
    *(const char **)((char *)rules + field->offset) = formula;
    rules->depends_on_input |= strpbrk(formula, "TLE") || strstr(formula, "t(");
    if (field->offset == offsetof(cast_rules, element))
        return set_element(rules, formula, field->letters, err);
    return formula_check(formula, field->letters, err);
}

static bool set_choice(cast_rules *rules, const convention_field *field, const char *value,
                       error *err) {
    for (int i = 0; field->choices[i]; i++)
        if (strcasecmp(field->choices[i], value) == 0) {
            *(int *)((char *)rules + field->offset) = i;
            return true;
        }
    char *known = NULL;
    for (int i = 0; field->choices[i]; i++)
        text_append(&known, "%s%s", i ? ", " : "", field->choices[i]);
    return FAIL(err, "it cannot be '%s'; choose from %s", value, text_intern(known));
}

/* All of them, unless the name starts with one; none if that is unknown. */
static unsigned sections_named(const char *name) {
    static const unsigned covered[SECTION_COUNT] = {IN_MX, 1 << SECTION_MXFP4, IN_NVFP4, IN_FP8,
                                                    1 << SECTION_FP8_BLOCKS};
    const size_t length = strcspn(name, ".");
    for (int i = 0; name[length] && i < SECTION_COUNT; i++)
        if (length == strlen(section_names[i]) && strncasecmp(name, section_names[i], length) == 0)
            return covered[i];
    return name[length] ? 0 : IN_ALL;
}

static bool refuse_name(const char *name, unsigned sections, error *err) {
    char *known = text_copy("");
    for (const convention_field *field = convention_fields; field->name; field++)
        if (field->sections & sections && !text_has_word(known, field->name))
            text_append(&known, " %s", field->name);
    if (!sections)
        text_append(&known, " those of mx, mxfp4, nvfp4, fp8 and fp8_blocks");
    return FAIL(err, "there is no field '%s'; there are%s", name, text_intern(known));
}

bool convention_set(convention *rules, const char *name, const char *value, error *err) {
    const unsigned sections = sections_named(name);
    const char *own = strchr(name, '.') ? strchr(name, '.') + 1 : name;
    bool found = false;
    for (const convention_field *field = convention_fields; field->name; field++)
        for (int i = 0; i < SECTION_COUNT && strcasecmp(field->name, own) == 0; i++) {
            if (!((sections & field->sections) >> i & 1))
                continue;
            found = true;
            if (!(field->letters ? set_formula : set_choice)(&rules->of[i], field, value, err))
                return FAIL_IN(err, "%s.%s", section_names[i], field->name);
        }
    return found || refuse_name(name, sections, err);
}
