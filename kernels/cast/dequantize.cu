/* The tiled dequantization, which also widens the operands of products. */
#include "kernels/cast/halves.cuh"
#include "kernels/cast/paths.h"
#include "kernels/core/spans.cuh"

enum { ROUND_BITS = 16 };

struct decode_arguments {
    tiling tiles;
    staged from, to;
    decode_job job;
    round_offsets offsets;
};

/* The scale bytes of all of a thread's spans, which arrive while the tile does. */
KERNEL_FN uint32_t load_scales(const decode_arguments &arguments, const tile_place &at) {
    const scaled_matrix &from = arguments.job.from;
    const span_place span = first_span(arguments.tiles);
    if (from.scaling < MXC_MX || span.col >= at.cols)
        return 0;
    const uint8_t *first =
        scale_at(&from.scales, at.scale_row + span.row, (at.col + span.col) >> from.block_shift);
    const bool has_second = from.scaling == MXC_NVFP4 && span.col + MXC_NVFP4_BLOCK < at.cols;
    uint32_t bytes[2 * STAGED_ROUNDS] = {};
#pragma unroll
    for (unsigned round = 0; round < STAGED_ROUNDS; round++) {
        const uint8_t *scale = first + arguments.offsets.of_round[round];
        if (span.row + round * arguments.tiles.spans.height >= at.rows)
            break;
        bytes[2 * round] = *scale;
        if (has_second)
            bytes[2 * round + 1] = scale[arguments.offsets.next_block];
    }
    uint32_t all = 0;
#pragma unroll
    for (int i = 0; i < 2 * STAGED_ROUNDS; i++)
        all |= bytes[i] << 8 * i;
    return all;
}

template <mxc_format FORMAT, int BITS>
KERNEL_FN void decode_span(const packed_span<BITS> &codes, span_values &value) {
#pragma unroll
    for (int i = 0; i < SPAN / RUN; i++) {
        const half_run run = decode_halves(
            FORMAT, uint2{codes.word[i * BITS / 4], codes.word[(i + 1) * BITS / 4 - 1]});
#pragma unroll
        for (int j = 0; j < RUN; j++)
            value[i * RUN + j] = word_element<MXC_F16>(run.pair[j / 2], j % 2);
    }
}

KERNEL_FN void read_elements(const own_spans &spans, const element_type &type,
                             const span_place &span, span_values &value) {
    const staged &t = spans.t;
    if (is_wide(t.format))
        return read_values(spans, span, t.across, value);
    if (t.format == MXC_E2M1)
        return decode_span<MXC_E2M1>(read_span<4>(spans, span, t.across), value);
    const packed_span<8> codes = read_span<8>(spans, span, t.across);
    switch (t.format) {
    case MXC_E4M3:
        return decode_span<MXC_E4M3>(codes, value);
    case MXC_E5M2:
        return decode_span<MXC_E5M2>(codes, value);
    case MXC_E2M3:
        return decode_span<MXC_E2M3>(codes, value);
    case MXC_E3M2:
        return decode_span<MXC_E3M2>(codes, value);
    case MXC_INT8:
#pragma unroll
        for (int i = 0; i < SPAN; i++)
            value[i] = (float)(int8_t)(codes.word[i / 4] >> 8 * (i % 4)) * 0x1p-6F;
        return;
    default: /* FNUZ */
#pragma unroll
        for (int i = 0; i < SPAN; i++) {
            const uint32_t code = codes.word[i / 4] >> 8 * (i % 4) & 0xFF;
            const float magnitude =
                decode_magnitude(code & 0x7F, type.fraction_bits, type.min_normal);
            value[i] = code == 0x80 ? NAN : copysignf(magnitude, float_of(code << 24));
        }
    }
}

/* Returns whether any value became NaN. */
KERNEL_FN bool scale_exactly(float scale, span_values &value) {
    bool any_lost = false;
    change_values(value, [&](float element) {
        const float scaled = element * scale;
        const bool lost =
            (fabsf(scaled) < 0x1p-126F && element != 0) || (isinf(scaled) && !isinf(element));
        any_lost |= lost;
        return lost ? NAN : scaled;
    });
    return any_lost;
}

/* Returns whether the row is spoiled. */
KERNEL_FN bool scale_span(const decode_job &job, uint32_t bytes, span_values &value) {
    const mxc_scaling scaling = job.from.scaling;
    if (scaling == MXC_MX && job.exact && !is_safe_scale(bytes & 0xFF))
        return scale_exactly(decode_e8m0(bytes & 0xFF), value);
    if (scaling >= MXC_MX) {
        float factor[2] = {decode_e8m0(bytes & 0xFF), decode_e8m0(bytes & 0xFF)};
        if (scaling == MXC_NVFP4) {
            factor[0] = nvfp4_decode_scale(bytes, job.amax, job.convention);
            factor[1] = nvfp4_decode_scale(bytes >> 8, job.amax, job.convention);
        }
#pragma unroll
        for (int i = 0; i < SPAN; i++)
            value[i] *= factor[i / MXC_NVFP4_BLOCK];
    }
    if (!job.spoiled || scaling == MXC_MX)
        return false;
    /* Under an alpha of zero cuBLAS reads no operand, and so would lose a NaN. */
    uint32_t amax = 0;
#pragma unroll
    for (const float each : value)
        amax = larger_magnitude(amax, each);
    return amax >= F32_INF;
}

static __global__ void __launch_bounds__(MOST_THREADS)
    tile_decode(const __grid_constant__ decode_arguments arguments) {
    const decode_job &job = arguments.job;
    const tile_place at = place_tile(arguments.tiles);
    if (!at.exists)
        return;
    load_tile(arguments.from, at);
    uint32_t scales = load_scales(arguments, at);
    const own_spans from = spans_of(arguments.from, arguments.tiles, at);
    const own_spans to = spans_of(arguments.to, arguments.tiles, at);
    finish_loads();
    for_each_span(arguments.tiles, at, [&](const span_place &span) {
        span_values value;
        read_elements(from, job.from.type, span, value);
        if (scale_span(job, scales, value) && job.spoiled && span.row < at.rows) {
            job.spoiled[at.row + span.row] = 1;
            *job.any_spoiled = 1;
        }
        if (job.remainder)
            change_values(value, [](float each) {
                return each - word_element<MXC_BF16>(narrow_pair<MXC_BF16>(each, 0), 0);
            });
        write_values(to, span, arguments.to.across, value);
        scales >>= ROUND_BITS;
    });
    store_tile(arguments.to, at);
}

mxc_status mxc_launch_decode(const decode_job *job, const group_plan *groups, void *stream) {
    const mxc_tensor &to = job->to;
    decode_arguments arguments = {(rows_interleave(&to) || rows_interleave(&job->from.data)) &&
                                          squares_fit({to.format, job->from.data.format})
                                      ? square_tiles(to.rows, to.cols)
                                      : flat_tiles(to.rows, to.cols)};
    tiling &tiles = arguments.tiles;
    tiles.groups = groups ? *groups : group_plan{};
    arguments.from = stage(tiles, job->from.data);
    arguments.to = stage(tiles, to);
    arguments.job = *job;
    arguments.offsets = scale_offsets(tiles, job->from.scales, 0);
    return launch_tiles(tile_decode, arguments, tiles, !arguments.to.across, stream);
}
