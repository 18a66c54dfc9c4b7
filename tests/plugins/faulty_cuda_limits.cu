/* CUDA kernels that are right up to some size. */
#include "tests/plugins/support/cuda_pairs.cuh"

template <bool FAULTY>
static __global__ void cast_by_row_pointer(block_job job) {
    if (thread_index() >= job.scales.rows * job.scales.blocks)
        return;
    const int64_t row = thread_index() / job.scales.blocks;
    const int64_t offset = row * job.wide.row_stride;
    job.wide.data = (uint16_t *)job.wide.data + (FAULTY ? (int32_t)offset : offset);
    job.wide.row_stride = 0;
    cast_block(&job, row, thread_index() % job.scales.blocks);
}

template <bool FAULTY>
static const char *offsets_in_32_bits(const mxc_call *call) {
    const nvfp4_arguments a = mxc_read_nvfp4_cast(call);
    if (a.computes_amax)
        mxc_cuda_amax(a.x, a.convention, a.amax, call->stream);
    block_job job;
    mxc_plan_nvfp4_cast(&job, a.x, a.amax, 1, a.convention, &a.out);
    return mxc_status_problem(launch(cast_by_row_pointer<FAULTY>,
                                     divide_up(job.scales.rows * job.scales.blocks, THREADS),
                                     THREADS, job, call->stream));
}

static const char *takes_bf16_rows(const mxc_call *call) {
    return mxc_is(call, "in", "bf16") && mxc_is(call, "block", "1x16") && !mxc_amax_workspace(call)
               ? nullptr
               : "only bf16 in blocks of 1x16, with an fp32 amax";
}

enum { ROWS_PER_BLOCK = 4, GROUP = 128 };

template <bool FAULTY>
static __global__ void cast_fp8_group(const fp8_job job) {
    const int64_t row = (int64_t)(FAULTY ? blockIdx.y : blockIdx.x) * ROWS_PER_BLOCK + threadIdx.x;
    const int64_t along = FAULTY ? blockIdx.x : blockIdx.y;
    if (row >= job.x.rows)
        return;
    const int length = count_within(along * GROUP, GROUP, job.x.cols);
    const float multiplier =
        fp8_multiplier(&job.out.type, job.power_of_two,
                       run_amax(&job.x, row, along * GROUP, length, F32_MAGNITUDE));
    *fp32_scale_at(&job.out, row, along) = 1.0F / multiplier;
    for (int i = 0; i < length; i++)
        encode_fp8(job, row, along * GROUP + i, multiplier);
}

template <bool FAULTY>
static const char *rows_on_grid_y(const mxc_call *call) {
    const fp8_job job = fp8_job_of(call);
    const unsigned down = (unsigned)divide_up(job.x.rows, ROWS_PER_BLOCK);
    const unsigned across = (unsigned)job.out.scales.blocks;
    if (down && across)
        cast_fp8_group<FAULTY><<<FAULTY ? dim3(across, down) : dim3(down, across), ROWS_PER_BLOCK,
                                 0, (cudaStream_t)call->stream>>>(job);
    return nullptr;
}

static const char *takes_groups_of_128(const mxc_call *call) {
    return mxc_is(call, "scale", "vec128") ? nullptr : "only scale=vec128";
}

/* It takes 32-bit indices for fewer than 2^31 elements, but counts its work in whole tiles of rows.
 */
template <bool FAULTY>
static const char *rounded_work_in_32_bits(const mxc_call *call) {
    enum { TILE_ROWS = 13 };
    const int64_t work = divide_up(call->shape[0], TILE_ROWS) * TILE_ROWS * call->shape[1];
    if (FAULTY && call->shape[0] * call->shape[1] <= INT32_MAX && work > INT32_MAX)
        return nullptr;
    return offsets_in_32_bits<false>(call);
}

const mxc_plugin *mxcheck_plugin(void) {
    static const mxc_kernel kernels[] = {
        FAULTY_AND_MENDED(offsets_in_32_bits, "nvfp4_cast", takes_bf16_rows),
        FAULTY_AND_MENDED(rounded_work_in_32_bits, "nvfp4_cast", takes_bf16_rows),
        FAULTY_AND_MENDED(rows_on_grid_y, "fp8_cast", takes_groups_of_128),
    };
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, sizeof kernels / sizeof *kernels, kernels};
    return &plugin;
}
