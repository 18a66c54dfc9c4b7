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
    staged inputs[2];      /* the second is for the other half of each row */
    int64_t second_offset; /* from a span of the first to that of the second */
    unsigned half_bytes;   /* from an interleaved span to its second half */
    mxc_activation activation;
    bool rounds_results;

    __device__ void load(const tile_place &at) const {
        load_tiles(inputs, at);
    }

    __device__ own_spans second_half(const own_spans &first) const {
        return {inputs[0], first.first + second_offset};
    }

    /* The gates, or the other factors. */
    template <int FACTOR, typename Visit>
    __device__ void visit_factors(const own_spans &first, const span_place &span,
                                  Visit visit) const {
        if (activation.gating != MXC_INTERLEAVED)
            return visit_span(first.t.format, readable(FACTOR ? second_half(first) : first, span),
                              visit);
#pragma unroll
        for (int half = 0; half < 2; half++)
            visit_span(first.t.format, readable(first, span) + half * half_bytes,
                       [&](int i, float element) {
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

    __device__ auto reader(const tiling &tiles, const tile_place &at, bool) const {
        return [&, first = spans_of(inputs[0], tiles, at)](const span_place &span,
                                                           span_values &value) {
            read(first, span, value);
            zero_outside(at, span, value);
        };
    }

    __device__ void read(const own_spans &first, const span_place &span, span_values &value) const {
        const float limit = activation.limit;
        visit_factors<0>(first, span, [&](int i, float g) { value[i] = g; });
        if (limit != INFINITY)
            change_values(value, [&](float g) { return capped(g, limit); });
        activate(value);
        if (activation.rounds_activated)
            round_values(activation.x.format, value);
        if (activation.gating != MXC_NO_GATE && limit == INFINITY)
            visit_factors<1>(first, span,
                             [&](int i, float u) { value[i] *= u + activation.shift; });
        else if (activation.gating != MXC_NO_GATE)
            visit_factors<1>(first, span, [&](int i, float u) {
                value[i] *= activation.shift - capped(-capped(u, limit), limit);
            });
        if (rounds_results)
            round_values(activation.x.format, value);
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
    const int unit = mxc_unit_bytes(x.format);
    const bool streams = can_stream(x, cols);
    const unsigned rounds = rounds_for(streams && can_stream_to(out, cols), 1);
    /* Two square inputs and an output would not fit in every GPU's shared memory. */
    tile_cast_arguments<activation_source> arguments = {
        out.to.scaling == MXC_OUTER ? row_tiles(x.rows, cols, rounds)
                                    : flat_tiles(x.rows, cols, rounds, out.to.scales.layout)};
    activation_source &source = arguments.source;
    staged(&inputs)[2] = source.inputs;
    inputs[0] =
        stage_or_stream(arguments.tiles, x, streams, activation->gating == MXC_INTERLEAVED ? 4 : 2);
    source.half_bytes = streams ? SPAN * unit : padded(SPAN * unit);
    if (activation->gating == MXC_HALVES && x.data) {
        x.data = (char *)x.data + cols * x.col_stride * unit;
        inputs[1] = stage_or_stream(arguments.tiles, x, streams);
        source.second_offset = streams ? cols * unit : inputs[1].start - inputs[0].start;
    }
    source.activation = *activation;
    source.rounds_results = ending->rounds_first;
    status = launch_tile_cast(arguments, MXC_F32, out, nullptr, stream);
    return status == MXC_OK ? mxc_finish_ending(&out, ending, stream) : status;
}
