#include "suites/plan/contracts.h"

#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"

bool settle_under(const case_pins *pins, test_case *c) {
    c->text = NULL;
    if (!has_pinned_shape(pins))
        return case_settle(c);
    c->shape_kind = pins->c.shape_kind;
    memcpy(c->size, pins->c.size, sizeof c->size);
    return case_complete(c, &(error){""});
}

void case_list_add(case_list *list, const test_case *c) {
    list->items = array_grow(list->items, (size_t)list->count, sizeof *c);
    list->items[list->count] = *c;
    list->items[list->count++].text = NULL;
}

key_value sharpest_data(const case_pins *pins) {
    static const char *const sharpest[] = {"needle", "scattered", "varied", "bits"};
    const key_spec *data = case_key(&pins->c, "data");
    key_value value = pins->c.value[data - pins->c.syntax.keys];
    for (int i = 0; !value.text && i <= COUNT_OF(sharpest); i++)
        key_read(data, i < COUNT_OF(sharpest) ? sharpest[i] : data->default_value, &value,
                 &(error){""});
    return value;
}

typedef struct open_keys {
    int count[MAX_KEYS]; /* 0 for a key that is swept, pinned or has one value */
    key_value samples[MAX_KEYS][MAX_SAMPLES];
    double combinations;
} open_keys;

static void find_open_keys(open_keys *open, const case_pins *pins) {
    open->combinations = 1;
    for (int i = 0; pins->c.syntax.keys[i].name; i++) {
        const key_spec *k = &pins->c.syntax.keys[i];
        if (k->flags & SWEPT || is_pinned(pins, i))
            continue;
        const int count = key_samples(k, open->samples[i]);
        open->count[i] = count > 1 ? count : 0;
        open->combinations *= count;
    }
}

case_list draw_contracts(const case_pins *pins, int most, int tries, error *why_none) {
    enum { WHOLE_TILE = 128, DRAWS_OF_EACH = 8 };
    open_keys *open = xcalloc(1, sizeof *open);
    find_open_keys(open, pins);
    test_case start = pins->c;
    start.value[case_key(&start, "data") - start.syntax.keys] = sharpest_data(pins);
    start.shape_kind = has_pinned_shape(pins) ? start.shape_kind : SHAPE_GIVEN;
    for (int i = 0; !has_pinned_shape(pins) && start.syntax.dimensions[i]; i++)
        start.size[i] = WHOLE_TILE;
    case_list list = {0};
    uint64_t state = 0;
    const double worth = open->combinations > 1 ? DRAWS_OF_EACH * open->combinations : 1;
    for (int draw = 0; list.count < most && draw < tries && draw < worth; draw++) {
        test_case c = start;
        for (int i = 0; draw > 0 && i < MAX_KEYS; i++)
            if (open->count[i] && pick(&state, 2))
                c.value[i] = open->samples[i][pick(&state, open->count[i])];
        /* A filter's key has to apply. */
        if (settle_under(pins, &c) && (pins->is_contract || keys_match(&c, &pins->c)))
            case_list_add(&list, &c);
        free(c.text);
    }
    if (list.count == 0 && why_none && case_complete(&start, why_none))
        free(start.text);
    free(open);
    return list;
}
