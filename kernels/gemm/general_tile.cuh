/* One tile of a product of any formats, scales and strides, in fp64, whose range holds every scaled
 * product. */
#ifndef KERNELS_GEMM_GENERAL_TILE_CUH
#define KERNELS_GEMM_GENERAL_TILE_CUH

#include "kernels/core/launch.cuh"
#include "kernels/gemm/paths.h"

/* A thread has EACH x EACH results, TEAM apart. */
enum { TEAM = 16, SIDE_SHIFT = 6, SIDE = 1 << SIDE_SHIFT, EACH = SIDE / TEAM, DEPTH = 16 };

struct general_arguments {
    gemm_job job;
    spoiled_rows only; /* or all NULL */
};

KERNEL_FN void load_piece(double (&piece)[DEPTH][SIDE + 1], const scaled_matrix &from,
                          int64_t first_line, int64_t first_k, int64_t end_k) {
    const int64_t k = first_k + threadIdx.x % DEPTH;
#pragma unroll 1
    for (unsigned i = threadIdx.x / DEPTH; i < SIDE; i += THREADS / DEPTH)
        piece[threadIdx.x % DEPTH][i] =
            first_line + i < from.data.rows && k < end_k ? value_of(&from, first_line + i, k) : 0;
}

KERNEL_FN bool is_wanted(const general_arguments &arguments, int64_t row, int64_t col) {
    return row < arguments.job.d.rows && col < arguments.job.d.cols &&
           (!arguments.only.any || arguments.only.a[row] || arguments.only.b[col]);
}

KERNEL_FN void multiply_tile(const general_arguments &arguments, int64_t row, int64_t col) {
    __shared__ double a[DEPTH][SIDE + 1];
    __shared__ double b[DEPTH][SIDE + 1];
    const gemm_job &job = arguments.job;
    const unsigned y = threadIdx.x / TEAM;
    const unsigned x = threadIdx.x % TEAM;
    unsigned wanted = 0;
    for (unsigned i = 0; i < EACH * EACH; i++)
        wanted |=
            (unsigned)is_wanted(arguments, row + y + i / EACH * TEAM, col + x + i % EACH * TEAM)
            << i;
    if (!__syncthreads_or((int)wanted))
        return;

    double sums[EACH * EACH] = {};
    for (int64_t k = 0; k < job.k; k += DEPTH) {
        load_piece(a, job.a, row, k, job.k);
        load_piece(b, job.b, col, k, job.k);
        __syncthreads();
#pragma unroll 4
        for (int step = 0; step < DEPTH; step++)
#pragma unroll
            for (unsigned i = 0; i < EACH * EACH; i++)
                sums[i] = fma(a[step][y + i / EACH * TEAM], b[step][x + i % EACH * TEAM], sums[i]);
        __syncthreads();
    }
#pragma unroll
    for (unsigned i = 0; i < EACH * EACH; i++)
        if (wanted >> i & 1)
            store_result(&job, row + y + i / EACH * TEAM, col + x + i % EACH * TEAM,
                         (float)(sums[i] * alpha_of(&job)));
}

#endif
