#include "suites/judge/block_judge.h"

#include "common/util.h"

/* Totals for each lane of a vector, which are added up once the window is done. */
typedef struct error_lanes {
    double outward[SUM_LANES], magnitude[SUM_LANES], signal[SUM_LANES], noise[SUM_LANES];
    double rounding_noise[SUM_LANES], most_ulps[SUM_LANES], bound_used[SUM_LANES];
} error_lanes;

/* A block's errors. All are 0 for an element that is not finite. */
typedef struct block_errors {
    double exact[LONGEST_BLOCK], difference[LONGEST_BLOCK];
    double ulps[LONGEST_BLOCK], rounding[LONGEST_BLOCK];
} block_errors;

/* Of a power of two. */
ALWAYS_INLINE double reciprocal(double power) {
    return double_of(2 * double_bits(1) - double_bits(power));
}

/* Returns how many elements are finite. */
ALWAYS_INLINE int64_t find_errors(const float_grid grid, const double *exact, const double *codes,
                                  double scale, block_errors *errors) {
    int64_t finite = 0;
#pragma omp simd reduction(+ : finite)
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        const bool is_finite = exact[i] * 0 + codes[i] * 0 == 0;
        const double own = is_finite ? exact[i] : 0;
        const double code = is_finite ? codes[i] : 0;
        const double scaled = own / scale;
        const double spacing = grid_spacing(&grid, scaled);
        errors->exact[i] = own;
        errors->difference[i] = code * scale - own;
        errors->ulps[i] = fabs(code - scaled) * reciprocal(spacing);
        errors->rounding[i] = own - spacing * scale * rint(scaled * reciprocal(spacing));
        finite += is_finite;
    }
    return finite;
}

ALWAYS_INLINE void add_errors(const block_errors *x, error_lanes *restrict sums) {
    IN_LANES(LONGEST_BLOCK,
             sums->outward[lane] += x->exact[i] < 0 ? -x->difference[i] : x->difference[i];
             sums->magnitude[lane] += fabs(x->exact[i]);
             sums->signal[lane] += x->exact[i] * x->exact[i];
             sums->noise[lane] += x->difference[i] * x->difference[i];
             sums->rounding_noise[lane] += x->rounding[i] * x->rounding[i];
             sums->most_ulps[lane] = greater(x->ulps[i], sums->most_ulps[lane]));
}

/* Each bin passes on those that are past its top, which few are beyond the second. */
ALWAYS_INLINE void count_ulps(const double *ulps, int64_t count, sum_errors *errors) {
    static const double tops[SUM_BINS - 1] = {0, 0.5, 1, 4, 16, 256};
    int bin = 0;
    for (; count > 0 && bin < COUNT_OF(tops); bin++) {
        int64_t past = 0;
#pragma omp simd reduction(+ : past)
        for (int i = 0; i < LONGEST_BLOCK; i++)
            past += ulps[i] > tops[bin];
        errors->ulps[bin] += count - past;
        count = past;
    }
    errors->ulps[bin] += count;
}

/* Only what rounding to the output cannot explain. An 8-bit format's saturation hides even that. */
ALWAYS_INLINE void add_bound_used(const block_encoding *encoding, const result_block *results,
                                  const double *values, const block_errors *x,
                                  error_lanes *restrict sums) {
    const float_grid grid = encoding->grid;
    const double half = encoding->format == MXC_F32 ? 0 : 0.5;
    IN_LANES(LONGEST_BLOCK,
             const double excess = fabs(x->difference[i]) - grid_spacing(&grid, values[i]) * half;
             sums->bound_used[lane] = greater(
                 results->radius[i] > 0 ? excess / results->radius[i] : 0, sums->bound_used[lane]));
}

/* What an output of zeros would meet, leaving out the elements whose right value is zero. */
ALWAYS_INLINE void count_zeros(const block_encoding *encoding, const result_block *results,
                               sum_errors *errors) {
    /* The magnitudes that round to neither zero nor Inf lie between these. */
    static const float_grid f32 = {0x1p-23, FLT_MIN, FLT_MAX, UNBOUNDED};
    const float_grid *grid = encoding->tables ? &f32 : &encoding->grid;
    const double least = grid->min_normal * grid->epsilon / 2;
    const double most =
        isinf(grid->overflow) ? grid->largest + grid_spacing(grid, grid->largest) / 2 : NAN;
    int64_t nonzero = 0;
    int64_t zero_allowed = 0;
#pragma omp simd reduction(+ : nonzero, zero_allowed)
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        const double magnitude = fabs(results->centre[i]);
        const bool counts = (magnitude > least) & !(magnitude >= most);
        nonzero += counts;
        zero_allowed += counts & (results->low[i] <= 0) & (results->high[i] >= 0);
    }
    errors->nonzero += nonzero;
    errors->zero_allowed += zero_allowed;
}

/* A program's ranges are counted here, and a product's sums where they are enclosed. */
ALWAYS_INLINE void count_checks(const result_block *results, sum_errors *errors) {
    int64_t bounded = 0;
    int64_t unbounded = 0;
#pragma omp simd reduction(+ : bounded, unbounded)
    for (int i = 0; i < LONGEST_BLOCK; i++) {
        bounded += results->low[i] < results->high[i];
        unbounded += results->high[i] - results->low[i] == UNBOUNDED;
    }
    errors->checked[CHECK_BOUND] += bounded;
    errors->checked[CHECK_EXACT] += results->count - bounded;
    errors->may_overflow += unbounded;
}

WIDEST_VECTORS static void measure_block(const block_encoding *encoding,
                                         const result_block *results, const double *exact,
                                         const stored_block *stored, bool is_of_sums,
                                         error_lanes *sums, sum_errors *errors) {
    count_zeros(encoding, results, errors);
    if (!is_of_sums)
        count_checks(results, errors);
    const double scale = stored_scale(encoding, stored);
    if (scale == 0 || !isfinite(scale))
        return;
    double values[LONGEST_BLOCK];
    block_errors found;
    decode_block(encoding, stored, values);
    for (int i = results->count; i < LONGEST_BLOCK; i++)
        values[i] = 0;
    const int64_t finite = find_errors(encoding->grid, exact, values, scale, &found);
    add_errors(&found, sums);
    count_ulps(found.ulps, finite - (LONGEST_BLOCK - results->count), errors);
    if (mxc_unit_bytes(encoding->format) > 1)
        add_bound_used(encoding, results, values, &found, sums);
}

static void add_lanes(const error_lanes *sums, sum_errors *errors) {
    for (int lane = 0; lane < SUM_LANES; lane++) {
        errors->outward_error += sums->outward[lane];
        errors->magnitude += sums->magnitude[lane];
        add_square_sums(&errors->energy, (square_sums){sums->signal[lane], sums->noise[lane]});
        errors->rounding_noise += sums->rounding_noise[lane];
        errors->most_ulps = greater(sums->most_ulps[lane], errors->most_ulps);
        errors->bound_used = greater(sums->bound_used[lane], errors->bound_used);
    }
}

/*
 * However wide its interval, a unit of storage that still holds both poisons was never written.
 * Such units are set to what the centres give, so that they differ from one launch at least.
 */
static bool replace_unwritten(const enclosed_output *out, const enclosed_block *block,
                              const mxc_tensor *const *actual, const stored_block stored[LAUNCHES],
                              stored_block *expected) {
    const bool no_scale = out->encoding.tables && stored[0].scale == output_poisons[0] &&
                          stored[1].scale == output_poisons[1];
    if (!no_scale && isnan(stored_scale(&out->encoding, &stored[0])))
        return false;
    bool found = no_scale;
    stored_block centres = {0};
    for (int i = 0; i < block->results.count; i++) {
        const position at = block_unit(out, block, i);
        if (!no_scale && !is_unwritten(&actual[0][out->cast->codes], &actual[1][out->cast->codes],
                                       at.row, at.col))
            continue;
        centres = block_of_centres(&out->encoding, &block->results);
        expected->codes[i] = centres.codes[i];
        found = true;
    }
    if (no_scale)
        expected->scale = centres.scale;
    return found;
}

static bool settle_block(const window_judging *job, const quant_view *views,
                         const enclosed_block *block, const stored_block stored[LAUNCHES],
                         answer_counts *counts) {
    const enclosed_output *out = job->out;
    const bool launches_agree =
        stored[0].scale == stored[1].scale && same_words(stored[0].codes, stored[1].codes);
    stored_block expected = stored[0];
    const bool first_is_right =
        clamp_to_allowed(&out->encoding, &block->results, &expected, counts);
    if (!launches_agree && !replace_unwritten(out, block, job->actual, stored, &expected) &&
        first_is_right) {
        /* A kernel may add in another order each time. */
        expected = stored[1];
        if (clamp_to_allowed(&out->encoding, &block->results, &expected, NULL))
            block_store(&views[0], block, &expected);
    }
    block_store(&views[LAUNCHES], block, &expected);
    return first_is_right;
}

bool judge_window(const window_judging *job, const enclosed_window *window, sum_errors *errors) {
    const enclosed_output *out = job->out;
    const quant_view views[] = {output_view(out, job->actual[0]), output_view(out, job->actual[1]),
                                output_view(out, job->expected)};
    error_lanes sums = {0};
    answer_counts counts = {0};
    bool is_right = true;
    for (enclosed_block block = {0}; next_block(out, window, &block);) {
        const stored_block stored[LAUNCHES] = {block_load(&views[0], &block),
                                               block_load(&views[1], &block)};
        double exact[LONGEST_BLOCK];
        for (int i = 0; job->exact && i < LONGEST_BLOCK; i++)
            exact[i] = i < block.results.count
                           ? job->exact[block.row * job->exact_pitch + block.start + i]
                           : 0;
        if (job->measures)
            measure_block(&out->encoding, &block.results, job->exact ? exact : block.results.centre,
                          stored, window->sums != NULL, &sums, errors);
        is_right &= settle_block(job, views, &block, stored, &counts);
    }
    add_lanes(&sums, errors);
    if (out->encoding.tables || !window->sums) {
        errors->block_outputs += counts.judged;
        errors->ambiguous += counts.ambiguous;
    }
    return is_right;
}
