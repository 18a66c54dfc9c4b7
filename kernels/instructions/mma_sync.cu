/* Warp-level products. */
#include "kernels/instructions/tiles.cuh"

#define OPERANDS " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}"

#define PLAIN(shape, type)                                                                         \
    asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32" OPERANDS ";"       \
                 : SUMS(sums)                                                                      \
                 : A_WORDS(a), "r"(b[0]), "r"(b[4]))

#define SCALED(shape, kind, count, type, scale)                                                    \
    asm volatile("mma.sync.aligned." shape ".row.col.kind::" kind ".block_scale.scale_vec::" count \
                 ".f32." type "." type ".f32." scale OPERANDS ", %10, {0, 0}, %11, {0, 0};"        \
                 : SUMS(sums)                                                                      \
                 : A_WORDS(a), "r"(b[0]), "r"(b[4]), "r"(a_scales), "r"(b_scales))

KERNEL_FN const uint32_t *b_words(const mma_job &job, const tile_place &at, int step) {
    return line_words(job.b, at.first_col + at.group) + step * STEP_WORDS + at.member;
}

template <mxc_format FORMAT>
struct plain_chain {
    KERNEL_FN void run(const mma_job &job, const tile_place &at, float (&sums)[4]) {
#pragma unroll
        for (int step = 0; step < line_steps(FORMAT); step++) {
            const uint4 a = load_a(job, at, step);
            const uint32_t *b = b_words(job, at, step);
            if (FORMAT == MXC_F32)
                PLAIN("m16n8k8", "tf32");
            if (FORMAT == MXC_BF16)
                PLAIN("m16n8k16", "bf16");
            if (FORMAT == MXC_F16)
                PLAIN("m16n8k16", "f16");
#if __CUDA_ARCH__ >= 890
            if (FORMAT == MXC_E4M3)
                PLAIN("m16n8k32", "e4m3");
            if (FORMAT == MXC_E5M2)
                PLAIN("m16n8k32", "e5m2");
#endif
        }
    }
};

#ifdef __CUDA_ARCH_FEAT_SM120_ALL
/* A step's scales of one line, the first in the lowest byte. */
KERNEL_FN uint32_t step_scales(const mxc_tensor &scales, int64_t line, int step, int steps) {
    const int count = (int)scales.cols / steps;
    uint32_t word = 0;
    for (int i = 0; i < count; i++)
        word |= (uint32_t)*byte_at(&scales, line, step * count + i) << 8 * i;
    return word;
}

/* The first two threads of each four supply the scales of a's two rows, and the first those of b.
 */
struct scaled_chain {
    KERNEL_FN void run(const mma_job &job, const tile_place &at, float (&sums)[4]) {
        const mxc_format format = job.a.format;
        const int steps = line_steps(format);
        for (int step = 0; step < steps; step++) {
            const uint4 a = load_a(job, at, step);
            const uint32_t *b = b_words(job, at, step);
            const uint32_t a_scales =
                step_scales(job.a_scale, at.row + at.member % 2 * 8, step, steps);
            const uint32_t b_scales =
                step_scales(job.b_scale, at.first_col + at.group, step, steps);
            if (job.a_scale.format == MXC_UE4M3)
                SCALED("m16n8k64", "mxf4nvf4", "4X", "e2m1", "ue4m3");
            else if (format == MXC_E2M1)
                SCALED("m16n8k64", "mxf4", "2X", "e2m1", "ue8m0");
            else if (format == MXC_E4M3)
                SCALED("m16n8k32", "mxf8f6f4", "1X", "e4m3", "ue8m0");
            else if (format == MXC_E5M2)
                SCALED("m16n8k32", "mxf8f6f4", "1X", "e5m2", "ue8m0");
            else if (format == MXC_E2M3)
                SCALED("m16n8k32", "mxf8f6f4", "1X", "e2m3", "ue8m0");
            else
                SCALED("m16n8k32", "mxf8f6f4", "1X", "e3m2", "ue8m0");
        }
    }
};
#else
struct scaled_chain {
    KERNEL_FN void run(const mma_job &, const tile_place &, float (&)[4]) {
        __trap();
    }
};
#endif

static const char *declines(mxc_format format, mxc_format scale_format) {
    const int capability = device_capability();
    if (scale_format != MXC_F32)
        return capability == 120 ? NULL : "block scales need compute capability 12.0";
    if (format > MXC_E5M2)
        return "FP6 and FP4 are probed only with block scales";
    if (format > MXC_F16)
        return capability >= 89 ? NULL : "FP8 needs compute capability 8.9 or later";
    return capability >= 80 ? NULL : "these shapes need compute capability 8.0 or later";
}

static mxc_status launch_mma_sync(const mma_job *job, void *stream) {
    mxc_status (*const plain[])(const mma_job *, void *) = {
        launch_tiles<plain_chain<MXC_F32>>, launch_tiles<plain_chain<MXC_BF16>>,
        launch_tiles<plain_chain<MXC_F16>>, launch_tiles<plain_chain<MXC_E4M3>>,
        launch_tiles<plain_chain<MXC_E5M2>>};
    return job->a_scale.format == MXC_F32 ? plain[job->a.format](job, stream)
                                          : launch_tiles<scaled_chain>(job, stream);
}

const mma_instruction mxc_mma_sync = {"mma.sync", declines, launch_mma_sync};
