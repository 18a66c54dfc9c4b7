/* Allocation that exits when memory runs out, and small integer helpers. */
#ifndef COMMON_UTIL_H
#define COMMON_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* For the few loops that every element goes through. */
#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
/* For loops over doubles. Results are the same with every instruction set. */
#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

/*
 * Runs a statement for each `i` below `count`, with `lane` as i modulo SUM_LANES. A total that is
 * kept for each lane vectorises, and has the same order of additions on every machine.
 */
enum { SUM_LANES = 8 };
#define IN_LANES(count, ...)                                                                       \
    do {                                                                                           \
        const int64_t lanes_end = (count) / SUM_LANES * SUM_LANES;                                 \
        for (int64_t lanes_start = 0; lanes_start < lanes_end; lanes_start += SUM_LANES)           \
            _Pragma("omp simd") for (int lane = 0; lane < SUM_LANES; lane++) {                     \
                const int64_t i = lanes_start + lane;                                              \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        for (int lane = 0; lane < (count) % SUM_LANES; lane++) {                                   \
            const int64_t i = lanes_end + lane;                                                    \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Returns its argument, or exits with status 2 if that is NULL. */
__attribute__((returns_nonnull)) void *check_alloc(void *memory);

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);

/* Makes room for one more item in an array that holds `count`, doubling as it goes. */
__attribute__((returns_nonnull)) void *array_grow(void *items, size_t count, size_t size);

/* Past the last item of a list, which is NULL while it is empty; nothing may be added to NULL. */
#define END_OF(items, count) ((count) ? (items) + (count) : (items))

/* For a mistake in mxcheck itself: says so, and exits with status 2. */
__attribute__((noreturn)) void internal_error(const char *what);

double seconds_now(void);

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t count, int64_t step) {
    return (count + step - 1) / step;
}

static inline int64_t next_multiple(int64_t count, int64_t step) {
    return ceil_div(count, step) * step;
}

#endif
