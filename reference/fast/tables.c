#include "reference/fast/tables.h"

#include <limits.h>

#include "common/util.h"

typedef uint32_t (*rising_function)(const quantizer *q, uint32_t magnitude, uint32_t argument);

/*
 * The first finite magnitude at which `function` reaches `target`, or Inf if none does. The search
 * starts close to `guess`, which changes how long it takes and never what it finds.
 */
static uint32_t first_reaching(rising_function function, const quantizer *q, uint32_t argument,
                               uint32_t target, double guess) {
    enum { REACH = 4 };
    const int64_t near = format_from_double(MXC_F32, guess, SATURATE);
    const int64_t probes[] = {near - REACH, near + REACH - 1, 0};
    int64_t low = 0;
    int64_t high = F32_INFINITY;
    for (int step = 0; low < high; step++) {
        const bool probing = step < COUNT_OF(probes) && probes[step] >= low && probes[step] < high;
        const int64_t middle = probing ? probes[step] : low + (high - low) / 2;
        if (function(q, (uint32_t)middle, argument) >= target)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

static double midpoint_below(mxc_format format, uint32_t code) {
    return code ? (format_to_double(format, code - 1) + format_to_double(format, code)) / 2 : 0;
}

static uint32_t scale_of(const quantizer *q, uint32_t amax, uint32_t unused) {
    (void)unused;
    return quantizer_rising_scale(q, amax);
}

static uint32_t fp4_magnitude(const quantizer *q, uint32_t x, uint32_t factor) {
    return quantizer_element(q, x, factor) % FP4_MAGNITUDES;
}

static void fill_scales(cast_tables *tables, const quantizer *q) {
    tables->inf_scale = (uint8_t)quantizer_scale(q, F32_INFINITY);
    tables->nan_scale = (uint8_t)format_nan_code(q->scale);
    /* NVFP4 needs new tables for each tensor, so its guesses matter; MX's are just poor. */
    const double amax_at_one =
        6 * (q->two_level ? format_to_double(MXC_F32, q->tensor_amax) / 2688 : 1);
#pragma omp parallel for schedule(static, 1)
    for (uint32_t i = 0; i < 256; i++) {
        tables->binade_scale[i] = (uint8_t)quantizer_rising_scale(q, i << 23);
        tables->first_amax[i] =
            i <= tables->nan_scale
                ? first_reaching(scale_of, q, 0, i, amax_at_one * midpoint_below(q->scale, i))
                : F32_INFINITY;
    }
    tables->zero_scale = (uint8_t)quantizer_scale(q, 0);
    tables->least_amax =
        (uint32_t)max64(tables->least_input, tables->nvfp4 ? tables->first_amax[1] : 0);
}

static void fill_mx_codes(cast_tables *tables, const quantizer *q) {
#pragma omp parallel for
    for (uint32_t key = 0; key < MX_KEYS; key++) {
        const uint32_t x = (key << (23 - MX_KEY_BITS)) + ((127U - BINADES_BELOW_ONE) << 23);
        tables->mx_code[key] = (uint8_t)quantizer_element(q, x, F32_ONE);
        tables->mx_code[MX_KEYS + key] =
            (uint8_t)quantizer_element(q, x | ~F32_ALL_BUT_SIGN, F32_ONE);
    }
}

static void fill_nvfp4_codes(cast_tables *tables, const quantizer *q) {
#pragma omp parallel for
    for (uint32_t scale = 0; scale < tables->nan_scale; scale++) {
        const uint32_t factor = quantizer_factor(q, scale, NULL);
        const double step = pow(f32_from_bits(factor), quantizer_divides(q) ? 1 : -1);
        for (uint32_t code = 1; code < FP4_MAGNITUDES; code++)
            tables->first_input[scale][code] = first_reaching(
                fp4_magnitude, q, factor, code, midpoint_below(MXC_E2M1, code) * step);
    }
}

bool tables_can_hold(const quantizer *q, error *err) {
    const format_info *info = format_of(q->element);
    if (info->bits > 8 || format_code_bits(q->element) > info->bits)
        return FAIL(err, "%s must fit its storage, of 4 or 8 bits", info->name);
    /* A key needs a rounding bit and a sticky bit below the format's own. */
    if (info->fraction_bits + 2 > MX_KEY_BITS)
        return FAIL(err, "%s has over %d fraction bits", info->name, MX_KEY_BITS - 2);
    if (format_to_double(q->element, 1) / 2 < power_of_two(-BINADES_BELOW_ONE))
        return FAIL(err, "%s has values below 2^%d", info->name, 1 - BINADES_BELOW_ONE);
    const int saturating = (MX_KEYS >> MX_KEY_BITS) - BINADES_BELOW_ONE;
    if (format_max_exponent(q->element) >= saturating)
        return FAIL(err, "%s has values from 2^%d", info->name, saturating);
    return true;
}

static void fill_tables(cast_tables *tables, const quantizer *q) {
    error err;
    if (!tables_can_hold(q, &err))
        internal_error(err.text);
    memset(tables, 0, sizeof *tables);
    tables->nvfp4 = q->scale == MXC_UE4M3;
    tables->skips_nan = quantizer_skips_nan(q);
    tables->nan_code = (uint8_t)format_nan_code(q->element);
    for (uint32_t code = 0; code < 256; code++)
        tables->nan_codes[code / 32] |= (uint32_t)format_is_nan(q->element, code) << code % 32;
    tables->least_input = q->rules->flushes ? F32_SMALLEST_NORMAL : 1;
    for (uint32_t sign = 0; sign < 2; sign++)
        tables->zero_code[sign] = (uint8_t)quantizer_element(q, sign << 31, F32_ONE);
    tables->tiny_negative_code =
        (uint8_t)quantizer_element(q, F32_SMALLEST_NORMAL | 1U << 31, F32_ONE);
    tables->keys_serve_zeros = !tables->nvfp4 && q->rules->zeros < ZERO_INPUTS_POSITIVE;
    if (q->scale == MXC_F32)
        tables->nan_scale = UINT8_MAX;
    else
        fill_scales(tables, q);
    if (tables->nvfp4)
        fill_nvfp4_codes(tables, q);
    else
        fill_mx_codes(tables, q);
}

/* Whether the two give the same value to every code and scale byte. */
static bool same_scaling(const quantizer *a, const quantizer *b) {
    return a->element == b->element && a->scale == b->scale && a->rules == b->rules &&
           a->input == b->input && a->may_overflow == b->may_overflow &&
           a->two_level == b->two_level && a->tensor_amax == b->tensor_amax;
}

typedef struct cached_tables {
    struct cached_tables *next; /* used less recently */
    quantizer made_for;
    cast_tables tables;
} cached_tables;

static bool serves(const cached_tables *entry, const quantizer *q) {
    return same_scaling(q, &entry->made_for) &&
           (entry->tables.nvfp4 || q->rule == entry->made_for.rule);
}

/* Brings q's entry to the front. If there is none and the list is full, the last is used again. */
static const cast_tables *find_or_fill(cached_tables **list, int limit, const quantizer *q) {
    cached_tables **link = list;
    for (int place = 1; *link && !serves(*link, q) && place < limit; place++)
        link = &(*link)->next;
    const bool found = *link && serves(*link, q);
    cached_tables *entry = *link ? *link : xcalloc(1, sizeof *entry);
    if (!found) {
        entry->made_for = *q;
        fill_tables(&entry->tables, q);
    }
    *link = entry->next;
    entry->next = *list;
    *list = entry;
    return &entry->tables;
}

const cast_tables *tables_for(const quantizer *q) {
    static cached_tables *mx;
    static cached_tables *nvfp4;
    const cast_tables *tables = NULL;
#pragma omp critical(cast_tables)
    tables = q->scale == MXC_UE4M3 ? find_or_fill(&nvfp4, NVFP4_TABLES_KEPT, q)
                                   : find_or_fill(&mx, INT_MAX, q);
    return tables;
}

typedef struct cached_decoding {
    quantizer made_for;
    mxc_format made_as;
    decode_table table;
} cached_decoding;

/* There is room for every MX format in every wide one. The oldest gives way. */
const decode_table *decode_table_for(const quantizer *q, mxc_format out) {
    static cached_decoding kept[32];
    static int made;
    for (int i = 0; i < made && i < COUNT_OF(kept); i++)
        if (same_scaling(q, &kept[i].made_for) && out == kept[i].made_as)
            return &kept[i].table;
    cached_decoding *entry = &kept[made++ % COUNT_OF(kept)];
    decode_table *table = &entry->table;
    const uint32_t codes = 2 * format_sign_bit(q->element);
#pragma omp parallel for
    for (uint32_t scale = 0; scale < 256; scale++) {
        const uint32_t decoded_scale = quantizer_decoded_scale(q, scale);
        for (uint32_t code = 0; code < 256; code++)
            table->value[scale][code] = code < codes ? quantizer_decode(q, code, decoded_scale, out)
                                                     : table->value[scale][code - codes];
    }
    entry->made_for = *q;
    entry->made_as = out;
    return table;
}

const uint32_t *f16_widening(void) {
    static uint32_t widened[1 << 16];
    if (!widened[1])
        for (uint32_t code = 0; code < 1U << 16; code++)
            widened[code] =
                format_from_double(MXC_F32, format_to_double(MXC_F16, code), OVERFLOW_TO_INF);
    return widened;
}
