/* Hopper's warpgroup products, with a in registers and b in shared memory. */
#include "kernels/instructions/tiles.cuh"
#include "kernels/rope/hopper.cuh"

/* b lies in slabs of eight 128-byte lines, whose 16-byte pieces are swizzled by the line. */
enum {
    LINE_WORDS = 32,
    SLAB_WORDS = MMA_TILE_COLS * LINE_WORDS,
    STEPS_IN_SLAB = LINE_WORDS / STEP_WORDS
};

#define STEP(shape, type, transposes)                                                              \
    asm volatile("{ .reg .pred adds; setp.eq.b32 adds, 0, 0; wgmma.fence.sync.aligned;"            \
                 "wgmma.mma_async.sync.aligned." shape ".f32." type "." type                       \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, adds, 1, 1" transposes ";"              \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"             \
                 : SUMS(sums)                                                                      \
                 : A_WORDS(a), "l"(b)                                                              \
                 : "memory")

KERNEL_FN void stage_b(uint32_t *slabs, const mma_job &job, int64_t first_col, int words) {
    __syncthreads();
    for (int i = (int)threadIdx.x; i < MMA_TILE_COLS * words; i += TILE_THREADS) {
        const int line = i / words;
        const int word = i % words;
        slabs[word / LINE_WORDS * SLAB_WORDS + line * LINE_WORDS + (word % LINE_WORDS ^ line * 4)] =
            line_words(job.b, first_col + line)[word];
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

template <mxc_format FORMAT>
struct warpgroup_chain {
    KERNEL_FN void run(const mma_job &job, const tile_place &at, float (&sums)[4]) {
        __shared__ __align__(1024) uint32_t slabs[MMA_TILE_COLS * MMA_DEPTH];
        stage_b(slabs, job, at.first_col, line_steps(FORMAT) * STEP_WORDS);
#pragma unroll
        for (int step = 0; step < line_steps(FORMAT); step++) {
            const uint4 a = load_a(job, at, step);
            const uint64_t b = matrix_descriptor(
                &slabs[step / STEPS_IN_SLAB * SLAB_WORDS + step % STEPS_IN_SLAB * STEP_WORDS], 16);
            if (FORMAT == MXC_F32)
                STEP("m64n8k8", "tf32", "");
            if (FORMAT == MXC_BF16)
                STEP("m64n8k16", "bf16", ", 0");
            if (FORMAT == MXC_F16)
                STEP("m64n8k16", "f16", ", 0");
            if (FORMAT == MXC_E4M3)
                STEP("m64n8k32", "e4m3", "");
            if (FORMAT == MXC_E5M2)
                STEP("m64n8k32", "e5m2", "");
        }
    }
};

static const char *declines(mxc_format format, mxc_format scale_format) {
    if (device_capability() != 90)
        return "wgmma needs compute capability 9.0";
    return format > MXC_E5M2 || scale_format != MXC_F32 ? "wgmma has no FP6, FP4 or block scales"
                                                        : NULL;
}

static mxc_status launch_wgmma(const mma_job *job, void *stream) {
    mxc_status (*const launchers[])(const mma_job *, void *) = {
        launch_tiles<warpgroup_chain<MXC_F32>>, launch_tiles<warpgroup_chain<MXC_BF16>>,
        launch_tiles<warpgroup_chain<MXC_F16>>, launch_tiles<warpgroup_chain<MXC_E4M3>>,
        launch_tiles<warpgroup_chain<MXC_E5M2>>};
    return launchers[job->a.format](job, stream);
}

const mma_instruction mxc_wgmma = {"wgmma", declines, launch_wgmma};
