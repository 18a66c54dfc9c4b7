/* Ranges side by side, in the form that vector instructions take. */
#ifndef REFERENCE_ENCLOSE_RANGE_ARRAY_H
#define REFERENCE_ENCLOSE_RANGE_ARRAY_H

#include "reference/enclose/range.h"

typedef struct ranges {
    double *low, *high, *centre;
} ranges;

/* Ranges of one value each need only one array. */
ALWAYS_INLINE ranges points_at(double *values) {
    return (ranges){values, values, values};
}

ALWAYS_INLINE bool are_points(ranges x) {
    return x.low == x.high;
}

ALWAYS_INLINE value_range range_at(ranges x, int64_t index) {
    return (value_range){x.low[index], x.high[index], x.centre[index]};
}

ALWAYS_INLINE void set_range(ranges x, int64_t index, value_range value) {
    x.low[index] = value.low;
    x.high[index] = value.high;
    x.centre[index] = value.centre;
}

ALWAYS_INLINE ranges ranges_from(ranges x, int64_t index) {
    return (ranges){x.low + index, x.high + index, x.centre + index};
}

#endif
