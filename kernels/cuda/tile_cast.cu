/*
 * Tuned column-wise MX cast, with the row-wise one from the same read on request.
 *
 * A thread block takes a 128x128 tile, which is one tile of blocked scales in either direction.
 * A thread holds an 8x8 patch in registers; a warp is 4 patches down and 8 across, so both
 * maxima take two shuffles. Only scales and column-major codes pass through shared memory.
 */
#include "kernels/cuda/packed.cuh"
#include "kernels/cuda/paths.h"

#ifndef X_BAND
#define X_BAND 8
#endif
#ifndef X_OCC
#define X_OCC 3
#endif
enum { TILE = 128, VECTORS_PER_LINE = TILE / VECTOR_BYTES };

/* Tiles are taken in bands this tall, so that column-major writes meet in the L2 cache. */
enum { BAND_TILES = X_BAND };

struct tile_cast_arguments {
    block_job colwise, rowwise;
    mxc_tensor x;
    bool with_rowwise, column_major;
    unsigned tiles_down, tiles_across;
};

struct scale_tile {
    uint8_t byte[SCALE_TILE_LINES][SCALE_TILE_BLOCKS];
};

/* Where a thread's patch lies. */
struct patch_place {
    int64_t tile_row, tile_col;
    int row, col; /* within the tile */
    bool inside;
};

KERNEL_FN patch_place place_patch(const tile_cast_arguments &arguments) {
    const unsigned band = blockIdx.x / (BAND_TILES * arguments.tiles_across);
    const unsigned in_band = blockIdx.x % (BAND_TILES * arguments.tiles_across);
    const unsigned band_height = smaller(BAND_TILES, arguments.tiles_down - band * BAND_TILES);
    const int warp = (int)threadIdx.x / 32;
    const int lane = (int)threadIdx.x % 32;
    patch_place place;
    place.tile_row = (int64_t)(band * BAND_TILES + in_band % band_height) * TILE;
    place.tile_col = (int64_t)(in_band / band_height) * TILE;
    place.row = (warp / 2 * 4 + lane / 8) * RUN;
    place.col = (warp % 2 * 8 + lane % 8) * RUN;
    place.inside = place.tile_row + place.row < arguments.x.rows &&
                   place.tile_col + place.col < arguments.x.cols;
    return place;
}

template <mxc_format IN, mxc_format CARRIER>
KERNEL_FN void cast_patch_rows(const wide_run<IN> (&patch)[RUN], const block_job &job,
                               const patch_place &place, uint32_t bias, scale_tile &scales) {
    uint8_t *target = (uint8_t *)job.data.data + (place.tile_row + place.row) * job.data.row_stride +
                      (uint64_t)(place.tile_col + place.col) / CODES_PER_BYTE<CARRIER>;
#pragma unroll
    for (int r = 0; r < RUN; r++) {
        uint32_t key = run_key<IN>(patch[r], bias, bias);
        key = larger_key_of_lanes<IN>(larger_key_of_lanes<IN>(key, 1), 2);
        const block_scale scale = carried_mx_scale<CARRIER>(key_amax<IN>(key, bias), job);
        const uint2 codes = encode_wide_run<IN, CARRIER>(patch[r], scale.multiplier, job.data.format);
        if (place.inside)
            store_codes<CARRIER>(target + r * job.data.row_stride, codes);
        if (place.col % MXC_MX_BLOCK == 0)
            scales.byte[place.row + r][place.col / MXC_MX_BLOCK] = (uint8_t)scale.byte;
    }
}

template <mxc_format IN, mxc_format CARRIER>
KERNEL_FN void cast_patch_columns(const wide_run<IN> (&patch)[RUN], const block_job &job,
                                  const patch_place &place, uint32_t bias, scale_tile &scales,
                                  uint2 (&codes)[RUN]) {
    constexpr int PER_WORD = RUN / wide_run<IN>::WORDS;
#pragma unroll
    for (int w = 0; w < wide_run<IN>::WORDS; w++) {
        uint32_t key = bias;
#pragma unroll
        for (int r = 0; r < RUN; r++)
            key = larger_key<IN>(key, key_of<IN>(patch[r].word[w], bias));
        key = larger_key_of_lanes<IN>(larger_key_of_lanes<IN>(key, 8), 16);
#pragma unroll
        for (int half = 0; half < PER_WORD; half++) {
            const int c = w * PER_WORD + half;
            const block_scale scale =
                carried_mx_scale<CARRIER>(key_half_amax<IN>(key, bias, half), job);
            float value[RUN];
#pragma unroll
            for (int r = 0; r < RUN; r++)
                value[r] = run_element<IN>(patch[r], c) * scale.multiplier;
            codes[c] = encode_values<CARRIER>(value, job.data.format);
            if (place.row % MXC_MX_BLOCK == 0)
                scales.byte[place.col + c][place.row / MXC_MX_BLOCK] = (uint8_t)scale.byte;
        }
    }
}

/* Byte `index` of each of four words. */
KERNEL_FN uint32_t gather_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d, int index) {
    const uint32_t pairs = index < 2 ? 0x5140 : 0x7362;
    return __byte_perm(__byte_perm(a, b, pairs), __byte_perm(c, d, pairs),
                       index % 2 ? 0x7632 : 0x5410);
}

template <mxc_format CARRIER>
KERNEL_FN void store_untransposed(const uint2 (&codes)[RUN], const mxc_tensor &data,
                                  const patch_place &place) {
    uint8_t *target = (uint8_t *)data.data + place.tile_col + place.col +
                      (place.tile_row + place.row) / CODES_PER_BYTE<CARRIER> * data.col_stride;
#pragma unroll
    for (int r = 0; r < RUN / CODES_PER_BYTE<CARRIER>; r++) {
        uint32_t word[RUN];
#pragma unroll
        for (int c = 0; c < RUN; c++)
            word[c] = r < 4 ? codes[c].x : codes[c].y;
        if (place.inside)
            *(uint2 *)(target + r * data.col_stride) =
                uint2{gather_bytes(word[0], word[1], word[2], word[3], r % 4),
                      gather_bytes(word[4], word[5], word[6], word[7], r % 4)};
    }
}

/* The XOR spreads a warp's columns, which are eight apart, over all banks. */
KERNEL_FN uint4 *staged_vector(uint4 (&staged)[TILE][VECTORS_PER_LINE], int col, int vector) {
    return &staged[col][vector ^ (col / RUN % VECTORS_PER_LINE)];
}

template <mxc_format CARRIER>
KERNEL_FN void stage_columns(const uint2 (&codes)[RUN], const patch_place &place,
                             uint4 (&staged)[TILE][VECTORS_PER_LINE]) {
    const int offset = place.row / CODES_PER_BYTE<CARRIER>;
#pragma unroll
    for (int c = 0; c < RUN; c++)
        store_codes<CARRIER>((uint8_t *)staged_vector(staged, place.col + c, offset / VECTOR_BYTES) +
                                 offset % VECTOR_BYTES,
                             codes[c]);
}

template <mxc_format CARRIER>
KERNEL_FN void store_staged_columns(uint4 (&staged)[TILE][VECTORS_PER_LINE], const mxc_tensor &data,
                                    const patch_place &place) {
    constexpr int VECTORS = VECTORS_PER_LINE / CODES_PER_BYTE<CARRIER>;
    const int vector = (int)threadIdx.x % VECTORS;
    const int64_t offset = place.tile_row / CODES_PER_BYTE<CARRIER> + vector * VECTOR_BYTES;
#pragma unroll
    for (int pass = 0; pass < TILE * VECTORS / THREADS; pass++) {
        const int col = (pass * THREADS + (int)threadIdx.x) / VECTORS;
        if (place.tile_col + col < data.rows && offset < data.cols)
            *(uint4 *)((uint8_t *)data.data + (place.tile_col + col) * data.row_stride + offset) =
                *staged_vector(staged, col, vector);
    }
}

/* Neighbouring threads write neighbouring bytes, whatever the layout. */
KERNEL_FN void store_scales(const scale_tile &scales, const scale_grid &grid, int64_t first_line,
                            int64_t first_block) {
#pragma unroll
    for (int pass = 0; pass < SCALE_TILE_BYTES / THREADS; pass++) {
        const unsigned i = pass * THREADS + threadIdx.x;
        unsigned line = i / SCALE_TILE_BLOCKS;
        unsigned block = i % SCALE_TILE_BLOCKS;
        if (grid.blocked) {
            line = i / 16 + i / 4 % 4 * 32;
        } else if (grid.tensor.row_stride == 1) {
            line = i % SCALE_TILE_LINES;
            block = i / SCALE_TILE_LINES;
        }
        if (first_line + line < grid.lines && first_block + block < grid.blocks)
            *scale_at(&grid, first_line + line, first_block + block) = scales.byte[line][block];
    }
}

template <mxc_format IN, mxc_format CARRIER>
static __global__ void __launch_bounds__(THREADS, IN == MXC_F32 ? 2 : X_OCC)
    tile_cast(const tile_cast_arguments arguments) {
    __shared__ uint4 staged[TILE][VECTORS_PER_LINE];
    __shared__ scale_tile row_scales;
    __shared__ scale_tile col_scales;

    /* Patches outside the matrix hold zeros, whose scale byte 0 is also the layout's padding. */
    const patch_place place = place_patch(arguments);
    wide_run<IN> patch[RUN];
#pragma unroll
    for (int r = 0; r < RUN; r++)
        patch[r] = load_run<IN>(arguments.x, place.tile_row + place.row + r,
                                place.tile_col + place.col, place.inside);

    const block_job &colwise = arguments.colwise;
    const uint32_t bias = key_bias<IN>(CARRIER != MXC_E2M1 && colwise.mx.skip_nan);
    if (arguments.with_rowwise)
        cast_patch_rows<IN, CARRIER>(patch, arguments.rowwise, place, bias, row_scales);
    uint2 codes[RUN];
    cast_patch_columns<IN, CARRIER>(patch, colwise, place, bias, col_scales, codes);
    if (arguments.column_major)
        stage_columns<CARRIER>(codes, place, staged);
    else
        store_untransposed<CARRIER>(codes, colwise.data, place);
    __syncthreads();

    if (arguments.column_major)
        store_staged_columns<CARRIER>(staged, colwise.data, place);
    store_scales(col_scales, colwise.scales, place.tile_col, place.tile_row / MXC_MX_BLOCK);
    if (arguments.with_rowwise)
        store_scales(row_scales, arguments.rowwise.scales, place.tile_row,
                     place.tile_col / MXC_MX_BLOCK);
}

static bool is_column_major(const block_job *colwise) {
    return rows_are_aligned(&colwise->data, VECTOR_BYTES) && colwise->data.cols % VECTOR_BYTES == 0;
}

bool mxc_tile_cast_fits(const block_job *colwise, const block_job *rowwise) {
    const mxc_tensor x = transposed(&colwise->wide);
    const mxc_tensor untransposed = transposed(&colwise->data);
    if (rowwise && (rowwise->data.format != colwise->data.format ||
                    !rows_are_aligned(&rowwise->data, RUN)))
        return false;
    return !colwise->nvfp4 && has_carrier(colwise->data.format) && x.rows % RUN == 0 &&
           x.cols % RUN == 0 && rows_are_aligned(&x, VECTOR_BYTES) &&
           (is_column_major(colwise) || rows_are_aligned(&untransposed, RUN));
}

mxc_status mxc_launch_tile_cast(const block_job *colwise, const block_job *rowwise, void *stream) {
    const mxc_tensor x = transposed(&colwise->wide);
    const int64_t down = divide_up(x.rows, TILE);
    const int64_t across = divide_up(x.cols, TILE);
    const tile_cast_arguments arguments = {*colwise,
                                           rowwise ? *rowwise : block_job{},
                                           x,
                                           rowwise != nullptr,
                                           is_column_major(colwise),
                                           (unsigned)down,
                                           (unsigned)across};
    return launch(INSTANCE_FOR_CAST(*colwise, tile_cast), down * across, THREADS, arguments, stream);
}
