#include "suites/case/aliases.h"

#include <stddef.h>
#include <strings.h>

#include "common/util.h"

/* clang-format off */
static const format_alias aliases[] = {
    {"mxfp8", "e4m3", "mx"}, {"mxfp8_e4m3", "e4m3", "mx"}, {"mxfp8_e5m2", "e5m2", "mx"},
    {"mxfp6_e2m3", "e2m3", "mx"}, {"mxfp6_e3m2", "e3m2", "mx"}, {"mxfp4", "e2m1", "mx"},
    {"mxint8", "int8", "mx"}, {"nvfp4", "e2m1", "nvfp4"},
    {"fp32", "f32", NULL}, {"float32", "f32", NULL}, {"bfloat16", "bf16", NULL},
    {"fp16", "f16", NULL}, {"float16", "f16", NULL}, {"fp8", "e4m3", NULL}, {"fp4", "e2m1", NULL},
    {"e4m3fn", "e4m3", NULL}, {"float8_e4m3fn", "e4m3", NULL}, {"float8_e5m2", "e5m2", NULL},
    {"float8_e4m3fnuz", "e4m3fnuz", NULL}, {"float8_e5m2fnuz", "e5m2fnuz", NULL},
    {"float4_e2m1fn", "e2m1", NULL}};
/* clang-format on */

const format_alias *alias_named(const char *name) {
    for (int i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(aliases[i].name, name) == 0)
            return &aliases[i];
    return NULL;
}
