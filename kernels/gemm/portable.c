#include "kernels/core/default_env.h"
#include "kernels/gemm/job.h"
#include "kernels/gemm/long_sum.h"

enum { TILE_SIZE = 32, EXACT_TILE_SIZE = 8, TILE_K = 64, PARALLEL_PRODUCTS = 1 << 16 };

/* A tile of an operand, decoded once for a whole tile of the result. */
typedef struct operand_tile {
    double value[TILE_K][TILE_SIZE];
} operand_tile;

/* What each code of a narrow format stands for. Decoding one goes through a slow subnormal. */
typedef struct code_values {
    float a[256], b[256];
} code_values;

static void list_values(float *values, const scaled_matrix *m) {
    for (uint32_t code = 0; code < 256 && !is_wide(m->data.format); code++)
        values[code] = decode_element(code, &m->type);
}

static void decode_tile(operand_tile *to, const scaled_matrix *from, const float *values,
                        int64_t row, int rows, int64_t k, int k_count) {
    const bool wide = is_wide(from->data.format);
    for (int i = 0; i < rows; i++)
        for (int start = 0; start < k_count; start += MXC_NVFP4_BLOCK) {
            const double scale = scale_of(from, row + i, k + start);
            const int end = start + count_within(start, MXC_NVFP4_BLOCK, k_count);
            for (int j = start; j < end; j++) {
                const double element = wide ? load_wide(&from->data, row + i, k + j)
                                            : values[code_of(from, row + i, k + j)];
                to->value[j][i] = element * scale;
            }
        }
}

typedef struct result_tile {
    int64_t row, col;
    int rows, cols;
    const code_values *values;
} result_tile;

/* Returns how many k they hold. */
static int decode_tiles(operand_tile *a, operand_tile *b, const gemm_job *job, result_tile t,
                        int64_t k) {
    const int k_count = count_within(k, TILE_K, job->k);
    decode_tile(a, &job->a, t.values->a, t.row, t.rows, k, k_count);
    decode_tile(b, &job->b, t.values->b, t.col, t.cols, k, k_count);
    return k_count;
}

/* Products are taken in double, since a scaled operand can lie outside fp32's range. */
static void multiply_in_fp32(const gemm_job *job, result_tile t) {
    float sums[TILE_SIZE][TILE_SIZE] = {0};
    operand_tile a;
    operand_tile b;
    for (int64_t k = 0; k < job->k; k += TILE_K) {
        const int k_count = decode_tiles(&a, &b, job, t, k);
        for (int step = 0; step < k_count; step++)
            for (int i = 0; i < t.rows; i++)
                for (int j = 0; j < t.cols; j++)
                    sums[i][j] = (float)(sums[i][j] + a.value[step][i] * b.value[step][j]);
    }
    for (int i = 0; i < t.rows; i++)
        for (int j = 0; j < t.cols; j++)
            store_result(job, t.row + i, t.col + j, sums[i][j] * alpha_of(job));
}

static void multiply_exactly(const gemm_job *job, result_tile t) {
    long_sum sums[EXACT_TILE_SIZE][EXACT_TILE_SIZE] = {0};
    /* NVFP4's values have six bits, which leaves room for alpha's. */
    const double a_factor = job->a.scaling == MXC_NVFP4 ? alpha_of(job) : 1;
    const double b_factor = job->a.scaling == MXC_NVFP4 ? 1 : alpha_of(job);
    operand_tile a;
    operand_tile b;
    for (int64_t k = 0; k < job->k; k += TILE_K) {
        const int k_count = decode_tiles(&a, &b, job, t, k);
        for (int i = 0; i < t.rows * t.cols; i++)
            for (int step = 0; step < k_count; step++)
                mxc_long_sum_add(&sums[i / t.cols][i % t.cols],
                                 a.value[step][i / t.cols] * a_factor,
                                 b.value[step][i % t.cols] * b_factor);
    }
    for (int i = 0; i < t.rows; i++)
        for (int j = 0; j < t.cols; j++)
            store_result(job, t.row + i, t.col + j,
                         mxc_long_sum_result(&sums[i][j], job->d.format != MXC_F32));
}

void mxc_cpu_gemm_job(const gemm_job *job, bool exact) {
    const int size = exact ? EXACT_TILE_SIZE : TILE_SIZE;
    const int64_t across = divide_up(job->d.cols, size);
    const double products = (double)job->d.rows * (double)job->d.cols * (double)job->k;
#pragma omp parallel if (products > PARALLEL_PRODUCTS)
    {
        const fenv_t callers = enter_default_env();
        code_values values;
        list_values(values.a, &job->a);
        list_values(values.b, &job->b);
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < divide_up(job->d.rows, size) * across; i++) {
            const int64_t row = i / across * size;
            const int64_t col = i % across * size;
            const result_tile t = {row, col, count_within(row, size, job->d.rows),
                                   count_within(col, size, job->d.cols), &values};
            (exact ? multiply_exactly : multiply_in_fp32)(job, t);
        }
        fesetenv(&callers);
    }
}

size_t mxc_cpu_gemm_workspace(const mxc_gemm *gemm) {
    gemm_job job;
    arena sizes = {NULL, 0};
    mxc_plan_gemm(&job, gemm, &sizes);
    return sizes.used;
}

mxc_status mxc_cpu_gemm(const mxc_gemm *gemm, bool exact, void *workspace) {
    gemm_job job;
    arena scratch = {workspace, 0};
    const mxc_status status = mxc_plan_gemm(&job, gemm, &scratch);
    if (status != MXC_OK)
        return status;
    if (scratch.used && !workspace)
        return MXC_BAD_ARGUMENT;
    mxc_cpu_gemm_job(&job, exact);
    const mxc_quantized result = quantized_result(gemm);
    if (gemm->d.scaling == MXC_MX)
        return mxc_cpu_cast(&job.d, gemm->rule, MXC_DEFAULT, &result, NULL);
    return gemm->d.scaling == MXC_NVFP4 ? mxc_cpu_nvfp4_cast(&job.d, NULL, 1, MXC_DEFAULT, &result)
                                        : MXC_OK;
}
