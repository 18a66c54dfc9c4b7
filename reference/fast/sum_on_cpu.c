/* The sliced product on vector instructions and threads. Low slices are sparse, and cost little. */
#include <omp.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/fast/simd_tile.h"
#include "reference/fast/sums.h"

/*
 * One thread's part of the product. Each group of operand tiles or of sums starts with the
 * weights'.
 */
typedef struct workspace {
    const product_sums *sums;
    int levels;
    simd_tile *a, *b; /* a has a group for each strip of rows, and b just one */
    simd_tile *rest, *scales;
    sum_tile *tiles;
} workspace;

ALWAYS_INLINE bool mark_used(simd_tile *p, int count) {
    p->used[0] = p->used[1] = 0;
    for (int k = 0; k < count; k++) {
        uint64_t bits = 0;
        for (int lane = 0; lane < LANES; lane++)
            bits |= double_bits(p->value[k][lane]);
        p->used[k / 64] |= (uint64_t)(bits << 1 != 0) << k % 64;
    }
    return p->used[0] | p->used[1];
}

WIDEST_VECTORS static void slice_tile(const workspace *w, const surveyed *s, int64_t row,
                                      int64_t first, simd_tile *restrict group) {
    const operand x = *s->x;
    const int count = (int)min64(SIMD_TILE_K, x.length - first);
    const double radix = power_of_two(w->sums->width);
    simd_tile *restrict rest = w->rest;
    simd_tile_read(&x, row, first, count, rest, w->scales);
    const simd_tile *restrict scales = w->scales;
    double reciprocals[LANES] = {0};
    double alphas[LANES] = {0};
    for (int lane = 0; lane < min64(LANES, x.codes.rows - row); lane++) {
        reciprocals[lane] = power_of_two(-s->rows[row + lane].top);
        alphas[lane] = operand_alpha_at(&x, row + lane);
    }
    for (int k = 0; k < count; k++)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const double element = rest->value[k][lane];
            const double scale = scales->value[k][lane];
            group->value[k][lane] = operand_weight(&x, element, scale, alphas[lane]);
            rest->value[k][lane] = normalised(element * scale * alphas[lane], reciprocals[lane]);
        }
    mark_used(group, count);
    for (simd_tile *slice = group + 1; slice <= group + s->slices; slice++) {
        for (int k = 0; k < count; k++)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                slice->value[k][lane] = take_slice(&rest->value[k][lane], radix);
        mark_used(slice, count);
    }
}

static void multiply_groups(const product_sums *sums, sum_tile *tiles, const simd_tile *a,
                            const simd_tile *b) {
    tile_multiply(tiles, a, b);
    for (int s = 0; s < sums->a.slices; s++)
        for (int t = 0; t < sums->b.slices; t++)
            tile_multiply(&tiles[1 + s + t], &a[1 + s], &b[1 + t]);
}

static sum_tile *tiles_at(const workspace *w, region area, int64_t row, int64_t col) {
    return w->tiles + (col / LANES * ceil_div(area.rows, LANES) + row / LANES) * (1 + w->levels);
}

static void join_area(const workspace *w, region area) {
    const product_sums *sums = w->sums;
    for (int64_t row = 0; row < area.rows; row++)
        for (int64_t col = 0; col < area.cols; col++) {
            const double *first =
                (const double *)tiles_at(w, area, row, col) + row % LANES * LANES + col % LANES;
            const int64_t at = (area.row + row) * sums->cols + area.col + col;
            const int top = sums->a.rows[area.row + row].top + sums->b.rows[area.col + col].top;
            sums->weight[at] = *first;
            sums->exact[at] =
                join_levels(first + LANES * LANES, LANES * LANES, w->levels, sums->width, top);
        }
}

static void sum_area(const workspace *w, region area) {
    const product_sums *sums = w->sums;
    const int a_group = 1 + sums->a.slices;
    const int64_t groups = ceil_div(area.rows, LANES) * ceil_div(area.cols, LANES);
    memset(w->tiles, 0, (size_t)(groups * (1 + w->levels)) * sizeof(sum_tile));
    for (int64_t first = 0; first < sums->a.x->length; first += SIMD_TILE_K) {
        for (int64_t row = 0; row < area.rows; row += LANES)
            slice_tile(w, &sums->a, area.row + row, first, w->a + row / LANES * a_group);
        for (int64_t col = 0; col < area.cols; col += LANES) {
            slice_tile(w, &sums->b, area.col + col, first, w->b);
            for (int64_t row = 0; row < area.rows; row += LANES)
                multiply_groups(sums, tiles_at(w, area, row, col), w->a + row / LANES * a_group,
                                w->b);
        }
    }
    join_area(w, area);
}

/* Large areas slice each row less often; small ones keep every thread busy, and fit in cache. */
static int64_t area_side(const mxc_tensor *whole, int levels) {
    enum { FEW_LEVELS = 7 };
    int64_t side = levels <= FEW_LEVELS ? 256 : 64;
    while (side > LANES && tile_count(whole, side, side) < omp_get_max_threads())
        side /= 2;
    return side;
}

bool sum_on_cpu(const product_sums *sums) {
    const mxc_tensor whole = {.rows = sums->rows, .cols = sums->cols};
    const int levels = sums->a.slices + sums->b.slices - 1;
    const int64_t side = area_side(&whole, levels);
    const int64_t strips = side / LANES;
#pragma omp parallel if (sums->rows * sums->cols * sums->a.x->length > PARALLEL_ELEMENTS)
    {
        const workspace w = {
            sums,
            levels,
            simd_tiles_new(strips * (1 + sums->a.slices)),
            simd_tiles_new(1 + sums->b.slices),
            simd_tiles_new(1),
            simd_tiles_new(1),
            check_alloc(aligned_alloc(_Alignof(sum_tile), (size_t)(strips * strips * (1 + levels)) *
                                                              sizeof(sum_tile)))};
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < tile_count(&whole, side, side); i++)
            sum_area(&w, tile_at(&whole, side, side, i));
        free(w.a);
        free(w.b);
        free(w.rest);
        free(w.scales);
        free(w.tiles);
    }
    return true;
}
