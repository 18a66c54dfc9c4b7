/* Groups of rows, whose counts lie in the tensors' memory. */
#ifndef KERNELS_CORE_GROUPS_H
#define KERNELS_CORE_GROUPS_H

#include "kernels/core/scaled.h"
#include "mxcheck/grouped.h"

typedef struct group_plan {
    mxc_groups groups;
    int64_t rows;
    int64_t room;  /* the most rows that a group can have */
    int tile_rows; /* of the scales that go with the rows */
} group_plan;

/* A call without groups has a plan of zeros. */
KERNEL_HOST_FN bool has_groups(const group_plan *plan) {
    return plan->groups.counts.rows > 0;
}

typedef struct group {
    int64_t index; /* the number of groups, past the last */
    int64_t first_row, rows, first_scale_row;
} group;

KERNEL_FN bool is_group(const group_plan *plan, group g) {
    return g.index < plan->groups.counts.rows;
}

KERNEL_FN int64_t group_room(const group_plan *plan, group g) {
    return plan->groups.masked ? plan->room : plan->rows - g.first_row;
}

KERNEL_FN int64_t rows_that_fit(const group_plan *plan, int64_t index, int64_t room) {
    const mxc_tensor *counts = &plan->groups.counts;
    const int64_t at = index * counts->row_stride;
    const int64_t count = counts->format == MXC_INT64 ? ((const int64_t *)counts->data)[at]
                                                      : ((const int32_t *)counts->data)[at];
    if (count < 0)
        return 0;
    return count < room ? count : room;
}

KERNEL_FN group with_its_rows(const group_plan *plan, group g) {
    if (is_group(plan, g))
        g.rows = rows_that_fit(plan, g.index, group_room(plan, g));
    return g;
}

KERNEL_FN group first_group(const group_plan *plan) {
    const group g = {0, 0, 0, 0};
    return with_its_rows(plan, g);
}

KERNEL_FN int64_t whole_tiles(const group_plan *plan, int64_t rows) {
    return (rows + plan->tile_rows - 1) & -(int64_t)plan->tile_rows;
}

KERNEL_FN group next_group(const group_plan *plan, group g) {
    const int64_t pitch = plan->groups.masked ? group_room(plan, g) : g.rows;
    const group next = {g.index + 1, g.first_row + pitch, 0,
                        g.first_scale_row + whole_tiles(plan, pitch)};
    return with_its_rows(plan, next);
}

KERNEL_FN mxc_tensor rows_from(mxc_tensor t, int64_t first, int64_t rows) {
    const int unit = t.format == MXC_F32 ? 4 : 1 + is_wide(t.format);
    if (t.data)
        t.data = (char *)t.data + first * t.row_stride * unit;
    t.rows = rows;
    return t;
}

KERNEL_FN scale_grid scale_rows_from(scale_grid grid, int64_t first, int64_t rows) {
    if (grid.layout == MXC_PLAIN)
        grid.tensor = rows_from(grid.tensor, first, rows);
    else if (grid.tensor.data)
        grid.tensor.data = (char *)grid.tensor.data + first * grid.blocks;
    grid.rows = rows;
    return grid;
}

#endif
