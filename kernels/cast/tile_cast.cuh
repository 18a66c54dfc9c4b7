/*
 * The one kernel of all casts. A thread block makes the values of a tile span by span, and casts
 * them. Format, layout, rounding and groups are its arguments. Only the source of the values is a
 * template parameter, with these methods:
 *
 *     load      starts loading the inputs of the tile
 *     reader    returns a function that gives a span's values, with zeros outside the matrix
 *     store     stores any output of its own
 */
#ifndef KERNELS_CAST_TILE_CAST_CUH
#define KERNELS_CAST_TILE_CAST_CUH

#include "kernels/cast/tile_output.cuh"

template <typename Source>
struct tile_cast_arguments {
    tiling tiles;
    Source source;
    tile_output
        outputs[Source::IS_TENSOR ? 2 : 1]; /* the second, if any, is MX for the transpose */
};

/* What most sources have. Only a tensor can be cast both ways, or with draws. */
struct simple_source {
    static constexpr bool IS_TENSOR = false;
    static constexpr int THREAD_LIMIT = MOST_THREADS; /* which sets the registers of each */

    __device__ void store(const tile_place &) const {
    }
};

template <bool IS_TURNED, typename Source>
KERNEL_FN void cast_tile(const tile_cast_arguments<Source> &arguments, const tile_place &at) {
    const tile_output &out = arguments.outputs[IS_TURNED];
    const thread_scales own = begin_scales<IS_TURNED>(arguments.tiles, out, at);
    const auto read = arguments.source.reader(arguments.tiles, at, IS_TURNED);
    const own_spans to = spans_of(out.data, arguments.tiles, at);
    if (!IS_TURNED)
        finish_loads();
    if (at.has_last_row && out.layout_rows > 1)
        pad_scales(arguments.tiles, out, at, own);
    for_each_span(arguments.tiles, at, [&](const span_place &span) {
        span_values value;
        read(span, value);
        cast_span<Source::IS_TENSOR && !IS_TURNED, IS_TURNED>(out, at, span, value, own, to);
    });
    store_tile(out.data, at);
}

template <typename Source>
static __global__ void __launch_bounds__(Source::THREAD_LIMIT)
    tile_cast(const __grid_constant__ tile_cast_arguments<Source> arguments) {
    const tile_place at = place_tile(arguments.tiles);
    if (!at.exists)
        return;
    arguments.source.load(at);
    cast_tile<false>(arguments, at);
    if constexpr (Source::IS_TENSOR)
        if (arguments.outputs[1].data.data)
            cast_tile<true>(arguments, turned(at));
    arguments.source.store(at);
}

/* Tiles in which the threads of a block of scales are neighbours, and take it in one round. */
static inline tiling tiles_for(const mxc_tensor &x, const cast_output &out, bool both_ways) {
    const scaled_matrix &to = out.to;
    const bool has_tall_blocks = to.scaling == MXC_NVFP4 && to.row_shift;
    const bool streams_all = can_stream(x, x.cols) && can_stream_to(out, x.cols);
    const unsigned rounds = rounds_for(streams_all);
    if (to.scaling == MXC_OUTER && !out.holds_maxima)
        return row_tiles(x.rows, x.cols, rounds);
    if (to.scaling == MXC_BLOCK128 && !out.holds_maxima)
        return streams_all ? tiles_of_width(x.rows, x.cols, SQUARE, rounds, SQUARE)
                           : square_tiles(x.rows, x.cols, SQUARE * SQUARE_SPANS);
    if (both_ways || ((rows_interleave(&x) || rows_interleave(&to.data)) &&
                      squares_fit({x.format, to.data.format})))
        return square_tiles(x.rows, x.cols);
    return has_tall_blocks ? tiles_of_width(x.rows, x.cols, SQUARE, rounds)
                           : flat_tiles(x.rows, x.cols, rounds, to.scales.layout);
}

/* `arguments` has its tiles and its source, whose values all lie in the format `values`. */
template <typename Source>
static mxc_status launch_tile_cast(tile_cast_arguments<Source> &arguments, mxc_format values,
                                   const cast_output &rowwise, const cast_output *colwise,
                                   void *stream) {
    tiling &tiles = arguments.tiles;
    arguments.outputs[0] = stage_output(tiles, tiles.across, rowwise, values);
    if constexpr (Source::IS_TENSOR)
        if (colwise)
            arguments.outputs[1] = stage_output(tiles, tiles.down, *colwise, values);
    /* Scattered writes cost more than scattered reads, so the outputs set the order of tiles. */
    const int band = colwise && !rows_interleave(&colwise->to.data) ? 2 : 1;
    return launch_tiles(tile_cast<Source>, arguments, tiles,
                        arguments.outputs[0].data.across ? 0 : band, stream);
}

KERNEL_FN void zero_outside(const tile_place &at, const span_place &span, span_values &value) {
    const int inside = span.row < at.rows ? (int)(at.cols - span.col) : 0;
    if (inside >= SPAN)
        return;
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        value[i] = i < inside ? value[i] : 0;
}

#endif
