#include "suites/graph/groups.h"

#include <inttypes.h>

#include "common/util.h"

enum { HEAVIEST = 17, PERIOD = 8, ALIGNED_ROWS = 128 };

/* Out of a prime, so that row counts come out ragged. */
static const int64_t weights[][PERIOD] = {
    [SIZES_UNEVEN] = {5, 17, 1, 11, 3, 8, 14, 2},
    [SIZES_EVEN] = {17, 17, 17, 17, 17, 17, 17, 17},
    [SIZES_SPARSE] = {0, 17, 0, 0, 7, 1, 12, 0},
    [SIZES_ALIGNED] = {6, 17, 0, 13, 9, 0, 17, 6},
};

static bool is_masked(const test_case *c) {
    return case_is(c, "grouping", "masked");
}

/* Packed groups leave some rows unused at the end, unless they are even. */
group_rows rows_of_group(const test_case *c, int group) {
    const int sizes = case_number(c, "sizes");
    const int groups = case_number(c, "groups");
    const bool masked = is_masked(c);
    const int64_t weight = weights[sizes][group % PERIOD];
    int64_t total = 0;
    for (int i = 0; i < PERIOD; i++)
        total += weights[sizes][i] * ceil_div(groups - i, PERIOD);
    int64_t used = masked || sizes == SIZES_EVEN
                       ? c->rows / groups * weight / HEAVIEST
                       : (c->rows - c->rows / 16) * weight / max64(total, 1);
    used = sizes == SIZES_ALIGNED ? used / ALIGNED_ROWS * ALIGNED_ROWS : used;
    return (group_rows){used, masked ? c->rows / groups : used};
}

tensor_list grouped_tensors(const graph *g) {
    const test_case *c = g->c;
    const int groups = case_number(c, "groups");
    const tensor_list constant = graph_tensors(g, (region){0, 0, 0, c->cols});
    tensor_list list =
        graph_tensors(g, (region){0, 0, is_masked(c) ? c->rows / groups : c->rows, c->cols});
    for (int i = 0; i < list.count; i++) {
        tensor_spec *spec = &list.spec[i];
        if (is_masked(c) || spec->window.rows == constant.spec[i].window.rows)
            spec->window.rows *= groups;
        else if (spec->flat) /* each group starts a band of tiles */
            spec->window.rows += groups - 1;
    }
    return list;
}

bool check_groups(const test_case *c, error *err) {
    const int groups = case_number(c, "groups");
    if (is_masked(c) && c->rows % groups)
        return FAIL(err, "grouping=masked needs rows in a multiple of the %d groups, not %" PRId64,
                    groups, c->rows);
    if (c->rows > INT32_MAX)
        return FAIL(err, "a grouped case is over the limit of 2^31 - 1 rows");
    if (c->cols * c->k > MAX_STORED_ELEMENTS / groups)
        return FAIL(err, "groups times N times K is over the limit of 2^34 elements");
    return true;
}
