#include "suites/case/accum_bits.h"

#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "reference/define/format.h"
#include "suites/case/model_file.h"

#define PREFIX "bits"

/* Past the numbers of accum's listed choices. */
enum { STATES_BITS = 99 };

static bool read_count(const char *text, int least, int most, int *count) {
    uint64_t number = 0;
    const bool read =
        text_to_count(text, &number) && number >= (uint64_t)least && number <= (uint64_t)most;
    *count = read ? (int)number : 0;
    return read;
}

static bool read_partials(char *text, mxc_accumulator *stated) {
    const char *format = strsep(&text, "xX");
    stated->partial_format = strcasecmp(format, "bf16") == 0 ? MXC_BF16 : MXC_F16;
    return strcasecmp(format, format_of(stated->partial_format)->name) == 0 &&
           read_count(text ? text : "1", 1, MOST_ROUNDINGS, &stated->partial_roundings);
}

bool accum_bits_parse(const char *text, mxc_accumulator *stated) {
    if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
        return false;
    *stated = (mxc_accumulator){0};
    char *copy = text_copy(text + strlen(PREFIX));
    char *rest = copy;
    const bool read =
        read_count(strsep(&rest, "-"), FEWEST_BITS, FP32_BITS, &stated->fraction_bits) &&
        (!rest || read_partials(rest, stated));
    free(copy);
    return read;
}

bool read_accum(const key_spec *k, const char *text, key_value *value, error *err) {
    mxc_accumulator stated;
    if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0 || strchr(text, '.'))
        return read_model_name(k, text, value, err);
    if (!accum_bits_parse(text, &stated))
        return FAIL(err,
                    "%s=%s is not like bits13 or bits23-bf16x4, with %d to %d bits, and bf16 or "
                    "f16 up to %d times",
                    k->name, text, FEWEST_BITS, FP32_BITS, MOST_ROUNDINGS);
    char *spelled = text_format(PREFIX "%d", stated.fraction_bits);
    if (stated.partial_roundings)
        text_append(&spelled, "-%sx%d", format_of(stated.partial_format)->name,
                    stated.partial_roundings);
    *value = (key_value){text_intern(spelled), STATES_BITS};
    return true;
}
