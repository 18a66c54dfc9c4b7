#include "common/size_class.h"

const char *const size_class_names[SIZE_CLASSES] = {
    "empty",       "one",       "tiny",          "ragged", "ragged tiles", "small tile",
    "whole tiles", "remainder", "several tiles", "long",   "past 2^15",    "past 2^20"};

size_class size_class_of(int64_t size) {
    enum { ALIGNMENT = 8, TILE = 128, FEW_TILES = 512, LONG = 2048 };
    if (size < ALIGNMENT)
        return size < SIZE_TINY ? (size_class)size : SIZE_TINY;
    if (size >= 1 << 20)
        return SIZE_PAST_2_20;
    if (size % ALIGNMENT)
        return size > FEW_TILES ? SIZE_RAGGED_TILES : SIZE_RAGGED;
    if (size > 1 << 15)
        return SIZE_PAST_2_15;
    if (size > FEW_TILES)
        return size >= LONG ? SIZE_LONG : SIZE_SEVERAL_TILES;
    if (size % TILE == 0)
        return SIZE_WHOLE_TILES;
    return is_power_of_two(size) ? SIZE_SMALL_TILE : SIZE_REMAINDER;
}
