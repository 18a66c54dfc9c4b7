#include "suites/graph/accum_spec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "reference/define/format.h"
#include "suites/case/accum_bits.h"
#include "suites/case/model_file.h"

/* Every product is also held to its exact sum, which such a unit can miss by any amount. */
static bool keeps_values(const model *m, error *err) {
    if (m->mma.flushes_operands || m->mma.flushes_sums || m->mma.saturates)
        return FAIL(err,
                    "a unit that flushes subnormals or saturates loses values, which no product "
                    "may; only the operation mma takes one");
    return true;
}

bool instruction_model(const graph *g, mma_model *mma, error *err) {
    const char *text = named_model(g->c);
    const gemm_types types = product_types(g);
    schedule s;
    model m;
    if (strchr(text, '-'))
        return FAIL(err, "accum=%s has a schedule, and mma takes a unit alone", text);
    if (!schedule_parse(&s, text, err) || !model_make(&m, &s, &types, err))
        return FAIL_IN(err, "accum=%s", text);
    *mma = m.mma;
    return true;
}

static bool check_model(const graph *g, const char *text, error *err) {
    const gemm_types types = product_types(g);
    schedule s;
    model m;
    if (!schedule_parse(&s, text, err))
        return false;
    if (!has_k(g->c) && strstr(text, "-search"))
        return FAIL(err, "%s has no search", g->c->syntax.name);
    return model_make(&m, &s, &types, err) && keeps_values(&m, err);
}

bool check_product(const graph *g, error *err) {
    const test_case *c = g->c;
    if (!g->matmul)
        return instruction_model(g, &(mma_model){0}, err);
    if (c->k > MAX_K)
        return FAIL(err, "K = %" PRId64 " is over the limit of 2^20", c->k);
    if (max64(c->rows, c->cols) * c->k > MAX_STORED_ELEMENTS)
        return FAIL(err, "%s times K is over the limit of 2^34 elements",
                    c->rows > c->cols ? "M" : "N");
    const char *text = named_model(c);
    if (text && !check_model(g, text, err))
        return FAIL_IN(err, "accum=%s", text);
    return true;
}

static bool accum_model(accum_spec *accum, const char *text, mxc_format partial_format,
                        error *err) {
    schedule s;
    model plain;
    if (!schedule_parse(&s, text, err))
        return false;
    if (partial_format != MXC_F32)
        s.partial_format = partial_format;
    if (!model_make(&plain, &s, &accum->types, err) || !keeps_values(&plain, err))
        return false;
    accum->stated = schedule_text(&s);
    accum->candidates = model_candidates(&s, &accum->types, &accum->candidate_count);
    accum->bound = bound_for_model(&plain, accum->types.k);
    for (int i = 0; i < accum->candidate_count; i++) {
        const error_bound other = bound_for_model(&accum->candidates[i], accum->types.k);
        accum->bound = bound_union(&accum->bound, &other);
    }
    return true;
}

static bool accum_declared(accum_spec *accum, mxc_accumulator declared, error *err) {
    const int bits = declared.fraction_bits ? declared.fraction_bits : FP32_BITS;
    const int roundings = declared.partial_roundings ? declared.partial_roundings : 1;
    if (bits < FEWEST_BITS || bits > FP32_BITS)
        return FAIL(err, "fraction_bits is %d, not from %d to %d", bits, FEWEST_BITS, FP32_BITS);
    if ((unsigned)declared.partial_format > MXC_F16)
        return FAIL(err, "partial_format is not f32, bf16 or f16");
    if (roundings < 1 || roundings > MOST_ROUNDINGS)
        return FAIL(err, "partial_roundings is %d, not from 1 to %d", roundings, MOST_ROUNDINGS);
    accum->how = (arithmetic){false, bits, declared.partial_format, roundings};
    if (declared.model)
        return accum_model(accum, declared.model, declared.partial_format, err);
    accum->bound = bound_for_any_order(bits, declared.partial_format, roundings, accum->types.k);
    accum->stated = text_format("%d fraction bits, any order", bits);
    if (declared.partial_format != MXC_F32)
        text_append(&accum->stated, ", %s partial sums", format_of(declared.partial_format)->name);
    return true;
}

/* It has no model. The words show all that the verdict rests on. */
static bool accum_of_program(accum_spec *accum, const test_case *c, mxc_accumulator declared,
                             error *err) {
    *accum = (accum_spec){0};
    accum_bits_parse(case_value(c, "accum"), &declared);
    if (declared.model)
        return FAIL(err, "%s takes no model of a tensor core; state its bits", c->syntax.name);
    if (!accum_declared(accum, declared, err))
        return false;
    accum->how.is_fast = case_is(c, "math", "fast");
    text_append(&accum->stated, "%s, domain=%s", accum->how.is_fast ? ", math=fast" : "",
                case_value(c, "domain"));
    return true;
}

arithmetic case_arithmetic(const test_case *c) {
    accum_spec accum;
    accum_of_program(&accum, c, (mxc_accumulator){0}, &(error){""});
    accum_close(&accum);
    return accum.how;
}

bool accum_open(accum_spec *accum, const graph *g, mxc_accumulator declared, error *err) {
    const test_case *c = g->c;
    if (g->program)
        return accum_of_program(accum, c, declared, err);
    *accum = (accum_spec){.types = product_types(g), .rounds_once = case_is(c, "accum", "exact")};
    if (accum->rounds_once) {
        accum->stated = text_copy("exact");
        return true;
    }
    const char *named = named_model(c);
    /* FP8 tensor cores keep 13 bits, and such a kernel need not promote their sums. */
    if (case_is(c, "fast", "on") && !declared.fraction_bits && accum->types.a != MXC_INT8)
        declared.fraction_bits = FAST_BITS;
    /* What the case states takes the place of the declaration. */
    accum_bits_parse(case_value(c, "accum"), &declared);
    if (!(named ? accum_model(accum, named, MXC_F32, err) : accum_declared(accum, declared, err)))
        return false;
    if (!has_k(c) && accum->candidate_count > 1)
        return FAIL(err, "%s needs a schedule that is stated, not searched for", c->syntax.name);
    return true;
}

void accum_close(accum_spec *accum) {
    free(accum->candidates);
    free(accum->stated);
}

char *accum_text(const accum_spec *accum) {
    return accum->candidate_count ? model_text(accum->candidates, &accum->types)
                                  : text_copy(accum->stated);
}
