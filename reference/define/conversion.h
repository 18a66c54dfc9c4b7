/* What a conversion instruction gives, with no scale. */
#ifndef REFERENCE_DEFINE_CONVERSION_H
#define REFERENCE_DEFINE_CONVERSION_H

#include "reference/define/quantizer.h"

typedef struct conversion {
    mxc_format from, to;
    bool upward; /* to E8M0, which otherwise takes the power of two at or below the magnitude */
    const cast_rules *rules; /* for what is rounded to an element format; or NULL */
} conversion;

/* By default, nearest-even. Narrow formats saturate, and one without NaN gives its largest value
 * for that. */
uint32_t convert_code(const conversion *how, uint32_t code);

/* The same for `count` codes of any order, but far faster where fp32 codes are consecutive. */
void convert_codes(const conversion *how, const uint32_t *codes, int64_t count, uint32_t *results);

#endif
