/* Rearranges bytes: between plain scales and a blocked layout, or from any strides to any others.
 */
#include "kernels/core/spans.cuh"
#include "kernels/layout/job.h"

struct reorder_arguments {
    tiling tiles;
    staged plain, other;
    int64_t other_cols;
};

/* In a blocked layout the tile's rows are bands of the layout's own tiles. */
template <mxc_scale_layout LAYOUT>
KERNEL_FN tile_place in_bands(const reorder_arguments &arguments, const tile_place &at) {
    const int band = tile_rows(LAYOUT);
    tile_place bands = at;
    bands.row = at.row / band;
    bands.col = at.col * band;
    bands.rows = (at.rows + band - 1) / band;
    bands.cols = count_within(at.col, SQUARE, arguments.other_cols) * band;
    return bands;
}

/* In this layout a row's spans share their banks, so each takes its runs in another order. */
template <mxc_scale_layout LAYOUT>
KERNEL_FN unsigned run_order(const span_place &span) {
    return LAYOUT == MXC_BLOCKED_CDNA4 ? span.col / SPAN : 0;
}

/* Run i becomes run i ^ order. */
KERNEL_FN void exchange_runs(packed_span<8> &bytes, unsigned order) {
#pragma unroll
    for (unsigned bit = 1; bit < SPAN / RUN; bit *= 2) {
        const packed_span<8> before = bytes;
#pragma unroll
        for (unsigned i = 0; i < SPAN / 4; i++)
            bytes.word[i] = order & bit ? before.word[i ^ 2 * bit] : before.word[i];
    }
}

/* Calls `visit` with the place of each part of a span that the layout keeps together. */
template <mxc_scale_layout LAYOUT, typename Visit>
KERNEL_FN void visit_parts(const staged &t, const span_place &span, Visit visit) {
    typedef std::conditional_t<LAYOUT == MXC_BLOCKED_CDNA4, uint8_t, uint32_t> part;
    const scale_grid tile = {{}, LAYOUT, SQUARE, SQUARE};
    char *first = shared_at(
        t.start + padded((unsigned)(row_offset(&tile, span.row) + block_offset(&tile, span.col))));
#pragma unroll
    for (unsigned i = 0; i < SPAN; i += sizeof(part)) {
        char *run =
            first +
            padded((unsigned)block_offset(&tile, (i / RUN ^ run_order<LAYOUT>(span)) * RUN));
        visit(i, *(part *)(run + padded((unsigned)block_offset(&tile, i % RUN))));
    }
}

template <mxc_scale_layout LAYOUT, bool FROM_PLAIN>
static __global__ void __launch_bounds__(THREADS)
    reorder(const __grid_constant__ reorder_arguments arguments) {
    const staged &plain = arguments.plain;
    const staged &other = arguments.other;
    const tile_place at = place_tile(arguments.tiles);
    const tile_place bands = in_bands<LAYOUT>(arguments, at);
    load_tile(FROM_PLAIN ? plain : other, FROM_PLAIN ? at : bands);
    const own_spans plain_spans = spans_of(plain, arguments.tiles, at);
    tile_place with_padding = at;
    with_padding.rows = with_padding.cols = SQUARE;
    finish_loads();
    for_each_span(arguments.tiles, with_padding, [&](const span_place &span) {
        packed_span<8> bytes =
            FROM_PLAIN ? read_span<8>(plain_spans, span, plain.across) : packed_span<8>{};
        if (LAYOUT == MXC_PLAIN)
            return write_span(spans_of(other, arguments.tiles, at), span, other.across, bytes);
        exchange_runs(bytes, run_order<LAYOUT>(span));
        visit_parts<LAYOUT>(other, span, [&](unsigned i, auto &part) {
            if (FROM_PLAIN)
                part = bytes.word[i / 4] >> 8 * (i % 4);
            else
                bytes.word[i / 4] += (uint32_t)part << 8 * (i % 4);
        });
        exchange_runs(bytes, run_order<LAYOUT>(span));
        if (!FROM_PLAIN)
            write_span(plain_spans, span, plain.across, bytes);
    });

    store_tile(FROM_PLAIN ? other : plain, FROM_PLAIN ? bands : at);
}

static mxc_tensor as_bytes(mxc_tensor t) {
    t.format = MXC_U8;
    return t;
}

mxc_status mxc_launch_byte_copy(const mxc_tensor *from, const mxc_tensor *to, void *stream) {
    reorder_arguments arguments = {square_tiles(from->rows, from->cols)};
    arguments.plain = stage(arguments.tiles, as_bytes(*from));
    arguments.other = stage(arguments.tiles, as_bytes(*to));
    arguments.other_cols = to->cols;
    return launch_tiles(reorder<MXC_PLAIN, true>, arguments, arguments.tiles, 1, stream);
}

template <bool FROM_PLAIN>
static mxc_status launch_reorder(mxc_scale_layout layout, const mxc_tensor *plain,
                                 const mxc_tensor *blocked, void *stream) {
    static void (*const instances[])(reorder_arguments) = {reorder<MXC_BLOCKED, FROM_PLAIN>,
                                                           reorder<MXC_BLOCKED_8X4, FROM_PLAIN>,
                                                           reorder<MXC_BLOCKED_CDNA4, FROM_PLAIN>};
    swizzle_job job;
    const mxc_status status = mxc_plan_swizzle(&job, layout, plain, blocked);
    if (status != MXC_OK)
        return status;
    reorder_arguments arguments = {square_tiles(plain->rows, plain->cols)};
    tiling &tiles = arguments.tiles;
    arguments.other_cols = job.blocked.blocks;
    arguments.plain = stage(tiles, as_bytes(*plain));

    const int band = tile_rows(layout);
    const int64_t band_bytes = band * job.blocked.blocks;
    tiling bands = new_tiling(0, 0, SQUARE / band, SQUARE * band, tiles.threads);
    bands.shared_bytes = tiles.shared_bytes;
    arguments.other = stage(bands, mxc_tensor{blocked->data, MXC_U8, job.blocked.rows / band,
                                              band_bytes, band_bytes, 1});
    tiles.shared_bytes = bands.shared_bytes;
    return launch_tiles(instances[layout - MXC_BLOCKED], arguments, tiles, 1, stream);
}

mxc_status mxc_cuda_swizzle(mxc_scale_layout layout, const mxc_tensor *plain,
                            const mxc_tensor *blocked, void *stream) {
    return launch_reorder<true>(layout, plain, blocked, stream);
}

mxc_status mxc_cuda_unswizzle(mxc_scale_layout layout, const mxc_tensor *blocked,
                              const mxc_tensor *plain, void *stream) {
    return launch_reorder<false>(layout, plain, blocked, stream);
}
