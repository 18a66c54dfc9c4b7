#include "suites/plan/generated.h"

#include <math.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/define/operand.h"
#include "suites/graph/groups.h"
#include "suites/plan/pairs.h"

enum { CONTRACTS = 256, CONTRACT_TRIES = 1024 };

/* L1 has room for 2^16 rows of one tile. A sum needs more room than a cast for as many tiles. */
static work_limits pair_limits(int level, const test_case *contract) {
    const double most_in_l1 = 0x1.02p23;
    if (level == 2)
        return (work_limits){.done = most_in_l1, .most = 0x1p29};
    return (work_limits){.most = most_in_l1, .usual = case_has_sums(contract) ? 0x1p18 : 0x1p16};
}

typedef struct nightly {
    const case_pins *pins;
    const case_list *contracts;
    case_visitor *visit;
    void *context;
    int turn;
} nightly;

/* A case gets the defaults where it stands alone, and else the contracts in turn. */
static test_case start_case(nightly *n, bool is_alone, int64_t side) {
    test_case c = n->contracts->items[is_alone ? 0 : n->turn++ % n->contracts->count];
    for (int i = 0; c.syntax.dimensions[i]; i++)
        c.size[i] = side;
    return c;
}

static void add_case(const nightly *n, test_case c) {
    if (settle_under(n->pins, &c))
        n->visit(&c, 3, n->context);
    free(c.text);
}

/* The operation may need longer sides than it was given. */
static double settle_work(const nightly *n, test_case c) {
    const double work = settle_under(n->pins, &c) ? case_work(&c) : INFINITY;
    free(c.text);
    return work;
}

static void add_launch(const nightly *n, test_case c, launch_mode mode) {
    if (!case_is_set(&n->pins->c, "launch"))
        case_choose(&c, "launch", (int)mode);
    add_case(n, c);
}

static void add_launches(nightly *n) {
    const bool is_product = has_k(&n->pins->c);
    for (launch_mode mode = LAUNCH_DELAYED; mode <= LAUNCH_LOADED; mode++) {
        add_launch(n, start_case(n, true, is_product ? 256 : 1024), mode);
        add_launch(n, start_case(n, false, is_product ? 260 : 1030), mode);
        for (int i = 0; n->pins->c.syntax.dimensions[i]; i++) {
            test_case c = start_case(n, false, is_product ? 16 : 128);
            c.size[i] = is_product ? 16384 : 32768;
            add_launch(n, c, mode);
        }
    }
    /* A race shows by chance, and many waves of thread blocks give it many. */
    test_case c = start_case(n, true, 512);
    c.rows = case_has_sums(&c) ? 2048 : 65536;
    c.cols = case_has_sums(&c) ? 3072 : 896;
    add_launch(n, c, LAUNCH_LOADED);
}

/* More than 65535 tiles of 128, which only a grid's first axis can count. */
static void add_grid_limits(nightly *n, bool is_named) {
    for (int i = 0; n->pins->c.syntax.dimensions[i]; i++) {
        test_case c = start_case(n, true, 32);
        c.size[i] = i == 2 ? MAX_K : (1 << 23) + 128;
        if (case_has_sums(&c) && i < 2)
            c.size[1 - i] = 8;
        c.k = i < 2 && has_k(&c) ? 8 : c.k;
        if (settle_work(n, c) < (is_named ? 0x1p34 : 0x1p31))
            add_case(n, c);
    }
}

/* A tensor of `down` by `across`, whose rows of `width` end just before 2^31 elements, or after. */
static test_case near_limit(nightly *n, int down, int across, int64_t width, bool is_past) {
    const int64_t limit = (int64_t)1 << 31;
    test_case c = start_case(n, true, 16);
    if (!case_is_set(&n->pins->c, "sizes"))
        case_choose(&c, "sizes", SIZES_EVEN);
    const size_rules rules = operation_sizes(&c);
    c.size[across] = size_fitted(&rules.of[across], width);
    const int64_t copies = down == 1 ? max64(case_number(&c, "groups"), 1) : 1;
    const int64_t rows = (limit - 1) / (c.size[across] * copies);
    c.size[down] =
        size_rounded(&rules.of[down], is_past ? next_multiple(rows + 2, 128) : rows, !is_past);
    return c;
}

/* Each takes seconds, so a level of all operations has only the first of each one's. */
static void add_index_limits(nightly *n, bool is_named) {
    static const struct {
        int down, across;
    } tensors[] = {{1, 2}, {0, 2}, {0, 1}};
    const bool is_product = has_k(&n->pins->c);
    for (int i = is_product ? 0 : 2; i < COUNT_OF(tensors); i++) {
        add_case(n, near_limit(n, tensors[i].down, tensors[i].across, 1 << 15, true));
        if (is_named || !is_product)
            add_case(n, near_limit(n, tensors[i].down, tensors[i].across, 1 << 15, false));
        if (!is_named)
            return;
    }
    if (is_product)
        return;
    add_case(n, near_limit(n, 0, 1, (1 << 15) + 3, true));
    add_case(n, near_limit(n, 1, 0, 1, true));
}

/* An operation that a file defines has no list for L0, so it gets a few contracts, at one shape. */
static void add_smoke_cases(nightly *n) {
    enum { MOST = 3 };
    static const int64_t shape[MAX_DIMENSIONS] = {3, 40, 24};
    for (int i = 0; i <= min64(n->contracts->count, MOST); i++) {
        test_case c = n->contracts->items[max64(i - 1, 0)];
        memcpy(c.size, shape, strlen(c.syntax.dimensions) * sizeof *shape);
        if (i == 0 && !case_is_set(&n->pins->c, "data"))
            case_choose(&c, "data", PATTERN_NORMAL);
        if (settle_under(n->pins, &c))
            n->visit(&c, 0, n->context);
        free(c.text);
    }
}

void generate_level(int level, level_part part, const case_pins *pins, bool is_named,
                    case_visitor *visit, void *context) {
    if (level < !pins->c.op->definition || level > 3 || pins->c.tensor ||
        (pins->c.op->on_request && !is_named))
        return;
    if (part == LIMIT_CASES && level != 3)
        return;
    /* A filter with a large shape looks for a listed case. */
    if (!pins->is_contract && case_work(&pins->c) >= 0x1p25)
        return;
    const case_list contracts = draw_contracts(pins, level ? CONTRACTS : 4, CONTRACT_TRIES, NULL);
    if (contracts.count > 0 && level > 0 && level < 3)
        cover_pairs(pins, &contracts, pair_limits(level, contracts.items), level, visit, context);
    nightly n = {pins, &contracts, visit, context, 0};
    if (contracts.count > 0 && level == 0)
        add_smoke_cases(&n);
    if (contracts.count > 0 && level == 3 && part == USUAL_CASES)
        add_launches(&n);
    if (contracts.count > 0 && part == LIMIT_CASES) {
        add_grid_limits(&n, is_named);
        add_index_limits(&n, is_named);
    }
    free(contracts.items);
}
