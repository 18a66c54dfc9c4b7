/* RoPE as the fused projection does it, and the tables of a real model. */
#ifndef REFERENCE_DEFINE_ROPE_H
#define REFERENCE_DEFINE_ROPE_H

#include "reference/define/format.h"

enum { HEAD_WIDTH = 192, ROTARY_WIDTH = 64, ROTARY_START = HEAD_WIDTH - ROTARY_WIDTH };

/* x * c + y * s in fp32 has three variants. They agree while both products are exact. */
typedef enum fma_variant { ROUND_BOTH, FUSE_COS, FUSE_SIN, FMA_VARIANTS } fma_variant;

double rotation_by_definition(fma_variant variant, double x, double c, double y, double s);

/* The angle by which a pair turns from one token to the next, to the nearest double. */
double yarn_frequency(long pair);

/* An entry of DeepSeek-V3's YaRN table of cosines or sines, as a bf16 code. */
uint32_t yarn_by_definition(bool sines, int64_t token, long pair);

#endif
