#include <Random123/philox.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/define/format.h"
#include "suites/data/runs.h"

static void bits_run(const generator *g, const run *r) {
    for (int i = 0; format_code_bits(g->format) == 6 && i < r->count; i++)
        r->words[i] &= 0x3F;
}

static uint32_t one(mxc_format format) {
    return (uint32_t)format_of(format)->bias << format_of(format)->fraction_bits;
}

static void ones_run(const generator *g, const run *r) {
    for (int i = 0; i < r->count; i++)
        r->words[i] = one(g->format);
}

/* As an input that is still to be cast: eighths, so that the longest sum fits in f16. */
static void positive_run(const generator *g, const run *r) {
    const int bits = format_of(g->format)->fraction_bits;
    for (int i = 0; i < r->count; i++)
        r->words[i] = one(g->format) - (3U << bits);
}

static void identity_run(const generator *g, const run *r) {
    for (int i = 0; i < r->count; i++)
        r->words[i] = r->row == r->col + i ? one(g->format) : 0;
}

/* Rows along either axis take every scale byte, and go through every code within one. */
static void codes_run(const generator *g, const run *r) {
    for (int i = 0; i < r->count; i++) {
        const uint32_t diagonal = (uint32_t)(r->row + r->col + i);
        if (format_is_scale(g->format))
            r->words[i] = (uint32_t)(r->col + i - r->row);
        else if (format_per_unit(g->format) == 2)
            r->words[i] = diagonal % 16 | (diagonal + 8) % 16 << 4;
        else
            r->words[i] = diagonal;
    }
    bits_run(g, r);
}

uint32_t hashed_salt(uint64_t seed) {
    return generator_hash(&(generator){.seed = seed}, 10, 0, 0);
}

static void hashed_run(const generator *g, const run *r) {
    const uint32_t salt = hashed_salt(g->seed);
    const int bits = format_of(g->format)->fraction_bits;
    for (int i = 0; i < r->count; i++)
        r->words[i] = hashed_code(hashed_value(salt, bits, r->row, r->col + i), bits);
}

static void sweep_run(const generator *g, const run *r) {
    const uint32_t bits = g->sweep.side_bits;
    const uint32_t last = (1U << bits) - 1;
    for (int i = 0; i < r->count; i++)
        r->words[i] = exhaustive_element(&g->sweep, (uint32_t)(r->row >> bits),
                                         (uint32_t)((r->col + i) >> bits), (uint32_t)r->row & last,
                                         (uint32_t)(r->col + i) & last);
}

static void prepare_sweep(generator *g) {
    const double largest = format_to_double(g->element, format_max_code(g->element));
    const exhaustive_kind f32_kind =
        g->pattern == &patterns[PATTERN_ELEMENTS] ? ALL_ELEMENTS : ALL_MAXIMA;
    g->sweep = (exhaustive_sweep){
        g->format == MXC_F32 ? f32_kind : ALL_PAIRS, (uint32_t)__builtin_ctz((unsigned)g->side),
        (uint32_t)g->tiles_across, format_from_double(MXC_F32, largest, SATURATE) % (1U << 23),
        generator_hash(g, 1, 0, 0)};
}

const pattern patterns[PATTERN_COUNT] = {
    [PATTERN_NORMAL] = {"normal", "ordinary mistakes, on N(0,1) data", normal_run, prepare_normal,
                        false},
    [PATTERN_HEAVY] = {"heavy", "clipping and flushing under power-law tails", heavy_run,
                       prepare_normal, false},
    [PATTERN_OUTLIERS] = {"outliers", "a maximum that misses one channel 64 times the rest",
                          outlier_run, prepare_normal, false},
    [PATTERN_VARIED] = {"varied", "a scale from or for the wrong block: neighbours differ in size",
                        varied_run, prepare_normal, false},
    [PATTERN_BITS] = {"bits", "whatever was not thought of: random bit patterns", bits_run, NULL,
                      false},
    [PATTERN_ONES] = {"ones", "a kernel that is wrong everywhere", ones_run, NULL, false},
    [PATTERN_IDENTITY] = {"identity", "misplaced elements, such as swapped nibbles", identity_run,
                          NULL, false},
    [PATTERN_ZEROS] = {"zeros", "a zero that loses its sign, or a division by a zero maximum",
                       directed_run, prepare_zeros, false},
    [PATTERN_MIDPOINTS] = {"midpoints",
                           "wrong ties, double rounding and missing saturation: every code, every "
                           "midpoint and its neighbours",
                           directed_run, prepare_midpoints, false},
    [PATTERN_BOUNDARIES] = {"boundaries",
                            "a wrong rule, a floating log2 or a narrowed maximum: every scale "
                            "boundary and its neighbours",
                            directed_run, prepare_boundaries, false},
    [PATTERN_SCALES] = {"scales", "a wrong multiplier at one scale byte, such as 0", directed_run,
                        prepare_scales, false},
    [PATTERN_SUBNORMALS] = {"subnormals", "flushing to zero, and reciprocals that overflow",
                            directed_run, prepare_subnormals, false},
    [PATTERN_SPECIALS] = {"specials", "a NaN or Inf that is dropped, or spoils another block",
                          directed_run, prepare_specials, false},
    [PATTERN_EXTREMES] = {"extremes",
                          "overflow at the largest values, or a finite block marked NaN",
                          directed_run, prepare_extremes, false},
    [PATTERN_PAIRS] = {"pairs", "any fault of value: every (maximum, element) pair of bf16 or f16",
                       sweep_run, prepare_sweep, true},
    [PATTERN_RESCALED] = {"rescaled",
                          "NVFP4's order of operations: midpoints and boundaries under a tensor "
                          "scale that is no power of two",
                          directed_run, prepare_rescaled, false},
    [PATTERN_ELEMENTS] = {"elements", "any fault of rounding: every fp32 pattern as an element",
                          sweep_run, prepare_sweep, true},
    [PATTERN_MAXIMA] = {"maxima", "any fault of a scale rule: every fp32 pattern as a maximum",
                        sweep_run, prepare_sweep, true},
    [PATTERN_CODES] = {"codes",
                       "a wrongly decoded code or scale: every code under every scale byte",
                       codes_run, NULL, false},
    [PATTERN_ONE_BLOCK] = {.name = "one-block",
                           "a misplaced block: ones, but for one block of each factor"},
    [PATTERN_ONE_SCALE] = {.name = "one-scale",
                           "a misplaced scale: ones, but for one scale of each factor"},
    [PATTERN_EXACT] =
        {.name = "exact",
         "a dropped product or a wrong scale index: sums that are exact in any order"},
    [PATTERN_CANCEL] =
        {.name = "cancel",
         "narrow partial sums: an exact sum that climbs for half of K, and comes back"},
    [PATTERN_SINGLE] = {.name = "single", "a lost mantissa bit: one product in each sum"},
    [PATTERN_RANGE] =
        {.name = "range",
         "a factor that is widened out of range: one product, of 2^127 by 2^-127 and the like"},
    [PATTERN_POSITIVE] = {"positive",
                          "the bias of a truncating accumulator: no product is negative",
                          positive_run, NULL, false},
    [PATTERN_MIRRORED] =
        {.name = "mirrored",
         "a changed schedule: products cancel in pairs, and only rounding error is left"},
    [PATTERN_STEPS] =
        {.name = "steps",
         "how a tensor core aligns and rounds: short sums, cancellation, and c of any size"},
    [PATTERN_EDGES] = {.name = "edges",
                       "a tensor core's subnormals, underflow, overflow, NaN and Inf"},
    [PATTERN_EVERY] = {.name = "every",
                       "any fault of a conversion: every bit pattern in turn",
                       .exhaustive = true},
    [PATTERN_LONE_NAN] = {"lone-nan",
                          "a NaN that is dropped where no Inf hides that: one in every other tile",
                          lone_special_run, prepare_normal, false},
    [PATTERN_LONE_INF] = {"lone-inf",
                          "an Inf that is dropped where no NaN hides that: one in every other tile",
                          lone_special_run, prepare_normal, false},
    [PATTERN_NAN_IN_A] = {.name = "nan-in-a",
                          "a dropped NaN: one element in 128 rows of a, and nothing else"},
    [PATTERN_NAN_IN_B] = {.name = "nan-in-b", "the same in b"},
    [PATTERN_INF_IN_A] = {.name = "inf-in-a",
                          "a dropped Inf: one element in 128 rows of a, and nothing else"},
    [PATTERN_INF_IN_B] = {.name = "inf-in-b", "the same in b"},
    [PATTERN_NAN_IN_A_SCALE] = {.name = "nan-in-a-scale",
                                "a dropped NaN: one scale in 128 rows of a, and nothing else"},
    [PATTERN_NAN_IN_B_SCALE] = {.name = "nan-in-b-scale", "the same in b"},
    [PATTERN_SCATTERED] =
        {.name = "scattered",
         "a dropped or misplaced product, in any shape: small exact sums of 1 and -1"},
    [PATTERN_FULL_WIDTH] =
        {.name = "full-width",
         "a narrowed scale or alpha: one product in each sum, with every bit in use"},
    [PATTERN_HASHED] = {"hashed",
                        "a misplaced element or scale, in data that a hunt can make on a GPU",
                        hashed_run, NULL, false},
    [PATTERN_MAGNITUDES] =
        {.name = "magnitudes",
         "a wrong eps, or an exp that overflows: rows of every size, and of zeros"},
    [PATTERN_OFFSET] =
        {.name = "offset",
         "cancellation, or a maximum that starts at 0: rows that are nearly constant"},
    [PATTERN_CONSTANTS] =
        {.name = "constants",
         "a wrong limit or threshold: values at and around a definition's own numbers"},
    [PATTERN_NEEDLE] = {.name = "needle",
                        "a key that is dropped, or leaks past a mask: one key wins by far"},
    [PATTERN_PAIR] = {.name = "pair",
                      "a wrong scale, or rounded logits: two keys share the weight"},
    [PATTERN_FLAT] = {.name = "flat", "a miscounted key, or a wrong gain: all scores are equal"},
    [PATTERN_RISING] = {.name = "rising",
                        "a missed rescale, or a stale maximum: scores rise or fall with the key"},
    [PATTERN_HOT] = {.name = "hot",
                     "small weights that vanish: one hot key among many that are equal"},
};

const char *pattern_name(int id) {
    return id < PATTERN_COUNT ? patterns[id].name : NULL;
}

bool pattern_takes(pattern_id id, mxc_format format, error *err) {
    const bool from_f32 = format == MXC_F32;
    if (!patterns[id].exhaustive || id == PATTERN_EVERY || from_f32 == (id != PATTERN_PAIRS))
        return true;
    return FAIL(err, "data=%s needs in=%s", patterns[id].name, from_f32 ? "bf16 or f16" : "f32");
}

static void sweep_shape(const generator *g, int64_t *rows, int64_t *cols) {
    enum { F32_COLS = 32768, ROW_STEP = 8192, PATTERNS_OF_16_BITS = 1 << 16 };
    const int64_t side = g->side;
    const int64_t off_diagonal = side * (side - 1);
    if (g->sweep.kind == ALL_PAIRS) {
        *rows = PATTERNS_OF_16_BITS / 2 * side;
        *cols = next_multiple(ceil_div(PATTERNS_OF_16_BITS, off_diagonal) * side, 128);
        return;
    }
    const int64_t tiles =
        ceil_div((int64_t)1 << 32, g->sweep.kind == ALL_MAXIMA ? side : off_diagonal);
    *rows = next_multiple(ceil_div(tiles, F32_COLS / side) * side, ROW_STEP);
    *cols = F32_COLS;
}

bool pattern_whole_shape(const data_spec *data, int64_t *rows, int64_t *cols) {
    enum { DIRECTED_COLS = 256 };
    const pattern *chosen = &patterns[data->pattern];
    if (data->pattern == PATTERN_EVERY && data->format == MXC_F32) {
        *rows = 1 << 17;
        *cols = 1 << 15;
        return true;
    }
    if (data->pattern == PATTERN_CODES || data->pattern == PATTERN_EVERY) {
        *rows = *cols = 256;
        return true;
    }
    if (!chosen->exhaustive && chosen->fill != directed_run)
        return false;
    generator g = generator_open(data, 0, 0);
    if (chosen->exhaustive) {
        sweep_shape(&g, rows, cols);
    } else {
        *rows = ceil_div(directed_tiles(&g), DIRECTED_COLS / g.side) * g.side;
        *cols = DIRECTED_COLS;
    }
    generator_close(&g);
    return true;
}

generator generator_open(const data_spec *data, uint64_t seed, uint32_t stream) {
    const int side = data->nvfp4 ? MXC_NVFP4_BLOCK : MXC_MX_BLOCK;
    generator g = {.pattern = &patterns[data->pattern],
                   .format = data->format,
                   .element = data->element,
                   .nvfp4 = data->nvfp4,
                   .side = side,
                   .rows = data->rows,
                   .cols = data->cols,
                   .tiles_across = ceil_div(data->cols, side),
                   .seed = seed,
                   .stream = stream};
    if (g.pattern->prepare)
        g.pattern->prepare(&g);
    return g;
}

void generator_close(generator *g) {
    free(g->list);
    g->list = NULL;
}

/* Indices stay below 2^40, which leaves room in the counter for the stream and the purpose. */
ALWAYS_INLINE philox4x32_ctr_t random_words(const generator *g, uint32_t purpose, int64_t a,
                                            int64_t b, uint32_t b_offset) {
    enum { ROUNDS = 7 }; /* the fewest that Philox's authors found to pass BigCrush */
    const philox4x32_key_t key = {{(uint32_t)g->seed, (uint32_t)(g->seed >> 32)}};
    const philox4x32_ctr_t counter = {{(uint32_t)a, (uint32_t)(a >> 32) | purpose << 16,
                                       (uint32_t)b + b_offset,
                                       (uint32_t)(b >> 32) | g->stream << 16}};
    return philox4x32_R(ROUNDS, counter, key);
}

uint32_t generator_hash(const generator *g, uint32_t purpose, int64_t a, int64_t b) {
    return random_words(g, purpose, a, b, 0).v[0];
}

/* Fills the columns from `first` to `end` of one row, which lie within one aligned run. */
VECTORISED static void fill_run(const generator *g, int64_t row, int64_t first, int64_t end,
                                void *target) {
    uint32_t words[RUN_LENGTH];
    const int64_t start = first / RUN_LENGTH * RUN_LENGTH;
    for (int64_t i = (first - start) / 4; i < ceil_div(end - start, 4); i++) {
        const philox4x32_ctr_t four = random_words(g, 0, row, start / 4, (uint32_t)i);
        for (int j = 0; j < 4; j++)
            words[4 * i + j] = four.v[j];
    }
    const run r = {row, first, (int)(end - first), words + (first - start)};
    g->pattern->fill(g, &r);
    const mxc_tensor line = {target, g->format, 1, r.count, 0, 1};
    for (int i = 0; i < line.cols; i++)
        matrix_set(&line, 0, i, words[first - start + i]);
}

void generator_fill(const generator *g, region window, const mxc_tensor *matrix) {
    const int64_t end = window.col + window.cols;
    const int64_t first_run = window.col / RUN_LENGTH;
    const int64_t runs = window.cols ? ceil_div(end, RUN_LENGTH) - first_run : 0;
#pragma omp parallel for if (window.rows * window.cols > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < window.rows * runs; i++) {
        const int64_t start = (first_run + i % runs) * RUN_LENGTH;
        const int64_t first = max64(start, window.col);
        const int64_t unit = i / runs * matrix->row_stride + first - window.col;
        fill_run(g, window.row + i / runs, first, min64(start + RUN_LENGTH, end),
                 (char *)matrix->data + unit * mxc_unit_bytes(matrix->format));
    }
}
