#include "suites/case/model_file.h"

#include <stdlib.h>
#include <strings.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/yaml_file.h"
#include "reference/define/format.h"
#include "reference/define/mma_text.h"

#define VERSION "1"

/* Past the numbers of accum's listed choices. */
enum { NAMES_A_MODEL = 100 };

/* 0 if the text names no file. A path may have hyphens, and options have no dots. */
static size_t path_length(const char *accum) {
    const char *dot = strrchr(accum, '.');
    const size_t length = dot ? strcspn(dot, "-") : 0;
    const bool is_yaml = (length == strlen(".yaml") && strncasecmp(dot, ".yaml", length) == 0) ||
                         (length == strlen(".yml") && strncasecmp(dot, ".yml", length) == 0);
    return is_yaml ? (size_t)(dot - accum) + length : 0;
}

bool read_model_name(const key_spec *k, const char *text, key_value *value, error *err) {
    schedule parsed;
    const bool in_file = path_length(text) > 0;
    if (!in_file && !schedule_parse(&parsed, text, err))
        return FAIL_IN(err, "%s=%s", k->name, text);
    *value = (key_value){in_file ? text_interned(text) : text_intern(schedule_text(&parsed)),
                         NAMES_A_MODEL};
    return true;
}

const char *named_model(const test_case *c) {
    return case_number(c, "accum") == NAMES_A_MODEL ? case_value(c, "accum") : NULL;
}

bool has_model_file(const test_case *c) {
    return named_model(c) && path_length(named_model(c)) > 0;
}

const char *inputs_name(mxc_format format, mxc_format scale_format) {
    char name[32];
    snprintf(name, sizeof name, "%s%s", scale_format == MXC_E8M0 ? "mx-" : "",
             format_of(format)->name);
    return text_interned(scale_format == MXC_UE4M3 ? "nvfp4" : name);
}

static bool find_units(yaml_file *r, const yaml_node_t **units) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->document);
    const yaml_node_t *version = NULL;
    if (!root || root->type != YAML_MAPPING_NODE)
        return FAIL(r->err, "%s: a model file has the keys version and units", r->name);
    if (!allow_keys(r, root, "a model file", "version, units") ||
        !look_up(r, root, "version", &version) || !look_up(r, root, "units", units))
        return false;
    if (!version || !is_word(version, VERSION))
        return REFUSE(r, root, "this mxcheck reads model files of version " VERSION);
    return (*units && (*units)->type == YAML_MAPPING_NODE) || REFUSE(r, root, "it has no units");
}

/* For the caller to free; or NULL. */
static char *read_unit(yaml_file *r, const yaml_node_t *units, const char *inputs) {
    const yaml_node_t *found = NULL;
    mma_model unit;
    if (!look_up(r, units, inputs, &found) ||
        !(found || REFUSE(r, units, "it has no unit for %s", inputs)))
        return NULL;
    if (mma_parse(&unit, text_of(found), r->err))
        return mma_text(&unit);
    at_line(r, found->start_mark);
    return NULL;
}

/* Mixed operands are taken only if both formats have the same unit. */
static bool read_model(yaml_file *r, const gemm_types *form, char **text) {
    const char *names[] = {inputs_name(form->a, form->scale_format),
                           inputs_name(form->b, form->scale_format)};
    const yaml_node_t *units = NULL;
    *text = find_units(r, &units) ? read_unit(r, units, names[0]) : NULL;
    char *other = *text ? read_unit(r, units, names[1]) : NULL;
    const bool read =
        other && (strcmp(*text, other) == 0 ||
                  REFUSE(r, units, "its units for %s and %s differ", names[0], names[1]));
    free(other);
    return read;
}

bool spell_out_model_file(test_case *c, const gemm_types *types, error *err) {
    if (!has_model_file(c))
        return true;
    const char *accum = named_model(c);
    char *path = text_format("%.*s", (int)path_length(accum), accum);
    char *text = NULL;
    yaml_file r;
    bool read = yaml_file_open(&r, path, err);
    if (read) {
        read = read_model(&r, types, &text);
        yaml_file_close(&r);
    }
    if (read) {
        text_append(&text, "%s", accum + strlen(path));
        case_choose(c, "accum", KEY_UNSET);
        read = case_set(c, "accum", text, err);
    }
    free(text);
    free(path);
    return read;
}

void model_file_add(char **text, const char *inputs, const mma_model *unit) {
    char *spelled = mma_text(unit);
    text_append(text, "  %s: %s\n", inputs, spelled);
    free(spelled);
}

static void print_model(FILE *stream, const void *units) {
    fprintf(stream, "version: " VERSION "\nunits:\n%s", (const char *)units);
}

bool model_file_write(const char *path, const char *text, error *err) {
    return atomic_file_print(path, print_model, text ? text : "", err);
}
