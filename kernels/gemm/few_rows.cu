/* The instances of the kernel for few rows, and the choice of its strips and teams. */
#include <stdio.h>

#include <algorithm>

#include "kernels/gemm/few_rows_loop.cuh"
#include "kernels/gemm/paths.h"

struct few_instance {
    weight_form form;
    mxc_format type;
    bool repacked;
    int tokens, lap_k, pitch, most_warps;
    void (*kernel)(few_arguments);
};

template <weight_form FORM, mxc_format TYPE, int TOKENS, bool REPACKED>
static constexpr few_instance instance() {
    typedef few_shape<FORM, TYPE, TOKENS, REPACKED> shape;
    return {FORM,         TYPE,         REPACKED,          TOKENS,
            shape::LAP_K, shape::PITCH, shape::MOST_WARPS, few_rows<shape>};
}

#define BOTH_ORDERS(form, type, tokens)                                                            \
    instance<form, type, tokens, false>(), instance<form, type, tokens, true>()
#define TWO_WIDTHS(form, type) BOTH_ORDERS(form, type, 16), BOTH_ORDERS(form, type, 32)

static const few_instance instances[] = {
    TWO_WIDTHS(MX_NIBBLES, MXC_BF16),     TWO_WIDTHS(MX_BYTES, MXC_BF16),
    TWO_WIDTHS(NVFP4_NIBBLES, MXC_BF16),  TWO_WIDTHS(ROUNDED_INT4, MXC_BF16),
    TWO_WIDTHS(INT4_BY_128, MXC_BF16),    BOTH_ORDERS(ROUNDED_INT4, MXC_F16, 16),
    BOTH_ORDERS(INT4_BY_128, MXC_F16, 16)};

struct few_choice {
    const few_instance *instance;
    int strips, teams;
    unsigned slot_bytes, shared_bytes;
    double cycles;
};

/* The busiest multiprocessor's time. With few warps, each one's own latency sets it. */
static double cycles_of(const mixed_plan &plan, const few_choice &choice, int multiprocessors) {
    const few_instance &with = *choice.instance;
    const int64_t token_tiles = likely_token_tiles(plan, with.tokens);
    const int64_t blocks = token_tiles * divide_up(plan.job.d.cols, choice.strips * WARP_WEIGHTS);
    const double tokens =
        std::min((double)with.tokens, (double)plan.job.d.rows / (double)token_tiles);
    const double warps_in_turn = (double)divide_up(choice.strips * choice.teams, 4) + 1;
    const double lap = warps_in_turn * (1000 + 12 * with.tokens) + 12 * tokens * choice.teams;
    /* Shared memory is taken from L1, which must keep each row's scales from lap to lap. */
    const double misses = choice.shared_bytes > 132U << 10 && !with.repacked ? 1.5 : 1;
    return (double)divide_up(blocks, multiprocessors) * misses *
           ((double)divide_up(divide_up(plan.job.k, with.lap_k), choice.teams) * lap + 4000);
}

static few_choice arranged(const mixed_plan &plan, const few_instance &with, int strips,
                           int teams) {
    const int lines = plan.job.d.rows <= with.tokens / 2 ? with.tokens / 2 : with.tokens;
    const int slots = plan.job.k > teams * with.lap_k ? 2 : 1;
    const int patch_bytes = strips * with.tokens / PATCH_TOKENS * (int)sizeof(sum_patch);
    return {&with, strips, teams, (unsigned)(lines * with.pitch),
            (unsigned)(teams * std::max(slots * lines * with.pitch, patch_bytes))};
}

static few_choice choose(const mixed_plan &plan) {
    const int multiprocessors = device_multiprocessors();
    const unsigned room = device_shared_bytes();
    few_choice best = {};
    for (const few_instance &each : instances) {
        if (each.form != plan.form || each.type != plan.tokens.format ||
            each.repacked != is_repacked(&plan.job.b))
            continue;
        for (int teams = 1; teams <= MOST_TEAMS && (teams - 1) * each.lap_k < plan.job.k; teams++)
            for (int strips = 1; strips * teams <= each.most_warps; strips++) {
                few_choice choice = arranged(plan, each, strips, teams);
                choice.cycles = cycles_of(plan, choice, multiprocessors);
                if (choice.shared_bytes <= room && (!best.instance || choice.cycles < best.cycles))
                    best = choice;
            }
    }
    return best;
}

/* Lanes load two NVFP4 scales at once. */
static bool suits_scales(const scaled_matrix &b) {
    return b.scaling != MXC_NVFP4 || is_repacked(&b) || pairs_are_aligned(&b.scales);
}

/* Lanes load whole vectors. Integer weights are never computed again, so they need whole steps. */
bool mxc_few_rows_fits(const mixed_plan *plan) {
    const gemm_job &job = plan->job;
    const int lanes = is_int4(job.b.data.format) ? 4 : 1;
    for (const few_instance &each : instances)
        if (each.form == plan->form && each.type == plan->tokens.format)
            return job.k % (each.lap_k / LAP_STEPS / 4 * lanes) == 0 && suits_scales(job.b) &&
                   compiled_capability(each.kernel) >= 80;
    return false;
}

const char *mxc_few_rows_path(const mixed_plan *plan) {
    static thread_local char text[48];
    const few_choice choice = choose(*plan);
    snprintf(text, sizeof text, "few rows, %d tokens, K in %d", choice.instance->tokens,
             choice.teams);
    return text;
}

mxc_status mxc_launch_few_rows(const mixed_plan *plan, void *stream) {
    const few_choice choice = choose(*plan);
    const few_instance &with = *choice.instance;
    const scaled_matrix &b = plan->job.b;
    const int64_t weight_tiles = divide_up(plan->job.d.cols, choice.strips * WARP_WEIGHTS);
    few_arguments arguments = {product_of(*plan),
                               plan->tokens,
                               plan->weights,
                               new_divider(choice.strips),
                               new_divider(weight_tiles),
                               (unsigned)choice.teams,
                               choice.slot_bytes};
    arguments.lap_bytes = choice.teams * LAP_STEPS * STEP_BYTES * (with.repacked ? PANEL_ROWS : 1);
    for (int step = 0; step <= LAP_STEPS; step++) {
        const int steps = step < LAP_STEPS ? step : choice.teams * LAP_STEPS;
        const int64_t k = arguments.k_ahead[step] = steps * with.lap_k / LAP_STEPS;
        const int64_t block = k >> b.block_shift;
        if (b.scaling >= MXC_MX || is_int4(b.data.format))
            arguments.scale_bytes[step] =
                mxc_unit_bytes(b.scales.tensor.format) *
                (with.repacked ? strip_offset(0, 0, block) : block_offset(&b.scales, block));
    }
    return launch(with.kernel, most_token_tiles(*plan, with.tokens) * weight_tiles,
                  32 * choice.strips * choice.teams, arguments, stream,
                  {choice.shared_bytes, 1, true});
}
