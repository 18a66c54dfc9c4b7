/* What the two mixed-input kernels know of a product, and of a tile of it. */
#ifndef KERNELS_GEMM_MIXED_TILE_CUH
#define KERNELS_GEMM_MIXED_TILE_CUH

#include <algorithm>

#include "kernels/core/group_tiles.cuh"
#include "kernels/core/runs.cuh"
#include "kernels/gemm/mixed_plan.h"

enum {
    WARP_WEIGHTS = 16, /* rows of b */
    STEP_K = 128
};

struct mixed_product {
    gemm_job job;
    group_plan groups;
    unsigned steps, planes;
    bool stores_runs; /* d is wide, with aligned rows */
};

static inline mixed_product product_of(const mixed_plan &plan) {
    const gemm_job &job = plan.job;
    return {job, plan.groups, (unsigned)divide_up(job.k, STEP_K), (unsigned)plan.planes,
            is_wide(job.d.format) && rows_are_aligned(&job.d, VECTOR_BYTES)};
}

static inline int64_t most_token_tiles(const mixed_plan &plan, int tokens) {
    return has_groups(&plan.groups) ? most_row_tiles(plan.groups, tokens)
                                    : divide_up(plan.job.d.rows, tokens);
}

/* The host cannot know the groups' counts, so it takes them to be a little above their mean. */
static inline int64_t likely_token_tiles(const mixed_plan &plan, int tokens) {
    const int64_t rows = plan.job.d.rows;
    const int64_t groups = plan.groups.groups.counts.rows;
    if (!groups || plan.groups.groups.masked)
        return groups ? groups * divide_up(rows / groups, tokens) : divide_up(rows, tokens);
    return std::max(std::min(groups, rows), (rows + groups * tokens / 3) / tokens);
}

/* A tile's share of the steps along K. Without groups, all rows are group 0. */
struct mixed_tile {
    unsigned group;
    unsigned token, tokens; /* the first row of a, and how many are in the tile and the group */
    unsigned token_in_group, first_scale_row;
    unsigned weight; /* the first row of the group's own b */
    unsigned first_step, end_step;
};

/* For a whole warp: the group of tile `down` of tokens, which becomes its index in that group. */
template <int TOKENS>
KERNEL_FN group group_of_tokens(const mixed_product &product, unsigned &down) {
    if (!has_groups(&product.groups))
        return {0, 0, product.job.d.rows, 0};
    wait_for_earlier_kernels();
    return group_of_tile(product.groups, __ffs(TOKENS) - 1, down);
}

template <int TOKENS>
KERNEL_FN mixed_tile tile_in(const group &g, unsigned down, unsigned weight, unsigned first_step,
                             unsigned end_step) {
    return {(unsigned)g.index,
            (unsigned)g.first_row + down * TOKENS,
            min((unsigned)g.rows - down * TOKENS, (unsigned)TOKENS),
            down * TOKENS,
            (unsigned)g.first_scale_row,
            weight,
            first_step,
            end_step};
}

/* The rows of the scales of a token and of a weight of the tile. Past the last, that one's. */
KERNEL_FN int64_t token_scale_row(const scaled_matrix &a, const mixed_tile &tile, unsigned token) {
    const int64_t in_group = tile.token_in_group + min(token, tile.tokens - 1);
    return a.scaling == MXC_SCALAR ? tile.group : tile.first_scale_row + (in_group >> a.row_shift);
}

KERNEL_FN int64_t weight_scale_row(const scaled_matrix &b, const mixed_tile &tile,
                                   unsigned weight) {
    const int64_t in_group = min(tile.weight + weight, (unsigned)b.data.rows - 1);
    return tile.group * b.scales.rows + (in_group >> b.row_shift);
}

#endif
