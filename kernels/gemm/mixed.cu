/* The instances of the mixed-input kernel, and the choice of a tile's width and of splits of K. */
#include <stdio.h>

#include <algorithm>

#include "kernels/gemm/mixed_loop.cuh"
#include "kernels/gemm/paths.h"

struct mixed_instance {
    weight_form form;
    mxc_format type;
    bool repacked;
    int tokens, slot_k, line_bytes;
    unsigned slot_bytes, control_bytes;
    void (*kernel)(mixed_arguments);
};

template <weight_form FORM, mxc_format TYPE, int TOKENS, bool REPACKED>
static constexpr mixed_instance instance() {
    typedef mixed_shape<FORM, TYPE, TOKENS, REPACKED> shape;
    return {FORM,
            TYPE,
            REPACKED,
            TOKENS,
            shape::SLOT_K,
            shape::LINE_BYTES,
            sizeof(typename shape::slot),
            sizeof(typename shape::control),
            mixed_gemm<shape>};
}

#define TWO_WIDTHS(form, type, repacked)                                                           \
    instance<form, type, 16, repacked>(), instance<form, type, 128, repacked>()
#define FOUR_WIDTHS(form, type, repacked)                                                          \
    TWO_WIDTHS(form, type, repacked), instance<form, type, 32, repacked>(),                        \
        instance<form, type, 64, repacked>()
#define FIVE_WIDTHS(form, type, repacked)                                                          \
    FOUR_WIDTHS(form, type, repacked), instance<form, type, 256, repacked>()
#define BOTH_ORDERS(widths, form, type) widths(form, type, false), widths(form, type, true)

/* Promoted sums take twice the registers, so their tiles stop at 128 tokens. */
static const mixed_instance instances[] = {BOTH_ORDERS(FIVE_WIDTHS, MX_NIBBLES, MXC_BF16),
                                           BOTH_ORDERS(FIVE_WIDTHS, MX_BYTES, MXC_BF16),
                                           BOTH_ORDERS(FIVE_WIDTHS, NVFP4_NIBBLES, MXC_BF16),
                                           BOTH_ORDERS(FIVE_WIDTHS, ROUNDED_INT4, MXC_BF16),
                                           BOTH_ORDERS(FOUR_WIDTHS, INT4_BY_128, MXC_BF16),
                                           BOTH_ORDERS(TWO_WIDTHS, INT4_BY_32, MXC_BF16),
                                           BOTH_ORDERS(TWO_WIDTHS, ROUNDED_INT4, MXC_F16),
                                           BOTH_ORDERS(TWO_WIDTHS, INT4_BY_128, MXC_F16),
                                           BOTH_ORDERS(TWO_WIDTHS, INT4_BY_32, MXC_F16),
                                           FIVE_WIDTHS(WIDE_WEIGHTS, MXC_BF16, false),
                                           TWO_WIDTHS(WIDE_WEIGHTS, MXC_F16, false),
                                           TWO_WIDTHS(FP8_BY_128, MXC_BF16, false),
                                           FOUR_WIDTHS(FP8_BY_128, MXC_F16, false)};

struct mixed_choice {
    const mixed_instance *instance;
    int splits;
    double cycles;
};

/* The busiest multiprocessor's time, with constants that were fitted on an H200. */
static double cycles_of(const mixed_plan &plan, const mixed_instance &with, int splits,
                        int multiprocessors) {
    const bool is_narrow = with.tokens <= WIDEST_NARROW_TILE;
    const int64_t blocks =
        likely_token_tiles(plan, with.tokens) * divide_up(plan.job.d.cols, TILE_WEIGHTS) * splits;
    const double steps = (double)divide_up(divide_up(plan.job.k, STEP_K), splits);
    const double turns = (double)divide_up(blocks, multiprocessors);
    const double step =
        has_nibbles(plan.weights.format) ? 900 + 6.6 * with.tokens : 1250 + 6.1 * with.tokens;
    const double ends =
        is_narrow ? 3000 + (splits > 1) * (2000 + 30 * with.tokens + 8 * with.tokens * splits)
                  : 4000;
    return turns * (steps * step * (is_narrow && turns == 1 ? 1.1 : 1) + ends);
}

static mixed_choice choose(const mixed_plan &plan, int multiprocessors) {
    enum { MOST_SPLITS = 8 };
    mixed_choice best = {};
    for (const mixed_instance &each : instances) {
        if (each.form != plan.form || each.type != plan.tokens.format ||
            each.repacked != is_repacked(&plan.job.b))
            continue;
        const int64_t most = each.tokens > WIDEST_NARROW_TILE ? 1 : divide_up(plan.job.k, STEP_K);
        for (int splits = 1; splits <= std::min(most, (int64_t)MOST_SPLITS); splits++) {
            const double cycles = cycles_of(plan, each, splits, multiprocessors);
            if (!best.instance || cycles < best.cycles)
                best = {&each, splits, cycles};
        }
    }
    return best;
}

const char *mxc_wgmma_path(const mixed_plan *plan) {
    static thread_local char text[48];
    const mixed_choice choice = choose(*plan, device_multiprocessors());
    snprintf(text, sizeof text, "mixed, %d tokens, K in %d",
             choice.instance ? choice.instance->tokens : 0, choice.splits);
    return text;
}

/* To TMA, repacked panels lie one below another. */
static mxc_tensor weight_lines_of(const mixed_plan &plan) {
    const mxc_tensor &t = plan.weights;
    const int cols = panel_cols(t.format);
    return is_repacked(&plan.job.b)
               ? mxc_tensor{t.data, t.format, t.rows * (t.cols / cols), cols, cols, 1}
               : t;
}

mxc_status mxc_launch_wgmma(const mixed_plan *plan, void *stream) {
    const gemm_job &job = plan->job;
    const int multiprocessors = device_multiprocessors();
    const mixed_choice choice = choose(*plan, multiprocessors);
    if (!choice.instance)
        return MXC_UNSUPPORTED;
    const mixed_instance &with = *choice.instance;
    const bool is_narrow = with.tokens <= WIDEST_NARROW_TILE;
    /* Two blocks with narrow tiles must leave enough of L1 for their scales. */
    const unsigned room = is_narrow ? std::max(80U << 10, 3 * with.slot_bytes)
                                    : device_shared_bytes() - with.control_bytes;

    mixed_arguments arguments = {{}, {}, product_of(*plan)};
    arguments.weight_tiles = (unsigned)divide_up(job.d.cols, TILE_WEIGHTS);
    arguments.token_tiles = (unsigned)divide_up(job.d.rows, with.tokens);
    arguments.splits = new_divider(choice.splits);
    arguments.band_tiles = new_divider((int64_t)TOKEN_BAND * arguments.weight_tiles);
    arguments.slots = std::min(room / with.slot_bytes, (unsigned)MOST_SLOTS);
    arguments.prefetches = std::min(4U, arguments.product.steps / choice.splits);
    /* TMA is slow to fill rows that lie outside the tensor. */
    const unsigned lines = (unsigned)std::min(plan->tokens.rows, (int64_t)with.tokens);
    arguments.loaded_bytes = TILE_WEIGHTS * with.line_bytes + lines * with.slot_k * 2;
    if (!describe_boxes(&arguments.tokens, plan->tokens, lines) ||
        !describe_boxes(&arguments.weights, weight_lines_of(*plan), TILE_WEIGHTS, with.line_bytes))
        return MXC_LAUNCH_FAILED;

    const int64_t tiles = most_token_tiles(*plan, with.tokens) * arguments.weight_tiles;
    return launch(
        with.kernel, is_narrow ? tiles * choice.splits : std::min(tiles, (int64_t)multiprocessors),
        MIXED_THREADS, arguments, stream,
        {arguments.slots * with.slot_bytes + with.control_bytes, (unsigned)choice.splits, true});
}
