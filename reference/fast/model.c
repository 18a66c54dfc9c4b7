#include "reference/fast/model.h"

#include <stdlib.h>

#include "common/util.h"

/* Reading a tile costs as much as many steps on it, so each is used for several tiles. */
enum { STRIPS = 4, SIDE = STRIPS * LANES };

typedef struct output_tile {
    const model *m;
    const operand *a, *b;
    model_sample sample;
    region area;
    mma_tile a_tiles[STRIPS], b_tile;
    double accumulator[SIDE][SIDE];
    float chain[SIDE][SIDE], total[SIDE][SIDE];
} output_tile;

#define EACH_ELEMENT(p)                                                                            \
    for (int row = 0; row < (p)->area.rows; row++)                                                 \
        for (int col = 0; col < (p)->area.cols; col++)

static void accumulate(output_tile *p, int64_t first, int64_t end) {
    const mma_model *mma = &p->m->mma;
    for (; first < end; first += SIMD_TILE_K) {
        const int count = (int)min64(SIMD_TILE_K, end - first);
        for (int row = 0; row < p->area.rows; row += LANES)
            mma_read(mma, p->a, p->area.row + row, first, count, &p->a_tiles[row / LANES]);
        for (int col = 0; col < p->area.cols; col += LANES) {
            mma_read(mma, p->b, p->area.col + col, first, count, &p->b_tile);
            for (int row = 0; row < p->area.rows; row++)
                if (sample_has(p->sample, p->area.row + row, p->area.col + col))
                    mma_steps(mma, &p->a_tiles[row / LANES], row % LANES, &p->b_tile, count,
                              &p->accumulator[row][col]);
        }
    }
}

static bool scales_change_along_k(const output_tile *p) {
    return (has_software_scales(p->a) && p->a->block_shift != WHOLE_SHIFT) ||
           (has_software_scales(p->b) && p->b->block_shift != WHOLE_SHIFT);
}

/* The last multiplication is fused with the addition. */
static float add_scaled(const output_tile *p, int row, int col, int64_t k, float x, float sum) {
    const float a = (float)operand_scale(p->a, p->area.row + row, k);
    const float b = (float)operand_scale(p->b, p->area.col + col, k);
    switch (p->m->schedule.option[SCALE_ORDER]) {
    case A_THEN_B:
        return fmaf(x * a, b, sum);
    case B_THEN_A:
        return fmaf(x * b, a, sum);
    default:
        return fmaf(x, a * b, sum);
    }
}

static void run_chain(output_tile *p, int64_t first, int64_t end) {
    const int *option = p->m->schedule.option;
    const int64_t period = option[PROMOTION] ? option[PROMOTION] : end - first;
    const int64_t residue = option[RESIDUE_TILE] ? (end - first) % option[RESIDUE_TILE] : 0;
    const bool scale_now = scales_change_along_k(p);
    memset(p->chain, 0, (size_t)p->area.rows * sizeof *p->chain);
    for (int64_t k = first; k < end; k += period) {
        memset(p->accumulator, 0, (size_t)p->area.rows * sizeof *p->accumulator);
        accumulate(p, k, k + residue);
        accumulate(p, k + residue, min64(k + period, end));
        EACH_ELEMENT(p) {
            const float x = (float)p->accumulator[row][col];
            float *sum = &p->chain[row][col];
            *sum = scale_now ? add_scaled(p, row, col, k, x, *sum) : *sum + x;
        }
    }
}

static void run_tile(output_tile *p, const float_grid *partials, float *results) {
    const int *option = p->m->schedule.option;
    memset(p->total, 0, (size_t)p->area.rows * sizeof *p->total);
    for (int64_t split = 0; split < option[SPLITS]; split++) {
        const int64_t first = split * option[SPLIT_LENGTH];
        run_chain(p, first,
                  split == option[SPLITS] - 1 ? p->a->length : first + option[SPLIT_LENGTH]);
        EACH_ELEMENT(p) {
            p->total[row][col] += (float)grid_nearest(partials, p->chain[row][col]);
        }
    }
    const bool scale_now =
        (has_software_scales(p->a) || has_software_scales(p->b)) && !scales_change_along_k(p);
    EACH_ELEMENT(p) {
        const float x = p->total[row][col];
        results[(p->area.row + row) * p->b->codes.rows + p->area.col + col] =
            (scale_now ? add_scaled(p, row, col, 0, x, 0) : x) *
            (float)(operand_alpha_at(p->a, p->area.row + row) * p->b->alpha);
    }
}

void model_multiply(const model *m, const operand *a, const operand *b, model_sample sample,
                    float *results) {
    enum { FEW_TILES = 32 };
    const mxc_tensor whole = {.rows = a->codes.rows, .cols = b->codes.rows};
    const int64_t side = tile_count(&whole, SIDE, SIDE) < FEW_TILES ? SIDE / 2 : SIDE;
    const int64_t tiles = tile_count(&whole, side, side);
    const float_grid partials = format_grid(m->schedule.partial_format);
#pragma omp parallel if (tiles > 1)
    {
        output_tile *p = check_alloc(aligned_alloc(_Alignof(output_tile), sizeof *p));
        p->m = m;
        p->a = a;
        p->b = b;
        p->sample = sample;
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < tiles; i++) {
            p->area = tile_at(&whole, side, side, i);
            run_tile(p, &partials, results);
        }
        free(p);
    }
}
