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
        load_tiles(inputs, at);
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

    __device__ void add_residual(const tiling &tiles, const tile_place &at, const span_place &span,
                                 span_values &value) const {
        const own_spans res = spans_of(inputs[RES], tiles, at);
        prefetch_next(res, tiles, at, span);
        visit_span(res.t.format, readable(res, span), [&](int i, float each) { value[i] += each; });
        if (res_out.data)
            write_values(spans_of(res_out, tiles, at), span, false, value);
        if (norm.rounds_sum)
            round_values(norm.x.format, value);
    }

    __device__ void apply_weights(const char *w, float r, span_values &value) const {
        const bool weighs_first = norm.rounding == MXC_ROUND_WEIGHTED;
        change_values(value, [first = weighs_first ? 1.0F : r](float h) { return h * first; });
        if (norm.rounding == MXC_ROUND_NORMALIZED)
            round_values(norm.x.format, value);
        visit_span(inputs[W].format, w,
                   [&](int i, float each) { value[i] *= norm.gain_offset + each; });
        if (weighs_first) {
            round_values(norm.x.format, value);
            change_values(value, [&](float weighted) { return weighted * r; });
        }
    }

    __device__ auto reader(const tiling &tiles, const tile_place &at, bool) const {
        return [&, x = spans_of(inputs[X], tiles, at), w = first_staged_span(inputs[W], tiles)](
                   const span_place &span, span_values &value) {
            read_values(x, span, false, value);
            prefetch_next(x, tiles, at, span);
            if (inputs[RES].data)
                add_residual(tiles, at, span, value);
            apply_weights(w, centre(at, span, value), value);
            if (inputs[BIAS].data)
                visit_span(inputs[BIAS].format, first_staged_span(inputs[BIAS], tiles),
                           [&](int i, float bias) { value[i] += bias; });
            finish(at, span, value);
        };
    }

    /* Returns the reciprocal of the root mean square. */
    __device__ float centre(const tile_place &at, const span_place &span,
                            span_values &value) const {
        if (norm.subtracts_mean) {
            const float mean = row_sum(value, [](float sum, float h) { return sum + h; }) /
                               (float)(int)norm.x.cols;
            change_values(value, [&](float h) { return h - mean; });
            zero_outside(at, span, value);
        }
        const float squares = row_sum(value, [](float sum, float h) { return fmaf(h, h, sum); });
        return rsqrtf(squares * reciprocal_length + norm.eps);
    }

    __device__ void finish(const tile_place &at, const span_place &span, span_values &value) const {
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

static bool can_stream_rows(const mxc_norm &norm) {
    const auto suits = [&](const mxc_tensor &t) { return !t.data || can_stream(t, norm.x.cols); };
    return suits(norm.x) && suits(norm.res) && suits(norm.res_out);
}

static void stage_norm(tile_cast_arguments<norm_source> &arguments, const mxc_norm &norm,
                       bool streams) {
    tiling &tiles = arguments.tiles;
    norm_source &source = arguments.source;
    source.inputs[norm_source::X] = stage_or_stream(tiles, norm.x, streams);
    source.inputs[norm_source::W] = stage(tiles, norm.w, 1);
    if (norm.bias.data)
        source.inputs[norm_source::BIAS] = stage(tiles, norm.bias, 1);
    if (norm.res.data) {
        tiling same_place = tiles;
        mxc_tensor res_out = norm.res_out;
        res_out.format = norm.res.format;
        source.res_out = stage_or_stream(same_place, res_out, streams);
        source.inputs[norm_source::RES] = stage_or_stream(tiles, norm.res, streams);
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
    const bool streams = can_stream_rows(*norm);
    tile_cast_arguments<norm_source> arguments = {row_tiles(
        norm->x.rows, norm->x.cols, rounds_for(streams && can_stream_to(out, norm->x.cols)))};
    stage_norm(arguments, *norm, streams);
    arguments.source.rounds_results = ending->rounds_first;
    status = launch_tile_cast(arguments, MXC_F32, out, nullptr, stream);
    return status == MXC_OK ? mxc_finish_ending(&out, ending, stream) : status;
}
