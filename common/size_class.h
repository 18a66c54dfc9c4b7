/* The classes of a dimension's size, by which levels choose shapes and reports show coverage. */
#ifndef COMMON_SIZE_CLASS_H
#define COMMON_SIZE_CLASS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum size_class {
    SIZE_EMPTY,
    SIZE_ONE,
    SIZE_TINY,
    SIZE_RAGGED,
    SIZE_RAGGED_TILES,
    SIZE_SMALL_TILE,
    SIZE_WHOLE_TILES,
    SIZE_REMAINDER,
    SIZE_SEVERAL_TILES,
    SIZE_LONG,
    SIZE_PAST_2_15,
    SIZE_PAST_2_20,
    SIZE_CLASSES
} size_class;

extern const char *const size_class_names[SIZE_CLASSES];

size_class size_class_of(int64_t size);

/* Such sizes keep a kernel off its fast paths. */
static inline bool is_unaligned(size_class class) {
    return class < SIZE_SMALL_TILE;
}

static inline bool is_power_of_two(int64_t size) {
    return size > 0 && (size & (size - 1)) == 0;
}

#endif
