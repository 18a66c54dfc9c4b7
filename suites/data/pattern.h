/* Input data. An element depends only on the seed, pattern, formats, shape and its own index. */
#ifndef SUITES_DATA_PATTERN_H
#define SUITES_DATA_PATTERN_H

#include "common/error.h"
#include "common/matrix.h"
#include "suites/data/hashed.h"

typedef enum pattern_id {
    PATTERN_NORMAL,
    PATTERN_HEAVY,
    PATTERN_OUTLIERS,
    PATTERN_VARIED,
    PATTERN_BITS,
    PATTERN_ONES,
    PATTERN_IDENTITY,
    PATTERN_ZEROS,
    PATTERN_MIDPOINTS,
    PATTERN_BOUNDARIES,
    PATTERN_SCALES,
    PATTERN_SUBNORMALS,
    PATTERN_SPECIALS,
    PATTERN_EXTREMES,
    PATTERN_PAIRS,
    PATTERN_RESCALED,
    PATTERN_ELEMENTS,
    PATTERN_MAXIMA,
    PATTERN_CODES,
    PATTERN_ONE_BLOCK,
    PATTERN_ONE_SCALE,
    PATTERN_EXACT,
    PATTERN_CANCEL,
    PATTERN_SINGLE,
    PATTERN_RANGE,
    PATTERN_POSITIVE,
    PATTERN_MIRRORED,
    PATTERN_STEPS,
    PATTERN_EDGES,
    PATTERN_EVERY,
    PATTERN_LONE_NAN,
    PATTERN_LONE_INF,
    PATTERN_NAN_IN_A,
    PATTERN_NAN_IN_B,
    PATTERN_INF_IN_A,
    PATTERN_INF_IN_B,
    PATTERN_NAN_IN_A_SCALE,
    PATTERN_NAN_IN_B_SCALE,
    PATTERN_SCATTERED,
    PATTERN_FULL_WIDTH,
    PATTERN_HASHED,
    PATTERN_MAGNITUDES,
    PATTERN_OFFSET,
    PATTERN_CONSTANTS,
    PATTERN_NEEDLE,
    PATTERN_PAIR,
    PATTERN_FLAT,
    PATTERN_RISING,
    PATTERN_HOT,
    PATTERN_COUNT
} pattern_id;

/* A pattern made ready for one case. All values are codes of `format`. */
typedef struct generator {
    const struct pattern *pattern;
    mxc_format format;  /* of the tensor being filled */
    mxc_format element; /* that the case casts to */
    bool nvfp4;
    int side; /* of a directed pattern's square tiles: the block length */
    int64_t rows, cols, tiles_across;
    uint64_t seed;
    uint32_t stream; /* tells the tensors of one case apart */
    exhaustive_sweep sweep;
    uint32_t *list; /* a directed pattern's blocks, or its maxima */
    int64_t count;
    bool list_holds_maxima;
} generator;

/* No scale covers more rows or columns than LONE_TILE, unless it covers them all. */
enum { RUN_LENGTH = 512, LONE_TILE = 128 };

/* Consecutive elements of a row. Each word comes with its element's own random bits. */
typedef struct run {
    int64_t row, col;
    int count;
    uint32_t *words;
} run;

/* Replaces the words by the elements' codes. */
typedef void run_function(const generator *g, const run *r);

typedef struct pattern {
    const char *name;
    const char *purpose;           /* the fault it is for */
    run_function *fill;            /* NULL for those that an operation makes itself */
    void (*prepare)(generator *g); /* may be NULL */
    bool exhaustive;
} pattern;

extern const pattern patterns[PATTERN_COUNT];

/* NULL past the last. */
const char *pattern_name(int id);

/* Whether the pattern exists for inputs of that format. */
bool pattern_takes(pattern_id id, mxc_format format, error *err);

/* A matrix to be generated, and the cast that its directed values are for. */
typedef struct data_spec {
    pattern_id pattern;
    mxc_format format, element;
    bool nvfp4;
    int64_t rows, cols;
} data_spec;

/* The smallest shape that holds all of a directed or exhaustive pattern; false for others. */
bool pattern_whole_shape(const data_spec *data, int64_t *rows, int64_t *cols);

generator generator_open(const data_spec *data, uint64_t seed, uint32_t stream);

/* A directed pattern's window must start on a multiple of its block length. */
void generator_fill(const generator *g, region window, const mxc_tensor *matrix);
void generator_close(generator *g);

static inline bool has_fp32_range(mxc_format format) {
    return format == MXC_F32 || format == MXC_BF16;
}

/* Random bits that belong to a place rather than to an element. */
uint32_t generator_hash(const generator *g, uint32_t purpose, int64_t a, int64_t b);

uint32_t hashed_salt(uint64_t seed);

#endif
