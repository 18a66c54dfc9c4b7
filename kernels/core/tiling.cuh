/*
 * How a kernel cuts a matrix into tiles, one for each thread block, and where a tile of each tensor
 * lies in shared memory. A thread works on spans: 32 neighbours in a row of the tile. A tensor
 * whose spans are all whole and aligned is streamed instead: threads use it where it is.
 */
#ifndef KERNELS_CORE_TILING_CUH
#define KERNELS_CORE_TILING_CUH

#include <algorithm>

#include "kernels/core/group_tiles.cuh"

enum {
    SPAN = 32,
    SQUARE = 128, /* the side of the only tile that can be read or written across its lines */
    FEWEST_THREADS = 128,
    MOST_THREADS = 1024,
    STAGED_ROUNDS = 2,   /* of spans that a thread has in a tile */
    STREAMED_ROUNDS = 4, /* where they take no shared memory */
    MOST_ROUNDS = 2 * STREAMED_ROUNDS,
    SKEW_SHIFT = 12
};

/* Padding that keeps spans in different banks: along lines, and by the skew also across them. */
KERNEL_HOST_FN constexpr unsigned padded(unsigned offset, unsigned skew_shift = SKEW_SHIFT) {
    return offset + ((offset >> 7) + (offset >> skew_shift)) * VECTOR_BYTES;
}

/* A thread block as `height` rows of `width` threads. */
struct thread_grid {
    unsigned width, height, reciprocal;
};

static inline thread_grid arrange(unsigned threads, unsigned width) {
    return {width, threads / width, (unsigned)divide_up(1 << 20, width)};
}

KERNEL_FN unsigned row_in(const thread_grid &grid) {
    return threadIdx.x * grid.reciprocal >> 20;
}

KERNEL_FN unsigned col_in(const thread_grid &grid) {
    return threadIdx.x - row_in(grid) * grid.width;
}

/* One side of the matrix, as whole tiles and a rest. */
struct tiled_side {
    int64_t length, covered; /* the second includes the padding of blocked scales */
    unsigned tile, whole_tiles, rest;
};

KERNEL_FN unsigned length_in(const tiled_side &side, unsigned index) {
    if (index == side.whole_tiles)
        return side.rest;
    return index < side.whole_tiles ? side.tile : 0;
}

struct tiling {
    tiled_side down, across;
    unsigned threads, rounds, shared_bytes;
    thread_grid spans;
    bool is_square, pools_rows;
    group_plan groups;
    divider band, tiles_across; /* tiles are taken down a band, and then across it */
    unsigned tiles_down;
};

static inline unsigned take_shared(tiling &tiles, unsigned bytes) {
    const unsigned start = tiles.shared_bytes;
    tiles.shared_bytes += (unsigned)divide_up(bytes, VECTOR_BYTES) * VECTOR_BYTES;
    return start;
}

/* Shared memory starts with room for the tile's group. */
static inline tiling new_tiling(int64_t rows, int64_t cols, unsigned height, unsigned width,
                                unsigned threads) {
    const auto side = [](int64_t length, unsigned tile) {
        return tiled_side{length, length, tile, (unsigned)(length / tile),
                          (unsigned)(length % tile)};
    };
    return {side(rows, height),
            side(cols, width),
            threads,
            height * width / SPAN / threads,
            VECTOR_BYTES,
            arrange(threads, width / SPAN)};
}

static inline tiling square_tiles(int64_t rows, int64_t cols, unsigned threads = THREADS) {
    tiling tiles = new_tiling(rows, cols, SQUARE, SQUARE, threads);
    tiles.is_square = true;
    return tiles;
}

/* Each thread takes a few spans, unless the matrix is then too small to fill the GPU. */
static inline tiling tiles_of_width(int64_t rows, int64_t cols, unsigned width, unsigned rounds,
                                    unsigned height = 1) {
    enum { ENOUGH_TILES = 2048 };
    while (height * width < FEWEST_THREADS * SPAN)
        height *= 2;
    const unsigned threads = height * width / SPAN;
    for (; rounds > 1 && rows * cols > (int64_t)height * width * ENOUGH_TILES; rounds /= 2)
        height *= 2;
    return new_tiling(rows, cols, height, width, threads);
}

/*
 * Plain scales fill whole sectors in wide tiles, and blocked ones share sectors in taller tiles.
 * Tiles are also narrower where wide ones would be much wasted.
 */
static inline tiling flat_tiles(int64_t rows, int64_t cols, unsigned rounds = STAGED_ROUNDS,
                                mxc_scale_layout layout = MXC_PLAIN) {
    unsigned width = layout == MXC_PLAIN ? 1024 : 512;
    while (width > SQUARE && divide_up(cols, width) * width > cols + cols / 16)
        width /= 2;
    return tiles_of_width(rows, cols, width, rounds);
}

enum { MOST_ROW_THREADS = 768, LONGEST_WHOLE_ROW = MOST_ROW_THREADS * SPAN };

/* Tiles of whole rows. A row's threads are whole warps, or a power of two of lanes. */
static inline tiling row_tiles(int64_t rows, int64_t cols, unsigned rounds) {
    unsigned width = SQUARE;
    while (width < cols)
        width += std::min(width, 32U * SPAN);
    if (rounds == STREAMED_ROUNDS)
        rounds = MOST_ROUNDS;
    else if (width > LONGEST_WHOLE_ROW / 3)
        rounds = 1;
    tiling tiles = tiles_of_width(rows, cols, width, rounds);
    tiles.pools_rows = true;
    return tiles;
}

/* A tensor, and its tile in shared memory. The tile has its lines in the order of memory. */
struct staged {
    char *data;
    int64_t row_step, pair_step;  /* in bytes: to the next row, and over two columns */
    int64_t line_step, unit_step; /* in the order of the tile */
    mxc_format format;
    unsigned unit_shift;     /* log2 of the bytes of a unit */
    unsigned units_per_pair; /* of columns: 1 for 4-bit codes, and usually 2 */
    bool across;             /* the lines are columns */
    bool contiguous, is_streamed;
    unsigned lines, pitch, start, skew_shift;
    thread_grid vectors;
    /* Between the vectors that one thread moves. */
    unsigned shared_step;
    int64_t global_step;
    int64_t round_step; /* between a thread's spans */
};

KERNEL_FN unsigned offset_in(const staged &t, unsigned byte) {
    return t.start + padded(byte, t.skew_shift);
}

/* The last two are for a tensor with fewer rows or more columns than the matrix. */
static inline staged stage(tiling &tiles, const mxc_tensor &t, unsigned height = 0,
                           unsigned units_per_pair = 2) {
    const int unit = mxc_unit_bytes(t.format);
    const int64_t col_step = t.cols > 1 ? t.col_stride * unit : unit;
    staged s = {(char *)t.data, t.rows > 1 ? t.row_stride * unit : 0};
    s.format = t.format;
    s.unit_shift = (unsigned)__builtin_ctz(unit);
    s.units_per_pair = t.format == MXC_E2M1 ? 1 : units_per_pair;
    s.pair_step = col_step * s.units_per_pair;
    s.across = tiles.is_square && rows_interleave(&t);
    s.line_step = s.across ? col_step : s.row_step;
    s.unit_step = s.across ? s.row_step : col_step;
    s.contiguous = s.unit_step == unit;

    const unsigned rows = height ? height : tiles.down.tile;
    const unsigned units = tiles.across.tile * s.units_per_pair / 2;
    const unsigned bytes_at_once = tiles.threads * VECTOR_BYTES;
    s.lines = s.across ? units : rows;
    s.pitch = (s.across ? rows : units) * unit;
    s.skew_shift = bytes_at_once % (1 << SKEW_SHIFT) ? 31 : SKEW_SHIFT;
    s.start = take_shared(tiles, padded(s.lines * s.pitch, s.skew_shift) + VECTOR_BYTES);
    s.vectors = arrange(tiles.threads, std::min(tiles.threads, s.pitch / VECTOR_BYTES));
    s.shared_step = padded(bytes_at_once, s.skew_shift);
    s.global_step = s.vectors.height * s.line_step;
    s.round_step = height ? 0
                          : padded((tiles.threads * SPAN / 2 * s.units_per_pair) << s.unit_shift,
                                   s.skew_shift);
    return s;
}

/* `cols` are the matrix's. Spans of fp32 lie too far apart for a warp's loads. */
static inline bool can_stream(const mxc_tensor &t, int64_t cols) {
    return t.format != MXC_F32 && cols % SPAN == 0 && rows_are_aligned(&t, VECTOR_BYTES);
}

static inline unsigned rounds_for(bool streams_all, unsigned otherwise = STAGED_ROUNDS) {
    return streams_all ? +STREAMED_ROUNDS : otherwise;
}

static inline staged stage_or_stream(tiling &tiles, const mxc_tensor &t, bool streams,
                                     unsigned units_per_pair = 2) {
    tiling unused = tiles;
    staged s = stage(streams ? unused : tiles, t, 0, units_per_pair);
    s.is_streamed = streams;
    s.across &= !streams;
    s.round_step = streams ? tiles.spans.height * s.row_step : s.round_step;
    return s;
}

static inline bool fits_in_shared_memory(unsigned bytes) {
    enum { ON_ANY_GPU = 48 << 10 };
    return bytes <= ON_ANY_GPU || bytes <= (unsigned)device_shared_bytes();
}

/* Whether a square tile of each format does. If not, flat tiles give the same results, slowly. */
static inline bool squares_fit(std::initializer_list<mxc_format> formats) {
    enum { SPARE_BYTES = 2048 };
    unsigned bytes = SPARE_BYTES;
    for (const mxc_format format : formats)
        bytes += padded(SQUARE * SQUARE * mxc_unit_bytes(format));
    return fits_in_shared_memory(bytes);
}

/* `tiles` is part of `arguments`. A band of 0 has all the rows. */
template <typename Arguments>
static mxc_status launch_tiles(void (*kernel)(Arguments), const Arguments &arguments, tiling &tiles,
                               int64_t band, void *stream) {
    const int64_t across = divide_up(tiles.across.covered, tiles.across.tile);
    const int64_t down = has_groups(&tiles.groups)
                             ? most_row_tiles(tiles.groups, (int)tiles.down.tile)
                             : divide_up(tiles.down.covered, tiles.down.tile);
    if (down == 0 || across == 0)
        return MXC_OK;
    if (down > INT32_MAX || across > INT32_MAX)
        return MXC_BAD_SHAPE;
    if (!fits_in_shared_memory(tiles.shared_bytes))
        return MXC_UNSUPPORTED;
    band = band && band < down ? band : down;
    tiles.band = new_divider(band);
    tiles.tiles_across = new_divider(across);
    tiles.tiles_down = (unsigned)down;
    return launch(kernel, divide_up(down, band) * band * across, tiles.threads, arguments, stream,
                  {tiles.shared_bytes, 1, true});
}

KERNEL_FN char *shared_at(unsigned offset) {
    extern __shared__ uint4 tile_memory[];
    return (char *)tile_memory + offset;
}

struct tile_place {
    int64_t row, col;
    unsigned rows, cols; /* those inside the matrix, or inside the group */
    int64_t scale_row;
    unsigned group;
    bool has_last_row, exists;
};

/* One warp looks for the tile's group. */
KERNEL_FN tile_place place_in_group(const tiling &tiles, unsigned down) {
    auto *found = (unsigned *)shared_at(0);
    wait_for_earlier_kernels();
    if (threadIdx.x < 32) {
        const group g = group_of_tile(tiles.groups, __ffs((int)tiles.down.tile) - 1, down);
        const unsigned first = is_group(&tiles.groups, g) ? down * tiles.down.tile : 0;
        if (threadIdx.x == 0)
            *(uint4 *)found = {(unsigned)g.first_row + first, (unsigned)g.rows - first,
                               (unsigned)g.first_scale_row + first, (unsigned)g.index};
    }
    __syncthreads();
    const uint4 own = *(const uint4 *)found;
    return {own.x, 0,     min(own.y, tiles.down.tile), 0,
            own.z, own.w, own.y <= tiles.down.tile,    own.y > 0};
}

KERNEL_FN tile_place place_tile(const tiling &tiles) {
    const unsigned column = quotient(blockIdx.x, tiles.band);
    const unsigned band = quotient(column, tiles.tiles_across);
    const unsigned down = (band - column) * tiles.band.divisor + blockIdx.x;
    const unsigned across = column - band * tiles.tiles_across.divisor;
    const int64_t row = (int64_t)((uint64_t)down * tiles.down.tile);
    tile_place at = {row,
                     0,
                     length_in(tiles.down, down),
                     0,
                     row,
                     0,
                     down == tiles.down.whole_tiles - !tiles.down.rest,
                     down < tiles.tiles_down};
    if (has_groups(&tiles.groups))
        at = place_in_group(tiles, down);
    at.col = (int64_t)((uint64_t)across * tiles.across.tile);
    at.cols = length_in(tiles.across, across);
    return at;
}

/* The same square tile, in the matrix's transpose. */
KERNEL_FN tile_place turned(const tile_place &at) {
    return {at.col, at.row, at.cols, at.rows, at.col, 0, at.cols > 0, true};
}

#endif
