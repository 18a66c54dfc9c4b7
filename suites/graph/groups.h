/* A grouped case runs its graph on each group's rows, with that group's constants. */
#ifndef SUITES_GRAPH_GROUPS_H
#define SUITES_GRAPH_GROUPS_H

#include "suites/graph/graph.h"

enum { MAX_GROUPS = 512 };
enum { SIZES_UNEVEN, SIZES_EVEN, SIZES_SPARSE, SIZES_ALIGNED };

#define GROUP_KEYS                                                                                 \
    {"grouping", "packed", CHOICES("packed", "masked")},                                           \
        {"index", "int32", CHOICES("int32", "int64")},                                             \
        {"groups",                                                                                 \
         "8",                                                                                      \
         .read = read_integer,                                                                     \
         .others = "or any number up to 512",                                                      \
         .least = 1,                                                                               \
         .most = MAX_GROUPS,                                                                       \
         .samples = "3 1 8 40",                                                                    \
         .flags = SWEPT},                                                                          \
    {                                                                                              \
        "sizes", "uneven", CHOICES("uneven", "even", "sparse", "aligned"), .flags = SWEPT          \
    }

bool check_groups(const test_case *c, error *err);

/* Where a group lies. That depends on the case's text alone. */
typedef struct group_rows {
    int64_t used;  /* by the group */
    int64_t pitch; /* from its first to the next one's */
} group_rows;

group_rows rows_of_group(const test_case *c, int group);

/* Sizes hold for any counts, as they must for a kernel that finds those only on the device. */
tensor_list grouped_tensors(const graph *g);

#endif
