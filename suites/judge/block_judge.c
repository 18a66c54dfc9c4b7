#include "suites/judge/block_judge.h"

#include "common/util.h"

static void measure(const enclosed_output *out, double exact, double radius, double value,
                    double scale, sum_errors *errors) {
    if (!isfinite(exact) || !isfinite(value) || scale == 0)
        return;
    const double difference = value - exact;
    const double ulp = grid_spacing(&out->encoding.grid, exact / scale) * scale;
    sum_errors_add_ulps(errors, fabs(difference) / ulp);
    errors->outward_error += exact < 0 ? -difference : difference;
    errors->magnitude += fabs(exact);
    add_square_sums(&errors->energy, (square_sums){exact * exact, difference * difference});
    const double rounding_error = exact - ulp * rint(exact / ulp);
    errors->rounding_noise += rounding_error * rounding_error;
    /* Only what rounding to the output cannot explain. Saturation hides even that. */
    const double rounding =
        out->encoding.format == MXC_F32 ? 0 : grid_spacing(&out->encoding.grid, value) / 2;
    if (radius > 0 && mxc_unit_bytes(out->encoding.format) > 1)
        errors->bound_used = greater((fabs(difference) - rounding) / radius, errors->bound_used);
}

/* What an output of zeros would meet, leaving out the elements whose right value is zero. */
static void count_zeros(const enclosed_output *out, const enclosed_block *block,
                        sum_errors *errors) {
    for (int i = 0; i < block->count; i++) {
        const enclosure *value = &block->values[i];
        const double right = out->encoding.tables
                                 ? (float)value->centre
                                 : grid_nearest(&out->encoding.grid, value->centre);
        if (right == 0 || !isfinite(right))
            continue;
        errors->nonzero++;
        errors->zero_allowed += value->range.low <= 0 && value->range.high >= 0;
    }
}

void measure_block(const enclosed_output *out, const enclosed_block *block, const double *exact,
                   const mxc_tensor *actual, sum_errors *errors) {
    const block_encoding *encoding = &out->encoding;
    const stored_block stored = block_load(out, actual, block);
    const double scale = stored_scale(encoding, &stored);
    for (int i = 0; i < block->count; i++)
        measure(out, exact ? exact[i] : block->values[i].centre, block->values[i].range.radius,
                element_value(encoding->format, encoding->values, stored.codes[i]) * scale, scale,
                errors);
    count_zeros(out, block, errors);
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
    for (int i = 0; i < block->count; i++) {
        const position at = block_unit(out, block, i);
        if (!no_scale && !is_unwritten(&actual[0][out->cast->codes], &actual[1][out->cast->codes],
                                       at.row, at.col))
            continue;
        centres = block_of_centres(&out->encoding, block->values, block->count);
        expected->codes[i] = centres.codes[i];
        found = true;
    }
    if (no_scale)
        expected->scale = centres.scale;
    return found;
}

bool settle_block(const enclosed_output *out, const enclosed_block *block,
                  const mxc_tensor *const *actual, const mxc_tensor *matrices, sum_errors *errors) {
    const stored_block stored[LAUNCHES] = {block_load(out, actual[0], block),
                                           block_load(out, actual[1], block)};
    const bool launches_agree = memcmp(&stored[0], &stored[1], sizeof *stored) == 0;
    stored_block expected = stored[0];
    answer_counts counts = {0};
    const bool first_is_right =
        clamp_to_allowed(&out->encoding, block->values, block->count, &expected, &counts);
    errors->block_outputs += counts.judged;
    errors->ambiguous += counts.ambiguous;
    if (!launches_agree && !replace_unwritten(out, block, actual, stored, &expected) &&
        first_is_right) {
        /* A kernel may add in another order each time. */
        expected = stored[1];
        if (clamp_to_allowed(&out->encoding, block->values, block->count, &expected, NULL))
            block_store(out, actual[0], block, &expected);
    }
    block_store(out, matrices, block, &expected);
    return first_is_right;
}
