/* The arguments of the mixed-input kernel, and the tiles into which it cuts a product. */
#ifndef KERNELS_GEMM_MIXED_TILE_CUH
#define KERNELS_GEMM_MIXED_TILE_CUH

#include "kernels/core/group_tiles.cuh"
#include "kernels/core/hopper.cuh"
#include "kernels/gemm/mixed_plan.h"

enum {
    WARP_WEIGHTS = 16, /* rows of b */
    MULTIPLYING_WARPS = 8,
    TILE_WEIGHTS = WARP_WEIGHTS * MULTIPLYING_WARPS,
    STEP_K = 128,
    WIDEST_NARROW_TILE = 64, /* tokens; up to here a block has one tile */
    TOKEN_BAND = 8           /* tiles of tokens that stay in L2 while the weights stream past */
};

struct mixed_arguments {
    CUtensorMap tokens, weights;
    gemm_job job;
    group_plan groups;
    unsigned weight_tiles, token_tiles; /* the second only without groups */
    unsigned steps, planes, slots, prefetches;
    divider splits, band_tiles;
    bool stores_runs;         /* d is wide, with aligned rows */
    uint2 positive, negative; /* tables of what 4-bit codes stand for */
};

/* A tile's share of the steps along K. Without groups, all rows are group 0. */
struct mixed_tile {
    unsigned group;
    unsigned token, tokens; /* the first row of a, and how many are in the tile and the group */
    unsigned token_in_group, first_scale_row;
    unsigned weight; /* the first row of the group's own b */
    unsigned first_step, end_step;
};

KERNEL_FN unsigned split_rank(const mixed_arguments &arguments) {
    return blockIdx.x - quotient(blockIdx.x, arguments.splits) * arguments.splits.divisor;
}

/* For a whole warp: calls `visit` on each of this block's tiles. */
template <int TOKENS, typename Visit>
KERNEL_FN void for_each_tile(const mixed_arguments &arguments, Visit visit) {
    constexpr unsigned SHIFT = TOKENS == 16 ? 4 : 6 + TOKENS / 128;
    const bool grouped = has_groups(&arguments.groups);
    unsigned token_tiles = arguments.token_tiles;
    if (grouped) {
        unsigned left = UINT32_MAX;
        wait_for_earlier_kernels();
        group_of_tile(arguments.groups, SHIFT, left);
        token_tiles = UINT32_MAX - left;
    }
    const unsigned first_step = quotient(arguments.steps * split_rank(arguments), arguments.splits);
    const unsigned end_step =
        quotient(arguments.steps * (split_rank(arguments) + 1), arguments.splits);
#pragma unroll 1
    for (unsigned index = quotient(blockIdx.x, arguments.splits);
         index < token_tiles * arguments.weight_tiles; index += gridDim.x) {
        const unsigned band_start = quotient(index, arguments.band_tiles) * TOKEN_BAND;
        const unsigned band = min(token_tiles - band_start, (unsigned)TOKEN_BAND);
        const unsigned in_band = index - band_start * arguments.weight_tiles;
        const unsigned across = band == 1 ? in_band : in_band / band;
        unsigned down = band_start + in_band - across * band;
        const group g = grouped ? group_of_tile(arguments.groups, SHIFT, down)
                                : group{0, 0, arguments.job.d.rows, 0};
        visit(mixed_tile{(unsigned)g.index, (unsigned)g.first_row + down * TOKENS,
                         min((unsigned)g.rows - down * TOKENS, (unsigned)TOKENS), down * TOKENS,
                         (unsigned)g.first_scale_row, across * TILE_WEIGHTS, first_step, end_step});
        if (TOKENS <= WIDEST_NARROW_TILE)
            return;
    }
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
