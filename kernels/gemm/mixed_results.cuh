/*
 * The end of a mixed-input tile. A warp turns its sums through shared memory, 16 tokens at a time,
 * so that a lane has eight neighbours in a row of d.
 */
#ifndef KERNELS_GEMM_MIXED_RESULTS_CUH
#define KERNELS_GEMM_MIXED_RESULTS_CUH

#include "kernels/gemm/mixed_tile.cuh"

enum { PATCH_TOKENS = 16, PATCH_SUMS = 8 };

struct sum_patch {
    float4 line[PATCH_TOKENS][WARP_WEIGHTS / 4 + 1]; /* padded against bank conflicts */
};

KERNEL_FN void write_patch(sum_patch &patch, const float *sums) {
    const unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < PATCH_SUMS; i++)
        ((float *)patch.line[i / 4 * 8 + lane % 4 * 2 + i % 2])[lane / 4 + i / 2 % 2 * 8] = sums[i];
}

/* A lane's place in the tile. */
struct result_place {
    unsigned token, weight;
};

KERNEL_FN result_place place_in_patch(unsigned patch) {
    return {patch * PATCH_TOKENS + threadIdx.x % 32 / 2,
            threadIdx.x / 32 * WARP_WEIGHTS + threadIdx.x % 2 * RUN};
}

KERNEL_FN float4 *lane_sums(sum_patch &patch) {
    return &patch.line[threadIdx.x % 32 / 2][threadIdx.x % 2 * 2];
}

/* Replaces a lane's sums by the total of `count` parts, in a fixed order. */
template <typename Part>
KERNEL_FN void add_up(float4 *sums, unsigned count, Part half_of_part) {
    if (count == 1)
        return;
    float4 total[2] = {};
#pragma unroll 4
    for (unsigned index = 0; index < count; index++)
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const float4 part = half_of_part(index, i);
            total[i] = {total[i].x + part.x, total[i].y + part.y, total[i].z + part.z,
                        total[i].w + part.w};
        }
    sums[0] = total[0];
    sums[1] = total[1];
}

/*
 * For a whole warp: computes the `wanted` results again, in fp64 from the operands themselves. Half
 * the lanes decode a token, and half a weight.
 */
KERNEL_FN void recompute(const gemm_job &job, const mixed_tile &tile, unsigned patch,
                         unsigned wanted, float alpha, float *results) {
    const unsigned lane = threadIdx.x % 32;
    const unsigned token = patch * PATCH_TOKENS + lane;
    const unsigned weight = threadIdx.x / 32 * WARP_WEIGHTS + lane % WARP_WEIGHTS;
    const bool of_a = lane < PATCH_TOKENS;
    const scaled_matrix &from = of_a ? job.a : job.b;
    const int64_t row =
        of_a ? tile.token + min(token, tile.tokens - 1)
             : tile.group * job.b.data.rows + min(tile.weight + weight, (unsigned)job.d.cols - 1);
    const int64_t scale_row =
        of_a ? token_scale_row(job.a, tile, token) : weight_scale_row(job.b, tile, weight);
    double sums[RUN] = {};
    bool may_be_number = wanted != 0;
#pragma unroll 1
    for (int k = 0; k < (int)job.k && __any_sync(WHOLE_WARP, may_be_number); k++) {
        const double own = (double)element_of(&from, row, k) * scale_in_row(&from, scale_row, k);
        const double a = __shfl_sync(WHOLE_WARP, own, (int)lane / 2);
        may_be_number = false;
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            sums[i] = fma(a, __shfl_sync(WHOLE_WARP, own, PATCH_TOKENS + (int)lane % 2 * RUN + i),
                          sums[i]);
            may_be_number |= wanted >> i & 1 && !isnan(sums[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (wanted >> i & 1)
            results[i] = (float)(sums[i] * alpha);
}

KERNEL_FN void store_run(const mxc_tensor &d, int64_t at, const float (&v)[RUN]) {
    if (d.format == MXC_F32) {
        float4 *target = (float4 *)((float *)d.data + at);
        target[0] = float4{v[0], v[1], v[2], v[3]};
        target[1] = float4{v[4], v[5], v[6], v[7]};
        return;
    }
    uint32_t words[RUN / 2];
#pragma unroll
    for (int i = 0; i < RUN; i += 2)
        words[i / 2] = d.format == MXC_BF16 ? narrow_pair<MXC_BF16>(v[i], v[i + 1])
                                            : narrow_pair<MXC_F16>(v[i], v[i + 1]);
    *(uint4 *)((uint16_t *)d.data + at) = uint4{words[0], words[1], words[2], words[3]};
}

/* What a lane needs for all the patches of a tile. */
struct tile_ending {
    float alpha;
    float weight_scales[RUN];
    bool scales_tokens;
    int cols; /* of its eight, how many d has */
};

/* `has_applied` tells that the main loop has applied the fp32 scales. */
KERNEL_FN tile_ending begin_results(const gemm_job &job, const mixed_tile &tile, bool has_applied) {
    const unsigned weight = place_in_patch(0).weight;
    tile_ending ending = {job.alpha ? job.alpha[tile.group] : 1.0F};
    ending.scales_tokens = !has_applied && has_fp32_scales(job.a.scaling);
    ending.cols = count_within(tile.weight + weight, RUN, job.d.cols);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        ending.weight_scales[i] =
            !has_applied && has_fp32_scales(job.b.scaling)
                ? *fp32_scale_at(&job.b, weight_scale_row(job.b, tile, weight + i), 0)
                : 1.0F;
    return ending;
}

KERNEL_FN float token_scale(const gemm_job &job, const mixed_tile &tile, const tile_ending &ending,
                            unsigned token) {
    return ending.scales_tokens ? *fp32_scale_at(&job.a, token_scale_row(job.a, tile, token), 0)
                                : 1.0F;
}

/* Returns whether none of the results is NaN. */
KERNEL_FN bool scale_sums(const tile_ending &ending, float of_token, const float4 *sums,
                          float (&value)[RUN]) {
    const float own[RUN] = {sums[0].x, sums[0].y, sums[0].z, sums[0].w,
                            sums[1].x, sums[1].y, sums[1].z, sums[1].w};
#pragma unroll
    for (int i = 0; i < RUN; i++)
        value[i] = own[i] * ending.weight_scales[i] * of_token * ending.alpha;
    uint32_t largest = bits_of(value[0]);
#pragma unroll
    for (int i = 1; i < RUN; i++)
        largest = larger_magnitude(largest, value[i]);
    return largest <= F32_INF;
}

/*
 * For a whole warp with two patches: stores all its sums, without the branches that would keep them
 * from overlapping. Returns false if it cannot, or if a result is NaN.
 */
template <int SUMS>
KERNEL_FN bool store_usual_patches(const mixed_product &product, const mixed_tile &tile,
                                   const tile_ending &ending, sum_patch *patches,
                                   const float (&sums)[SUMS]) {
    const gemm_job &job = product.job;
    if (!product.stores_runs || __any_sync(WHOLE_WARP, ending.cols % RUN))
        return false;
    /* Lane l has the scales of tokens l, l + 32 and so on. */
    float token_scales[SUMS / 16];
#pragma unroll
    for (int i = 0; i < SUMS / 16; i++)
        token_scales[i] = token_scale(job, tile, ending, 32 * i + threadIdx.x % 32);
    const result_place at = place_in_patch(0);
    const int tokens_left = ending.cols ? (int)(tile.tokens - at.token) : 0;
    int64_t offset = (tile.token + at.token) * job.d.row_stride + tile.weight + at.weight;
    bool all_numbers = true;
    __syncwarp();
#pragma unroll
    for (int patch = 0; patch < SUMS / PATCH_SUMS; patch++) {
        write_patch(patches[patch % 2], sums + patch * PATCH_SUMS);
        __syncwarp();
        float value[RUN];
        const float of_token = __shfl_sync(WHOLE_WARP, token_scales[patch / 2],
                                           patch % 2 * PATCH_TOKENS + (int)at.token);
        const bool are_numbers = scale_sums(ending, of_token, lane_sums(patches[patch % 2]), value);
        if (patch * PATCH_TOKENS < tokens_left) {
            all_numbers &= are_numbers;
            store_run(job.d, offset, value);
        }
        offset += PATCH_TOKENS * job.d.row_stride;
    }
    return __all_sync(WHOLE_WARP, all_numbers);
}

/* For a whole warp. `sums` are the lane's own in shared memory, and are overwritten. */
template <bool MAY_RECOMPUTE>
KERNEL_FN void store_patch(const mixed_product &product, const mixed_tile &tile,
                           const tile_ending &ending, unsigned patch, float4 *sums) {
    const gemm_job &job = product.job;
    const result_place at = place_in_patch(patch);
    const int cols = at.token < tile.tokens ? ending.cols : 0;
    float value[RUN];
    const bool are_numbers =
        scale_sums(ending, token_scale(job, tile, ending, at.token), sums, value);
    const int64_t row = tile.token + at.token;
    const int64_t col = tile.weight + at.weight;
    const bool is_simple = product.stores_runs && cols == RUN && are_numbers;
    if (is_simple)
        store_run(job.d, row * job.d.row_stride + col, value);
    if (__all_sync(WHOLE_WARP, is_simple || cols == 0))
        return;

    float *results = (float *)sums;
    unsigned lost = 0;
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        results[i] = value[i];
        lost |= (unsigned)(i < cols && isnan(value[i])) << i;
    }
    if (MAY_RECOMPUTE && __any_sync(WHOLE_WARP, lost != 0))
        recompute(job, tile, patch, lost, ending.alpha, results);
#pragma unroll 1
    for (int i = 0; i < (is_simple ? 0 : cols); i++)
        store_result(&job, row, col + i, results[i]);
}

#endif
