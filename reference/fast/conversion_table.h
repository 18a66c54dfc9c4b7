/* Conversions of scattered codes, most of which the code's top 16 bits decide. */
#ifndef REFERENCE_FAST_CONVERSION_TABLE_H
#define REFERENCE_FAST_CONVERSION_TABLE_H

#include "reference/define/conversion.h"

enum { CONVERSION_KEYS = 1 << 16, UNDECIDED = -1 };

typedef struct conversion_table {
    conversion how;
    int shift;
    int64_t results[CONVERSION_KEYS];
} conversion_table;

/* For the caller to free. */
conversion_table *conversion_table_for(const conversion *how);

static inline uint32_t lookup_conversion(const conversion_table *table, uint32_t code) {
    const int64_t result = table->results[code >> table->shift];
    return result == UNDECIDED ? convert_code(&table->how, code) : (uint32_t)result;
}

#endif
