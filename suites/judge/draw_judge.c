#include "suites/judge/draw_judge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/fast/bulk.h"
#include "reference/fast/stochastic.h"
#include "suites/graph/primitive.h"

/* What the first seed made of an element. Its chance is 0 if it was no draw. */
typedef struct first_draw {
    uint32_t chance : 24, is_outer : 1, is_negative : 1;
} first_draw;

typedef struct drawn_cast {
    first_draw *draws; /* by row and column */
    quant_view expected;
    mxc_tensor x, drawn[2];
    int seeds;
    const uint32_t *from_f16;
    const double *values;
    float multiplier[256]; /* NaN for a NaN scale */
} drawn_cast;

static void settle_element(draw_tally tally[STRATA], const drawn_cast *cast, position at,
                           int64_t row_in_case, float multiplier) {
    const mxc_tensor *x = &cast->x;
    const float scaled =
        (float)f32_from_bits(widen(x->format, matrix_get(x, at.row, at.col), cast->from_f16)) *
        multiplier;
    if (isnan(scaled))
        return;
    const neighbours choice = e2m1_neighbours(cast->values, scaled);
    if (choice.chance == 0)
        return;
    const int64_t strata[] = {OVERALL, BY_CHANCE + (int)(8 * choice.chance), BY_CODE + choice.inner,
                              BY_COLUMN + at.col % 32, BY_ROW + row_in_case % 32};
    uint32_t steps[2] = {0};
    for (int seed = 0; seed < cast->seeds; seed++) {
        steps[seed] = matrix_element(&cast->drawn[seed], at.row, at.col) - choice.inner;
        if (steps[seed] > 1)
            continue;
        for (int i = 0; i < COUNT_OF(strata); i++)
            tally_draw(&tally[strata[i]], choice.chance, steps[seed]);
        const bool outer_is_nearer = choice.chance > 0.5;
        if (choice.chance != 0.5)
            tally_draw(&tally[TO_THE_FARTHER], outer_is_nearer ? 1 - choice.chance : choice.chance,
                       steps[seed] != outer_is_nearer);
        matrix_set_element(&cast->drawn[seed], at.row, at.col,
                           matrix_element(&cast->expected.codes, at.row, at.col));
    }
    if (steps[0] <= 1)
        cast->draws[at.row * x->cols + at.col] = (first_draw){
            (uint32_t)(choice.chance * CHANCE_ONE) & (CHANCE_ONE - 1), steps[0] & 1, scaled < 0};
    if (cast->seeds == 2 && (steps[0] | steps[1]) <= 1)
        tally_draw(&tally[BETWEEN_SEEDS], 2 * choice.chance * (1 - choice.chance),
                   steps[0] != steps[1]);
}

/*
 * An element is in one pair at most, and enough pairs are taken from all over the tile. Whether a
 * shared draw moves two elements of opposite signs alike depends on the kernel, so those are left
 * out.
 */
static void tally_pairs(draw_tally *tally, const drawn_cast *cast, position apart) {
    enum { ENOUGH = 1 << 16 };
    const int64_t rows = cast->x.rows;
    const int64_t cols = cast->x.cols;
    for (int64_t i = 0; apart.row < rows && apart.col < cols && i < rows * cols;
         i += rows * cols / ENOUGH | 1) {
        const position at = {i / cols, i % cols};
        if (at.row & apart.row || at.col & apart.col || at.row + apart.row >= rows ||
            at.col + apart.col >= cols)
            continue;
        const first_draw a = cast->draws[i];
        const first_draw b = cast->draws[i + apart.row * cols + apart.col];
        const double p = (double)a.chance / CHANCE_ONE;
        const double q = (double)b.chance / CHANCE_ONE;
        if (a.chance && b.chance && a.is_negative == b.is_negative)
            tally_draw(tally, p * (1 - q) + q * (1 - p), a.is_outer != b.is_outer);
    }
}

static position distance_of(int stratum) {
    return stratum < BETWEEN_ROWS ? (position){0, 1 << (stratum - BETWEEN_COLUMNS)}
                                  : (position){1 << (stratum - BETWEEN_ROWS), 0};
}

void judge_draws(draw_judge *judge, const tile *part, const node *n, const mxc_tensor *first,
                 const mxc_tensor *second) {
    const quantizer q = node_quantizer(part, n);
    drawn_cast cast = {.draws =
                           xcalloc((size_t)(part->area.rows * part->area.cols), sizeof(first_draw)),
                       .expected = node_view(part, n, part->matrix),
                       .x = cast_values(part, n),
                       .drawn = {first[n->codes], second[n->codes]},
                       .seeds = first == second ? 1 : 2,
                       .from_f16 = f16_widening(),
                       .values = format_values(q.element)};
    for (uint32_t scale = 0; scale < COUNT_OF(cast.multiplier); scale++)
        cast.multiplier[scale] =
            (float)scaled_value(&q, 1, f32_from_bits(quantizer_factor(&q, scale, NULL)));

    const region area = part->area;
#pragma omp parallel if (area.rows * area.cols > PARALLEL_ELEMENTS / 8)
    {
        draw_judge own = {0};
#pragma omp for
        for (int64_t row = 0; row < area.rows; row++)
            for (int64_t start = 0; start < area.cols; start += q.block_length) {
                const uint32_t scale = view_scale(&cast.expected, row, start);
                for (int64_t col = start; col < min64(start + q.block_length, area.cols); col++)
                    settle_element(own.tally, &cast, (position){row, col}, area.row + row,
                                   cast.multiplier[scale]);
            }
#pragma omp critical
        for (int i = 0; i < STRATA; i++)
            tally_merge(&judge->tally[i], &own.tally[i]);
    }
#pragma omp parallel for schedule(dynamic) if (area.rows * area.cols > PARALLEL_ELEMENTS / 8)
    for (int stratum = BETWEEN_COLUMNS; stratum < STRATA; stratum++)
        tally_pairs(&judge->tally[stratum], &cast, distance_of(stratum));
    free(cast.draws);
}

static double allowed_surplus(const draw_tally *tally, int stratum) {
    return tally_limit(tally, stratum >= BETWEEN_SEEDS ? 2 : 1, STRATA);
}

static char *describe_stratum(int stratum) {
    if (stratum == OVERALL)
        return text_copy("all values");
    if (stratum < BY_CODE)
        return text_format("values from %d/8 to %d/8 of a step out", stratum - BY_CHANCE,
                           stratum - BY_CHANCE + 1);
    if (stratum < BY_COLUMN)
        return text_format("values just past %g",
                           format_to_double(MXC_E2M1, (uint32_t)(stratum - BY_CODE)));
    return text_format("%s %d of every 32", stratum < BY_ROW ? "column" : "row",
                       stratum - (stratum < BY_ROW ? BY_COLUMN : BY_ROW));
}

static char *describe_bias(const draw_tally *tally, int stratum) {
    char *text = NULL;
    if (stratum >= BETWEEN_COLUMNS) {
        const position apart = distance_of(stratum);
        text = text_format("elements share their draws: %" PRId64
                           " %s%s apart, they round different ways",
                           apart.row + apart.col, apart.row ? "row" : "column",
                           apart.row + apart.col > 1 ? "s" : "");
    } else if (stratum == BETWEEN_SEEDS) {
        text = text_copy("two seeds do not give independent draws: the codes differ");
    } else if (stratum == TO_THE_FARTHER) {
        text = text_copy("the rounding is biased: it goes to the farther neighbour");
    } else {
        char *where = describe_stratum(stratum);
        text = text_format("the rounding is biased: in %s it goes away from zero", where);
        free(where);
    }
    text_append(&text, " %" PRId64 " times in %" PRId64 ", and should %.0f +- %.0f times",
                tally->hits, tally->draws, tally_expected(tally), allowed_surplus(tally, stratum));
    return text;
}

static double limit_used(const draw_judge *judge, int stratum) {
    const draw_tally *tally = &judge->tally[stratum];
    return fabs((double)tally->hits - tally_expected(tally)) / allowed_surplus(tally, stratum);
}

void conclude_draws(draw_judge *judge, case_result *result) {
    int worst = OVERALL;
    for (int stratum = 0; stratum < STRATA; stratum++) {
        /* A kernel that is biased in one place fails the later ones as well, which say less. */
        if (stratum >= TO_THE_FARTHER && limit_used(judge, worst) > 1)
            break;
        worst = limit_used(judge, stratum) > limit_used(judge, worst) ? stratum : worst;
    }
    result->draws = judge->tally[OVERALL].draws;
    result->draw_limit_used = fmax(result->draw_limit_used, limit_used(judge, worst));
    if (limit_used(judge, worst) > 1 && result->verdict == VERDICT_PASS) {
        char *reason = describe_bias(&judge->tally[worst], worst);
        result_conclude(result, VERDICT_FAIL, reason);
        free(reason);
    }
    const draw_tally *farther = &judge->tally[TO_THE_FARTHER];
    *judge =
        (draw_judge){.has_power = judge->has_power || tally_expected(farther) >
                                                          allowed_surplus(farther, TO_THE_FARTHER)};
}
