/*
 * The mixed-input product of few tokens, dense or grouped, by mma.sync on sm_80 and later.
 *
 * It is limited by memory, so every multiprocessor must have the same share of the weights. A
 * thread block takes any number of strips of 16, with a warp for each. Several such teams take
 * turns at the steps along K, and add their sums in a fixed order.
 */
#include <stdio.h>

#include <algorithm>

#include "kernels/gemm/mixed_results.cuh"
#include "kernels/gemm/mixed_weights.cuh"
#include "kernels/gemm/paths.h"

static inline int tune(const char *name, int usual) { /*TUNE*/
    const char *text = getenv(name);
    return text ? atoi(text) : usual;
}
#ifndef F_SLOTS
#define F_SLOTS 4
#endif
#ifndef F_HINT
#define F_HINT ".L2::256B"
#endif

enum { MMA_TOKENS = 8, TOKEN_BYTES = 2 * STEP_K, MOST_TEAMS = 8 };

template <weight_form FORM, int TOKENS>
struct few_shape {
    static constexpr int LINE_BYTES = STEP_K * form_facts<FORM>::BITS / 8;
    static constexpr int STRIP_BYTES = WARP_WEIGHTS * LINE_BYTES;
    static constexpr int SLOTS = form_facts<FORM>::BITS == 4 ? F_SLOTS : 3;
    static constexpr int MOST_WARPS = TOKENS <= 32 ? 28 : 16; /* which sets the registers of each */
};

/* Each team has a ring of slots. A slot has a step of each strip, and then of each token. */
struct few_arguments {
    mixed_product product;
    mxc_tensor tokens, weights;
    divider strips, weight_tiles;
    unsigned teams, slot_bytes;
};

/* Older GPUs get empty kernels, which mxc_few_rows_fits never chooses. */
#if __CUDA_ARCH__ >= 800
/* A vector that is not inside is not read, and becomes zero. */
KERNEL_FN void copy_vector(unsigned target, const char *source, bool is_inside) {
    asm volatile("{ .reg .pred outside; setp.eq.b32 outside, %2, 0;"
                 "cp.async.cg.shared.global" F_HINT " [%0], [%1], 16, outside; }" ::"r"(target),
                 "l"(source), "r"((int)is_inside)
                 : "memory");
}

/* The place of a vector in a token's line, which spreads the lanes' reads over all banks. */
KERNEL_FN unsigned token_offset(unsigned token, unsigned vector) {
    return token * TOKEN_BYTES + (vector ^ vector / 8 ^ token % 2 * 2) * VECTOR_BYTES;
}

/* A lane's part in copying each step. Its warp copies its own strip, and some of the tokens. */
template <typename Shape>
struct step_copier {
    static constexpr int LINE_VECTORS = Shape::LINE_BYTES / VECTOR_BYTES;
    static constexpr int LINES_AT_ONCE = 32 / LINE_VECTORS;
    const char *weight, *token;
    unsigned weight_target, token_target;
    int weights_left, tokens_left; /* from the lane's first */
    int weight_k_left, token_k_left;

    __device__ step_copier(const few_arguments &arguments, const mixed_tile &tile, unsigned strip,
                           unsigned plane) {
        const gemm_job &job = arguments.product.job;
        const unsigned lane = threadIdx.x % 32;
        const unsigned line = strip * WARP_WEIGHTS + lane / LINE_VECTORS;
        const unsigned own_token = 2 * strip + lane / 16;
        const int first_k = (int)tile.first_step * STEP_K;
        const int token_k = first_k + (int)lane % 16 * RUN;
        weight = (const char *)byte_at(
            &arguments.weights, tile.group * job.d.cols + tile.weight + line,
            tile.first_step * Shape::LINE_BYTES + lane % LINE_VECTORS * VECTOR_BYTES);
        token = wide_address<MXC_BF16>(arguments.tokens,
                                       plane * job.d.rows + tile.token + own_token, token_k);
        weight_target = kept(weight_lines<Shape::LINE_BYTES>::offset_of(line) ^
                             lane % LINE_VECTORS * VECTOR_BYTES);
        token_target = kept(arguments.strips.divisor * Shape::STRIP_BYTES +
                            token_offset(own_token, lane % 16));
        weights_left = (int)kept((unsigned)job.d.cols - tile.weight - line);
        tokens_left = (int)kept(tile.tokens - own_token);
        weight_k_left = (int)job.k - first_k - (int)lane % LINE_VECTORS * (STEP_K / LINE_VECTORS);
        token_k_left = (int)job.k - token_k;
    }

    __device__ void start(const few_arguments &arguments, unsigned slot) {
#pragma unroll
        for (int line = 0; line < WARP_WEIGHTS; line += LINES_AT_ONCE)
            copy_vector(slot + (weight_target ^ weight_lines<Shape::LINE_BYTES>::offset_of(line)),
                        weight + line * arguments.weights.row_stride,
                        line < weights_left && weight_k_left > 0);
        const int apart = 2 * (int)arguments.strips.divisor;
        const char *source = token;
#pragma unroll 1
        for (int i = 0; i < tokens_left;
             i += apart, source += 2 * apart * arguments.tokens.row_stride)
            copy_vector(slot + token_target + i * TOKEN_BYTES, source, token_k_left > 0);
        asm volatile("cp.async.commit_group;" ::: "memory");
        weight += arguments.teams * Shape::LINE_BYTES;
        token += arguments.teams * TOKEN_BYTES;
        weight_k_left -= (int)arguments.teams * STEP_K;
        token_k_left -= (int)arguments.teams * STEP_K;
    }
};

template <mxc_format TYPE>
KERNEL_FN void multiply(float *sums, const uint32_t *pairs, uint32_t low, uint32_t high) {
#define MULTIPLY(types)                                                                            \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." types ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7},"  \
        "{%8, %9}, {%0, %1, %2, %3};"                                                              \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
        : "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]), "r"(low), "r"(high))
    if constexpr (TYPE == MXC_F16)
        MULTIPLY("f16.f16");
    else
        MULTIPLY("bf16.bf16");
}

/* What lies in the lines past the last token reaches only sums that are never stored. */
template <weight_form FORM, mxc_format TYPE, int SUMS, typename Lines>
KERNEL_FN void multiply_step(const gemm_job &job, const lane_constants &lane,
                             step_decoder<FORM, TYPE> &decoder, const Lines &lines,
                             unsigned first_token, unsigned tokens, float (&sums)[SUMS]) {
    constexpr int VECTORS = form_facts<FORM>::BITS / 4;
    decoder.check_scales(job, lines, 0, STEP_K / BLOCK_K);
    uint4 codes[2];
#pragma unroll
    for (int part = 0; part < 2; part++) {
#pragma unroll
        for (int half = 0; half < (part < VECTORS ? 2 : 0); half++)
            codes[half] = lines.vector_at(threadIdx.x % 4 * VECTORS + part, half);
        uint32_t pairs[2 * BLOCK_WORDS];
        decoder.decode_own(job, lane, codes, part, pairs);
#pragma unroll
        for (int token = 0; token < 2 * SUMS; token += MMA_TOKENS) {
            if (token > 0 && token % (SUMS > 8 ? 16 : 8) == 0 && token >= tokens)
                break;
#pragma unroll
            for (int i = 0; i < 2; i++) {
                const uint4 run = load_shared((first_token ^ (2 * part + i) * VECTOR_BYTES) +
                                              token * TOKEN_BYTES);
                multiply<TYPE>(sums + token / 2, pairs + 8 * i, run.x, run.y);
                multiply<TYPE>(sums + token / 2, pairs + 8 * i + 4, run.z, run.w);
            }
        }
    }
}

template <weight_form FORM, mxc_format TYPE, int TOKENS>
KERNEL_FN void multiply_strip(const few_arguments &arguments, const mixed_tile &tile,
                              unsigned strip, unsigned plane, unsigned ring,
                              float (&sums)[TOKENS / 2]) {
    typedef few_shape<FORM, TOKENS> shape;
    const gemm_job &job = arguments.product.job;
    step_copier<shape> copier(arguments, tile, strip, plane);
    wait_for_earlier_kernels();
    unsigned free_slot = ring;
#pragma unroll 1
    for (int i = 1; i < shape::SLOTS; i++, free_slot += arguments.slot_bytes)
        copier.start(arguments, free_slot);
    const unsigned last_slot = free_slot;
    scale_stream<FORM> stream(job, tile, {strip, arguments.teams, false});
    stream.prefetch_first();
    step_scales<FORM> next_scales = stream.fetch();
    const lane_constants lane = step_decoder<FORM, TYPE>::template constants<shape::LINE_BYTES>(
        arguments.product, strip, false);
    const unsigned first_token = kept(arguments.strips.divisor * shape::STRIP_BYTES +
                                      token_offset(threadIdx.x % 32 / 4, threadIdx.x % 4 * 4));
#pragma unroll 1
    for (unsigned step = tile.first_step; step < tile.end_step; step += arguments.teams) {
        asm volatile("cp.async.wait_group %0; bar.sync %1, %2;" ::"n"(shape::SLOTS - 2),
                     "r"(tile.first_step + 1), "r"(32 * arguments.strips.divisor)
                     : "memory");
        copier.start(arguments, free_slot);
        const unsigned slot = free_slot == last_slot ? ring : free_slot + arguments.slot_bytes;
        step_decoder<FORM, TYPE> decoder(job, next_scales);
        next_scales = stream.fetch();
        float partial[TOKENS / 2] = {};
        multiply_step(job, lane, decoder, weight_lines<shape::LINE_BYTES>{slot + lane.first_vector},
                      slot + first_token, tile.tokens, FORM == INT4_BY_128 ? partial : sums);
#pragma unroll
        for (int i = 0; i < (FORM == INT4_BY_128 ? TOKENS / 2 : 0); i++)
            sums[i] = fmaf(partial[i], word_element<TYPE>(decoder.factors[0], i / 2 % 2), sums[i]);
        free_slot = slot;
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
}

/* The first team adds up the sums of all. */
template <weight_form FORM, int SUMS>
KERNEL_FN void finish_strips(const few_arguments &arguments, const mixed_tile &tile,
                             sum_patch *memory, const float (&sums)[SUMS]) {
    constexpr int PATCHES = SUMS / PATCH_SUMS;
    sum_patch *patches = memory + threadIdx.x / 32 * PATCHES;
#pragma unroll
    for (int patch = 0; patch < PATCHES; patch++)
        write_patch(patches[patch], sums + patch * PATCH_SUMS);
    __syncthreads();
    if (tile.first_step > 0)
        return;
    const tile_ending ending = begin_results(arguments.product.job, tile, FORM == INT4_BY_128);
#pragma unroll 1
    for (unsigned patch = 0; patch < PATCHES && patch * PATCH_TOKENS < tile.tokens; patch++) {
        float4 *own = lane_sums(patches[patch]);
        add_up(own, arguments.teams, [&](unsigned team, int i) {
            return lane_sums(patches[team * arguments.strips.divisor * PATCHES + patch])[i];
        });
        store_patch<!form_facts<FORM>::IS_INT4>(arguments.product, tile, ending, patch, own);
    }
}
#endif

template <weight_form FORM, mxc_format TYPE, int TOKENS>
static __global__ void __launch_bounds__(32 * few_shape<FORM, TOKENS>::MOST_WARPS)
    few_rows(const __grid_constant__ few_arguments arguments) {
#if __CUDA_ARCH__ >= 800
    extern __shared__ __align__(1024) uint8_t ring_memory[];
    const mixed_product &product = arguments.product;
    /* The shuffle tells the compiler that this is the same throughout a warp. */
    const unsigned warp = __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0);
    const unsigned team = quotient(warp, arguments.strips);
    unsigned down = quotient(blockIdx.x, arguments.weight_tiles);
    const unsigned across = blockIdx.x - down * arguments.weight_tiles.divisor;
    const group g = group_of_tokens<TOKENS>(product, down);
    if (g.rows == 0)
        return;
    const mixed_tile tile = tile_in<TOKENS>(
        g, down, across * arguments.strips.divisor * WARP_WEIGHTS, team, product.steps);
    const unsigned ring = kept(shared_address(ring_memory) +
                               team * few_shape<FORM, TOKENS>::SLOTS * arguments.slot_bytes);
    float sums[TOKENS / 2] = {};
#pragma unroll 1
    for (unsigned plane = 0; plane < product.planes; plane++)
        multiply_strip<FORM, TYPE, TOKENS>(arguments, tile, warp - team * arguments.strips.divisor,
                                           plane, ring, sums);
    finish_strips<FORM>(arguments, tile, (sum_patch *)ring_memory, sums);
#endif
}

struct few_instance {
    weight_form form;
    mxc_format type;
    int tokens, strip_bytes, slots, most_warps;
    void (*kernel)(few_arguments);
};

template <weight_form FORM, mxc_format TYPE, int TOKENS>
static constexpr few_instance instance() {
    typedef few_shape<FORM, TOKENS> shape;
    return {FORM,
            TYPE,
            TOKENS,
            shape::STRIP_BYTES,
            shape::SLOTS,
            shape::MOST_WARPS,
            few_rows<FORM, TYPE, TOKENS>};
}

#define TWO_WIDTHS(form, type) instance<form, type, 16>(), instance<form, type, 64>()

static const few_instance instances[] = {
    TWO_WIDTHS(MX_NIBBLES, MXC_BF16),    TWO_WIDTHS(MX_BYTES, MXC_BF16),
#ifndef FEW
    TWO_WIDTHS(NVFP4_NIBBLES, MXC_BF16), TWO_WIDTHS(ROUNDED_INT4, MXC_BF16),
    TWO_WIDTHS(INT4_BY_128, MXC_BF16),   instance<ROUNDED_INT4, MXC_F16, 16>(),
    instance<INT4_BY_128, MXC_F16, 16>()
#endif
};

struct few_choice {
    const few_instance *instance;
    int strips, teams;
    unsigned slot_bytes;
    double cycles;
};

/* The busiest multiprocessor's time. With few warps, each one's own latency sets it. */
static double cycles_of(const mixed_plan &plan, const few_choice &choice, int multiprocessors) {
    const few_instance &with = *choice.instance;
    const int64_t token_tiles = likely_token_tiles(plan, with.tokens);
    const int64_t blocks = token_tiles * divide_up(plan.job.d.cols, choice.strips * WARP_WEIGHTS);
    const double tokens =
        std::min((double)with.tokens, (double)plan.job.d.rows / (double)token_tiles + 4);
    const double strip =
        std::max(with.strip_bytes * 0.085, 30 + 2.2 * tokens) + (with.tokens > 16) * 5;
    const double step = std::max(choice.teams * (choice.strips * strip + 3 * tokens), 8 * strip);
    return (double)divide_up(blocks, multiprocessors) *
           ((double)divide_up(divide_up(plan.job.k, STEP_K), choice.teams) * step + 4000);
}

static few_choice choose(const mixed_plan &plan) {
    const int multiprocessors = device_multiprocessors();
    const int room = device_shared_bytes();
    const int64_t most_teams =
        std::min(divide_up(plan.job.k, STEP_K), (int64_t)tune("F_TEAMS", MOST_TEAMS));
    few_choice best = {};
    for (const few_instance &each : instances) {
        if (each.form != plan.form || each.type != plan.tokens.format ||
            each.tokens != tune("F_TOKENS", each.tokens))
            continue;
        const int lines = (int)std::min(divide_up(plan.job.d.rows, PATCH_TOKENS) * PATCH_TOKENS,
                                        (int64_t)each.tokens);
        const int only = tune("F_STRIPS", 0);
        for (int strips = 1; strips <= each.most_warps; strips++) {
            const int slot_bytes = strips * each.strip_bytes + lines * TOKEN_BYTES;
            const int teams = std::min(
                {(int)most_teams, each.most_warps / strips, room / (each.slots * slot_bytes)});
            if (teams == 0)
                break;
            few_choice choice = {&each, strips, teams, (unsigned)slot_bytes};
            choice.cycles =
                cycles_of(plan, choice, multiprocessors) * (only && strips != only ? 1000 : 1);
            if (!best.instance || choice.cycles < best.cycles)
                best = choice;
        }
    }
    return best;
}

/* Whole vectors only: memcheck counts the copy of part of one as a read of all 16 bytes. */
bool mxc_few_rows_fits(const mixed_plan *plan) {
    enum { LONGEST_SCALE_STEP = 1 << 22 };
    for (const few_instance &each : instances)
        if (each.form == plan->form && each.type == plan->tokens.format)
            return plan->job.k % (VECTOR_BYTES * WARP_WEIGHTS * STEP_K / each.strip_bytes) == 0 &&
                   stride_size(block_offset(&plan->job.b.scales, 1)) < LONGEST_SCALE_STEP &&
                   compiled_capability(each.kernel) >= 80;
    return false;
}

const char *mxc_few_rows_path(const mixed_plan *plan) {
    static thread_local char text[48];
    const few_choice choice = choose(*plan);
    snprintf(text, sizeof text, "few rows, %d tokens, K in %d", choice.instance->tokens,
             choice.teams);
    if (getenv("F_SHOW"))
        snprintf(text, sizeof text, "few %d %dx%d", choice.instance->tokens, choice.strips,
                 choice.teams); /*TUNE*/
    return text;
}

mxc_status mxc_launch_few_rows(const mixed_plan *plan, void *stream) {
    const few_choice choice = choose(*plan);
    const few_instance &with = *choice.instance;
    const int64_t weight_tiles = divide_up(plan->job.d.cols, choice.strips * WARP_WEIGHTS);
    const few_arguments arguments = {product_of(*plan),
                                     plan->tokens,
                                     plan->weights,
                                     new_divider(choice.strips),
                                     new_divider(weight_tiles),
                                     (unsigned)choice.teams,
                                     choice.slot_bytes};
    const size_t patch_bytes = choice.strips * with.tokens / PATCH_TOKENS * sizeof(sum_patch);
    return launch(
        with.kernel, most_token_tiles(*plan, with.tokens) * weight_tiles,
        32 * choice.strips * choice.teams, arguments, stream,
        {choice.teams * std::max((size_t)with.slots * choice.slot_bytes, patch_bytes), 1, true});
}
