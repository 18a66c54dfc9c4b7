#include "suites/plan/sizes.h"

#include "common/util.h"
#include "suites/graph/groups.h"
#include "suites/graph/program.h"

size_rules operation_sizes(const test_case *c) {
    test_case filled = *c;
    if (c->op->defaults)
        c->op->defaults(&filled);
    case_fill_defaults(&filled);
    graph g;
    graph_open(&g, &filled);
    return g.sizes;
}

static bool leaves_groups_empty(const test_case *c) {
    const int groups = case_number(c, "groups");
    for (int group = 0; group < groups; group++)
        if (rows_of_group(c, group).used > 0)
            return false;
    return groups > 0 && c->rows > 0;
}

bool case_settle(test_case *c) {
    enum { MOST_ADDED_ROWS = 1 << 16 };
    const size_rules rules = operation_sizes(c);
    for (int i = 0; i < MAX_DIMENSIONS; i++)
        c->size[i] = size_fitted(&rules.of[i], c->size[i]);
    while (case_is_set(c, "sizes") && leaves_groups_empty(c)) {
        if (c->rows > MOST_ADDED_ROWS)
            return false;
        c->rows *= 2;
    }
    return case_complete(c, &(error){""});
}

double case_work(const test_case *c) {
    if (c->op->definition)
        return program_work(c);
    const double results = (double)c->rows * (double)c->cols;
    const double groups = (double)max64(case_number(c, "groups"), 1);
    const double operands = ((double)c->rows + groups * (double)c->cols) * (double)c->k;
    const double overhead = (groups - 1) * 0x1p13;
    if (!case_key(c, "accum"))
        return results + overhead;
    return results * (4 + (double)c->k / 8) + 2 * operands + overhead;
}
