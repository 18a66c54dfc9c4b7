/* An operand times its scales, as bf16. Lines that bf16 cannot hold exactly are marked instead. */
#include "kernels/gemm/halves.cuh"
#include "kernels/gemm/paths.h"

/* A warp takes 32 runs from each of ROWS rows. */
enum { ROWS = 4, WARPS = THREADS / 32, WARP_COLS = 32 * RUN };

struct widen_arguments {
    scaled_matrix from;
    int64_t k;
    mxc_tensor wide;
    uint8_t *spoiled;
    uint32_t *any_spoiled;
    bool packed_runs; /* the codes of a run can be loaded at once, and decoded through f16 */
};

/* Exact values need no rounding, and NaN stays NaN. */
KERNEL_FN uint32_t upper_halves(float low, float high) {
    return __byte_perm(bits_of(low), bits_of(high), 0x7632);
}

/* Under these scales, every element of every format is a normal bf16 value. */
KERNEL_FN bool is_safe_scale(float scale) {
    return scale >= 0x1p-109F && scale <= 0x1p111F;
}

KERNEL_FN uint4 widen_with_care(const widen_arguments &arguments, int64_t row, int64_t col) {
    uint32_t words[RUN / 2] = {};
    const float scale = scale_of(&arguments.from, row, col);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const float element = col + i < arguments.k ? element_of(&arguments.from, row, col + i) : 0;
        const float value = element * scale;
        words[i / 2] |= bits_of(value) >> 16 << 16 * (i % 2);
        const bool lost =
            (fabsf(value) < 0x1p-126F && element != 0) || (isinf(value) && !isinf(element));
        /* Under an alpha of zero cuBLAS reads no operand, and so would lose a NaN. */
        if (arguments.from.scaling == MXC_MX ? lost : arguments.spoiled && !isfinite(value)) {
            arguments.spoiled[row] = 1;
            *arguments.any_spoiled = 1;
        }
    }
    return uint4{words[0], words[1], words[2], words[3]};
}

template <typename Scale>
KERNEL_FN uint4 widen_run(mxc_format format, uint2 codes, Scale scale_for) {
    const half_run run = decode_halves(format, codes);
    uint32_t words[RUN / 2];
#pragma unroll
    for (int i = 0; i < RUN / 2; i++)
        words[i] = upper_halves(word_element<MXC_F16>(run.pair[i], 0) * scale_for(2 * i),
                                word_element<MXC_F16>(run.pair[i], 1) * scale_for(2 * i + 1));
    return uint4{words[0], words[1], words[2], words[3]};
}

/* Returns the set of rows that it has left for widen_with_care. */
KERNEL_FN unsigned widen_packed(const widen_arguments &arguments, int64_t row, int64_t col,
                                uint4 *target) {
    const scaled_matrix &from = arguments.from;
    const bool fp4 = from.data.format == MXC_E2M1;
    const uint8_t *source = byte_at(&from.data, row, fp4 ? col / 2 : col);
    const uint8_t *scale = tuned_scale_at(&from.scales, row, col >> from.block_shift);
    uint2 codes[ROWS];
    uint32_t bytes[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++, source += from.data.row_stride) {
        codes[r] = fp4 ? uint2{__ldg((const uint32_t *)source), 0} : __ldg((const uint2 *)source);
        bytes[r] = __ldg(scale + r * scale_row_step(&from.scales));
    }
    unsigned left = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const float factor =
            from.scaling == MXC_MX ? decode_e8m0(bytes[r]) : decode_ue4m3(bytes[r]);
        target[r * (arguments.wide.cols / RUN)] =
            widen_run(from.data.format, codes[r], [&](int) { return factor; });
        left |= (unsigned)!is_safe_scale(factor) << r;
    }
    return left;
}

static __global__ void __launch_bounds__(THREADS, 6) widen(const widen_arguments arguments) {
    const mxc_tensor &wide = arguments.wide;
    const unsigned across = (unsigned)divide_up(wide.cols, WARP_COLS);
    const unsigned warp = blockIdx.x * WARPS + threadIdx.x / 32;
    const int64_t row = (int64_t)(warp / across) * ROWS;
    const int64_t col = (int64_t)(warp % across) * WARP_COLS + threadIdx.x % 32 * RUN;
    if (col >= wide.cols || row >= wide.rows)
        return;
    uint4 *target = (uint4 *)((uint16_t *)wide.data + row * wide.cols + col);
    unsigned left = (1U << count_within(row, ROWS, wide.rows)) - 1;
    if (arguments.packed_runs && row + ROWS <= wide.rows && col + RUN <= arguments.k)
        left = widen_packed(arguments, row, col, target);
#pragma unroll 1
    for (int r = 0; left >> r; r++)
        if (left >> r & 1)
            target[r * (wide.cols / RUN)] = widen_with_care(arguments, row + r, col);
}

/* A thread takes 8 lines, which are neighbours in memory, for DOWN of the k in one block. */
enum { DOWN = 8 };

static __global__ void __launch_bounds__(THREADS) widen_down(const widen_arguments arguments) {
    const scaled_matrix &from = arguments.from;
    const int64_t across = from.data.rows / RUN;
    const int64_t line = thread_index() % across * RUN;
    const int64_t k = thread_index() / across * DOWN;
    if (k >= arguments.k)
        return;
    const uint2 bytes = __ldg((const uint2 *)tuned_scale_at(&from.scales, line, k / MXC_MX_BLOCK));
    uint2 codes[DOWN];
#pragma unroll
    for (int i = 0; i < DOWN; i++)
        codes[i] = __ldg((const uint2 *)byte_at(&from.data, line, k + i));
    float scales[RUN];
#pragma unroll
    for (int j = 0; j < RUN; j++) {
        scales[j] = decode_e8m0((j < 4 ? bytes.x : bytes.y) >> 8 * (j % 4) & 0xFF);
        /* Only for the marks that it leaves. */
        if (!is_safe_scale(scales[j]))
            widen_with_care(arguments, line + j, k);
    }
#pragma unroll
    for (int i = 0; i < DOWN; i++)
        *(uint4 *)((uint16_t *)arguments.wide.data + (k + i) * from.data.rows + line) =
            widen_run(MXC_E4M3, codes[i], [&](int j) { return scales[j]; });
}

bool mxc_widens_down_columns(const scaled_matrix *from) {
    const mxc_tensor codes = transposed(&from->data);
    const mxc_tensor scales = transposed(&from->scales.tensor);
    return codes.format == MXC_E4M3 && from->scaling == MXC_MX &&
           from->scales.layout == MXC_PLAIN && codes.rows % DOWN == 0 && codes.cols % RUN == 0 &&
           rows_are_aligned(&codes, RUN) && rows_are_aligned(&scales, RUN);
}

mxc_status mxc_clear_spoiled_rows(const spoiled_rows *spoiled, void *stream) {
    return cudaMemsetAsync(spoiled->any, 0, spoiled->bytes, (cudaStream_t)stream) == cudaSuccess
               ? MXC_OK
               : MXC_LAUNCH_FAILED;
}

mxc_status mxc_launch_widen(const scaled_matrix *from, int64_t k, const mxc_tensor *wide,
                            uint8_t *spoiled,      /* NOLINT(readability-non-const-parameter) */
                            uint32_t *any_spoiled, /* NOLINT(readability-non-const-parameter) */
                            void *stream) {
    const bool packed_runs =
        decodes_to_halves(from->data.format) && from->scaling != MXC_UNSCALED &&
        has_tuned_layout(&from->scales) &&
        rows_are_aligned(&from->data, from->data.format == MXC_E2M1 ? RUN / 2 : RUN);
    const widen_arguments arguments = {*from, k, *wide, spoiled, any_spoiled, packed_runs};
    if (wide->col_stride != 1)
        return launch(widen_down, divide_up(wide->rows / RUN * (k / DOWN), THREADS), THREADS,
                      arguments, stream);
    const int64_t warps = divide_up(wide->rows, ROWS) * divide_up(wide->cols, WARP_COLS);
    if (warps > INT32_MAX)
        return MXC_BAD_SHAPE;
    return launch(widen, divide_up(warps, WARPS), THREADS, arguments, stream);
}
