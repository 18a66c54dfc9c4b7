/* The tiled cast of a wide tensor as it is. */
#include "kernels/cast/tile_cast.cuh"

struct tensor_source : simple_source {
    static constexpr bool IS_TENSOR = true;
    staged x;

    __device__ void load(const tile_place &at) const {
        load_tile(x, at);
    }

    __device__ auto reader(const tiling &tiles, const tile_place &at, bool is_turned) const {
        return [&, is_turned, spans = spans_of(x, tiles, at)](const span_place &span,
                                                              span_values &value) {
            read_values(spans, span, x.across != is_turned, value);
            prefetch_next(spans, tiles, at, span);
        };
    }
};

mxc_status mxc_launch_cast(const mxc_tensor *x, const cast_output *rowwise,
                           const cast_output *colwise, const group_plan *groups, void *stream) {
    if (x->rows == 0 || x->cols == 0)
        return MXC_OK;
    tile_cast_arguments<tensor_source> arguments = {tiles_for(*x, *rowwise, colwise != nullptr)};
    arguments.tiles.groups = groups ? *groups : group_plan{};
    arguments.source.x = stage_or_stream(arguments.tiles, *x, !colwise && can_stream(*x, x->cols));
    return launch_tile_cast(arguments, x->format, *rowwise, colwise, stream);
}

bool mxc_row_fits_a_tile(int64_t cols, int input_bytes) {
    enum { SPARE_BYTES = 4096 };
    if (cols > LONGEST_WHOLE_ROW)
        return false;
    const tiling tiles = row_tiles(1, cols, 1);
    const unsigned bytes = padded(tiles.down.tile * tiles.across.tile * (input_bytes + 1));
    return fits_in_shared_memory(bytes + SPARE_BYTES);
}
