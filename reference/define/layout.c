#include "reference/define/layout.h"

#include "common/util.h"

static const struct {
    const char *name;
    position tile;
} layouts[LAYOUT_COUNT] = {
    [LAYOUT_PLAIN] = {"plain", {1, 1}},
    [LAYOUT_128X4] = {"blocked", {128, 4}},
    [LAYOUT_8X4] = {"8x4", {8, 4}},
    [LAYOUT_CDNA4] = {"cdna4", {32, 8}},
};

const char *layout_name(int layout) {
    return (unsigned)layout < LAYOUT_COUNT ? layouts[layout].name : NULL;
}

position layout_tile(scale_layout layout) {
    return layouts[layout].tile;
}

region blocked_region(scale_layout layout, region plain) {
    const position tile = layout_tile(layout);
    return (region){plain.row / tile.row, plain.col * tile.row, ceil_div(plain.rows, tile.row),
                    next_multiple(plain.cols, tile.col) * tile.row};
}

position plain_position(scale_layout layout, position blocked) {
    const int64_t tile_row = blocked.row;
    const int64_t at = blocked.col;
    switch (layout) {
    case LAYOUT_128X4:
        return (position){128 * tile_row + 32 * (at % 16 / 4) + at % 512 / 16,
                          4 * (at / 512) + at % 4};
    case LAYOUT_8X4:
        return (position){8 * tile_row + at % 32 / 4, 4 * (at / 32) + at % 4};
    case LAYOUT_CDNA4:
        return (position){32 * tile_row + 16 * (at % 2) + at % 64 / 4,
                          8 * (at / 256) + 4 * (at / 2 % 2) + at % 256 / 64};
    default:
        return blocked;
    }
}
