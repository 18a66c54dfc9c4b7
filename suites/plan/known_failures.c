#include "suites/plan/known_failures.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "common/util.h"
#include "common/yaml_file.h"
#include "suites/ops/catalogue.h"

enum { MAX_CAUSES = 8, MAX_ENTRIES = 20000 };

/* One for each filter. Texts are interned, and NULL where they are not given. */
typedef struct known_failure {
    test_case filter;
    const char *reason, *kernel, *device;
    const char *causes[MAX_CAUSES + 1];
    verdict verdict;
} known_failure;

/* A reason may run over several lines. */
static bool read_words(yaml_file *r, const yaml_node_t *item, const char *key, const char **words) {
    char *text = text_copy(text_of(item));
    for (char *end = strchr(text, '\n'); end; end = strchr(end, '\n'))
        *end = end[1] ? ' ' : '\0';
    *words = text_intern(text);
    return (*words)[strspn(*words, " ")] ||
           REFUSE(r, item, "%s needs one text, which is not empty", key);
}

static bool read_optional(yaml_file *r, const yaml_node_t *mapping, const char *key,
                          const char **words) {
    const yaml_node_t *item = NULL;
    return look_up(r, mapping, key, &item) && (!item || read_words(r, item, key, words));
}

static bool read_terms(yaml_file *r, const yaml_node_t *item, known_failure *entry) {
    const char *expected = "fail";
    const yaml_node_t *causes = NULL;
    if (!read_optional(r, item, "reason", &entry->reason) ||
        !read_optional(r, item, "kernel", &entry->kernel) ||
        !read_optional(r, item, "device", &entry->device) ||
        !read_optional(r, item, "verdict", &expected) || !look_up(r, item, "cause", &causes))
        return false;
    if (!entry->reason)
        return REFUSE(r, item, "a known failure needs a reason");
    entry->verdict = strcasecmp(expected, "error") == 0 ? VERDICT_ERROR : VERDICT_FAIL;
    if (strcasecmp(expected, verdict_names[entry->verdict]) != 0)
        return REFUSE(r, item, "verdict cannot be '%s'; choose from fail, error", expected);
    if (causes && (item_count(causes) < 1 || item_count(causes) > MAX_CAUSES))
        return REFUSE(r, causes, "cause takes from 1 to %d texts", MAX_CAUSES);
    for (int i = 0; causes && i < item_count(causes); i++)
        if (!read_words(r, item_of(r, causes, i), "cause", &entry->causes[i]))
            return false;
    return true;
}

static bool read_entry(known_failures *known, yaml_file *r, const yaml_node_t *item) {
    if (item->type != YAML_MAPPING_NODE)
        return REFUSE(r, item, "a known failure is a mapping, with a case and a reason");
    known_failure entry = {0};
    const yaml_node_t *cases = NULL;
    if (!allow_keys(r, item, "a known failure", "case, reason, kernel, device, cause, verdict") ||
        !read_terms(r, item, &entry) || !look_up(r, item, "case", &cases))
        return false;
    if (!cases || item_count(cases) == 0)
        return REFUSE(r, item, "a known failure needs a case, or a list of them");
    for (int i = 0; i < item_count(cases); i++) {
        const yaml_node_t *text = item_of(r, cases, i);
        if (known->count == MAX_ENTRIES)
            return REFUSE(r, item, "over the limit of %d cases", MAX_ENTRIES);
        if (!case_parse(&entry.filter, text_of(text), r->err))
            return at_line(r, text->start_mark);
        known->entries = array_grow(known->entries, known->count, sizeof entry);
        known->entries[known->count++] = entry;
    }
    return true;
}

static bool read_entries(known_failures *known, yaml_file *r) {
    const yaml_node_t *root = yaml_document_get_root_node(&r->document);
    const yaml_node_t *list = NULL;
    if (!root)
        return true;
    if (root->type != YAML_MAPPING_NODE)
        return REFUSE(r, root, "a file of known failures is a mapping with the key 'failures'");
    if (!allow_keys(r, root, "a file of known failures", "failures") ||
        !look_up(r, root, "failures", &list))
        return false;
    /* With its last entry mended and removed, the key has no value. */
    const bool is_empty = !list || (list->type == YAML_SCALAR_NODE && !*text_of(list));
    for (int i = 0; !is_empty && i < item_count(list); i++)
        if (!read_entry(known, r, item_of(r, list, i)))
            return false;
    return true;
}

bool known_failures_read(known_failures *known, const char *path, error *err) {
    yaml_file file;
    if (!yaml_file_open(&file, path, err))
        return false;
    const bool read = read_entries(known, &file);
    yaml_file_close(&file);
    return read;
}

void known_failures_free(known_failures *known) {
    for (size_t i = 0; i < known->count; i++)
        case_free(&known->entries[i].filter);
    free(known->entries);
}

static bool lists(const known_failure *entry, const test_case *c, const char *device,
                  const char *kernel) {
    test_case filter = entry->filter;
    if (case_variant(&filter) == VARIANT_ALL && case_variant(c) >= VARIANT_FIRST)
        case_choose(&filter, "variant", KEY_UNSET);
    return (!entry->kernel || strcasecmp(entry->kernel, kernel) == 0) &&
           (!entry->device || strcasestr(device, entry->device)) && case_matches(c, &filter);
}

static bool names_a_cause_in(const known_failure *entry, const char *text) {
    for (const char *const *cause = entry->causes; *cause; cause++)
        if (strcasestr(text, *cause))
            return true;
    return !entry->causes[0];
}

static bool explains(const known_failure *entry, const case_result *result) {
    bool explained = result->verdict == entry->verdict &&
                     (!result->reason || names_a_cause_in(entry, result->reason));
    for (int i = 0; i < result->finding_count; i++)
        explained = explained && names_a_cause_in(entry, result->findings[i].text);
    return explained;
}

void known_failures_apply(const known_failures *known, const test_case *c, const char *device,
                          case_result *result) {
    const known_failure *listed = NULL;
    for (size_t i = 0; result->verdict != VERDICT_UNSUPPORTED && i < known->count; i++) {
        const known_failure *entry = &known->entries[i];
        if (lists(entry, c, device, result->kernel) && (!listed || !explains(listed, result)))
            listed = entry;
    }
    if (!listed)
        return;
    result->known = text_copy(listed->reason);
    if (explains(listed, result))
        result->verdict = VERDICT_EXPECTED_FAILURE;
}
