/* Puts fp32 scales into the layout and alignment that cuBLASLt wants. */
#include "kernels/cuda/launch.cuh"
#include "kernels/gemm/paths.h"

struct copy_arguments {
    mxc_tensor from, to;
};

static __global__ void __launch_bounds__(THREADS) copy_scales(const copy_arguments arguments) {
    const mxc_tensor &from = arguments.from;
    const mxc_tensor &to = arguments.to;
    const int64_t row = thread_index() / to.cols;
    const int64_t col = thread_index() % to.cols;
    if (row < to.rows)
        store_wide(&to, row, col, col < from.cols ? load_wide(&from, row, col) : 0.0F);
}

mxc_status mxc_launch_scale_copy(const mxc_tensor *from, const mxc_tensor *to, void *stream) {
    return launch(copy_scales, divide_up(to->rows * to->cols, THREADS), THREADS,
                  copy_arguments{*from, *to}, stream);
}
