/*
 * A span's elements in a tile, along its lines or across them. Spans are numbered by rows,
 * and a warp has 32 with consecutive numbers.
 */
#ifndef KERNELS_CORE_SPANS_CUH
#define KERNELS_CORE_SPANS_CUH

#include "kernels/core/runs.cuh"
#include "kernels/core/staging.cuh"

enum { SQUARE_SPANS = SQUARE / SPAN };

typedef float span_values[SPAN];

/* A thread's span in one round of a tile, in which each thread has one. */
struct span_place {
    unsigned round, index, row, col;
    bool is_inside;
};

KERNEL_FN span_place first_span(const tiling &tiles) {
    return {0, threadIdx.x, row_in(tiles.spans), col_in(tiles.spans) * SPAN};
}

/* All threads make the same rounds, so `visit` may wait for the others. */
template <typename Visit>
KERNEL_FN void for_each_span(const tiling &tiles, const tile_place &at, Visit visit) {
    span_place span = first_span(tiles);
    const unsigned rows = span.col < at.cols ? at.rows : 0;
#pragma unroll 1
    do {
        span.is_inside = span.row < rows;
        visit(span);
        span.index += tiles.threads;
        span.row += tiles.spans.height;
    } while (++span.round * tiles.spans.height < at.rows);
}

/* A thread's spans along the lines of a tensor, in shared memory or where they are streamed. */
struct own_spans {
    const staged &t;
    char *first;

    __device__ char *in_round(const span_place &span) const {
        return first + span.round * t.round_step;
    }
};

KERNEL_FN char *first_staged_span(const staged &t, const tiling &tiles) {
    const span_place span = first_span(tiles);
    return shared_at(offset_in(t, min(span.row, t.lines - 1) * t.pitch +
                                      (span.col / 2 * t.units_per_pair << t.unit_shift)));
}

KERNEL_FN own_spans spans_of(const staged &t, const tiling &tiles, const tile_place &at) {
    if (!t.is_streamed)
        return {t, first_staged_span(t, tiles)};
    const span_place span = first_span(tiles);
    return {t,
            t.data + (at.row + span.row) * t.row_step + ((at.col + span.col) >> 1) * t.pair_step};
}

/* Enough for two spans of fp32, with their padding. */
static __device__ const uint4 zero_spans[padded(2 * SPAN * 4) / VECTOR_BYTES] = {};

KERNEL_FN const char *readable(const own_spans &spans, const span_place &span) {
    return span.is_inside ? spans.in_round(span) : (const char *)zero_spans;
}

/* Threads that pool a row wait for the slowest load. Elsewhere a prefetch only burdens L2. */
KERNEL_FN void prefetch_next(const own_spans &spans, const tiling &tiles, const tile_place &at,
                             const span_place &span) {
    if (tiles.pools_rows && spans.t.is_streamed && span.is_inside &&
        span.row + tiles.spans.height < at.rows)
        prefetch(spans.in_round(span) + spans.t.round_step);
}

/* A span of elements of BITS bits is that many words. */
template <int BITS>
struct packed_span {
    static constexpr unsigned UNIT = BITS < 8 ? 1 : BITS / 8;
    static constexpr unsigned UNITS = 4 * BITS / UNIT;
    static constexpr unsigned PITCH = SQUARE * UNIT;
    typedef std::conditional_t<UNIT == 1, uint8_t,
                               std::conditional_t<UNIT == 2, uint16_t, uint32_t>>
        unit;
    uint32_t word[BITS];
};

/* Offsets that share no bits add up even when padded, so the last term is a constant. */
template <int BITS>
KERNEL_FN auto *unit_across(const staged &t, unsigned span, unsigned index) {
    typedef packed_span<BITS> form;
    const unsigned first =
        span % SQUARE_SPANS * form::UNITS * form::PITCH + span / SQUARE_SPANS * form::UNIT;
    return (typename form::unit *)(shared_at(t.start + padded(first)) +
                                   padded(index * form::PITCH));
}

/* Each 8x8 matrix has two lines of each of four spans, which is how the lanes get them. */
template <int BITS>
KERNEL_FN void read_halves_across(const staged &t, unsigned span, uint32_t (&word)[BITS]) {
    const unsigned lane = threadIdx.x % 32;
    const unsigned line = lane % 8 / 2 * SPAN + lane / 8 * 2 + lane % 2;
    const unsigned first =
        shared_address(shared_at(t.start + padded(line * 2 * SQUARE + span / 32 * VECTOR_BYTES)));
#pragma unroll
    for (unsigned i = 0; i < SPAN / 2; i += 4)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(word[i]), "=r"(word[i + 1]), "=r"(word[i + 2]), "=r"(word[i + 3])
                     : "r"(first + padded(2 * i * 2 * SQUARE))
                     : "memory");
}

template <int BITS>
KERNEL_FN packed_span<BITS> read_span(const own_spans &spans, const span_place &span, bool across) {
    packed_span<BITS> s = {};
    if (!across) {
        const auto *vectors = (const uint4 *)readable(spans, span);
#pragma unroll
        for (int i = 0; i < BITS; i += 4) {
            const uint4 vector = vectors[i / 4];
            s.word[i] = vector.x;
            s.word[i + 1] = vector.y;
            s.word[i + 2] = vector.z;
            s.word[i + 3] = vector.w;
        }
    } else if constexpr (BITS == 16) {
        read_halves_across(spans.t, span.index, s.word);
    } else {
#pragma unroll
        for (unsigned i = 0; i < s.UNITS; i++)
            s.word[i * s.UNIT / 4] += (uint32_t)*unit_across<BITS>(spans.t, span.index, i)
                                      << i * s.UNIT % 4 * 8;
    }
    return s;
}

template <int BITS>
KERNEL_FN void write_span(const own_spans &spans, const span_place &span, bool across,
                          const packed_span<BITS> &s) {
    if (across) {
#pragma unroll
        for (unsigned i = 0; i < s.UNITS; i++)
            *unit_across<BITS>(spans.t, span.index, i) =
                s.word[i * s.UNIT / 4] >> i * s.UNIT % 4 * 8;
        return;
    }
    if (!span.is_inside)
        return;
    auto *vectors = (uint4 *)spans.in_round(span);
#pragma unroll
    for (int i = 0; i < BITS; i += 4)
        vectors[i / 4] = uint4{s.word[i], s.word[i + 1], s.word[i + 2], s.word[i + 3]};
}

template <mxc_format FROM, int BITS>
KERNEL_FN void widen_span(const packed_span<BITS> &s, span_values &value) {
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        value[i] = word_element<FROM>(s.word[i * BITS / 32], i % 2);
}

/* Of a wide tile. */
KERNEL_FN void read_values(const own_spans &spans, const span_place &span, bool across,
                           span_values &value) {
    if (spans.t.format == MXC_F32)
        return widen_span<MXC_F32>(read_span<32>(spans, span, across), value);
    const packed_span<16> s = read_span<16>(spans, span, across);
    if (spans.t.format == MXC_BF16)
        widen_span<MXC_BF16>(s, value);
    else
        widen_span<MXC_F16>(s, value);
}

template <mxc_format FROM, typename Visit>
KERNEL_FN void visit_runs(const char *start, Visit visit) {
    const auto *runs = (const wide_run<FROM> *)start;
#pragma unroll
    for (int first = 0; first < SPAN; first += RUN) {
        const wide_run<FROM> run = runs[first / RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++)
            visit(first + i, run_element<FROM>(run, i));
        asm volatile("" ::: "memory"); /* or all loads come first, and take too many registers */
    }
}

/* Calls `visit` with the index and the value of each element of a span along a wide tile. */
template <typename Visit>
KERNEL_FN void visit_span(mxc_format format, const char *start, Visit visit) {
    if (format == MXC_BF16)
        visit_runs<MXC_BF16>(start, visit);
    else if (format == MXC_F16)
        visit_runs<MXC_F16>(start, visit);
    else
        visit_runs<MXC_F32>(start, visit);
}

template <mxc_format TO>
KERNEL_FN packed_span<16> narrowed(const span_values &value) {
    packed_span<16> s;
#pragma unroll
    for (int i = 0; i < SPAN; i += 2)
        s.word[i / 2] = narrow_pair<TO>(value[i], value[i + 1]);
    return s;
}

KERNEL_FN void write_values(const own_spans &spans, const span_place &span, bool across,
                            const span_values &value) {
    if (spans.t.format != MXC_F32)
        return write_span<16>(spans, span, across,
                              spans.t.format == MXC_BF16 ? narrowed<MXC_BF16>(value)
                                                         : narrowed<MXC_F16>(value));
    packed_span<32> s;
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        s.word[i] = bits_of(value[i]);
    write_span<32>(spans, span, across, s);
}

template <mxc_format TO>
KERNEL_FN void round_values(span_values &value) {
    const packed_span<16> s = narrowed<TO>(value);
#pragma unroll
    for (int i = 0; i < SPAN; i++)
        value[i] = word_element<TO>(s.word[i / 2], i % 2);
}

KERNEL_FN void round_values(mxc_format to, span_values &value) {
    if (to == MXC_BF16)
        round_values<MXC_BF16>(value);
    else if (to == MXC_F16)
        round_values<MXC_F16>(value);
}

/* Calls `change` on each value, and keeps what it returns. */
template <typename Change>
KERNEL_FN void change_values(span_values &value, Change change) {
#pragma unroll
    for (float &each : value)
        each = change(each);
}

/* From a thread's first scale to that of each round. Every layout lets these be added. */
struct round_offsets {
    int64_t of_round[MOST_ROUNDS];
    int64_t next_block;
};

static inline round_offsets scale_offsets(const tiling &tiles, const scale_grid &grid,
                                          int row_shift) {
    const int unit = mxc_unit_bytes(grid.tensor.format);
    round_offsets offsets = {{}, block_offset(&grid, 1) * unit};
    for (int64_t round = 0; round < tiles.rounds; round++)
        offsets.of_round[round] = row_offset(&grid, round * tiles.spans.height >> row_shift) * unit;
    return offsets;
}

/* Neighbouring threads that pool a value. With a stride, those that far apart pool their own. */
struct team {
    thread_grid threads;
    unsigned stride, lane_bits; /* in which the members' lanes differ */
    unsigned slots, start;      /* in shared memory, for a team of several warps */
};

static inline team new_team(tiling &tiles, unsigned threads, unsigned stride = 1) {
    return {arrange(tiles.threads, threads), stride, (std::min(threads, 32U) - 1) & -stride,
            threads / 32 * stride,
            take_shared(tiles, threads > 32 ? tiles.threads / 8 * stride : 0)};
}

template <typename Value, typename Join>
KERNEL_FN Value pool_lanes(unsigned lane_bits, Value value, Join join) {
#pragma unroll
    for (unsigned apart = 1; apart < 32; apart *= 2) {
        if (apart == SQUARE_SPANS && lane_bits < apart)
            break;
        const Value other = __shfl_xor_sync(WHOLE_WARP, value, (int)apart);
        value = apart & lane_bits ? join(value, other) : value;
    }
    return value;
}

/* Zero must be neutral to `join`. */
template <typename Value, typename Join>
KERNEL_FN Value pool(const team &members, Value value, Join join) {
    value = pool_lanes(members.lane_bits, value, join);
    if (members.threads.width <= 32)
        return value;
    const unsigned lane = threadIdx.x % 32;
    auto *slots = (Value *)shared_at(members.start) + lane;
    __syncthreads();
    if (lane < members.stride)
        slots[threadIdx.x / 32 * members.stride] = value;
    __syncthreads();
    return pool_lanes(members.lane_bits,
                      lane < members.slots ? slots[row_in(members.threads) * members.slots] : 0,
                      join);
}

#endif
