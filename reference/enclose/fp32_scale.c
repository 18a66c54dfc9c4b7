#include "reference/enclose/fp32_scale.h"

#include "reference/enclose/sound.h"
#include "reference/fast/bulk.h"

static uint32_t amax_bits(double magnitude) {
    return format_from_double(MXC_F32, magnitude, OVERFLOW_TO_INF);
}

static bool spoils_scale(const quantizer *q, const block_maximum *block) {
    return block->has_nan && !quantizer_skips_nan(q);
}

uint32_t expected_scale(const quantizer *q, const block_maximum *block) {
    return quantizer_scale(q, amax_bits(spoils_scale(q, block) ? NAN : block->amax.centre));
}

bool is_possible_scale(const quantizer *q, const block_maximum *block, uint32_t scale) {
    const uint32_t least = amax_bits(block->amax.low);
    const uint32_t most = amax_bits(block->amax.high);
    const double value = f32_from_bits(scale);
    if (!isfinite(value))
        return block->has_nan || most == F32_INFINITY;
    if (q->rules->accepts_any) {
        const scale_terms kind = {format_grid(q->element), MXC_F32, 1, false};
        const block_terms terms = terms_for(&kind, block->amax.low, block->amax.high);
        return least == 0 || is_known_scale(&terms, value);
    }
    if (spoils_scale(q, block))
        return false;
    if (least < F32_INFINITY && scale >= quantizer_rising_scale(q, least) &&
        scale <= quantizer_rising_scale(q, (uint32_t)min64(most, F32_LARGEST)))
        return true;
    /* A block of zeros, or with an Inf, may have a scale of its own. */
    return scale == quantizer_scale(q, least) || scale == quantizer_scale(q, most);
}

block_scaling scaling_under(const quantizer *q, const block_maximum *block, uint32_t scale) {
    const double value = f32_from_bits(scale);
    block_scaling scaling = {q, .input = format_grid(q->input),
                             .hides_codes =
                                 !isfinite(value) || (value == 0 && block->amax.low == 0)};
    /* The codes are rounded with ties to even, so another rule needs some room. */
    scaling.slack = q->rules->accepts_any || q->rules->ties != TIES_EVEN ? FORMULA_SLACK : 0;
    const bool reads_amax = strchr(q->rules->factor, 'r') && !q->rules->accepts_any;
    const double maxima[] = {block->amax.low, block->amax.high, block->amax.centre};
    for (int i = 0; i < COUNT_OF(maxima); i++) {
        const uint32_t amax = amax_bits(maxima[i]);
        scaling.factors[i] =
            i && !reads_amax ? scaling.factors[0]
                             : f32_from_bits(quantizer_factor(q, scale, reads_amax ? &amax : NULL));
    }
    return scaling;
}

/* As in quantizer_element, zero stays zero whatever the factor is. */
static double scaled(const block_scaling *scaling, double x, int factor) {
    const float single = (float)x;
    const double y = single == 0 ? 0 : scaled_value(scaling->q, single, scaling->factors[factor]);
    return scaling->q->rules->rounds_to_input ? grid_nearest(&scaling->input, y) : y;
}

value_range scaled_range(const block_scaling *scaling, value_range x) {
    if (scaling->hides_codes)
        return anything(0);
    const value_range y =
        of_corners(scaled(scaling, x.low, 0), scaled(scaling, x.low, 1), scaled(scaling, x.high, 0),
                   scaled(scaling, x.high, 1), scaled(scaling, x.centre, 2));
    return inherit(anything_if(must_be_nan(y), widened(y, scaling->slack, 0)), x);
}
