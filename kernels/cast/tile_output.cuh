/* The end of every tiled cast: from a span of values to its scales and codes. */
#ifndef KERNELS_CAST_TILE_OUTPUT_CUH
#define KERNELS_CAST_TILE_OUTPUT_CUH

#include "kernels/cast/encode.cuh"
#include "kernels/cast/fp8_job.h"
#include "kernels/cast/paths.h"
#include "kernels/core/spans.cuh"

enum { HALF_SPAN = SPAN / 2, NVFP4_SCALES = 128 };

struct tile_output {
    cast_output cast;
    staged data;
    team block; /* the threads that share a scale */
    round_offsets offsets;
    unsigned multipliers_start; /* in shared memory: one for each NVFP4 scale */
    unsigned layout_rows;
    uint32_t amax_limit;
    float carrier_factor;
    bool scales_to_bf16;    /* each scaled value is a bf16 value, or too small to matter */
    bool pairs_are_aligned; /* of scale bytes */
};

static inline unsigned threads_of_a_block(const tiling &tiles, const cast_output &cast) {
    if (cast.holds_maxima || cast.to.scaling == MXC_UNSCALED)
        return 1;
    if (cast.to.scaling == MXC_VEC128)
        return SQUARE_SPANS;
    return cast.to.scaling == MXC_OUTER || cast.to.row_shift
               ? tiles.spans.width << cast.to.row_shift
               : 1;
}

/* A wide span is longer than the sector that one store can fill. */
static inline bool can_stream_to(const cast_output &out, int64_t cols) {
    return can_stream(out.to.data, cols) && !is_wide(out.to.data.format);
}

/* `along` is the side of the tiling along which the output's blocks run. */
static inline tile_output stage_output(tiling &tiles, tiled_side &along, const cast_output &cast,
                                       mxc_format values) {
    const scaled_matrix &to = cast.to;
    const bool is_nvfp4 = to.scaling == MXC_NVFP4;
    if (to.scaling >= MXC_MX)
        along.covered = std::max(along.covered, to.scales.blocks << to.block_shift);
    return {cast,
            stage_or_stream(tiles, to.data, can_stream_to(cast, along.length)),
            new_team(tiles, threads_of_a_block(tiles, cast),
                     is_nvfp4 && to.row_shift ? tiles.spans.width : 1),
            scale_offsets(tiles, to.scales, is_nvfp4 ? 0 : to.row_shift),
            take_shared(tiles, is_nvfp4 ? NVFP4_SCALES * sizeof(float) : 0),
            (unsigned)tile_rows(to.scales.layout),
            cast.mx.skip_nan ? F32_INF : F32_MAGNITUDE,
            carrier_factor(to.data.format),
            values == MXC_BF16 && to.scaling == MXC_MX,
            pairs_are_aligned(&to.scales)};
}

/* What a thread works out once for a tile. */
struct thread_scales {
    nvfp4_scaling scaling; /* its reciprocal also serves codes that have no scales */
    char *first;           /* the scale of its first span */
    unsigned owned;        /* how many scales of a span it stores */
};

/* It also fills the table of NVFP4's multipliers, so a barrier must follow. */
template <bool ONLY_MX>
KERNEL_FN thread_scales begin_scales(const tiling &tiles, const tile_output &out,
                                     const tile_place &at) {
    const scaled_matrix &to = out.cast.to;
    const span_place span = first_span(tiles);
    const int64_t block = (at.col + span.col) >> to.block_shift;
    thread_scales own = {{out.cast.convention, 1.0F, 1.0F}};
    if (ONLY_MX || to.scaling >= MXC_MX) {
        own.first = (char *)scale_at(&to.scales, at.scale_row + span.row, block);
        own.owned =
            (block < to.scales.blocks) + (to.scaling == MXC_NVFP4 && block + 1 < to.scales.blocks);
    } else if (to.scaling != MXC_UNSCALED) {
        own.first = (char *)fp32_scale_at(&to, (at.row + span.row) >> to.row_shift, block);
        own.owned = span.col < at.cols && col_in(out.block.threads) == 0;
    } else if (out.cast.divisor) {
        wait_for_earlier_kernels();
        own.scaling.reciprocal = 1.0F / *out.cast.divisor;
    }
    if (ONLY_MX || to.scaling != MXC_NVFP4)
        return own;
    if (out.cast.amax) {
        wait_for_earlier_kernels();
        own.scaling = nvfp4_scaling_for(out.cast.amax + at.group, out.cast.convention);
    }
    if (threadIdx.x < NVFP4_SCALES)
        ((float *)shared_at(out.multipliers_start))[threadIdx.x] =
            nvfp4_multiplier(threadIdx.x, &own.scaling);
    return own;
}

/* Those of a span's two scale bytes that the thread owns. Each store costs a request to L2. */
KERNEL_FN void store_scales(const tile_output &out, const thread_scales &own, char *scale,
                            uint32_t first, uint32_t second) {
    if (own.owned == 2 && out.pairs_are_aligned) {
        *(uint16_t *)scale = (uint16_t)(first | second << 8);
        return;
    }
    if (own.owned)
        *scale = (char)first;
    if (own.owned == 2)
        scale[out.offsets.next_block] = (char)second;
}

/* Zeros in the rows that fill the last tiles of a blocked layout. */
KERNEL_FN void pad_scales(const tiling &tiles, const tile_output &out, const tile_place &at,
                          const thread_scales &own) {
    const scale_grid &grid = out.cast.to.scales;
    const span_place span = first_span(tiles);
    const int64_t end = at.scale_row + at.rows;
    char *column = own.first - row_offset(&grid, at.scale_row + span.row);
#pragma unroll 1
    for (unsigned i = span.row; i < (-end & (out.layout_rows - 1)); i += tiles.spans.height)
        store_scales(out, own, column + row_offset(&grid, end + i), 0, 0);
}

/* The bits of the largest magnitude of each half of a span. */
KERNEL_FN uint2 half_maxima(const span_values &value) {
    uint2 amax = {bits_of(value[0]), bits_of(value[HALF_SPAN])};
#pragma unroll
    for (int i = 1; i < HALF_SPAN; i++)
        amax = {larger_magnitude(amax.x, value[i]), larger_magnitude(amax.y, value[HALF_SPAN + i])};
    return amax;
}

/* Magnitudes above `limit` are left out. They are rare, so the quick way is tried first. */
KERNEL_FN uint32_t span_maximum(const span_values &value, uint2 halves, uint32_t limit) {
    uint32_t amax = larger(halves.x, halves.y);
    if (amax <= limit)
        return amax;
    amax = 0;
#pragma unroll
    for (const float each : value)
        amax = fabsf(each) <= float_of(limit) ? larger_magnitude(amax, each) : amax;
    return amax;
}

KERNEL_FN uint32_t pool_maxima(const team &members, uint32_t amax) {
    return members.threads.width == 1
               ? amax
               : pool(members, amax, [](uint32_t a, uint32_t b) { return larger(a, b); });
}

/* A scale for each half of the span. */
KERNEL_FN float2 nvfp4_multipliers(const tile_output &out, const tile_place &at,
                                   const span_place &span, uint2 halves, const thread_scales &own,
                                   char *scale) {
    if (out.block.threads.width > 1)
        halves = {pool_maxima(out.block, halves.x), pool_maxima(out.block, halves.y)};
    const uint32_t first = nvfp4_byte(halves.x, &own.scaling);
    const uint32_t second = nvfp4_byte(halves.y, &own.scaling);
    if (span.row < at.rows)
        store_scales(
            out, own, scale,
            span.col < at.cols ? nvfp4_stored_byte(first, halves.x, &own.scaling) : 0,
            span.col + HALF_SPAN < at.cols ? nvfp4_stored_byte(second, halves.y, &own.scaling) : 0);
    const auto *multipliers = (const float *)shared_at(out.multipliers_start);
    return {multipliers[first], multipliers[second]};
}

/* For each half of the span. It also stores the scales. */
template <bool ONLY_MX>
KERNEL_FN float2 find_multipliers(const tile_output &out, const tile_place &at,
                                  const span_place &span, const span_values &value,
                                  const thread_scales &own) {
    const cast_output &cast = out.cast;
    const uint2 halves = half_maxima(value);
    char *scale = own.first + out.offsets.of_round[span.round];
    const bool is_owner = own.owned && span.row < at.rows;
    float multiplier = own.scaling.reciprocal;
    if (ONLY_MX || cast.to.scaling == MXC_MX) {
        const block_scale found = mx_scale(span_maximum(value, halves, out.amax_limit), &cast.mx);
        if (is_owner)
            *scale = (char)found.byte;
        multiplier = found.multiplier;
    } else if (cast.to.scaling == MXC_NVFP4) {
        return nvfp4_multipliers(out, at, span, halves, own, scale);
    } else if (cast.to.scaling != MXC_UNSCALED) {
        uint32_t amax = pool_maxima(out.block, larger(halves.x, halves.y));
        if (cast.holds_maxima)
            amax = is_owner ? *(const uint32_t *)scale : 0;
        multiplier = fp8_multiplier(&cast.to.type, cast.power_of_two, amax);
        if (is_owner && !cast.holds_maxima)
            *(float *)scale = 1.0F / multiplier;
    }
    return {multiplier * out.carrier_factor, multiplier * out.carrier_factor};
}

KERNEL_FN packed_span<8> carried(const element_type &type, const span_values &value) {
    packed_span<8> codes;
    if (type.fraction_bits == 3) {
#pragma unroll
        for (int i = 0; i < SPAN / 4; i++)
            codes.word[i] = encode_fp8_four<MXC_E4M3>(value + 4 * i);
    } else {
#pragma unroll
        for (int i = 0; i < SPAN / 4; i++)
            codes.word[i] = encode_fp8_four<MXC_E5M2>(value + 4 * i);
    }
    return codes;
}

/* The values have been multiplied by the carrier's factor. */
KERNEL_FN packed_span<8> encode_bytes(const tile_output &out, span_values &value) {
    const element_type &type = out.cast.to.type;
    packed_span<8> codes = {};
#if __CUDA_ARCH__ >= 890
    if (type.style == TWOS_COMPLEMENT) {
#pragma unroll
        for (int i = 0; i < SPAN / 4; i++)
            codes.word[i] = encode_int8_four(value + 4 * i);
        return codes;
    }
    codes = carried(type, value);
    if (type.style == NAN_FOR_MINUS_ZERO) {
        change_values(value, [](float each) { return 2 * each; });
        const packed_span<8> doubled = carried(type, value);
#pragma unroll
        for (int i = 0; i < SPAN / 4; i++)
            codes.word[i] = carried_as_fnuz(doubled.word[i], codes.word[i], type.fraction_bits);
    } else if (type.sign_bit != 0x80) {
#pragma unroll
        for (uint32_t &word : codes.word)
            word = carried_as_fp6(word);
    }
#else
    const float back = 1.0F / out.carrier_factor;
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        codes.word[i / 4] |= encode_element(value[i] * back, &type) << 8 * (i % 4);
#endif
    return codes;
}

template <bool MAY_DRAW>
KERNEL_FN packed_span<4> encode_nibbles(const tile_output &out, const tile_place &at,
                                        const span_place &span, const span_values &value) {
    packed_span<4> codes;
    if (MAY_DRAW && out.cast.seed) {
#pragma unroll
        for (int i = 0; i < SPAN / RUN; i++) {
            const draws random =
                draws_at(*out.cast.seed, at.row + span.row, ((at.col + span.col) >> 3) + i);
            codes.word[i] = encode_fp4_run(value + RUN * i, &random);
        }
    } else if (out.scales_to_bf16) {
#pragma unroll
        for (int i = 0; i < SPAN / RUN; i++)
            codes.word[i] = encode_fp4_pairs<true>(value + RUN * i);
    } else {
#pragma unroll
        for (int i = 0; i < SPAN / RUN; i++)
            codes.word[i] = encode_fp4_pairs<false>(value + RUN * i);
    }
    return codes;
}

template <bool MAY_DRAW, bool ONLY_MX>
KERNEL_FN void cast_span(const tile_output &out, const tile_place &at, const span_place &span,
                         span_values &value, const thread_scales &own, const own_spans &to) {
    if (!ONLY_MX && is_wide(out.data.format))
        return write_values(to, span, out.data.across, value);
    const float2 multipliers = find_multipliers<ONLY_MX>(out, at, span, value, own);
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        value[i] *= i < HALF_SPAN ? multipliers.x : multipliers.y;
    if (out.data.format != MXC_E2M1)
        return write_span(to, span, out.data.across, encode_bytes(out, value));
    packed_span<4> codes = encode_nibbles<MAY_DRAW>(out, at, span, value);
    /* Otherwise the spare nibble of an odd row would not be zero. */
    if (isnan(multipliers.x))
        codes = {};
    write_span(to, span, out.data.across, codes);
}

#endif
