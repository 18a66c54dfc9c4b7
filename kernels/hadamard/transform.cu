/* The Hadamard transform, as a source for the tiled cast. */
#include "kernels/cast/tile_cast.cuh"
#include "kernels/hadamard/job.h"

struct hadamard_source : simple_source {
    staged x;
    float factors[MXC_HADAMARD_POINTS];
    bool rounds_to_bf16;

    __device__ void load(const tile_place &at) const {
        load_tile(x, at);
    }

    __device__ auto reader(const tiling &tiles, const tile_place &at, bool) const {
        return [&, spans = spans_of(x, tiles, at)](const span_place &span, span_values &value) {
            read_values(spans, span, x.across, value);
            transform(value);
        };
    }

    __device__ void transform(span_values &value) const {
#pragma unroll
        for (int i = 0; i < SPAN; i++)
            value[i] *= factors[i % MXC_HADAMARD_POINTS];
        butterflies(value);
        butterflies(value + MXC_HADAMARD_POINTS);
        if (rounds_to_bf16)
            round_values<MXC_BF16>(value);
    }
};

static mxc_status transform(const mxc_tensor &x, uint16_t signs, const cast_output &out,
                            void *stream) {
    if (x.rows == 0 || x.cols == 0)
        return MXC_OK;
    tile_cast_arguments<hadamard_source> arguments = {tiles_for(x, out, false)};
    arguments.source.x = stage_or_stream(arguments.tiles, x, can_stream(x, x.cols));
    for (int i = 0; i < MXC_HADAMARD_POINTS; i++)
        arguments.source.factors[i] = first_factor(signs, i);
    arguments.source.rounds_to_bf16 = !is_wide(out.to.data.format);
    return launch_tile_cast(arguments, MXC_F32, out, nullptr, stream);
}

mxc_status mxc_cuda_hadamard(const mxc_tensor *x, uint16_t signs, const mxc_tensor *y,
                             void *stream) {
    hadamard_job job;
    const mxc_status status = mxc_plan_hadamard(&job, x, signs, y);
    return status == MXC_OK ? transform(*x, signs, cast_output{{*y}}, stream) : status;
}

mxc_status mxc_cuda_hadamard_nvfp4_cast(const mxc_tensor *x, uint16_t signs, const float *amax,
                                        const mxc_quantized *out, void *stream) {
    block_job job;
    const mxc_status status = mxc_plan_nvfp4_cast(&job, x, amax, 1, MXC_DEFAULT, out);
    if (status != MXC_OK)
        return status;
    return x->cols % MXC_HADAMARD_POINTS ? MXC_BAD_SHAPE
                                         : transform(*x, signs, mxc_cast_output(&job), stream);
}
