/* The keys of a case, apart from its shape, and the values that they can take. */
#ifndef SUITES_KEYS_H
#define SUITES_KEYS_H

/* In the order of a case's text. The shape goes before KEY_DATA. */
typedef enum key_id {
    KEY_IN,
    KEY_FMT,
    KEY_OUT,
    KEY_RULE,
    KEY_AXIS,
    KEY_LEVELS,
    KEY_BLOCK,
    KEY_AMAX,
    KEY_SCALES,
    KEY_ORDER,
    KEY_CONVENTION,
    KEY_STRIDES,
    KEY_LAUNCH,
    KEY_DATA,
    KEY_COUNT
} key_id;

/* A key that is not given, or does not apply to the case. */
enum { KEY_UNSET = -1 };

/* Formats, rules, conventions and patterns are values of their own enums. */
enum { AXIS_ROW, AXIS_COL, AXIS_BOTH };
enum { LEVELS_ONE, LEVELS_TWO };
enum { BLOCK_1X16, BLOCK_16X16 };
enum { AMAX_COMPUTED, AMAX_GIVEN, AMAX_LOW, AMAX_HIGH };
enum { SCALES_PLAIN, SCALES_BLOCKED };
enum { ORDER_ROW_MAJOR, ORDER_COL_MAJOR };

typedef enum strides_mode {
    STRIDES_DENSE,
    STRIDES_PADDED,
    STRIDES_ODD,
    STRIDES_OFFSET_IN,
    STRIDES_OFFSET_OUT,
    STRIDES_TRANSPOSED,
    STRIDES_TRANSPOSED_SCALES
} strides_mode;

typedef enum launch_mode { LAUNCH_PLAIN, LAUNCH_DELAYED, LAUNCH_GRAPH, LAUNCH_LOADED } launch_mode;

const char *key_name(key_id key);

/* NULL past the key's last value. */
const char *key_value_name(key_id key, int value);

#endif
