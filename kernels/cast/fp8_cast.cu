/* The cast to FP8 with fp32 scales. A block that no tile can hold has its maximum found first. */
#include "kernels/cast/fp8_job.h"
#include "kernels/cast/paths.h"
#include "kernels/core/tiling.cuh"

static __global__ void __launch_bounds__(THREADS) maxima_to_scales(const cast_output out) {
    const scale_grid &grid = out.to.scales;
    if (thread_index() >= grid.rows * grid.blocks)
        return;
    float *scale = fp32_scale_at(&out.to, thread_index() % grid.rows, thread_index() / grid.rows);
    *scale = 1.0F / fp8_multiplier(&out.to.type, out.power_of_two, bits_of(*scale));
}

static bool block_fits_a_tile(const mxc_tensor &x, const mxc_scaled &out) {
    if (out.scaling == MXC_OUTER)
        return x.cols > 0 && !rows_interleave(&x) && !rows_interleave(&out.data) &&
               mxc_row_fits_a_tile(x.cols, mxc_unit_bytes(x.format));
    return out.scaling == MXC_VEC128 ||
           (out.scaling == MXC_BLOCK128 && squares_fit({x.format, out.data.format}));
}

mxc_status mxc_cuda_fp8_cast(const mxc_tensor *x, bool power_of_two, const mxc_scaled *out,
                             void *stream) {
    fp8_job job;
    mxc_status status = mxc_plan_fp8_cast(&job, x, power_of_two, out);
    if (status != MXC_OK)
        return status;
    cast_output cast = {job.out};
    cast.power_of_two = power_of_two;
    cast.holds_maxima = !block_fits_a_tile(*x, *out);
    if (cast.holds_maxima)
        status = mxc_launch_amax(x, F32_MAGNITUDE, &job.out, nullptr, stream);
    if (status == MXC_OK)
        status = mxc_launch_cast(x, &cast, nullptr, nullptr, stream);
    if (status != MXC_OK || !cast.holds_maxima)
        return status;
    return launch(maxima_to_scales, divide_up(out->scale.rows * out->scale.cols, THREADS), THREADS,
                  cast, stream);
}
