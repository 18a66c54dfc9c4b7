#include "suites/gate/habits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "reference/fast/bulk.h"
#include "suites/gate/run_context.h"
#include "suites/graph/primitive.h"
#include "suites/judge/convention_fit.h"
#include "suites/plan/contracts.h"
#include "suites/plan/sizes.h"
#include "suites/run/task.h"

enum { SIDE = 128 };

typedef struct cast_probe {
    run_context *w;
    const mxc_kernel *kernel;
    const planned_case *contract;
    quant_type type;
    seen_cast *seen;
    int count;
    error *err; /* says why the last case did not run */
} cast_probe;

static const node *first_cast(const graph *g) {
    return g->matmul ? NULL : cast_of_input(g, g->nodes);
}

/* Directed values stay beside their boundaries, but under scales that are no round numbers. */
static void amplify(const tile *part, double gain) {
    const node *scalar = first_cast(part->graph)->from[1];
    const mxc_tensor *x = &part->matrix[0];
    const double *values = format_values(x->format);
    const float_grid grid = format_grid(x->format);
    for (int64_t i = 0; i < x->rows * x->cols; i++) {
        const double value = grid_nearest(&grid, code_value(values, matrix_get(x, 0, i)) * gain);
        if (isfinite(value))
            matrix_set(x, 0, i, format_from_double(x->format, value, SATURATE));
    }
    if (!scalar || scalar->primitive != &input_primitive)
        return;
    const mxc_tensor *given = &part->matrix[scalar->codes];
    const double value = format_to_double(given->format, matrix_get(given, 0, 0)) * gain;
    matrix_set(given, 0, 0, format_from_double(given->format, value, SATURATE));
}

/* Of the first tile that has elements. False if the kernel gave nothing. */
static bool observe(cast_probe *p, const task *asked, double gain, seen_cast *seen) {
    planned_case planned;
    case_result result;
    trial t;
    task_case(asked, &planned);
    bool ran = trial_open(&t, &p->w->worker.settings, &planned, p->kernel, &result, p->err) &&
               trial_upload(&t);
    const tile_ids ids = tile_ids_of(&t.case_data.graph, t.slab);
    const tile_id *id = ids.items;
    while (id + 1 < ids.items + ids.count && (id->masked_shares || id->area.rows == 0))
        id++;
    const tile *part = &t.case_data.tile;
    ran = ran && case_data_load(&t.case_data, *id, false, p->err);
    if (ran && gain != 1) {
        amplify(part, gain);
        trial_upload_inputs(&t, part);
    }
    ran = ran && trial_launch(&t, 0);
    if (ran) {
        mxc_tensor matrices[MAX_TENSORS] = {0};
        for (int i = 0; i < part->tensors.count; i++)
            matrices[i] = trial_fetch(&t, part, 0, i);
        *seen = seen_cast_of(part, first_cast(part->graph), matrices);
        for (int i = 0; i < part->tensors.count; i++)
            matrix_free(&matrices[i]);
    } else {
        error_set(p->err, "%s did not run: %s", result.text, result.reason);
    }
    free(ids.items);
    trial_close(&t);
    result_free(&result);
    case_free(&planned.c);
    return ran;
}

/* On whole tiles that hold all of the pattern, as far as the contract and the kernel allow. */
static bool task_on(const cast_probe *p, pattern_id data, task *made) {
    const case_pins *pins = p->contract->pins;
    test_case c = p->contract->c;
    size_rules stated;
    size_rules_parse(&stated, p->kernel->sizes, c.syntax.dimensions, &(error){""});
    case_choose(&c, "data", (int)data);
    c.text = NULL;
    c.shape_kind = SHAPE_WHOLE;
    const bool has_whole = case_complete(&c, &(error){""});
    free(c.text);
    c.shape_kind = SHAPE_GIVEN;
    c.rows =
        size_fitted(&stated.of[0], has_whole ? next_multiple(min64(c.rows, 1024), SIDE) : 2 * SIDE);
    c.cols = size_fitted(&stated.of[1], 2 * SIDE);
    *made = task_for(p->contract, p->kernel);
    const bool exists =
        text_has_word(case_key(&c, "data")->only, patterns[data].name) && settle_under(pins, &c);
    const bool is_made = exists && task_replace_case(made, &c);
    if (exists)
        free(c.text);
    return is_made;
}

static void observe_patterns(cast_probe *p) {
    static const pattern_id tried[] = {
        PATTERN_NORMAL,     PATTERN_VARIED,    PATTERN_BITS,     PATTERN_ZEROS,    PATTERN_SCALES,
        PATTERN_SUBNORMALS, PATTERN_EXTREMES,  PATTERN_LONE_NAN, PATTERN_LONE_INF, PATTERN_SPECIALS,
        PATTERN_BOUNDARIES, PATTERN_MIDPOINTS, PATTERN_RESCALED};
    enum { GAINS = 7 };
    for (int i = 0; i < COUNT_OF(tried); i++) {
        const bool has_gains = p->type.scaling != SCALING_MX &&
                               (tried[i] == PATTERN_MIDPOINTS || tried[i] == PATTERN_RESCALED);
        task t;
        for (int gain = 0; gain < (has_gains ? GAINS : 1) && task_on(p, tried[i], &t); gain++) {
            p->seen = array_grow(p->seen, (size_t)p->count, sizeof *p->seen);
            p->count += observe(p, &t, sqrt(1 + 0.4142 * gain), &p->seen[p->count]);
        }
    }
}

/* What the kernel makes of blocks that start with these two values, and are zero from there on. */
static bool observe_pair(cast_probe *p, double first, double second, seen_cast *seen) {
    task t;
    if (!task_on(p, PATTERN_NORMAL, &t))
        return false;
    planned_case planned;
    task_case(&t, &planned);
    memcpy(t.shape, planned.c.size, sizeof t.shape);
    case_free(&planned.c);
    t.reshaped = true;
    t.block = (sample_block){.count = MXC_NVFP4_BLOCK, .columnwise = p->type.columnwise};
    for (int i = 0; i < 2; i++)
        t.block.codes[i] = format_from_double(p->type.input, i ? second : first, OVERFLOW_TO_INF);
    return observe(p, &t, 1, seen);
}

static const char *describe_pair(cast_probe *p, double first, double second) {
    seen_cast seen;
    if (!observe_pair(p, first, second, &seen))
        return "declined, or an error";
    char *text = text_copy("");
    if (p->type.scaling != SCALING_NONE && seen.scales.data)
        text_append(&text, "scale %s, ",
                    text_intern(describe_code(p->type.scale, matrix_get(&seen.scales, 0, 0))));
    text_append(&text, "element %s, and %s beside it %s",
                text_intern(describe_code(seen.out.format, matrix_element(&seen.out, 0, 0))),
                second ? "1" : "-0",
                text_intern(describe_code(seen.out.format, matrix_element(&seen.out, 0, 1))));
    seen_cast_free(&seen);
    return text_intern(text);
}

/* On normal data, rounding takes about half of the elements outward, and truncation none. */
static bool truncates(const cast_probe *p) {
    const seen_cast *seen = p->seen;
    if (!seen->scales.data || p->type.has_given_scale)
        return false;
    mxc_tensor y = matrix_new(MXC_F32, seen->x.rows, seen->x.cols);
    dequantize_plain(&p->type, seen->scalar, &seen->out, &seen->scales, &y);
    int64_t outward = 0;
    for (int64_t i = 0; i < y.rows * y.cols; i++)
        outward += fabs(f32_from_bits(matrix_get(&y, 0, i))) >
                   fabs(code_value(format_values(seen->x.format), matrix_get(&seen->x, 0, i))) *
                       (1 + 0x1p-20);
    matrix_free(&y);
    return outward == 0;
}

static const char *describe_misfit(misfit left) {
    if (left.ordinary + left.others == 0)
        return "";
    return text_intern(
        text_format("no convention explains %" PRId64 " outputs of ordinary blocks and %" PRId64
                    " of others, as in a block whose amax is %g; a check will grade them",
                    left.ordinary, left.others, left.example));
}

static const char *contract_for(const cast_probe *p, const char *named) {
    const test_case *c = &p->contract->pins->c;
    char *text = text_format("%s:", c->syntax.name);
    for (int i = 0; c->syntax.keys[i].name; i++)
        if (c->value[i].text && !text_has_word("rule convention", c->syntax.keys[i].name))
            text_append(&text, "%s=%s,", c->syntax.keys[i].name, c->value[i].text);
    if (p->type.scaling == SCALING_MX)
        text_append(&text, "rule=%s,", scale_rule_name(p->type.rule));
    text_append(&text, "convention=%s", named);
    return text_intern(text);
}

static const char *file_for(const cast_probe *p) {
    static char *kept;
    char *fields = convention_file_text(convention_of(p->type.convention), section_of(&p->type));
    free(kept);
    kept = text_format("# For %s\n%s", contract_for(p, "FILE.yaml"),
                       *fields ? fields : "base: default\n");
    free(fields);
    return kept;
}

static mxc_cast_habits habits_of(cast_probe *p) {
    static const char *const ties[] = {"to even", "away from zero", "toward zero"};
    const misfit left = fit_convention(&p->type, p->seen, p->count);
    const cast_rules *rules = quantizer_of(&p->type, 0).rules;
    mxc_cast_habits found = {scale_rule_name(p->type.rule),
                             ties[rules->ties],
                             describe_pair(p, NAN, 1),
                             describe_pair(p, INFINITY, 1),
                             describe_pair(p, 0, -0.0),
                             file_for(p),
                             contract_for(p, convention_of(p->type.convention)->name),
                             describe_misfit(left)};
    if (p->type.scaling != SCALING_MX)
        found.rule = text_intern(
            text_format("scale = %s", p->type.power_of_two ? rules->pow2_scale : rules->scale));
    else if (left.ordinary_scales > 0)
        found.rule = "none of floor, ceil, even and rceil";
    else if (strcmp(rules->amax, "a") != 0)
        found.rule = text_intern(text_format("%s of %s", found.rule, rules->amax));
    if (left.ordinary > 0 && truncates(p))
        found.ties = "none: elements are truncated";
    return found;
}

static void print_text(FILE *stream, const void *text) {
    fputs(text, stream);
}

static bool visit_habits(run_context *w, const mxc_kernel *kernel, const char *out,
                         habits_visitor *visit, void *context, error *err) {
    graph g;
    graph_open(&g, &w->plan.cases->c);
    error why = {""};
    cast_probe p = {w, kernel, w->plan.cases, first_cast(&g)->type, .err = &why};
    observe_patterns(&p);
    bool probed = p.count > 0 || FAIL(err, "%s", why.text);
    if (probed) {
        const mxc_cast_habits found = habits_of(&p);
        probed = !out || atomic_file_print(out, print_text, found.convention, err);
        visit(kernel, &found, context);
    }
    for (int i = 0; i < p.count; i++)
        seen_cast_free(&p.seen[i]);
    free(p.seen);
    return probed;
}

static bool check_request(const run_context *w, const run_request *request, const char *out,
                          error *err) {
    graph g;
    graph_open(&g, &w->plan.cases->c);
    if (request->chosen.cases.count != 1 || !first_cast(&g))
        return FAIL(err, "habits takes one --case, of a cast");
    int kernels = 0;
    for (int i = 0; i < w->kernels.count; i++)
        kernels += kernel_takes(&w->kernels.kernels[i], w->plan.cases);
    if (kernels == 0)
        return FAIL(err, "no chosen kernel has the operation %s", g.c->op->name);
    if (out && kernels > 1)
        return FAIL(err, "a convention's file is for one kernel; choose it with --kernel");
    return !out || access(out, F_OK) != 0 ||
           FAIL(err, "%s exists, and may have been edited; remove it, or name another file", out);
}

bool find_habits(const run_request *request, const char *out, habits_visitor *visit, void *context,
                 error *err) {
    run_request probing = *request;
    probing.in_process = probing.chosen.contracts = true;
    probing.chosen.level = 0;
    const char *usual[] = {"cast"};
    if (probing.chosen.cases.count == 0)
        probing.chosen.cases = (text_list){usual, 1};
    run_context w;
    bool probed = run_context_open(&w, &probing, err) && check_request(&w, &probing, out, err);
    for (int i = 0; probed && i < w.kernels.count; i++)
        if (kernel_takes(&w.kernels.kernels[i], w.plan.cases))
            probed = visit_habits(&w, &w.kernels.kernels[i], out, visit, context, err);
    run_context_close(&w);
    return probed;
}
