/* The largest magnitudes of a tensor, of its groups or of its rows; and NVFP4's alpha. */
#include "kernels/cast/tile_output.cuh"

struct amax_arguments {
    tiling tiles;
    staged x;
    team members; /* the threads of a row, or all */
    bool by_rows;
    uint32_t limit;
    scaled_matrix maxima;
};

static __global__ void __launch_bounds__(THREADS)
    tile_amax(const __grid_constant__ amax_arguments arguments) {
    const scaled_matrix &maxima = arguments.maxima;
    const tile_place at = place_tile(arguments.tiles);
    if (!at.exists)
        return;
    load_tile(arguments.x, at);
    const own_spans x = spans_of(arguments.x, arguments.tiles, at);
    finish_loads();
    uint32_t amax = 0;
    for_each_span(arguments.tiles, at, [&](const span_place &span) {
        span_values value;
        read_values(x, span, arguments.x.across, value);
        amax = larger(amax, span_maximum(value, half_maxima(value), arguments.limit));
        if (!arguments.by_rows && (span.round + 1) * arguments.tiles.spans.height < at.rows)
            return;
        amax = pool_maxima(arguments.members, amax);
        /* Magnitudes order as their bits do. */
        if (amax && col_in(arguments.members.threads) == 0)
            atomicMax((uint32_t *)fp32_scale_at(
                          &maxima, at.group + ((at.row + span.row) >> maxima.row_shift),
                          (at.col + span.col) >> maxima.block_shift),
                      amax);
        amax = 0;
    });
}

static __global__ void __launch_bounds__(THREADS) clear_maxima(const scaled_matrix maxima) {
    wait_for_earlier_kernels();
    if (thread_index() < maxima.scales.rows * maxima.scales.blocks)
        *fp32_scale_at(&maxima, thread_index() % maxima.scales.rows,
                       thread_index() / maxima.scales.rows) = 0;
}

mxc_status mxc_launch_amax(const mxc_tensor *x, uint32_t limit, const scaled_matrix *maxima,
                           const group_plan *groups, void *stream) {
    const mxc_status status =
        launch(clear_maxima, divide_up(maxima->scales.rows * maxima->scales.blocks, THREADS),
               THREADS, *maxima, stream, {0, 1, true});
    if (status != MXC_OK)
        return status;
    const bool by_rows = maxima->scaling != MXC_SCALAR;
    /* Order does not matter to one maximum, so it takes the order that memory has. */
    const mxc_tensor view = !groups && !by_rows && rows_interleave(x) ? transposed(x) : *x;
    const bool streams = can_stream(view, view.cols);
    amax_arguments arguments = {flat_tiles(view.rows, view.cols, rounds_for(streams))};
    tiling &tiles = arguments.tiles;
    if (rows_interleave(&view) && squares_fit({view.format}))
        tiles = square_tiles(view.rows, view.cols);
    tiles.groups = groups ? *groups : group_plan{};
    arguments.x = stage_or_stream(tiles, view, streams);
    const unsigned row_threads = maxima->scaling == MXC_OUTER ? tiles.spans.width : +SQUARE_SPANS;
    arguments.members = new_team(tiles, by_rows ? row_threads : tiles.threads);
    arguments.by_rows = by_rows;
    arguments.limit = limit;
    arguments.maxima = *maxima;
    return launch_tiles(tile_amax, arguments, tiles, 1, stream);
}

struct alpha_arguments {
    const float *a_amax, *b_amax;
    float *alpha;
};

/* It lets no kernel start early, since cuBLASLt would then read alpha too soon (NVIDIA's
 * CUB-10409). */
static __global__ void find_alpha(const alpha_arguments arguments) {
    *arguments.alpha = nvfp4_alpha(*arguments.a_amax, *arguments.b_amax);
}

mxc_status mxc_cuda_nvfp4_alpha(const float *a_amax, const float *b_amax, float *alpha,
                                void *stream) {
    if (!a_amax || !b_amax || !alpha)
        return MXC_BAD_ARGUMENT;
    return launch(find_alpha, 1, 1, alpha_arguments{a_amax, b_amax, alpha}, stream);
}
