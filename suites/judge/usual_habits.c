#include "suites/judge/usual_habits.h"

#include <stdlib.h>

#include "common/text.h"

/* PyTorch divides a number by a tensor as (1/G)*2688, and on a GPU a tensor by a number as a*(1/M).
 */
const habit_group usual_habits[] = {
    {IN_MX,
     {{"rule", "floor ceil even rceil"},
      {"amax", "a bits(a,1) bits(a,2) bits(a,3) bits(a,0) bf16(a) exp2(floor(log2(a))) "
               "exp2(ceil(log2(a)))"},
      {"rceil", "a/M a*(1/M) exp2(ceil(log2(a/M))) exp2(ceil(log2(a*(1/M)))) T(a/M) "
                "exp2(ceil(T(log2(T(a/M)))))"}}},
    {IN_NVFP4,
     {{"tensor_scale", "2688/G (1/G)*2688 T(2688/G) T(T(1/G)*2688) 1/(G/2688)"},
      {"scale", "a*(S*(1/6)) S*(a*(1/6)) S*(a/6) (a*S)/6 S*T(a/6) T(S*T(a/6))"},
      {"element",
       "x*(1/(s*(1/S))) x*(S/s) x/(s/S) x*(1/(s/S)) x*((1/s)*S) x/(s*(1/S)) T(x/(s/S))"}}},
    {IN_NVFP4,
     {{"tensor_scale", "G/2688 G*(1/2688) (G/6)/448 T(G/2688) 1/(2688/G)"},
      {"scale", "(a/6)/S (a*(1/6))/S a/(6*S) (a/6)*(1/S) T(a/6)/S"},
      {"element", "x*((1/S)/s) x/(s*S) x*(1/(s*S)) T(x/(s*S)) T(x/T(s*S))"}}},
    {IN_NVFP4,
     {{"decoded_scale",
       "(s*G)*(1/2688) s*(G/2688) s*(G*(1/2688)) s/(2688/G) s/((1/G)*2688) T(s*(G/2688))"}}},
    {IN_FP8,
     {{"ratio", "finite(M/a,F) finite((1/a)*M,F) finite(M/a,L)"},
      {"scale", "1/r a/M a*(1/M) T(a/M) T(a*(1/M)) bf16(a/M) T(1/r)"},
      {"element", "x*r x/s x*(1/s) T(x/s) T(x*r) T(x*(1/s)) T(x*T(1/s))"}}},
    {IN_FP8,
     {{"pow2_scale", "1/floor2(r) ceil2(a/M) ceil2(a*(1/M)) ceil2(1/r) exp2(ceil(log2(a/M))) "
                     "exp2(ceil(log2(a*(1/M)))) exp2(ceil(log2(1/r))) floor2(a)/floor2(M)"}}},
    {IN_FP8, {{"decoded_scale", "s T(s)"}}},
    {IN_ALL, {{"ties", "even away toward-zero"}}},
    {IN_ALL, {{"zeros", "signed positive positive-inputs negative-inputs"}}},
    {IN_ALL, {{"subnormals", "kept flushed"}}},
    {IN_ALL, {{"nan", "marks-block stays-in-element"}, {"inf", "marks-block by-formula"}}},
    {IN_NVFP4, {{"amax_over", "finite not-nan all"}}},
    {IN_MX, {{"int8_least", "-127 -128"}}},
    {IN_FP8, {{"overflow", "saturates nan-or-inf"}}},
    {0}};

/* With the fewest digits that give the same fp32 value. */
static void add_number(char **values, double number) {
    if (!(number > 0 && isfinite((float)number)))
        return;
    const char *text = "0";
    for (int digits = 1; (float)strtod(text, NULL) != (float)number; digits++)
        text = text_intern(text_format("%.*g", digits, number));
    if (!text_has_word(*values, text))
        text_append(values, " %s", text);
}

/* A floor on amax is a round number, which gave the scale only after a division. */
static const char *floors_on_amax(const quant_type *type, double scale) {
    const double amax = scale * format_to_double(type->element, format_max_code(type->element));
    char *values = text_copy("a");
    for (int digits = 1; digits <= 9 && amax > 0 && isfinite(amax); digits += digits < 3 ? 1 : 6)
        text_append(&values, " max(a,%.*g)", digits, amax);
    return text_intern(values);
}

void floor_habits(const quant_type *type, const double scales[2], habit_field *fields) {
    char *values = text_copy(type->scaling == SCALING_NVFP4 ? "0 0.001953125 0.015625" : "0");
    for (int i = 0; i < 2; i++)
        add_number(&values, scales[i]);
    const char *constants = text_intern(values);
    fields[0] = (habit_field){"zero_scale", constants};
    fields[1] = (habit_field){"min_scale", constants};
    fields[2] = has_byte_scales(type) ? (habit_field){0}
                                      : (habit_field){"amax", floors_on_amax(type, scales[0])};
    fields[3] = (habit_field){0};
}
