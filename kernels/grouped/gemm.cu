/* The grouped product: by the mixed-input kernel if it can, and else on the general path's tiles.
 */
#include "kernels/core/group_tiles.cuh"
#include "kernels/gemm/general_tile.cuh"
#include "kernels/grouped/job.h"

struct grouped_product {
    group_plan plan;
    gemm_job job;
};

static __global__ void __launch_bounds__(THREADS) grouped_gemm(const grouped_product arguments) {
    const int64_t across = divide_up(arguments.job.d.cols, SIDE);
    unsigned tile = blockIdx.x / across;
    const group g = group_of_tile(arguments.plan, SIDE_SHIFT, tile);
    if (is_group(&arguments.plan, g))
        multiply_tile(general_arguments{group_gemm_job(&arguments.plan, arguments.job, g), {}},
                      (int64_t)tile * SIDE, blockIdx.x % across * SIDE);
}

mxc_status mxc_cuda_grouped_gemm(const mxc_groups *groups, const mxc_gemm *gemm, void *workspace,
                                 void *stream) {
    grouped_product arguments;
    arena scratch = {(char *)workspace, 0};
    mxc_status status =
        mxc_plan_grouped_gemm(&arguments.plan, &arguments.job, groups, gemm, &scratch);
    if (status != MXC_OK)
        return status;
    const mixed_plan mixed = mxc_plan_mixed(&arguments.job, &arguments.plan, &scratch);
    if (scratch.used && !workspace)
        return MXC_BAD_ARGUMENT;
    if ((uintptr_t)workspace % 256 != 0)
        return MXC_BAD_MEMORY;
    status =
        mxc_mixed_fits(&mixed)
            ? mxc_run_mixed(&mixed, stream)
            : launch(grouped_gemm, most_row_tiles(arguments.plan, SIDE) * divide_up(gemm->n, SIDE),
                     THREADS, arguments, stream);
    const mxc_quantized result = quantized_result(gemm);
    if (status != MXC_OK || gemm->d.scaling == MXC_UNSCALED)
        return status;
    return gemm->d.scaling == MXC_MX
               ? mxc_cuda_grouped_cast(groups, &arguments.job.d, gemm->rule, MXC_DEFAULT, &result,
                                       stream)
               : mxc_cuda_grouped_nvfp4_cast(groups, &arguments.job.d, nullptr, MXC_DEFAULT,
                                             &result, stream);
}
