/* The keys of a defined operation: its own, those of a cast, and those that every one has. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/case/accum_bits.h"
#include "suites/ops/definition_file.h"
#include "suites/ops/shared_keys.h"

static bool is_narrow(const test_case *c) {
    return !format_is_wide(case_format(c, "out"));
}

static bool is_mx(const test_case *c) {
    return case_is(c, "out_scale", "mx");
}

static bool is_nvfp4(const test_case *c) {
    return case_is(c, "out_scale", "nvfp4");
}

static bool has_scale_bytes(const test_case *c) {
    return is_mx(c) || is_nvfp4(c);
}

static bool is_scaled(const test_case *c) {
    return case_number(c, "out_scale") > SCALING_NONE;
}

static bool has_fp32_scales(const test_case *c) {
    return is_scaled(c) && !has_scale_bytes(c);
}

static bool has_groups(const test_case *c) {
    return case_is(c, "out_scale", "vec128");
}

static const key_spec cast_keys[] = {
    {"out", "bf16", .formats = format_is_operand, .samples = "bf16 f16 f32 e4m3 e5m2 e2m1"},
    {"out_scale", "mx", .names = scaling_name, .applies = is_narrow},
    RULE_KEY("rceil", .applies = is_mx),
    {"axis", "row", CHOICES("row", "col", "both"), .applies = is_mx, .flags = OMIT_IF_DEFAULT},
    LEVELS_KEY(.applies = is_nvfp4),
    SCALES_KEY(.applies = has_scale_bytes),
    SWITCH_KEY("pow2", .applies = has_fp32_scales, .flags = OMIT_IF_DEFAULT),
    {"group", "128", .read = read_integer, .others = "or from 2 to 16384", .least = 2,
     .most = 16384, .samples = "128", .applies = has_groups, .flags = ADDED},
    ADDED_CONVENTION_KEY(.applies = is_scaled),
};

static bool read_bits(const key_spec *k, const char *text, key_value *value, error *err) {
    if (strncasecmp(text, "bits", strlen("bits")) == 0 && !strchr(text, '.'))
        return read_accum(k, text, value, err);
    return FAIL(err, "%s is declared, or like bits13 or bits23-bf16x4; not '%s'", k->name, text);
}

static const key_spec last_keys[] = {
    {"math", "default", CHOICES("default", "fast"), .samples = "default", .flags = OMIT_IF_DEFAULT},
    {"accum", "declared", CHOICES("declared"), .read = read_bits,
     .others = "or bits13, bits23-bf16x4 and the like", .flags = OMIT_IF_DEFAULT},
    {"domain", "ordinary", domain_names, .samples = "ordinary"},
    HARNESS_KEYS,
    {"data", "normal", .names = pattern_name, .flags = SWEPT,
     .only = "normal heavy varied positive exact scattered magnitudes offset constants " EDGE_DATA
         LONE_DATA},
};

static bool is_any_format(mxc_format format) {
    return format != MXC_INT64;
}

/* By what its values are. A list of numbers takes any other number of their kind too. */
static key_spec own_key(yaml_file *r, const yaml_node_t *values, bool is_swept) {
    bool are_counts = true;
    bool are_numbers = true;
    bool are_formats = true;
    const char **choices = (const char **)xcalloc((size_t)item_count(values) + 1, sizeof *choices);
    for (int i = 0; i < item_count(values); i++) {
        char *end = NULL;
        choices[i] = line_of(item_of(r, values, i));
        strtod(choices[i], &end);
        are_numbers &= end != choices[i] && !*end;
        are_counts &= text_to_count(choices[i], &(uint64_t){0});
        are_formats &= format_by_name(choices[i], &(mxc_format){MXC_F32});
    }
    if (!is_swept && !are_numbers && !are_formats)
        return (key_spec){.choices = choices, .flags = OWNS_CHOICES};
    free((void *)choices);
    if (is_swept)
        return (key_spec){.read = read_swept_size,
                          .others = "or any size",
                          .least = 1,
                          .most = INT32_MAX,
                          .flags = SWEPT};
    if (are_counts)
        return (key_spec){.read = read_integer, .others = "or any whole number", .most = INT32_MAX};
    if (are_numbers)
        return (key_spec){
            .read = read_real, .others = "or any number", .least = -HUGE_VAL, .most = HUGE_VAL};
    return (key_spec){.formats = is_any_format};
}

/* The first is the default, and all are what generated cases take. */
static bool set_values(yaml_file *r, const yaml_node_t *values, key_spec *k) {
    if (item_count(values) == 0 || item_count(values) > MAX_SAMPLES / 4)
        return REFUSE(r, values, "%s needs from 1 to %d values", k->name, MAX_SAMPLES / 4);
    const char *samples = "";
    for (int i = item_count(values) - 1; i >= 0; i--) {
        const char *text = line_of(item_of(r, values, i));
        key_value value;
        error_set(r->err, "%s cannot be '%s'", k->name, text);
        if (!*text || strpbrk(text, " ,:=/|") || !key_read(k, text, &value, r->err))
            return at_line(r, values->start_mark);
        samples = text_intern(text_format("%s%s%s", value.text, *samples ? " " : "", samples));
        k->default_value = value.text;
    }
    *r->err->text = '\0';
    k->samples = samples;
    k->only = k->formats == is_any_format ? samples : k->only;
    return true;
}

typedef struct key_list {
    key_spec *keys;
    int count, own; /* the definition's own keys come first */
    int sweeps;
} key_list;

static bool read_key(yaml_file *r, const yaml_node_pair_t *pair, bool is_swept, key_list *list) {
    const yaml_node_t *heading = node_at(r, pair->key);
    const yaml_node_t *values = node_at(r, pair->value);
    char *lower = text_copy(line_of(heading));
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *name = text_intern(lower);
    for (key_spec *k = list->keys; k < list->keys + list->count; k++)
        if (strcmp(k->name, name) == 0)
            return is_swept || k->flags & SWEPT || k < list->keys + list->own
                       ? REFUSE(r, heading, "the key %s cannot be given here", name)
                       : set_values(r, values, k);
    if (!is_name(name) || text_has_word("m n k shape op level groups grouping batch", name))
        return REFUSE(r, heading, "'%s' cannot be the name of a key", name);
    list->sweeps += is_swept;
    if (list->count == MAX_KEYS || list->sweeps > MAX_VARIABLES - MAX_DIMENSIONS)
        return REFUSE(r, heading, "there are more keys than the limit of %d, or of %d swept sizes",
                      MAX_KEYS, MAX_VARIABLES - MAX_DIMENSIONS);
    key_spec *k = &list->keys[list->own++];
    memmove(k + 1, k, (size_t)(++list->count - list->own) * sizeof *k);
    *k = own_key(r, values, is_swept);
    k->name = name;
    return set_values(r, values, k);
}

bool read_keys(yaml_file *r, const yaml_node_t *root, bool has_cast, bool attends,
               key_spec keys[MAX_KEYS + 1]) {
    const int casts = has_cast ? COUNT_OF(cast_keys) : 0;
    memcpy(keys, cast_keys, (size_t)casts * sizeof *keys);
    memcpy(keys + casts, last_keys, sizeof last_keys);
    if (attends)
        keys[casts + COUNT_OF(last_keys) - 1].only =
            "normal heavy positive magnitudes needle pair flat rising hot " EDGE_DATA LONE_DATA;
    key_list list = {keys, .count = casts + COUNT_OF(last_keys)};
    for (int is_swept = 0; is_swept < 2; is_swept++) {
        const char *title = is_swept ? "sweep" : "keys";
        const yaml_node_t *section = NULL;
        if (!look_up(r, root, title, &section))
            return false;
        if (!section)
            continue;
        if (section->type != YAML_MAPPING_NODE)
            return REFUSE(r, section, "%s is a mapping from names to lists of values", title);
        if (!look_up(r, section, "", &(const yaml_node_t *){NULL}))
            return false;
        for (const yaml_node_pair_t *pair = section->data.mapping.pairs.start;
             pair < section->data.mapping.pairs.top; pair++)
            if (!read_key(r, pair, is_swept, &list))
                return false;
    }
    return true;
}
