#include "reference/enclose/sound.h"

#include <float.h>

/* A maximum or a scale that is held in bf16 for two operations is off by up to this share. */
#define NARROW_SLACK 0x1p-7

static const float_grid ue4m3 = {0x1p-3, 0x1p-6, 448, 448};

static double within_e8m0(double scale) {
    return lesser(greater(scale, 0x1p-127), 0x1p127);
}

/* The floor rule's scale, which is the least of the MX rules', and the ceil rule's, the largest. */
static double floor_scale(const float_grid *grid, double amax) {
    return within_e8m0(binade(amax) / binade(grid->largest));
}

static double ceil_scale(const float_grid *grid, double amax) {
    return within_e8m0(binade(amax) * (amax > binade(amax) ? 2 : 1) / binade(grid->largest));
}

/*
 * NVFP4's scale is the nearest to amax/6, or to amax/4 where a kernel tries both. torchao's floor
 * of 2^-6 is the highest.
 */
static void add_nvfp4_terms(block_terms *block, double tensor_scale, double least, double most) {
    const double unit = block->grid.largest * tensor_scale;
    block->least_top = unit * grid_nearest(&ue4m3, least * (1 - NARROW_SLACK) / unit);
    block->coarsest = tensor_scale *
                      greater(grid_nearest(&ue4m3, 1.5 * most * (1 + NARROW_SLACK) / unit), 0x1p-6);
}

block_terms terms_for(const scale_terms *terms, double least_amax, double most_amax) {
    const float_grid *grid = &terms->grid;
    block_terms block = {*grid, most_amax, .slack = terms->scale == MXC_E8M0 ? 0 : FORMULA_SLACK};
    if (terms->is_given) {
        block.coarsest = terms->tensor_scale;
        block.least_top = grid->largest * terms->tensor_scale;
    } else if (terms->scale == MXC_UE4M3) {
        add_nvfp4_terms(&block, terms->tensor_scale, least_amax, most_amax);
    } else {
        block.coarsest = ceil_scale(grid, most_amax);
        block.least_top = terms->scale == MXC_E8M0 ? grid->largest * floor_scale(grid, least_amax)
                                                   : least_amax * (1 - NARROW_SLACK);
    }
    return block;
}

static bool clips_more(const block_terms *block, double magnitude, double scale) {
    const double top = block->grid.largest * scale;
    return top < block->least_top * (1 - FORMULA_SLACK) && top < magnitude * (1 - NARROW_SLACK);
}

bool is_known_scale(const block_terms *block, double scale) {
    return !clips_more(block, block->amax, scale) && scale <= block->coarsest * (1 + FORMULA_SLACK);
}

/* Half a step, wherever x lies in a binade; half of the least step; or what a known rule clips. */
static double known_error(const block_terms *block, double magnitude) {
    const float_grid *grid = &block->grid;
    const double rounding =
        greater(magnitude, block->coarsest * grid->min_normal) * grid->epsilon / 2;
    return greater(rounding, magnitude - block->least_top) + 2 * FORMULA_SLACK * magnitude;
}

/* A subnormal fp32 scale is itself off by up to half of its last bit. */
static bool is_nearest(const block_terms *block, double x, double error, double scale) {
    if (scale == 0)
        return true;
    const double slack = block->slack ? block->slack + 0x1p-149 / fabs(scale) : 0;
    const double least = fabs(grid_nearest(&block->grid, x / scale) * scale - x);
    return error <= least + 2 * slack * fabs(x);
}

static grade grade_error(const block_terms *block, double x, double value, double scale) {
    const float_grid *grid = &block->grid;
    const double error = fabs(value - x);
    const double top_step =
        grid_spacing(grid, grid->largest) * lesser(fabs(scale), block->coarsest);
    if (clips_more(block, fabs(x), fabs(scale)) && error > top_step / 2)
        return GRADE_VALUE_LOST;
    const double step = grid_spacing(grid, block->amax / block->coarsest) * block->coarsest;
    const bool is_flushed = value == 0 && 2 * fabs(x) > block->amax;
    const bool is_far = error > greater(step, top_step) + FORMULA_SLACK * fabs(x) || is_flushed;
    return is_far && error > known_error(block, fabs(x)) ? GRADE_VALUE_LOST : GRADE_LESS_ACCURATE;
}

/* Inf may become NaN, or a value that overflows fp32. Beside Inf, no value can be kept. */
grade grade_code(const block_terms *block, double x, double code, double scale) {
    const double value = code * scale;
    if (!isfinite(x)) {
        const bool shows = !isfinite(value) || (isinf(x) && fabs(value) > FLT_MAX);
        return shows && !(isinf(x) && value * x < 0) ? GRADE_EQUALLY_NEAR : GRADE_NOT_FINITE;
    }
    if (block->has_inf || (block->has_nan && !isfinite(value)))
        return GRADE_EQUALLY_NEAR;
    if (!isfinite(value))
        return GRADE_NOT_FINITE;
    const double error = fabs(value - x);
    if (error <= known_error(block, fabs(x)) && is_nearest(block, x, error, scale) &&
        !clips_more(block, fabs(x), fabs(scale)))
        return GRADE_EQUALLY_NEAR;
    return grade_error(block, x, value, scale);
}

grade grade_rounded(const float_grid *out, double exact, double value, double slack,
                    double typical) {
    const double ends[] = {grid_nearest(out, exact * (1 - slack)),
                           grid_nearest(out, exact * (1 + slack))};
    if (isnan(exact) || isnan(value))
        return isnan(exact) && isnan(value) ? GRADE_SAME_VALUE : GRADE_NOT_FINITE;
    if (value >= lesser(ends[0], ends[1]) && value <= greater(ends[0], ends[1]))
        return GRADE_EQUALLY_NEAR;
    if (isinf(value) || isinf(ends[0]))
        return GRADE_NOT_FINITE;
    const double error = fabs(value - exact);
    if (error <= fabs(ends[0] - exact) && fabs(value) <= out->largest)
        return GRADE_EQUALLY_NEAR;
    return error <= greater(2 * grid_spacing(out, exact), typical / 64) ? GRADE_LESS_ACCURATE
                                                                        : GRADE_VALUE_LOST;
}

bool is_overflow(mxc_format format, double exact, double value) {
    float_grid grid = format_grid(format);
    grid.overflow = INFINITY;
    const double rounded = isinf(exact) ? exact : grid_nearest(&grid, exact);
    return isinf(rounded) &&
           (format_of(format)->specials == IEEE_SPECIALS ? value == rounded : isnan(value));
}

enum { MOST_SCALES = 12 };

/* Those that known rules give, and for fp32 scales the one that the largest decoded value shows. */
static int likely_scales(const scale_terms *terms, const block_terms *block, double largest_decoded,
                         double *scales) {
    static const float_grid narrow[] = {{0x1p-7, 0x1p-126, FLT_MAX, FLT_MAX},
                                        {0x1p-10, 0x1p-14, 65504, 65504}};
    const double ideal = block->amax / block->grid.largest;
    int count = 0;
    scales[count++] = block->coarsest;
    if (terms->is_given)
        return count;
    if (terms->scale == MXC_UE4M3) {
        double code = block->least_top / block->grid.largest / terms->tensor_scale;
        for (code = grid_nearest(&ue4m3, code);
             count < MOST_SCALES && code * terms->tensor_scale < block->coarsest;
             code += grid_spacing(&ue4m3, code))
            scales[count++] = code * terms->tensor_scale;
        return count;
    }
    scales[count++] = within_e8m0(block->coarsest / 2);
    if (terms->scale == MXC_E8M0)
        return count;
    scales[count++] = ideal;
    scales[count++] = largest_decoded / block->grid.largest;
    for (int i = 0; i < 2; i++)
        scales[count++] = grid_nearest(&narrow[i], ideal);
    return count;
}

static grade grade_under(const block_terms *block, const float_grid *out, double x, double y,
                         double scale) {
    const double code = isfinite(y) && scale != 0 ? grid_nearest(&block->grid, y / scale) : y;
    if (!isfinite(y) && grid_nearest(out, grid_nearest(&block->grid, x / scale) * scale) == y)
        return GRADE_EQUALLY_NEAR;
    if (!isfinite(y) || !isfinite(x) || block->has_inf)
        return grade_code(block, x, y, 1);
    if (!is_harmless(grade_rounded(out, code * scale, y, block->slack, 0)))
        return grade_error(block, x, y, scale);
    /* The output's own rounding may hide which code it was. */
    const double nearest = scale != 0 ? grid_nearest(&block->grid, x / scale) : 0;
    return grade_code(block, x, grid_nearest(out, nearest * scale) == y ? nearest : code, scale);
}

grade grade_decoded(const scale_terms *terms, const block_terms *block, const float_grid *out,
                    const double *x, const double *y, int64_t count, int64_t *worst) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(y[i]) ? greater(fabs(y[i]), largest) : largest;
    double scales[MOST_SCALES];
    grade best = GRADE_COUNT;
    for (int left = likely_scales(terms, block, largest, scales); left-- && !is_harmless(best);) {
        grade own = GRADE_NONE;
        int64_t at = 0;
        for (int64_t i = 0; i < count && own < best; i++) {
            const grade found = grade_under(block, out, x[i], y[i], scales[left]);
            at = found > own ? i : at;
            own = worse_grade(own, found);
        }
        *worst = own < best ? at : *worst;
        best = own < best ? own : best;
    }
    return best;
}
