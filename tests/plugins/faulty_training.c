/* Stochastic rounding and the Hadamard transform: other correct ways, and planted faults. */
#include <stdlib.h>

#include "kernels/cast/arguments.h"
#include "kernels/cast/block.h"
#include "mxcheck/training.h"
#include "tests/plugins/support/planted.h"

#define FAULTS(X)                                                                                  \
    X(correct, "stochastic_nvfp4_cast", cast)                                                      \
    X(eight_bits, "stochastic_nvfp4_cast", cast)                                                   \
    X(reverses_bits, "stochastic_nvfp4_cast", cast)                                                \
    X(sets_seed_bit, "stochastic_nvfp4_cast", cast)                                                \
    X(seed_of_32_bits, "stochastic_nvfp4_cast", cast)                                              \
    X(seed_of_1_bit, "stochastic_nvfp4_cast", cast)                                                \
    X(seed_of_16_bits, "stochastic_nvfp4_cast", cast)                                              \
    X(one_draw_for_two, "stochastic_nvfp4_cast", cast)                                             \
    X(one_draw_for_a_block, "stochastic_nvfp4_cast", cast)                                         \
    X(same_in_each_row, "stochastic_nvfp4_cast", cast)                                             \
    X(same_in_each_tile, "stochastic_nvfp4_cast", cast)                                            \
    X(missing_fallback, "stochastic_nvfp4_cast", cast)                                             \
    X(nearest, "stochastic_nvfp4_cast", cast)                                                      \
    X(coin_toss, "stochastic_nvfp4_cast", cast)                                                    \
    X(four_bits, "stochastic_nvfp4_cast", cast)                                                    \
    X(one_step_for_all, "stochastic_nvfp4_cast", cast)                                             \
    X(one_lane_truncates, "stochastic_nvfp4_cast", cast)                                           \
    X(ignores_seed, "stochastic_nvfp4_cast", cast)                                                 \
    X(dithers, "stochastic_nvfp4_cast", cast)                                                      \
    X(sums_in_order, "hadamard", transform)                                                        \
    X(signs_afterwards, "hadamard", transform)                                                     \
    X(ignores_mask, "hadamard", transform)                                                         \
    X(sums_in_bf16, "hadamard", transform)                                                         \
    X(casts_from_fp32, "hadamard", transform)

typedef enum fault { FAULTS(AS_FAULT) } fault;

static uint64_t seed_in_use(fault planted, uint64_t seed) {
    if (planted == seed_of_1_bit || planted == seed_of_16_bits)
        return seed & (planted == seed_of_1_bit ? 1 : UINT16_MAX);
    if (planted == seed_of_32_bits)
        return (uint32_t)seed;
    return planted == ignores_seed ? 0 : seed | (planted == sets_seed_bit);
}

/* The element whose draw this one takes. */
static int64_t drawing_index(fault planted, int64_t index) {
    if (planted == one_draw_for_two || planted == reverses_bits)
        return index / 2 * 2;
    if (planted == same_in_each_tile)
        return index % 128;
    return planted == one_draw_for_a_block ? index / MXC_NVFP4_BLOCK : index;
}

static uint32_t reversed(uint32_t bits) {
    uint32_t result = 0;
    for (int i = 0; i < 16; i++)
        result = result << 1 | (bits >> i & 1);
    return result;
}

static uint32_t random_bits(fault planted, uint64_t seed, int64_t line, int64_t index) {
    const int64_t own = drawing_index(planted, index);
    const draws random = draws_at(seed_in_use(planted, seed),
                                  planted == same_in_each_row ? 0 : line, own / DRAWS_PER_COUNTER);
    const uint32_t draw = draw_of(&random, (int)(own % DRAWS_PER_COUNTER));
    if (planted == reverses_bits && index % 2)
        return reversed(draw);
    if (planted == eight_bits || planted == four_bits)
        return draw & (planted == eight_bits ? 0xFF00 : 0xF000);
    if (planted == coin_toss)
        return draw >> 15 ? 0xFFFF : 0;
    return planted == one_lane_truncates && index % 32 == 29 ? 0 : draw;
}

static float rounded(fault planted, float scaled, uint32_t draw) {
    if (planted == missing_fallback)
        return 0;
    if (planted == nearest)
        return scaled;
    if (planted == dithers)
        return scaled + ((float)draw / 0x10000 - 0.5F) * 2;
    /* Noise for the finest step, where the step is 2. */
    return drawn_value(scaled, planted == one_step_for_all && fabsf(scaled) > 4 ? draw / 4 : draw);
}

static const char *cast(const mxc_call *call, fault planted) {
    const nvfp4_arguments a = mxc_read_nvfp4_cast(call);
    if (a.computes_amax)
        mxc_cpu_amax(a.x, a.convention, a.amax);
    block_job job;
    mxc_plan_nvfp4_cast(&job, a.x, a.amax, 1, a.convention, &a.out);
    mxc_cpu_nvfp4_cast(a.x, a.amax, 1, a.convention, &a.out);
    for (int64_t line = 0; line < a.x->rows; line++)
        for (int64_t start = 0; start < a.x->cols; start += MXC_NVFP4_BLOCK) {
            const int length = count_within(start, MXC_NVFP4_BLOCK, a.x->cols);
            const block_scale scale =
                scale_for_amax(&job, run_amax(a.x, line, start, length, F32_MAGNITUDE));
            for (int64_t i = start; i < start + length; i++) {
                const float value = rounded(planted, load_wide(a.x, line, i) * scale.multiplier,
                                            random_bits(planted, *mxc_read_seed(call), line, i));
                uint8_t *pair = byte_at(&job.data, line, i / 2);
                *pair =
                    (uint8_t)((i % 2 ? *pair : 0) | encode_element(value, &job.type) << i % 2 * 4);
            }
        }
    return NULL;
}

static float transformed(fault planted, const mxc_tensor *x, int signs, int64_t row, int64_t col) {
    const int j = (int)(col % MXC_HADAMARD_POINTS);
    float sum = 0;
    for (int i = 0; i < MXC_HADAMARD_POINTS; i++) {
        const int negations = (signs >> (planted == signs_afterwards ? j : i)) +
                              __builtin_popcount((unsigned)(i & j));
        sum += load_wide(x, row, col - j + i) * (negations % 2 ? -0.25F : 0.25F);
        if (planted == sums_in_bf16)
            sum = float_of((uint32_t)narrow_to_bf16(sum) << 16);
    }
    return sum;
}

static const char *transform(const mxc_call *call, fault planted) {
    const nvfp4_arguments a = mxc_read_nvfp4_cast(call);
    const int signs = planted == ignores_mask ? MXC_RECIPE_SIGNS
                                              : (int)strtol(mxc_value(call, "signs"), NULL, 16);
    const mxc_tensor scratch = {call->workspace, planted == casts_from_fp32 ? MXC_F32 : MXC_BF16,
                                a.x->rows,       a.x->cols,
                                a.x->cols,       1};
    const mxc_tensor *y = mxc_find(call, "y");
    for (int64_t row = 0; row < a.x->rows; row++)
        for (int64_t col = 0; col < a.x->cols; col++)
            store_wide(y ? y : &scratch, row, col, transformed(planted, a.x, signs, row, col));
    return y ? NULL
             : mxc_status_problem(mxc_cpu_nvfp4_cast(&scratch, a.amax, 1, MXC_DEFAULT, &a.out));
}

static const char *single_rows_only(const mxc_call *call) {
    return mxc_is(call, "block", "16x16") ? "only blocks of 1x16" : NULL;
}

static size_t room_for_fp32(const mxc_call *call) {
    if (mxc_read_seed(call))
        return 2 * mxc_amax_workspace(call);
    return mxc_find(call, "y") ? 0 : (size_t)(4 * call->shape[0] * call->shape[1]);
}

#define KERNEL_FIELDS .supports = single_rows_only, .workspace_bytes = room_for_fp32
PLANTED_PLUGIN
