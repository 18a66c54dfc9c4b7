/* Shares out the groups' rows among thread blocks, although the host cannot know the counts. */
#ifndef KERNELS_CORE_GROUP_TILES_CUH
#define KERNELS_CORE_GROUP_TILES_CUH

#include "kernels/core/groups.h"
#include "kernels/core/launch.cuh"

/* Enough for any counts, since each group may end in a partial tile. */
static inline int64_t most_row_tiles(const group_plan &plan, int height) {
    return (plan.rows + plan.groups.counts.rows * (height - 1)) / height;
}

KERNEL_FN unsigned warp_sum(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(WHOLE_WARP, value);
#else
    for (int apart = 1; apart < 32; apart *= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, apart);
    return value;
#endif
}

/* The sum over this lane and those before it, which stops at `limit`. */
KERNEL_FN unsigned running_sum(unsigned value, unsigned limit) {
#pragma unroll
    for (unsigned apart = 1; apart < 32; apart *= 2) {
        const unsigned earlier = __shfl_up_sync(WHOLE_WARP, value, apart);
        value = threadIdx.x % 32 < apart ? value : min(value + earlier, limit);
    }
    return value;
}

/* The rows that a lane's group takes of the `left` that follow those of all earlier lanes. */
KERNEL_FN unsigned rows_taken(unsigned wanted, unsigned left) {
    enum { SAFE_TO_ADD = 1 << 26 };
    if (warp_sum(min(wanted, +SAFE_TO_ADD)) <= min(left, SAFE_TO_ADD - 1))
        return wanted;
    const unsigned end = running_sum(min(wanted, left), left);
    const unsigned start = __shfl_up_sync(WHOLE_WARP, end, 1);
    return threadIdx.x % 32 ? end - start : end;
}

/*
 * For a whole warp: the group that has row tile `tile`, which becomes its index in that group. Past
 * the last tile there is no group, and `tile` loses the count of all tiles.
 */
KERNEL_FN group group_of_tile(const group_plan &plan, unsigned height_shift, unsigned &tile) {
    const unsigned count = (unsigned)plan.groups.counts.rows;
    const unsigned room = (unsigned)plan.room;
    const unsigned lane = threadIdx.x % 32;
    unsigned rows_before = 0;
    unsigned lines_before = 0;
#pragma unroll 1
    for (unsigned first = 0; first < count; first += 32) {
        const unsigned wanted =
            first + lane < count ? (unsigned)rows_that_fit(&plan, first + lane, room) : 0;
        const unsigned rows = plan.groups.masked ? wanted : rows_taken(wanted, room - rows_before);
        const unsigned tiles = (rows + (1U << height_shift) - 1) >> height_shift;
        const unsigned all_tiles = warp_sum(tiles);
        unsigned lanes_before = 32;
        if (tile < all_tiles)
            lanes_before =
                __popc(__ballot_sync(WHOLE_WARP, running_sum(tiles, UINT32_MAX) <= tile));
        const unsigned pitch = lane < lanes_before ? (plan.groups.masked ? room : rows) : 0;
        rows_before += warp_sum(pitch);
        lines_before += warp_sum((pitch + plan.tile_rows - 1) & -plan.tile_rows);
        tile -= warp_sum(lane < lanes_before ? tiles : 0);
        if (lanes_before < 32)
            return group{first + lanes_before, rows_before,
                         __shfl_sync(WHOLE_WARP, rows, (int)lanes_before), lines_before};
    }
    return group{count, 0, 0, 0};
}

#endif
