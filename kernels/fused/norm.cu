/* RMSNorm and LayerNorm, as a source for the tiled cast. A tile is whole rows. */
#include "kernels/cast/tile_cast.cuh"
#include "kernels/core/checks.h"
#include "kernels/fused/ending.h"

struct norm_source : simple_source {
    static constexpr int THREAD_LIMIT = MOST_ROW_THREADS;
    enum { X, W, RES, BIAS, INPUTS };
    staged inputs[INPUTS]; /* an absent one has no data */
    staged res_out;        /* in the place of res */
    team row;
    mxc_norm norm;
    float reciprocal_length;
    bool rounds_results;

    __device__ void load(const tile_place &at) const {
#pragma unroll 1
        for (const staged &input : inputs)
            if (input.data)
                load_tile(input, at);
    }

    template <typename Term>
    __device__ float row_sum(const span_values &value, Term add_term) const {
        float sums[4] = {};
#pragma unroll
        for (int i = 0; i < SPAN; i++)
            sums[i % 4] = add_term(sums[i % 4], value[i]);
        const float sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        return pool(row, sum, [](float a, float b) { return a + b; });
    }

    __device__ void read_sum(const span_place &span, span_values &value) const {
        read_values(inputs[X], span.index, false, value);
        if (!inputs[RES].data)
            return;
        visit_span(inputs[RES], span.index, [&](int i, float res) { value[i] += res; });
        write_values(res_out, span.index, false, value);
        if (norm.rounds_sum)
            round_values(norm.x.format, value);
    }

    __device__ void apply_weights(unsigned span, float r, span_values &value) const {
        const bool weighs_first = norm.rounding == MXC_ROUND_WEIGHTED;
        if (!weighs_first)
            change_values(value, [&](float h) { return h * r; });
        if (norm.rounding == MXC_ROUND_NORMALIZED)
            round_values(norm.x.format, value);
        visit_span(inputs[W], span, [&](int i, float w) { value[i] *= norm.gain_offset + w; });
        if (weighs_first) {
            round_values(norm.x.format, value);
            change_values(value, [&](float weighted) { return weighted * r; });
        }
        if (inputs[BIAS].data)
            visit_span(inputs[BIAS], span, [&](int i, float bias) { value[i] += bias; });
    }

    __device__ void read(const tile_place &at, const span_place &span, bool,
                         span_values &value) const {
        read_sum(span, value);
        if (norm.subtracts_mean) {
            const float mean = row_sum(value, [](float sum, float h) { return sum + h; }) /
                               (float)(int)norm.x.cols;
            change_values(value, [&](float h) { return h - mean; });
            zero_outside(at, span, value);
        }
        const float squares = row_sum(value, [](float sum, float h) { return fmaf(h, h, sum); });
        apply_weights(span.col / SPAN, rsqrtf(squares * reciprocal_length + norm.eps), value);
        if (rounds_results)
            round_values(norm.x.format, value);
        zero_outside(at, span, value);
        if (norm.y_amax) {
            const uint2 halves = half_maxima(value);
            publish_maximum(larger(halves.x, halves.y), (uint32_t *)norm.y_amax);
        }
    }

    __device__ void store(const tile_place &at) const {
        if (res_out.data)
            store_tile(res_out, at);
    }
};

static mxc_status check_optional(const mxc_tensor &t, int64_t rows, int64_t cols) {
    const mxc_status status = t.data ? mxc_check_wide(&t) : MXC_OK;
    return t.data && status == MXC_OK ? mxc_check_shape(&t, rows, cols) : status;
}

static mxc_status check_norm(const mxc_norm *norm) {
    if (!norm || (unsigned)norm->rounding > MXC_ROUND_WEIGHTED ||
        (norm->res_out.data && !norm->res.data))
        return MXC_BAD_ARGUMENT;
    const mxc_tensor &x = norm->x;
    for (const mxc_status status :
         {mxc_check_wide(&x), mxc_check_wide(&norm->w), mxc_check_shape(&norm->w, 1, x.cols),
          check_optional(norm->res, x.rows, x.cols), check_optional(norm->res_out, x.rows, x.cols),
          check_optional(norm->bias, 1, x.cols)})
        if (status != MXC_OK)
            return status;
    if (norm->res_out.data && norm->res_out.format != norm->res.format)
        return MXC_BAD_FORMAT;
    return mxc_broadcasts(&norm->res_out) ? MXC_BAD_MEMORY : MXC_OK;
}

static mxc_status plan_norm(cast_output &out, const mxc_norm *norm, const mxc_ending *ending,
                            arena &workspace) {
    mxc_status status = check_norm(norm);
    if (status == MXC_OK)
        status = mxc_plan_ending(&out, ending, norm->x.rows, norm->x.cols, true, &workspace);
    if (status != MXC_OK)
        return status;
    int bytes = mxc_unit_bytes(out.to.data.format) - 1;
    for (const mxc_tensor *input : {&norm->x, &norm->w, &norm->res, &norm->bias})
        bytes += input->cols ? mxc_unit_bytes(input->format) : 0;
    return mxc_row_fits_a_tile(norm->x.cols, bytes) ? MXC_OK : MXC_UNSUPPORTED;
}

bool mxc_cuda_norm_fits(const mxc_norm *norm, const mxc_ending *ending) {
    cast_output out;
    arena sizes = {};
    return plan_norm(out, norm, ending, sizes) != MXC_UNSUPPORTED;
}

size_t mxc_cuda_norm_workspace(const mxc_norm *norm, const mxc_ending *ending) {
    cast_output out;
    arena sizes = {};
    plan_norm(out, norm, ending, sizes);
    return sizes.used;
}

static void stage_norm(tile_cast_arguments<norm_source> &arguments, const mxc_norm &norm) {
    tiling &tiles = arguments.tiles;
    norm_source &source = arguments.source;
    source.inputs[norm_source::X] = stage(tiles, norm.x);
    source.inputs[norm_source::W] = stage(tiles, norm.w, 1);
    if (norm.bias.data)
        source.inputs[norm_source::BIAS] = stage(tiles, norm.bias, 1);
    if (norm.res.data) {
        tiling same_place = tiles;
        mxc_tensor res_out = norm.res_out;
        res_out.format = norm.res.format;
        source.res_out = stage(same_place, res_out);
        source.inputs[norm_source::RES] = stage(tiles, norm.res);
    }
    source.row = new_team(tiles, tiles.spans.width);
    source.norm = norm;
    source.reciprocal_length = 1.0F / (float)norm.x.cols;
}

mxc_status mxc_cuda_norm(const mxc_norm *norm, const mxc_ending *ending, void *workspace,
                         void *stream) {
    cast_output out;
    arena scratch = {(char *)workspace, 0};
    mxc_status status = plan_norm(out, norm, ending, scratch);
    if (status != MXC_OK)
        return status;
    if (scratch.used && !workspace)
        return MXC_BAD_ARGUMENT;
    if (norm->y_amax &&
        cudaMemsetAsync(norm->y_amax, 0, sizeof(float), (cudaStream_t)stream) != cudaSuccess)
        return MXC_LAUNCH_FAILED;
    tile_cast_arguments<norm_source> arguments = {
        row_tiles(norm->x.rows, norm->x.cols, tune("T_NORM_SPANS", 2))};
    stage_norm(arguments, *norm);
    arguments.source.rounds_results = ending->rounds_first;
    status = launch_tile_cast(arguments, MXC_F32, out, nullptr, stream);
    return status == MXC_OK ? mxc_finish_ending(&out, ending, stream) : status;
}
