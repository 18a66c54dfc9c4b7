#include "suites/keys.h"

#include "reference/format.h"
#include "suites/data/pattern.h"

enum { MAX_LISTED = 8 };

static const struct {
    const char *name;
    const char *values[MAX_LISTED];
} keys[KEY_COUNT] = {
    [KEY_IN] = {"in", {0}},
    [KEY_FMT] = {"fmt", {0}},
    [KEY_OUT] = {"out", {0}},
    [KEY_RULE] = {"rule", {"floor", "ceil", "even", "rceil"}},
    [KEY_AXIS] = {"axis", {"row", "col", "both"}},
    [KEY_LEVELS] = {"levels", {"1", "2"}},
    [KEY_BLOCK] = {"block", {"1x16", "16x16"}},
    [KEY_AMAX] = {"amax", {"computed", "given", "low", "high"}},
    [KEY_SCALES] = {"scales", {"plain", "blocked"}},
    [KEY_ORDER] = {"order", {"row-major", "col-major"}},
    [KEY_CONVENTION] = {"convention", {"default", "torchao", "torchao-cpu", "transformer-engine"}},
    [KEY_STRIDES] = {"strides",
                     {"dense", "padded", "odd", "offset-in", "offset-out", "transposed",
                      "transposed-scales"}},
    [KEY_LAUNCH] = {"launch", {"plain", "delayed", "graph", "loaded"}},
    [KEY_DATA] = {"data", {0}},
};

const char *key_name(key_id key) {
    return keys[key].name;
}

const char *key_value_name(key_id key, int value) {
    if (key == KEY_DATA)
        return value < PATTERN_COUNT ? patterns[value].name : NULL;
    if (key == KEY_IN || key == KEY_FMT || key == KEY_OUT)
        return value < MXC_FORMAT_COUNT ? format_of((mxc_format)value)->name : NULL;
    return value < MAX_LISTED ? keys[key].values[value] : NULL;
}
