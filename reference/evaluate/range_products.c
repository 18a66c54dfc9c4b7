/*
 * A product of two matrices of ranges. With midpoints m and magnitudes w, every product of values
 * in the ranges is within w w' - |m m'| of m m'.
 */
#include <stdlib.h>

#include "reference/evaluate/ranges.h"
#include "reference/fast/simd_tile.h"

typedef enum aspect { CENTRES, WEIGHTS, MIDPOINTS, MIDPOINT_SIZES, ASPECTS } aspect;

/* The rows of a, or the columns of b. */
typedef struct lines {
    ranges values;
    int64_t count, length, line_stride, stride;
    double least_weight;
    double *nonzero; /* of each line: NaN if it holds one, and else Inf if it may hold one */
    bool are_points;
} lines;

static void survey(lines *x) {
    x->nonzero = xcalloc((size_t)x->count, sizeof *x->nonzero);
    x->are_points = true;
    const int64_t width = x->stride == 1 ? x->length : x->count;
    for (int64_t first = 0, outer = 0; first < x->count * x->length; first += width, outer++)
        for (int64_t i = 0; i < width; i++) {
            const value_range value = range_at(x->values, first + i);
            const double magnitude = most_magnitude(value);
            x->nonzero[x->stride == 1 ? outer : i] +=
                isfinite(magnitude) ? magnitude > 0 : magnitude;
            x->are_points &= !(value.low < value.high);
        }
}

ALWAYS_INLINE double aspect_of(const lines *x, aspect which, int64_t index) {
    const value_range value = range_at(x->values, index);
    const double magnitude = most_magnitude(value);
    if (!(magnitude > 0 && magnitude < UNBOUNDED))
        return 0;
    if (which <= WEIGHTS)
        return which == CENTRES ? value.centre : greater(magnitude, x->least_weight);
    const double midpoint = (value.low + value.high) / 2;
    return which == MIDPOINTS ? midpoint : fabs(midpoint);
}

static void pack(const lines *x, aspect which, int64_t first, simd_tile *tiles) {
    const int length = (int)min64(SIMD_TILE_K, x->length - first);
    for (int64_t line = 0; line < x->count; line += LANES, tiles++) {
        const int lanes = (int)min64(LANES, x->count - line);
        memset(tiles->used, 0, sizeof tiles->used);
        for (int k = 0; k < length; k++) {
            bool is_used = false;
            for (int lane = 0; lane < LANES; lane++) {
                const int64_t index = (line + lane) * x->line_stride + (first + k) * x->stride;
                tiles->value[k][lane] = lane < lanes ? aspect_of(x, which, index) : 0;
                is_used |= tiles->value[k][lane] != 0;
            }
            tiles->used[k / 64] |= (uint64_t)is_used << k % 64;
        }
    }
}

/* For the caller to free. */
static sum_tile *multiply(const lines *a, const lines *b, aspect which) {
    const int64_t down = ceil_div(a->count, LANES);
    const int64_t across = ceil_div(b->count, LANES);
    const size_t bytes = (size_t)(down * across) * sizeof(sum_tile);
    sum_tile *sums = memset(check_alloc(aligned_alloc(_Alignof(sum_tile), bytes)), 0, bytes);
    simd_tile *tiles = simd_tiles_new(down + across);
    for (int64_t first = 0; first < a->length; first += SIMD_TILE_K) {
        pack(a, which, first, tiles);
        pack(b, which, first, tiles + down);
        for (int64_t i = 0; i < down * across; i++)
            tile_multiply(&sums[i], &tiles[i / across], &tiles[down + i % across]);
    }
    free(tiles);
    return sums;
}

/* Without a bound the terms are integers, which doubles hold exactly. */
static value_range enclose_sum(const double *sum, double nonzero, const error_bound *bound,
                               double share) {
    const double weight = sum[WEIGHTS];
    const double spread = greater(weight - sum[MIDPOINT_SIZES], 0);
    const value_range exact = {sum[MIDPOINTS] - spread, sum[MIDPOINTS] + spread, sum[CENTRES]};
    if (!bound || weight == 0)
        return exact;
    const double radius = (accumulated_share(bound, nonzero) + share) * weight + bound->absolute;
    const value_range y = in_fp32_range(widened(exact, 0, radius));
    /* The positive products add up to at most half of the weight and the sum, and so on. */
    return (value_range){(weight - y.low) / 2 + radius >= bound->overflow ? -UNBOUNDED : y.low,
                         (weight + y.high) / 2 + radius >= bound->overflow ? UNBOUNDED : y.high,
                         y.centre};
}

void multiply_ranges(const range_matrix *a, const range_matrix *b, const error_bound *bound,
                     double extra_share, ranges y) {
    lines rows = {a->values, a->rows, a->cols, a->cols, 1, a->least_weight, NULL, false};
    lines cols = {b->values, b->cols, b->rows, 1, b->cols, b->least_weight, NULL, false};
    survey(&rows);
    survey(&cols);
    sum_tile *sums[ASPECTS] = {NULL};
    const int count = rows.are_points && cols.are_points ? MIDPOINTS : ASPECTS;
    for (int i = 0; i < count; i++)
        sums[i] = multiply(&rows, &cols, (aspect)i);
    for (int64_t row = 0; row < a->rows; row++)
        for (int64_t col = 0; col < b->cols; col++) {
            const int64_t at = row / LANES * ceil_div(b->cols, LANES) + col / LANES;
            double sum[ASPECTS];
            for (int i = 0; i < ASPECTS; i++)
                sum[i] = sums[i % count][at].value[row % LANES][col % LANES];
            const double both = rows.nonzero[row] + cols.nonzero[col];
            const value_range value =
                enclose_sum(sum, lesser(rows.nonzero[row], cols.nonzero[col]), bound, extra_share);
            set_range(y, row * b->cols + col,
                      isnan(both) ? only(NAN) : anything_if(isinf(both), value));
        }
    for (int i = 0; i < count; i++)
        free(sums[i]);
    free(rows.nonzero);
    free(cols.nonzero);
}
