/*
 * A product of two matrices of ranges. With midpoints m and magnitudes w, every product of values
 * in the ranges is within w w' - |m m'| of m m'.
 */
#include <stdlib.h>

#include "reference/define/layout.h"
#include "reference/evaluate/ranges.h"
#include "reference/fast/simd_tile.h"

typedef enum aspect { CENTRES, WEIGHTS, MIDPOINTS, MIDPOINT_SIZES, ASPECTS } aspect;

/* The result is made in blocks of this many tiles each way, whose sums stay in a core's cache. */
enum { BLOCK_TILES = 8, BLOCK_LINES = BLOCK_TILES * LANES };

/* Part of LANES lines. */
typedef struct packed_lines {
    simd_tile of[ASPECTS];
    double nonzero[LANES]; /* so far: NaN if a line holds one, and else Inf if it may hold one */
} packed_lines;

typedef struct product {
    const range_lines *a, *b;
    int aspects;
    const error_bound *bound;
    double share;
    packed_lines *rows, *cols; /* BLOCK_TILES of the first, and one of the second */
    double cols_nonzero[BLOCK_TILES][LANES];
    sum_tile *sums;
} product;

ALWAYS_INLINE void read_tile(const range_lines *x, const double *from, int lanes, int length,
                             simd_tile *to) {
    if (lanes < LANES)
        memset(to->value, 0, (size_t)length * sizeof *to->value);
    if (x->line_stride == 1 && lanes == LANES) {
        for (int k = 0; k < length; k++)
            memcpy(to->value[k], from + k * x->stride, sizeof *to->value);
        return;
    }
    const int64_t stride = x->stride;
    for (int lane = 0; lane < lanes; lane++, from += x->line_stride)
#pragma GCC unroll 8
        for (int k = 0; k < length; k++)
            to->value[k][lane] = from[k * stride];
}

/* The tiles hold the centres and the two ends at first. Returns whether the element counts. */
ALWAYS_INLINE int64_t find_aspects(packed_lines *x, int k, int lane, bool is_point,
                                   double least_weight) {
    const double centre = x->of[CENTRES].value[k][lane];
    const double low = is_point ? centre : x->of[MIDPOINTS].value[k][lane];
    const double high = is_point ? centre : x->of[MIDPOINT_SIZES].value[k][lane];
    const double magnitude = most_magnitude((value_range){low, high, centre});
    const bool counts = (magnitude > 0) & (magnitude < UNBOUNDED);
    x->nonzero[lane] += counts ? 1 : magnitude;
    x->of[CENTRES].value[k][lane] = counts ? centre : 0;
    x->of[WEIGHTS].value[k][lane] = counts ? greater(magnitude, least_weight) : 0;
    x->of[MIDPOINTS].value[k][lane] = counts ? (low + high) / 2 : 0;
    x->of[MIDPOINT_SIZES].value[k][lane] = counts ? fabs(low + high) / 2 : 0;
    return counts;
}

ALWAYS_INLINE void find_all_aspects(packed_lines *x, int length, bool is_point,
                                    double least_weight) {
    uint64_t used[COUNT_OF(x->of->used)] = {0};
    for (int k = 0; k < length; k++) {
        int64_t counted = 0;
#pragma omp simd reduction(| : counted)
        for (int lane = 0; lane < LANES; lane++)
            counted |= find_aspects(x, k, lane, is_point, least_weight);
        used[k / 64] |= (uint64_t)counted << k % 64;
    }
    for (int i = 0; i < ASPECTS; i++)
        memcpy(x->of[i].used, used, sizeof used);
}

WIDEST_VECTORS static void pack(const range_lines *x, int64_t line, int64_t first,
                                packed_lines *to) {
    const int length = (int)min64(SIMD_TILE_K, x->length - first);
    const int lanes = (int)min64(LANES, x->count - line);
    const ranges from = ranges_from(x->values, line * x->line_stride + first * x->stride);
    read_tile(x, from.centre, lanes, length, &to->of[CENTRES]);
    if (are_points(from)) {
        find_all_aspects(to, length, true, x->least_weight);
        return;
    }
    read_tile(x, from.low, lanes, length, &to->of[MIDPOINTS]);
    read_tile(x, from.high, lanes, length, &to->of[MIDPOINT_SIZES]);
    find_all_aspects(to, length, false, x->least_weight);
}

/* A share of 0 is for integers, which doubles hold exactly. */
ALWAYS_INLINE value_range enclose_sum(value_range exact, double weight, double share,
                                      const error_bound *bound) {
    const double radius = share * weight + bound->absolute;
    const value_range y = in_fp32_range(widened(exact, 0, radius));
    /* The positive products add up to at most half of the weight and the sum, and so on. */
    const value_range reached = {
        (weight - y.low) / 2 + radius >= bound->overflow ? -UNBOUNDED : y.low,
        (weight + y.high) / 2 + radius >= bound->overflow ? UNBOUNDED : y.high, y.centre};
    return choose((share == 0) | (weight == 0), exact, reached);
}

WIDEST_VECTORS static void enclose_tile(const product *p, const sum_tile *sums,
                                        const double *rows_nonzero, const double *cols_nonzero,
                                        region area, ranges y) {
    const error_bound bound = p->bound ? *p->bound : (error_bound){0};
    const double extra_share = p->share;
    const sum_tile *midpoints = &sums[MIDPOINTS % p->aspects];
    const sum_tile *sizes = &sums[MIDPOINT_SIZES % p->aspects];
    for (int row = 0; row < area.rows; row++) {
        const ranges to = ranges_from(y, (area.row + row) * p->b->count + area.col);
        const double row_nonzero = rows_nonzero[row];
#pragma omp simd
        for (int64_t col = 0; col < area.cols; col++) {
            const double weight = sums[WEIGHTS].value[row][col];
            const double spread = greater(weight - sizes->value[row][col], 0);
            const value_range exact = {midpoints->value[row][col] - spread,
                                       midpoints->value[row][col] + spread,
                                       sums[CENTRES].value[row][col]};
            const double share =
                accumulated_share(&bound, lesser(row_nonzero, cols_nonzero[col])) + extra_share;
            const double both = row_nonzero + cols_nonzero[col];
            set_range(
                to, col,
                choose(both != both, only(NAN),
                       anything_if(both == UNBOUNDED, enclose_sum(exact, weight, share, &bound))));
        }
    }
}

static void add_products(product *p, int64_t row, int64_t col, position tiles, int64_t first) {
    /* Short rows are still there from the block before. */
    for (int i = 0; i < tiles.row && (col == 0 || p->a->length > SIMD_TILE_K); i++) {
        if (first == 0)
            memset(p->rows[i].nonzero, 0, sizeof p->rows->nonzero);
        pack(p->a, row + i * LANES, first, &p->rows[i]);
    }
    for (int j = 0; j < tiles.col; j++) {
        memcpy(p->cols->nonzero, p->cols_nonzero[j], sizeof p->cols->nonzero);
        pack(p->b, col + j * LANES, first, p->cols);
        memcpy(p->cols_nonzero[j], p->cols->nonzero, sizeof p->cols->nonzero);
        for (int which = 0; which < p->aspects; which++)
            for (int i = 0; i < tiles.row; i++)
                tile_multiply(&p->sums[(j * tiles.row + i) * p->aspects + which],
                              &p->rows[i].of[which], &p->cols->of[which]);
    }
}

static void multiply_block(product *p, int64_t row, int64_t col, ranges y) {
    const position size = {min64(BLOCK_LINES, p->a->count - row),
                           min64(BLOCK_LINES, p->b->count - col)};
    const position tiles = {ceil_div(size.row, LANES), ceil_div(size.col, LANES)};
    memset(p->sums, 0, (size_t)(tiles.row * tiles.col * p->aspects) * sizeof *p->sums);
    memset(p->cols_nonzero, 0, sizeof p->cols_nonzero);
    for (int64_t first = 0; first < max64(p->a->length, 1); first += SIMD_TILE_K)
        add_products(p, row, col, tiles, first);
    for (int64_t i = 0; i < tiles.row; i++)
        for (int64_t j = 0; j < tiles.col; j++)
            enclose_tile(p, &p->sums[(j * tiles.row + i) * p->aspects], p->rows[i].nonzero,
                         p->cols_nonzero[j],
                         (region){row + i * LANES, col + j * LANES,
                                  min64(LANES, size.row - i * LANES),
                                  min64(LANES, size.col - j * LANES)},
                         y);
}

/* Computed ranges can be points too, and their sums are then the narrower. */
static bool has_only_points(const range_lines *x) {
    for (int64_t line = 0; !are_points(x->values) && line < x->count; line++)
        for (int64_t k = 0; k < x->length; k++) {
            const value_range value = range_at(x->values, line * x->line_stride + k * x->stride);
            if (value.low < value.high)
                return false;
        }
    return true;
}

void multiply_ranges(const range_lines *a, const range_lines *b, const error_bound *bound,
                     double extra_share, ranges y) {
    const size_t down = (size_t)min64(BLOCK_TILES, ceil_div(a->count, LANES));
    const size_t across = (size_t)min64(BLOCK_TILES, ceil_div(b->count, LANES));
    product p = {a,
                 b,
                 has_only_points(a) && has_only_points(b) ? MIDPOINTS : ASPECTS,
                 bound,
                 bound ? extra_share : 0,
                 .rows = check_alloc(aligned_alloc(64, (down + 1) * sizeof *p.rows)),
                 .sums = check_alloc(aligned_alloc(64, down * across * ASPECTS * sizeof *p.sums))};
    p.cols = p.rows + down;
    for (int64_t row = 0; row < a->count; row += BLOCK_LINES)
        for (int64_t col = 0; col < b->count; col += BLOCK_LINES)
            multiply_block(&p, row, col, y);
    free(p.sums);
    free(p.rows);
}
