/* Moves a tile between a tensor of any strides and alignment, and shared memory. */
#ifndef KERNELS_CORE_STAGING_CUH
#define KERNELS_CORE_STAGING_CUH

#include "kernels/core/tiling.cuh"

/* The part of a tile that lies inside its tensor. */
struct tile_part {
    char *start;
    unsigned lines, bytes;
    bool aligned;
};

KERNEL_FN tile_part part_of(const staged &t, const tile_place &at) {
    const unsigned units = (at.cols * t.units_per_pair + 1) / 2;
    char *start = t.data + at.row * t.row_step + (at.col >> 1) * t.pair_step;
    return {start, min(t.across ? units : at.rows, t.lines),
            (t.across ? at.rows : units) << t.unit_shift,
            t.contiguous &&
                ((unsigned)(uintptr_t)start | (unsigned)t.line_step) % VECTOR_BYTES == 0};
}

/*
 * For aligned lines of whole vectors: calls `move` with the two places of each of this thread's
 * vectors, and with whether it is inside the tensor.
 */
template <typename Move>
KERNEL_FN void move_vectors(const staged &t, const tile_part &part, Move move) {
    const unsigned first_byte = col_in(t.vectors) * VECTOR_BYTES;
    unsigned line = row_in(t.vectors);
    char *shared = shared_at(offset_in(t, threadIdx.x * VECTOR_BYTES));
    char *global = part.start + line * t.line_step + first_byte;
    if (t.vectors.width * VECTOR_BYTES == t.pitch) {
        const unsigned lines = first_byte < part.bytes ? part.lines : 0;
#pragma unroll 1
        for (; line < t.lines;
             line += t.vectors.height, shared += t.shared_step, global += t.global_step)
            move(shared, global, line < lines);
        return;
    }
#pragma unroll 1
    for (; line < t.lines; line++, global += t.line_step) {
        const unsigned bytes = line < part.lines ? part.bytes : 0;
        char *along = global;
#pragma unroll 1
        for (unsigned byte = first_byte; byte < t.pitch; byte += t.vectors.width * VECTOR_BYTES) {
            move(shared, along, byte < bytes);
            shared += t.shared_step;
            along += t.vectors.width * VECTOR_BYTES;
        }
    }
}

KERNEL_FN char *byte_in_line(const staged &t, char *line, unsigned byte) {
    return line + (byte >> t.unit_shift) * t.unit_step + (byte & ((1U << t.unit_shift) - 1));
}

/* A vector that is not inside is not read, and becomes zero. */
KERNEL_FN void start_copy(char *target, const char *source, bool is_inside) {
#if __CUDA_ARCH__ >= 800
    copy_vector(shared_address(target), source, is_inside);
#else
    *(uint4 *)target = is_inside ? *(const uint4 *)source : uint4{};
#endif
}

/* Sixteen bytes that start `shift` bytes into five words. */
KERNEL_FN uint4 shifted(const uint32_t (&word)[5], unsigned shift) {
    return {
        __funnelshift_r(word[0], word[1], 8 * shift), __funnelshift_r(word[1], word[2], 8 * shift),
        __funnelshift_r(word[2], word[3], 8 * shift), __funnelshift_r(word[3], word[4], 8 * shift)};
}

/* Loads only bytes of the vector itself, so nothing outside the tensor. */
KERNEL_FN uint4 load_unaligned(const char *source) {
    const unsigned shift = (uintptr_t)source % 4;
    const auto *bytes = (const uint8_t *)source - shift;
    uint32_t word[5] = {};
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (i > 0 || shift == 0)
            word[i] = *(const uint32_t *)(bytes + 4 * i);
    if (shift == 1 || shift == 2)
        word[0] = *(const uint16_t *)(bytes + 2) << 16;
    if (shift >= 2)
        word[4] = *(const uint16_t *)(bytes + 16);
    if (shift % 2) {
        const uint32_t first = bytes[shift];
        const uint32_t last = bytes[15 + shift];
        word[0] |= first << 8 * shift;
        word[4] |= last << 8 * (shift - 1);
    }
    return shifted(word, shift);
}

/* Byte by byte, with zeros past the line's `bytes`. */
KERNEL_FN uint4 gather_vector(const staged &t, char *line, unsigned byte, unsigned bytes) {
    uint32_t word[4] = {};
#pragma unroll
    for (unsigned i = 0; i < VECTOR_BYTES; i++)
        if (byte + i < bytes)
            word[i / 4] |= *(const uint8_t *)byte_in_line(t, line, byte + i) << 8 * (i % 4);
    return {word[0], word[1], word[2], word[3]};
}

/* The vector at `byte` of each of this thread's lines. */
KERNEL_FN void load_any_vectors(const staged &t, const tile_part &part, unsigned byte) {
    const auto target = [&](unsigned line) {
        return shared_at(offset_in(t, line * t.pitch + byte));
    };
    const unsigned step = t.vectors.height;
    unsigned line = row_in(t.vectors);
    char *source = part.start + line * t.line_step;
    const bool whole = byte + VECTOR_BYTES <= part.bytes;
    if (part.aligned && whole) {
#pragma unroll 1
        for (; line < part.lines; line += step, source += t.global_step)
            start_copy(target(line), source + byte, true);
    } else if (t.contiguous && whole) {
        /* These loads wait for each other, so the first fetches the lines of all. */
#pragma unroll 1
        for (unsigned later = step; line + later < part.lines; later += step)
            prefetch(source + later * t.line_step + byte);
#pragma unroll 1
        for (; line < part.lines; line += step, source += t.global_step)
            *(uint4 *)target(line) = load_unaligned(source + byte);
    } else if (byte < part.bytes) {
#pragma unroll 1
        for (; line < part.lines; line += step, source += t.global_step)
            *(uint4 *)target(line) = gather_vector(t, source, byte, part.bytes);
    }
#pragma unroll 1
    for (; line < t.lines; line += step)
        *(uint4 *)target(line) = uint4{};
}

/* It puts zeros outside the tensor. finish_loads must follow, even if the tensor is streamed. */
KERNEL_FN void load_tile(const staged &t, const tile_place &at) {
    if (t.is_streamed)
        return;
    const tile_part part = part_of(t, at);
    wait_for_earlier_kernels();
    if (part.aligned && part.bytes % VECTOR_BYTES == 0)
        return move_vectors(t, part, start_copy);
#pragma unroll 1
    for (unsigned byte = col_in(t.vectors) * VECTOR_BYTES; byte < t.pitch;
         byte += t.vectors.width * VECTOR_BYTES)
        load_any_vectors(t, part, byte);
}

/* An absent input has no data. */
template <int COUNT>
KERNEL_FN void load_tiles(const staged (&inputs)[COUNT], const tile_place &at) {
#pragma unroll 1
    for (const staged &input : inputs)
        if (input.data)
            load_tile(input, at);
}

/* Earlier kernels may run until this returns, so work that needs no global memory goes first. */
KERNEL_FN void finish_loads() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
    wait_for_earlier_kernels();
}

/* Stores the vectors that are aligned in the tensor, and then the bytes at both ends. */
KERNEL_FN void store_unaligned_line(const staged &t, const tile_part &part, unsigned line) {
    char *target = part.start + line * t.line_step;
    const unsigned first = line * t.pitch;
    const unsigned head =
        t.contiguous ? min((unsigned)-(uintptr_t)target % VECTOR_BYTES, part.bytes) : part.bytes;
    const unsigned body = (part.bytes - head) / VECTOR_BYTES * VECTOR_BYTES;
#pragma unroll 1
    for (unsigned byte = col_in(t.vectors) * VECTOR_BYTES; byte < body;
         byte += t.vectors.width * VECTOR_BYTES) {
        const char *own = shared_at(offset_in(t, first + byte));
        const char *next = shared_at(offset_in(t, first + byte + VECTOR_BYTES)) - VECTOR_BYTES;
        uint32_t word[5];
#pragma unroll
        for (unsigned i = 0; i < 5; i++) {
            const unsigned offset = (head & ~3U) + 4 * i;
            word[i] = *(const uint32_t *)((offset < VECTOR_BYTES ? own : next) + offset);
        }
        *(uint4 *)(target + head + byte) = shifted(word, head % 4);
    }
#pragma unroll 1
    for (unsigned i = col_in(t.vectors); i < part.bytes - body; i += t.vectors.width) {
        const unsigned byte = i < head ? i : i + body;
        *(t.contiguous ? target + byte : byte_in_line(t, target, byte)) =
            *shared_at(offset_in(t, first + byte));
    }
}

/* It waits for the other threads' spans. */
KERNEL_FN void store_tile(const staged &t, const tile_place &at) {
    if (t.is_streamed)
        return;
    const tile_part part = part_of(t, at);
    __syncthreads();
    if (part.aligned && part.bytes % VECTOR_BYTES == 0)
        return move_vectors(t, part, [](const char *shared, char *global, bool is_inside) {
            if (is_inside)
                *(uint4 *)global = *(const uint4 *)shared;
        });
#pragma unroll 1
    for (unsigned line = row_in(t.vectors); line < part.lines; line += t.vectors.height)
        store_unaligned_line(t, part, line);
}

#endif
