/* Tables computed from the plain definition. Each is made on first use and kept. */
#ifndef REFERENCE_FAST_TABLES_H
#define REFERENCE_FAST_TABLES_H

#include "reference/define/quantizer.h"
#include "reference/fast/lookup.h"

/* Whether the quantizer's format is within what lookup.h assumes. */
bool tables_can_hold(const quantizer *q, error *err);

/*
 * Under fp32 scales they only round, as MX tables do under UNIT_SCALE. Those and MX tables are kept
 * for good. NVFP4 has tables for each tensor, which last until those of NVFP4_TABLES_KEPT other
 * quantizers have been asked for since.
 */
enum { NVFP4_TABLES_KEPT = 32, UNIT_SCALE = 127 };
const cast_tables *tables_for(const quantizer *q);

/*
 * The bits of `out` that each code decodes to under each scale byte. Call it from one thread; the
 * table is good until the next call.
 */
typedef struct decode_table {
    uint32_t value[256][256]; /* by scale, then code */
} decode_table;
const decode_table *decode_table_for(const quantizer *q, mxc_format out);

/* The fp32 bits of each f16 code. */
const uint32_t *f16_widening(void);

#endif
