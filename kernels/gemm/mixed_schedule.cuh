/* The arguments of the wgmma kernel, and the tiles into which it cuts a product. */
#ifndef KERNELS_GEMM_MIXED_SCHEDULE_CUH
#define KERNELS_GEMM_MIXED_SCHEDULE_CUH

#include "kernels/core/hopper.cuh"
#include "kernels/gemm/mixed_tile.cuh"

enum {
    MULTIPLYING_WARPS = 8,
    TILE_WEIGHTS = WARP_WEIGHTS * MULTIPLYING_WARPS,
    WIDEST_NARROW_TILE = 64, /* tokens; up to here a block has one tile */
    TOKEN_BAND = 8           /* tiles of tokens that stay in L2 while the weights stream past */
};

struct mixed_arguments {
    CUtensorMap tokens, weights;
    mixed_product product;
    unsigned weight_tiles, token_tiles; /* the second only without groups */
    unsigned slots, prefetches;
    unsigned loaded_bytes; /* of a slot, whose lines past the last token may stay as they are */
    divider splits, band_tiles;
};

KERNEL_FN unsigned split_rank(const mixed_arguments &arguments) {
    return blockIdx.x - quotient(blockIdx.x, arguments.splits) * arguments.splits.divisor;
}

/* For a whole warp: calls `visit` on each of this block's tiles. */
template <int TOKENS, typename Visit>
KERNEL_FN void for_each_tile(const mixed_arguments &arguments, Visit visit) {
    unsigned left = UINT32_MAX;
    group_of_tokens<TOKENS>(arguments.product, left);
    const unsigned token_tiles =
        has_groups(&arguments.product.groups) ? UINT32_MAX - left : arguments.token_tiles;
    const unsigned first_step =
        quotient(arguments.product.steps * split_rank(arguments), arguments.splits);
    const unsigned end_step =
        quotient(arguments.product.steps * (split_rank(arguments) + 1), arguments.splits);
#pragma unroll 1
    for (unsigned index = quotient(blockIdx.x, arguments.splits);
         index < token_tiles * arguments.weight_tiles; index += gridDim.x) {
        const unsigned band_start = quotient(index, arguments.band_tiles) * TOKEN_BAND;
        const unsigned band = min(token_tiles - band_start, (unsigned)TOKEN_BAND);
        const unsigned in_band = index - band_start * arguments.weight_tiles;
        const unsigned across = band == 1 ? in_band : in_band / band;
        unsigned down = band_start + in_band - across * band;
        const group g = group_of_tokens<TOKENS>(arguments.product, down);
        visit(tile_in<TOKENS>(g, down, across * TILE_WEIGHTS, first_step, end_step));
        if (TOKENS <= WIDEST_NARROW_TILE)
            return;
    }
}

#endif
