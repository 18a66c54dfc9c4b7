/* The reference's sliced product on the GPU's fp64 units, giving the same bits as on the CPU. */
#include "suites/device/cuda_parts.h"

/* A thread has EACH x EACH results, TEAM apart. */
enum { TEAM = 16, THREADS = TEAM * TEAM, EACH = 4, SIDE = TEAM * EACH, TILE_K = 16, WEIGHTS = -1 };

struct device_operand {
    operand x;
    const row_survey *rows;
    int bits; /* of storage for one element */
};

static __device__ double sliced(const device_operand &f, int64_t row, int64_t k, int slice,
                                double radix) {
    if (row >= f.x.codes.rows || k >= f.x.length)
        return 0;
    const int64_t unit = row * f.x.codes.cols + (f.bits == 4 ? k / 2 : k);
    uint32_t code = 0;
    if (f.bits == 32)
        code = ((const uint32_t *)f.x.codes.data)[unit];
    else if (f.bits == 16)
        code = ((const uint16_t *)f.x.codes.data)[unit];
    else
        code = ((const uint8_t *)f.x.codes.data)[unit];
    const double element = code_value(f.x.values, f.bits == 4 ? code >> k % 2 * 4 & 0xF : code);
    const double scale = operand_scale(&f.x, row, k);
    if (slice == WEIGHTS)
        return operand_weight(&f.x, element, scale, f.x.alpha);
    double rest = normalised(element * scale * f.x.alpha, power_of_two(-f.rows[row].top));
    for (int earlier = 0; earlier < slice; earlier++)
        take_slice(&rest, radix);
    return take_slice(&rest, radix);
}

static __global__ void __launch_bounds__(THREADS, 2)
    add_product(const device_operand a, const device_operand b, int a_slice, int b_slice,
                double radix, double *matrix) {
    __shared__ double ids[2][TILE_K][SIDE + 1];
    const int64_t across = (b.x.codes.rows + SIDE - 1) / SIDE;
    const int64_t first_row = blockIdx.x / across * SIDE;
    const int64_t first_col = blockIdx.x % across * SIDE;
    const unsigned y = threadIdx.x / TEAM;
    const unsigned x = threadIdx.x % TEAM;
    double accum[EACH][EACH] = {};
    for (int64_t k = 0; k < a.x.length; k += TILE_K) {
        bool used[2] = {};
        for (unsigned row = y; row < SIDE; row += TEAM) {
            used[0] |= (ids[0][x][row] = sliced(a, first_row + row, k + x, a_slice, radix)) != 0;
            used[1] |= (ids[1][x][row] = sliced(b, first_col + row, k + x, b_slice, radix)) != 0;
        }
        if (!__syncthreads_or(used[0]) || !__syncthreads_or(used[1]))
            continue;
        for (int step = 0; step < TILE_K; step++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    accum[i][j] =
                        fma(ids[0][step][y + i * TEAM], ids[1][step][x + j * TEAM], accum[i][j]);
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++) {
            const int64_t row = first_row + y + i * TEAM;
            const int64_t col = first_col + x + j * TEAM;
            if (row < a.x.codes.rows && col < b.x.codes.rows)
                matrix[row * b.x.codes.rows + col] += accum[i][j];
        }
}

/* Leaves each exact sum in the first level. */
static __global__ void join(const device_operand a, const device_operand b, double *levels,
                            int count, int width) {
    const int64_t elements = a.x.codes.rows * b.x.codes.rows;
    const int64_t at = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (at < elements)
        levels[at] = join_levels(levels + at, elements, count, width,
                                 a.rows[at / b.x.codes.rows].top + b.rows[at % b.x.codes.rows].top);
}

/* Hands out parts of one allocation. With no memory, it only adds up their sizes. */
struct pool {
    char *memory;
    size_t used;
};

template <typename Item>
static Item *place(pool *from, const Item *source, int64_t count) {
    const size_t start = from->used;
    from->used += ((size_t)count * sizeof(Item) + 255) / 256 * 256;
    if (!from->memory)
        return nullptr;
    if (source)
        cuda_upload(from->memory + start, source, (size_t)count * sizeof(Item));
    return (Item *)(from->memory + start);
}

static device_operand place_operand(pool *from, const surveyed *s) {
    device_operand f = {*s->x, place(from, s->rows, s->x->codes.rows),
                        format_bits(s->x->codes.format)};
    f.x.codes.data = place(from, (const char *)f.x.codes.data, (int64_t)matrix_bytes(&f.x.codes));
    f.x.scales = place(from, f.x.scales, f.x.codes.rows * f.x.blocks);
    if (f.x.values)
        f.x.values =
            place(from, f.x.values, mxc_unit_bytes(f.x.codes.format) == 1 ? 1 << 8 : 1 << 16);
    return f;
}

static void sum_in(pool *memory, const product_sums *sums) {
    const int levels = sums->a.slices + sums->b.slices - 1;
    const int64_t elements = sums->rows * sums->cols;
    const size_t matrix_size = (size_t)elements * sizeof(double);
    const device_operand a = place_operand(memory, &sums->a);
    const device_operand b = place_operand(memory, &sums->b);
    double *matrices = place<double>(memory, nullptr, (1 + levels) * elements);
    if (!matrices)
        return;
    const unsigned tiles =
        (unsigned)((sums->rows + SIDE - 1) / SIDE * ((sums->cols + SIDE - 1) / SIDE));
    const double radix = (double)(1 << sums->width);
    cuda_check(cudaMemsetAsync(matrices, 0, (1 + levels) * matrix_size, harness_stream));
    add_product<<<tiles, THREADS, 0, harness_stream>>>(a, b, WEIGHTS, WEIGHTS, radix, matrices);
    for (int s = 0; s < sums->a.slices; s++)
        for (int t = 0; t < sums->b.slices; t++)
            add_product<<<tiles, THREADS, 0, harness_stream>>>(a, b, s, t, radix,
                                                               matrices + (1 + s + t) * elements);
    join<<<(unsigned)((elements + THREADS - 1) / THREADS), THREADS, 0, harness_stream>>>(
        a, b, matrices + elements, levels, sums->width);
    cuda_check(cudaGetLastError());
    cuda_download(sums->weight, matrices, matrix_size);
    cuda_download(sums->exact, matrices + elements, matrix_size);
}

bool cuda_sum(const product_sums *sums) {
    pool sizes = {nullptr, 0};
    sum_in(&sizes, sums);
    pool memory = {(char *)cuda_allocate(sizes.used), 0};
    if (!memory.memory)
        return false;
    sum_in(&memory, sums);
    cuda_check(cudaFree(memory.memory));
    return true;
}
