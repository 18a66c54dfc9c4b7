/* Products with one planted fault each. */
#include <stdlib.h>

#include "kernels/adapter/call.h"
#include "kernels/gemm/job.h"
#include "tests/plugins/support/modelled.h"

#define ARITHMETIC_FAULTS(X)                                                                       \
    X(correct)                                                                                     \
    X(drops_one_product)                                                                           \
    X(drops_the_tail)                                                                              \
    X(one_wrong_scale)                                                                             \
    X(reads_padding_scales)                                                                        \
    X(narrow_partials)                                                                             \
    X(widens_to_bf16)                                                                              \
    X(loses_a_mantissa_bit)                                                                        \
    X(narrows_scales)                                                                              \
    X(flushes_subnormals)                                                                          \
    X(drops_nan)                                                                                   \
    X(truncates_the_result)                                                                        \
    X(skips_last_element)

#define AS_ENUMERATOR(name) FAULT_##name,
typedef enum fault { ARITHMETIC_FAULTS(AS_ENUMERATOR) } fault;

static float as_bf16(float value) {
    return float_of((uint32_t)narrow_to_bf16(value) << 16);
}

static double faulty_value(fault planted, const scaled_matrix *m, int64_t line, int64_t k) {
    float element = element_of(m, line, k);
    float scale = scale_of(m, line, k);
    if (planted == FAULT_one_wrong_scale && line == 37 && k / 32 == 5)
        scale = scale_of(m, line, k - 32);
    if (planted == FAULT_reads_padding_scales && m->scales.layout && line + 1 < m->scales.rows &&
        m->data.rows <= 32)
        scale += 0 * scale_of(m, line + 1, k);
    if (planted == FAULT_narrows_scales && m->scaling != MXC_MX)
        scale = as_bf16(scale);
    if (planted == FAULT_loses_a_mantissa_bit && m->data.format == MXC_F16)
        element = float_of(bits_of(element) & ~(1U << 13));
    if ((planted == FAULT_flushes_subnormals && fabsf(element) < 0x1p-126F) ||
        (planted == FAULT_drops_nan && isnan(scale)))
        return 0;
    return planted == FAULT_widens_to_bf16 ? as_bf16(element * scale) : (double)element * scale;
}

static float faulty_sum(fault planted, const gemm_job *job, const double *a, const double *b,
                        bool chosen) {
    const int64_t end = planted == FAULT_drops_the_tail && job->k > 1024 ? job->k / 8 * 8 : job->k;
    float total = 0;
    float sum = 0;
    for (int64_t k = 0; k < end; k++) {
        if (!(planted == FAULT_drops_one_product && chosen && k == 3000))
            sum = (float)(sum + a[k] * b[k]);
        if (planted == FAULT_narrow_partials && job->k >= 4096 && k % 1024 == 1023) {
            total += as_bf16(sum);
            sum = 0;
        }
    }
    total = (total + sum) * alpha_of(job);
    return planted == FAULT_truncates_the_result && job->d.format == MXC_BF16
               ? float_of(bits_of(total) & 0xFFFF0000U)
               : total;
}

static double *decode(fault planted, const scaled_matrix *m, int64_t depth) {
    double *values = calloc((size_t)(m->data.rows * depth + 1), sizeof *values);
    for (int64_t i = 0; values && i < m->data.rows * depth; i++)
        values[i] = faulty_value(planted, m, i / depth, i % depth);
    return values;
}

static const char *run_with(fault planted, const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    gemm_job job;
    mxc_plan_gemm(&job, &gemm, &(arena){0});
    double *a = decode(planted, &job.a, job.k);
    double *b = decode(planted, &job.b, job.k);
    const int64_t count = gemm.m * gemm.n - (planted == FAULT_skips_last_element);
    for (int64_t i = 0; a && b && i < count; i++)
        store_result(
            &job, i / gemm.n, i % gemm.n,
            faulty_sum(planted, &job, a + i / gemm.n * job.k, b + i % gemm.n * job.k, i == 77));
    free(a);
    free(b);
    return NULL;
}

static const char *takes_unscaled_results(const mxc_call *call) {
    return mxc_find(call, "d_scale") ? "no block-scaled results" : NULL;
}

#define AS_FUNCTION(name)                                                                          \
    static const char *run_##name(const mxc_call *call) {                                          \
        return run_with(FAULT_##name, call);                                                       \
    }
ARITHMETIC_FAULTS(AS_FUNCTION)

static mxc_accumulator declare_partials(const mxc_call *call) {
    (void)call;
    return (mxc_accumulator){.partial_format = MXC_BF16};
}

static const char *takes_hopper(const mxc_call *call) {
    if (mxc_find(call, "d_scale"))
        return "no block-scaled results";
    model m;
    return model_for(&m, "hopper", mxc_read_gemm(call));
}

static mxc_accumulator declare_hopper(const mxc_call *call) {
    (void)call;
    return (mxc_accumulator){.model = "hopper"};
}

static mxc_accumulator declare_search(const mxc_call *call) {
    (void)call;
    return (mxc_accumulator){.model = "hopper-search"};
}

static mxc_accumulator declare_nonsense(const mxc_call *call) {
    return (mxc_accumulator){.fraction_bits = call->shape[0] % 2 ? 2 : 0, .model = "hopper-q7"};
}

static const char *run_changed(const mxc_call *call, const char *name, int alignment_lost,
                               int result_lost) {
    model m;
    const char *problem = model_for(&m, name, mxc_read_gemm(call));
    if (problem)
        return problem;
    m.mma.alignment_bits -= alignment_lost;
    m.mma.result_bits -= result_lost;
    run_model(&m, mxc_read_gemm(call));
    return NULL;
}

static const char *run_hopper(const mxc_call *call) {
    return run_changed(call, "hopper", 0, 0);
}

static const char *run_short_alignment(const mxc_call *call) {
    return run_changed(call, "hopper", 1, 0);
}

static const char *run_short_result(const mxc_call *call) {
    return run_changed(call, "hopper", 0, 1);
}

static const char *run_split(const mxc_call *call) {
    return run_changed(call, "hopper-s2", 0, 0);
}

/* The probe comes first, and every third launch is one. */
static const char *run_fickle(const mxc_call *call) {
    static int launches;
    return launches++ % 3 == 0 ? run_hopper(call) : run_split(call);
}

static const char *run_variant(const mxc_call *call) {
    return call->variant == 2 ? run_skips_last_element(call) : run_correct(call);
}

/* Its own choice is the faulty one. */
static const char *run_published(const mxc_call *call) {
    return call->variant == MXC_DEFAULT_VARIANT ? run_skips_last_element(call) : run_variant(call);
}

static const char *name_the_fault(const mxc_call *call) {
    (void)call;
    return MXC_KNOWN_FAULT "number 7";
}

static int three_variants(const mxc_call *call) {
    (void)call;
    return 3;
}

static size_t portable_workspace(const mxc_call *call) {
    const mxc_gemm gemm = mxc_read_gemm(call);
    return mxc_cpu_gemm_workspace(&gemm);
}

static const char *run_floor_rule(const mxc_call *call) {
    mxc_gemm gemm = mxc_read_gemm(call);
    gemm.rule = MXC_FLOOR;
    return mxc_status_problem(mxc_cpu_gemm(&gemm, false, call->workspace));
}

#define AS_ROW(id) {.name = #id, .op = "gemm", .supports = takes_unscaled_results, .run = run_##id},
#define DECLARING(label, function, declaration)                                                    \
    {.name = (label),                                                                              \
     .op = "gemm",                                                                                 \
     .supports = takes_hopper,                                                                     \
     .run = (function),                                                                            \
     .accumulator = (declaration)}

const mxc_plugin *mxcheck_plugin(void) {
    static const mxc_kernel kernels[] = {
        DECLARING("hopper", run_hopper, declare_hopper),
        DECLARING("undeclared_hopper", run_hopper, NULL),
        DECLARING("short_alignment", run_short_alignment, declare_hopper),
        DECLARING("short_result", run_short_result, declare_hopper),
        DECLARING("searched_short_alignment", run_short_alignment, declare_search),
        DECLARING("other_schedule", run_split, declare_hopper),
        DECLARING("fickle", run_fickle, declare_search),
        DECLARING("declared_partials", run_narrow_partials, declare_partials),
        DECLARING("nonsense", run_hopper, declare_nonsense),
        {.name = "variants", .op = "gemm", .run = run_variant, .variant_count = three_variants},
        {.name = "published",
         .op = "gemm",
         .run = run_published,
         .path = name_the_fault,
         .variant_count = three_variants},
        {.name = "floor_rule",
         .op = "gemm",
         .run = run_floor_rule,
         .workspace_bytes = portable_workspace},
        ARITHMETIC_FAULTS(AS_ROW)};
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, sizeof kernels / sizeof *kernels, kernels};
    return &plugin;
}
