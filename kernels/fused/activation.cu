/* Activations, alone or as gates, as a source for the tiled cast. */
#include "kernels/cast/tile_cast.cuh"
#include "kernels/core/checks.h"
#include "kernels/fused/ending.h"

constexpr float LOG2_E = 1.44269504F;

/* x / (1 + 2^power). The division is the quick one that still covers all of fp32's range. */
KERNEL_FN float gated_by(float x, float power) {
    asm("{ .reg .f32 e; ex2.approx.ftz.f32 e, %1; add.rn.f32 e, e, 1.0; div.full.f32 %0, %0, e; }"
        : "+f"(x)
        : "f"(power));
    return x;
}

struct activation_source : simple_source {
    staged inputs[2]; /* the second is for the other half of each row */
    mxc_activation activation;
    bool rounds_results;

    __device__ void load(const tile_place &at) const {
#pragma unroll 1
        for (const staged &input : inputs)
            if (input.data)
                load_tile(input, at);
    }

    /* The gates, or the other factors. */
    template <int FACTOR, typename Visit>
    __device__ void visit_factors(unsigned span, Visit visit) const {
        if (activation.gating != MXC_INTERLEAVED)
            return visit_span(inputs[FACTOR], span, visit);
#pragma unroll
        for (int half = 0; half < 2; half++)
            visit_span(inputs[0], 2 * span + half, [&](int i, float element) {
                if (i % 2 == FACTOR)
                    visit(half * HALF_SPAN + i / 2, element);
            });
    }

    __device__ void activate(span_values &value) const {
        if (activation.function == MXC_GELU) {
            change_values(value, [](float g) { return 0.5F * g * (1 + erff(g * 0.70710678F)); });
        } else if (activation.function == MXC_GELU_TANH) {
            change_values(value, [](float g) {
                return gated_by(g, -2 * 0.79788456F * LOG2_E * fmaf(0.044715F * g * g, g, g));
            });
        } else {
            const float slope = activation.function == MXC_SILU ? -LOG2_E : -1.702F * LOG2_E;
            change_values(value, [&](float g) { return gated_by(g, slope * g); });
        }
    }

    __device__ void read(const tile_place &at, const span_place &span, bool,
                         span_values &value) const {
        const float limit = activation.limit;
        visit_factors<0>(span.index, [&](int i, float g) { value[i] = g; });
        if (limit != INFINITY)
            change_values(value, [&](float g) { return capped(g, limit); });
        activate(value);
        if (activation.rounds_activated)
            round_values(activation.x.format, value);
        if (activation.gating != MXC_NO_GATE && limit == INFINITY)
            visit_factors<1>(span.index, [&](int i, float u) { value[i] *= u + activation.shift; });
        else if (activation.gating != MXC_NO_GATE)
            visit_factors<1>(span.index, [&](int i, float u) {
                value[i] *= activation.shift - capped(-capped(u, limit), limit);
            });
        if (rounds_results)
            round_values(activation.x.format, value);
        zero_outside(at, span, value);
    }
};

static int64_t result_cols(const mxc_activation &activation) {
    return activation.x.cols / (activation.gating == MXC_NO_GATE ? 1 : 2);
}

static mxc_status plan_activation(cast_output &out, const mxc_activation *activation,
                                  const mxc_ending *ending, arena &workspace) {
    if (!activation || (unsigned)activation->function > MXC_QUICK_GELU ||
        (unsigned)activation->gating > MXC_NO_GATE)
        return MXC_BAD_ARGUMENT;
    const mxc_tensor &x = activation->x;
    const mxc_status status = mxc_check_wide(&x);
    if (status != MXC_OK)
        return status;
    if (activation->gating != MXC_NO_GATE && x.cols % 2)
        return MXC_BAD_SHAPE;
    const int64_t cols = result_cols(*activation);
    return mxc_plan_ending(&out, ending, x.rows, cols,
                           mxc_row_fits_a_tile(cols, 2 * mxc_unit_bytes(x.format)), &workspace);
}

size_t mxc_cuda_activation_workspace(const mxc_activation *activation, const mxc_ending *ending) {
    cast_output out;
    arena sizes = {};
    plan_activation(out, activation, ending, sizes);
    return sizes.used;
}

mxc_status mxc_cuda_activation(const mxc_activation *activation, const mxc_ending *ending,
                               void *workspace, void *stream) {
    cast_output out;
    arena scratch = {(char *)workspace, 0};
    mxc_status status = plan_activation(out, activation, ending, scratch);
    if (status != MXC_OK)
        return status;
    if (scratch.used && !workspace)
        return MXC_BAD_ARGUMENT;
    mxc_tensor x = activation->x;
    const int64_t cols = result_cols(*activation);
    /* Two square inputs and an output would not fit in every GPU's shared memory. */
    tile_cast_arguments<activation_source> arguments = {
        out.to.scaling == MXC_OUTER ? row_tiles(x.rows, cols, 1)
                                    : flat_tiles(x.rows, cols, tune("T_GATE_SPANS", 1))};
    activation_source &source = arguments.source;
    source.inputs[0] = stage(arguments.tiles, x, 0, activation->gating == MXC_INTERLEAVED ? 4 : 2);
    if (activation->gating == MXC_HALVES && x.data) {
        x.data = (char *)x.data + cols * x.col_stride * mxc_unit_bytes(x.format);
        source.inputs[1] = stage(arguments.tiles, x);
    }
    source.activation = *activation;
    source.rounds_results = ending->rounds_first;
    status = launch_tile_cast(arguments, MXC_F32, out, nullptr, stream);
    return status == MXC_OK ? mxc_finish_ending(&out, ending, stream) : status;
}
