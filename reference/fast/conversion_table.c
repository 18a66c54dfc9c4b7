#include "reference/fast/conversion_table.h"

#include "common/util.h"

/* Rounding is monotonic, so codes whose first and last give one result all give it. */
conversion_table *conversion_table_for(const conversion *how) {
    conversion_table *table = xcalloc(1, sizeof *table);
    const int bits = (int)min64(8 * (int64_t)mxc_unit_bytes(how->from), 32);
    table->how = *how;
    table->shift = (int)max64(bits - 16, 0);
#pragma omp parallel for schedule(static, 256)
    for (uint32_t key = 0; key < 1U << (bits - table->shift); key++) {
        const uint32_t first = key << table->shift;
        const uint32_t result = convert_code(how, first);
        const bool is_decided = convert_code(how, first + ((1U << table->shift) - 1)) == result;
        table->results[key] = is_decided ? (int64_t)result : UNDECIDED;
    }
    return table;
}
