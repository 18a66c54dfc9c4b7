#include "suites/graph/tile_id.h"

#include "common/util.h"
#include "suites/graph/expected.h"
#include "suites/graph/groups.h"

static void add_tile_id(tile_ids *list, tile_id id) {
    list->items = array_grow(list->items, (size_t)list->count, sizeof *list->items);
    list->items[list->count++] = id;
}

static void add_tiles(tile_ids *list, const graph *g, region area, int group) {
    for (int64_t i = 0; i < case_tile_count(g, area); i++)
        add_tile_id(list, (tile_id){.area = case_tile_area(g, area, i), .group = group});
}

static void add_masked_rows(tile_ids *list, const test_case *c, int group, int64_t rows) {
    enum { SHARE_ELEMENTS = 1 << 24 };
    const int64_t shares = 1 + rows * max64(c->cols, c->k) / SHARE_ELEMENTS;
    for (int64_t share = 0; share < shares; share++)
        add_tile_id(list, (tile_id){.group = group, .masked_shares = shares, .share = share});
}

tile_ids tile_ids_of(const graph *g, region area) {
    const test_case *c = g->c;
    tile_ids list = {0};
    if (!g->counts) {
        for (int matrix = 0; matrix < batch_count(&g->batch); matrix++)
            add_tiles(&list, g, area, matrix);
        return list;
    }
    const int groups = case_number(c, "groups");
    int64_t rows_left = c->rows;
    for (int group = 0; group < groups; group++) {
        const group_rows rows = rows_of_group(c, group);
        const bool is_last = group + 1 == groups;
        const int64_t pitch = is_last ? rows_left : rows.pitch;
        add_tiles(&list, g, (region){0, 0, rows.used, c->cols}, group);
        if (pitch > rows.used || is_last)
            add_masked_rows(&list, c, group, pitch - rows.used);
        rows_left -= pitch;
    }
    return list;
}

bool same_tile(const tile_id *a, const tile_id *b) {
    return memcmp(&a->area, &b->area, sizeof a->area) == 0 && a->group == b->group &&
           a->masked_shares == b->masked_shares && a->share == b->share;
}

static tensor_list tensors_in(const graph *g, region area, bool with_bounds) {
    tensor_list list = graph_tensors(g, area);
    if (with_bounds)
        add_bounds(g, area, &list);
    return list;
}

tensor_list listed_tensors(const graph *g, region area, bool with_bounds) {
    tensor_list list = g->counts ? grouped_tensors(g) : graph_tensors(g, area);
    if (with_bounds)
        add_bounds(g, area, &list);
    stack_tensors(&g->batch, &list);
    return list;
}

static tensor_list group_tensors(const graph *g, int64_t rows, bool with_bounds) {
    return tensors_in(g, (region){0, 0, rows, g->c->cols}, with_bounds);
}

/* Each tensor's rows from the end of the group's own to the next group's first. */
static tensor_list masked_tensors(const graph *g, const tile_id *id, const int64_t *starts,
                                  bool with_bounds) {
    const test_case *c = g->c;
    const group_rows rows = rows_of_group(c, id->group);
    const bool is_last = id->group + 1 == case_number(c, "groups");
    const tensor_list all = listed_tensors(g, (region){0, 0, c->rows, c->cols}, with_bounds);
    const tensor_list owned = group_tensors(g, rows.pitch, with_bounds);
    tensor_list list = group_tensors(g, rows.used, with_bounds);
    for (int i = 0; i < list.count; i++) {
        region *window = &list.spec[i].window;
        const int64_t unused =
            (is_last ? all.spec[i].window.rows - starts[i] : owned.spec[i].window.rows) -
            window->rows;
        const int64_t first = unused * id->share / id->masked_shares;
        window->row = window->rows + first;
        window->rows = unused * (id->share + 1) / id->masked_shares - first;
    }
    return list;
}

tensor_list tile_tensors(const graph *g, const tile_id *part, bool with_bounds) {
    int64_t starts[MAX_TENSORS] = {0};
    /* The matrices of a batch are all alike. */
    const int alike = g->counts ? 1 : part->group;
    for (int group = 0; group < part->group; group += alike) {
        const int64_t rows = g->counts ? rows_of_group(g->c, group).pitch : g->c->rows;
        const tensor_list earlier = group_tensors(g, rows, with_bounds);
        for (int i = 0; i < earlier.count; i++)
            starts[i] += alike * earlier.spec[i].window.rows;
    }
    tensor_list list = part->masked_shares ? masked_tensors(g, part, starts, with_bounds)
                                           : tensors_in(g, part->area, with_bounds);
    for (int i = 0; i < list.count; i++)
        list.spec[i].window.row += starts[i];
    return list;
}
