/*
 * Up to 16 rows of a by any number of rows of b, reading b once, packed.
 *
 * A thread block takes 64 rows of b, and its four warps each take 32 of every 128 k. They multiply
 * that MX block as f16 on the tensor cores, and scale its sum in fp32, so no scale is out of range.
 */
#include "kernels/cast/halves.cuh"
#include "kernels/gemm/paths.h"

enum {
    TEAM = 128,
    A_ROWS = 16,
    B_ROWS = 64,
    LINES = B_ROWS + A_ROWS, /* b's come first */
    STAGE_K = 128,
    STAGES = 4,
    CHUNKS = STAGE_K / VECTOR_BYTES,
    LINES_PER_COPY = TEAM / CHUNKS,
    TILES = B_ROWS / 16
};

/* Older GPUs get empty kernels, which mxc_few_rows_fits never chooses. */
#if __CUDA_ARCH__ >= 800
struct pipeline {
    uint4 codes[STAGES][LINES][CHUNKS];
    float scales[2][STAGE_K / MXC_NVFP4_BLOCK][LINES + 8];
};

/* Spreads the same chunk of eight lines over all banks. */
KERNEL_FN unsigned swizzled(unsigned line, unsigned chunk) {
    return chunk ^ ((line & 3) << 1 | (line >> 2 & 1));
}

/* Lines past the last repeat it; their results are never stored. */
KERNEL_FN int64_t line_within(const scaled_matrix &m, int64_t line) {
    return line < m.data.rows ? line : m.data.rows - 1;
}

/* A thread copies one 16-byte chunk of every sixteenth line, in each stage. */
template <int COPIES>
struct code_stream {
    const uint8_t *source[COPIES];
    int bytes_left, stage_bytes;
};

template <int COPIES>
KERNEL_FN void open_codes(code_stream<COPIES> &s, const scaled_matrix &from, mxc_format format,
                          int64_t first_line) {
    const int offset = (int)(threadIdx.x % CHUNKS * VECTOR_BYTES);
    s.stage_bytes = format == MXC_E2M1 ? STAGE_K / 2 : STAGE_K;
    s.bytes_left = offset < s.stage_bytes ? (int)from.data.cols - offset : 0;
#pragma unroll
    for (int i = 0; i < COPIES; i++)
        s.source[i] = byte_at(
            &from.data, line_within(from, first_line + i * LINES_PER_COPY + threadIdx.x / CHUNKS),
            offset);
}

/* What lies past a line's end is not read, and becomes zero. */
template <int COPIES>
KERNEL_FN void copy_codes(code_stream<COPIES> &s, uint4 (*target)[CHUNKS]) {
    const unsigned line = threadIdx.x / CHUNKS;
    const unsigned address = shared_address(&target[line][swizzled(line, threadIdx.x % CHUNKS)]);
    const int bytes = max(min(s.bytes_left, (int)VECTOR_BYTES), 0);
#pragma unroll
    for (int i = 0; i < COPIES; i++) {
        asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(
                         address + i * TEAM * VECTOR_BYTES),
                     "l"(s.source[i]), "r"(bytes)
                     : "memory");
        s.source[i] += s.stage_bytes;
    }
    s.bytes_left -= s.stage_bytes;
}

/* Scales pass through registers, since they can have any strides. */
template <int BLOCK>
struct scale_stream {
    static constexpr int PER_STAGE = STAGE_K / BLOCK;
    static constexpr int LINES_PER_SLOT = TEAM / PER_STAGE;
    static constexpr int SLOTS = B_ROWS / LINES_PER_SLOT + 1; /* the last is for a */
    const uint8_t *source[SLOTS];
    uint32_t bytes[SLOTS];
    int64_t a_step, b_step;
    int k_left;
};

KERNEL_FN int64_t block_step(const scale_grid &grid) {
    return grid.layout == MXC_BLOCKED ? SCALE_TILE_BYTES / SCALE_TILE_BLOCKS
                                      : grid.tensor.col_stride;
}

template <int BLOCK>
KERNEL_FN void open_scales(scale_stream<BLOCK> &s, const gemm_job &job, int64_t first_line) {
    const int block = (int)threadIdx.x % s.PER_STAGE;
    s.a_step = s.PER_STAGE * block_step(job.a.scales);
    s.b_step = s.PER_STAGE * block_step(job.b.scales);
    s.k_left = (int)job.k - block * BLOCK;
#pragma unroll
    for (int i = 0; i < s.SLOTS; i++) {
        const bool of_a = i == s.SLOTS - 1;
        const scaled_matrix &from = of_a ? job.a : job.b;
        const int64_t line =
            (of_a ? 0 : first_line + i * s.LINES_PER_SLOT) + threadIdx.x / s.PER_STAGE;
        s.source[i] = scale_at(&from.scales, line_within(from, line), block);
    }
}

template <int BLOCK>
KERNEL_FN void fetch_scales(scale_stream<BLOCK> &s) {
    constexpr uint32_t ONE = BLOCK == MXC_MX_BLOCK ? 127 : 0x38;
#pragma unroll
    for (int i = 0; i < s.SLOTS; i++) {
        s.bytes[i] = s.k_left > 0 ? __ldg(s.source[i]) : ONE;
        s.source[i] += i == s.SLOTS - 1 ? s.a_step : s.b_step;
    }
    s.k_left -= STAGE_K;
}

/* Returns whether a block's sum times a scale of b could leave fp32's normal range. */
template <int BLOCK>
KERNEL_FN bool publish_scales(const scale_stream<BLOCK> &s, float (*scales)[LINES + 8]) {
    constexpr uint32_t REACH = 88;
    bool extreme = false;
#pragma unroll
    for (int i = 0; i < s.SLOTS; i++) {
        const unsigned line = i * s.LINES_PER_SLOT + threadIdx.x / s.PER_STAGE;
        if (line < LINES)
            scales[threadIdx.x % s.PER_STAGE][line] =
                BLOCK == MXC_MX_BLOCK ? decode_e8m0(s.bytes[i]) : decode_ue4m3(s.bytes[i]);
        extreme |= i < s.SLOTS - 1 && s.bytes[i] - (127 - REACH) > 2 * REACH;
    }
    return BLOCK == MXC_MX_BLOCK && extreme;
}

/* A thread's eight elements of its warp's 32. Any order of k serves, as long as a and b agree. */
template <int BLOCK>
KERNEL_FN half_run read_run(const uint4 (*codes)[CHUNKS], const float (*scales)[LINES + 8],
                            mxc_format format, unsigned line) {
    const unsigned warp = threadIdx.x / 32;
    const unsigned quarter = threadIdx.x % 4;
    half_run run = decode_halves(
        format,
        format == MXC_E2M1
            ? uint2{((const uint32_t *)&codes[line][swizzled(line, warp)])[quarter], 0}
            : ((const uint2 *)&codes[line][swizzled(line, 2 * warp + quarter / 2)])[quarter % 2]);
    /* An NVFP4 value is exact in f16. */
    if (BLOCK == MXC_NVFP4_BLOCK)
#pragma unroll
        for (uint32_t &pair : run.pair)
            pair = multiply_pair(pair, scales[2 * warp + quarter / 2][line]);
    return run;
}

/* One branch for each stage costs less than an instance for each pair of formats. */
template <int BLOCK, mxc_format A = BLOCK == MXC_MX_BLOCK ? MXC_E4M3 : MXC_E2M1>
KERNEL_FN void read_a(half_run (&a)[2], const uint4 (*codes)[CHUNKS],
                      const float (*scales)[LINES + 8], mxc_format format) {
    if constexpr (A != MXC_E2M1)
        if (format != A)
            return read_a<BLOCK, (mxc_format)(A + 1)>(a, codes, scales, format);
    const unsigned line = B_ROWS + threadIdx.x % 32 / 4;
    a[0] = read_run<BLOCK>(codes, scales, A, line);
    a[1] = read_run<BLOCK>(codes, scales, A, line + 8);
}

KERNEL_FN void multiply_runs(float (&sum)[4], const half_run (&b)[2], const half_run &a) {
#pragma unroll
    for (int i = 0; i < RUN / 2; i += 2)
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7},"
            "{%8, %9}, {%0, %1, %2, %3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(b[0].pair[i]), "r"(b[1].pair[i]), "r"(b[0].pair[i + 1]), "r"(b[1].pair[i + 1]),
              "r"(a.pair[i]), "r"(a.pair[i + 1]));
}

/* sums[tile][half][i] is for line 16 tile + group + 8 (i / 2) of b, and 8 half + 2 quarter + i % 2
 * of a. */
typedef float thread_sums[TILES][2][4];

template <mxc_format B, int BLOCK, bool EXTREME>
KERNEL_FN void multiply_stage(thread_sums &sums, const uint4 (*codes)[CHUNKS],
                              const float (*scales)[LINES + 8], const half_run (&a)[2]) {
    const unsigned group = threadIdx.x % 32 / 4;
    const float *block_scales = scales[threadIdx.x / 32];
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
        const unsigned line = 16 * tile + group;
        const half_run b[2] = {read_run<BLOCK>(codes, scales, B, line),
                               read_run<BLOCK>(codes, scales, B, line + 8)};
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float(&sum)[4] = sums[tile][half];
            float block_sum[4] = {};
            multiply_runs(BLOCK == MXC_MX_BLOCK ? block_sum : sum, b, a[half]);
#pragma unroll
            for (int i = 0; i < (BLOCK == MXC_MX_BLOCK ? 4 : 0); i++) {
                const float b_scale = block_scales[line + 8 * (i / 2)];
                const float a_scale =
                    block_scales[B_ROWS + 8 * half + 2 * (threadIdx.x % 4) + i % 2];
                sum[i] = EXTREME ? (float)fma((double)block_sum[i] * b_scale, (double)a_scale,
                                              (double)sum[i])
                                 : fmaf(block_sum[i] * b_scale, a_scale, sum[i]);
            }
        }
    }
}

KERNEL_FN void add_warps_and_store(const gemm_job &job, const thread_sums &sums, pipeline &shared,
                                   int64_t first_line) {
    auto *partial = (float(*)[A_ROWS][B_ROWS + 4]) shared.codes;
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILES * 2 * 4; i++)
        partial[threadIdx.x / 32][8 * (i / 4 % 2) + 2 * (threadIdx.x % 4) + i % 2]
               [16 * (i / 8) + 8 * (i / 2 % 2) + threadIdx.x % 32 / 4] =
                   sums[i / 8][i / 4 % 2][i % 4];
    __syncthreads();
    const unsigned col = threadIdx.x % B_ROWS;
    for (unsigned row = threadIdx.x / B_ROWS; row < job.d.rows && first_line + col < job.d.cols;
         row += TEAM / B_ROWS)
        store_result(&job, row, first_line + col,
                     ((partial[0][row][col] + partial[1][row][col]) +
                      (partial[2][row][col] + partial[3][row][col])) *
                         alpha_of(&job));
}
#endif

template <mxc_format B, int BLOCK>
static __global__ void __launch_bounds__(TEAM, 4) few_rows(const __grid_constant__ gemm_job job) {
#if __CUDA_ARCH__ >= 800
    __shared__ pipeline shared;
    const int64_t first_line = (int64_t)blockIdx.x * B_ROWS;
    code_stream<B_ROWS / LINES_PER_COPY> b_codes;
    code_stream<1> a_codes;
    open_codes(b_codes, job.b, B, first_line);
    open_codes(a_codes, job.a, job.a.data.format, 0);
    const auto start_copy = [&](unsigned stage) {
        copy_codes(b_codes, shared.codes[stage % STAGES]);
        copy_codes(a_codes, shared.codes[stage % STAGES] + B_ROWS);
        asm volatile("cp.async.commit_group;" ::: "memory");
    };
    for (unsigned stage = 0; stage < STAGES - 1; stage++)
        start_copy(stage);
    scale_stream<BLOCK> stream;
    open_scales(stream, job, first_line);
    fetch_scales(stream);
    bool next_is_extreme = publish_scales(stream, shared.scales[0]);
    fetch_scales(stream);

    thread_sums sums = {};
#pragma unroll 1
    for (unsigned stage = 0; stage * STAGE_K < (unsigned)job.k; stage++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        const bool extreme = __syncthreads_or(next_is_extreme);
        start_copy(stage + STAGES - 1);
        next_is_extreme = publish_scales(stream, shared.scales[~stage & 1]);
        fetch_scales(stream);

        const uint4(*codes)[CHUNKS] = shared.codes[stage % STAGES];
        const float(*scales)[LINES + 8] = shared.scales[stage & 1];
        half_run a[2];
        read_a<BLOCK>(a, codes, scales, job.a.data.format);
        if (BLOCK == MXC_MX_BLOCK && extreme)
            multiply_stage<B, BLOCK, true>(sums, codes, scales, a);
        else
            multiply_stage<B, BLOCK, false>(sums, codes, scales, a);
    }
    add_warps_and_store(job, sums, shared, first_line);
#endif
}

typedef void few_rows_kernel(gemm_job);

static few_rows_kernel *instance_for(const gemm_job *job) {
    static few_rows_kernel *const for_mx[] = {
        few_rows<MXC_E4M3, MXC_MX_BLOCK>, few_rows<MXC_E5M2, MXC_MX_BLOCK>,
        few_rows<MXC_E2M3, MXC_MX_BLOCK>, few_rows<MXC_E3M2, MXC_MX_BLOCK>,
        few_rows<MXC_E2M1, MXC_MX_BLOCK>};
    return job->b.scaling == MXC_MX ? for_mx[job->b.data.format - MXC_E4M3]
                                    : few_rows<MXC_E2M1, MXC_NVFP4_BLOCK>;
}

/* Whole chunks only: memcheck counts the copy of part of one as a read of all 16 bytes. */
static bool operand_fits(const scaled_matrix *m) {
    return m->scaling >= MXC_MX && m->scales.layout <= MXC_BLOCKED &&
           decodes_to_halves(m->data.format) && rows_are_aligned(&m->data, VECTOR_BYTES) &&
           m->data.cols % VECTOR_BYTES == 0;
}

bool mxc_few_rows_fits(const gemm_job *job) {
    return job->d.rows <= A_ROWS && job->k <= INT32_MAX / 2 && job->a.scaling == job->b.scaling &&
           operand_fits(&job->a) && operand_fits(&job->b) &&
           compiled_capability(instance_for(job)) >= 80;
}

mxc_status mxc_launch_few_rows(const gemm_job *job, void *stream) {
    return launch(instance_for(job), divide_up(job->d.cols, B_ROWS), TEAM, *job, stream);
}
