#include "kernels/cast/fp8_job.h"
#include "kernels/core/default_env.h"

/* Below this many elements, starting threads costs more than it saves. */
enum { PARALLEL_ELEMENTS = 1 << 16 };

static void cast_fp8_block(const fp8_job *job, fp8_block block) {
    uint32_t amax = 0;
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++)
            amax = larger(amax, bits_of(load_wide(&job->x, row, col)) & F32_MAGNITUDE);
    const float multiplier = fp8_multiplier(&job->out.type, job->power_of_two, amax);
    *block.scale = 1.0F / multiplier;
    for (int64_t row = block.row; row < block.row + block.rows; row++)
        for (int64_t col = block.col; col < block.col + block.cols; col++)
            *byte_at(&job->out.data, row, col) =
                (uint8_t)encode_element(load_wide(&job->x, row, col) * multiplier, &job->out.type);
}

mxc_status mxc_cpu_fp8_cast(const mxc_tensor *x, bool power_of_two, const mxc_scaled *out) {
    fp8_job job;
    const mxc_status status = mxc_plan_fp8_cast(&job, x, power_of_two, out);
    if (status != MXC_OK)
        return status;
#pragma omp parallel if (x->rows * x->cols > PARALLEL_ELEMENTS)
    {
        const fenv_t callers = enter_default_env();
#pragma omp for nowait
        for (int64_t i = 0; i < job.out.scales.rows * job.out.scales.blocks; i++)
            cast_fp8_block(&job, fp8_block_at(&job, i));
        fesetenv(&callers);
    }
    return MXC_OK;
}
