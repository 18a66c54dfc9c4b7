#include "suites/gate/hunt.h"

#include <stdlib.h>
#include <sys/random.h>

#include "common/digest.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"
#include "reports/grouping.h"
#include "suites/plan/fresh_cases.h"

enum { NIGHTLY_LEVEL = 3, MOST_PATHS = 4096, FINDS_OF_A_KIND = 5 };

/* A case that took a path, and how many have. */
typedef struct known_path {
    uint64_t digest;
    int64_t count;
    test_case c;
} known_path;

typedef struct contract_list {
    const planned_case **items;
    int count;
} contract_list;

/* One kernel under one --case. */
typedef struct quarry {
    const mxc_kernel *kernel;
    contract_list all, sievable;
    bool needs_fitting, has_declined_result, knows_stream, keeps_stream;
    int variants, passes_kept, failures, false_alarms;
    int64_t sieved, judged, limit_draws; /* draws */
    double sieving, judging, near_limit; /* seconds */
    known_path *paths;
    int path_count;
    uint64_t seed;
} quarry;

/* A drawn case, with the task that runs it. */
typedef struct draw {
    quarry *of;
    bool is_near_limit;
    test_case c;
    task t;
} draw;

typedef struct hunt {
    run_state *job;
    hunt_totals *totals;
    bool ends_level, is_timed, on_gpu, can_sieve;
    size_t first_result;
    double started, confirming; /* the second is a sum of seconds */
    quarry *quarries;
    int quarry_count;
    draw *sent; /* to be sieved, each in the place that its task has with the crew */
} hunt;

static void add_contract(contract_list *list, const planned_case *planned) {
    list->items =
        array_grow((void *)list->items, (size_t)list->count, sizeof(const planned_case *));
    list->items[list->count++] = planned;
}

static bool can_sieve(const test_case *c, const case_pins *pins) {
    const int data = sieve_pattern(c);
    return data != KEY_UNSET && (!case_is_set(&pins->c, "data") || case_pattern(&pins->c) == data);
}

/* A level's hunt adds nothing to cases whose shape is given. */
static void add_quarry(hunt *h, const mxc_kernel *kernel, const case_pins *pins) {
    const plan *p = &h->job->w.plan;
    quarry q = {kernel, .variants = 1, .needs_fitting = kernel->sizes && *kernel->sizes};
    for (const planned_case *c = p->cases; c < p->cases + p->count; c++) {
        if (c->pins != pins || !c->is_generated || c->is_at_a_limit || !kernel_takes(kernel, c))
            continue;
        add_contract(&q.all, c);
        if (can_sieve(&c->c, pins))
            add_contract(&q.sievable, c);
    }
    if (q.all.count == 0 || (h->ends_level && has_pinned_shape(pins))) {
        free((void *)q.all.items);
        free((void *)q.sievable.items);
        return;
    }
    const int64_t origin[] = {h->totals->seed, h->job->request->shard.index};
    q.seed = digest_bytes(digest_text(0, q.all.items[0]->c.text), origin, sizeof origin);
    h->can_sieve |= q.sievable.count > 0;
    h->quarries = array_grow(h->quarries, (size_t)h->quarry_count, sizeof q);
    h->quarries[h->quarry_count++] = q;
}

/* The rarest of a few, so that a new path gets most of these draws. */
static const known_path *rare_path(const quarry *q, uint64_t *dice) {
    enum { RIVALS = 4 };
    const known_path *rarest = NULL;
    for (int i = 0; i < RIVALS; i++) {
        const known_path *path = &q->paths[pick(dice, q->path_count)];
        rarest = !rarest || path->count < rarest->count ? path : rarest;
    }
    return rarest;
}

static void note_outcome(hunt *h, quarry *q, const draw *d, const task_outcome *outcome) {
    q->variants = (int)min64(max64(q->variants, outcome->result.variant_count), MAX_VARIANTS);
    if (outcome->result.verdict == VERDICT_UNSUPPORTED) {
        h->totals->declined++;
        q->needs_fitting = true;
        fit_note_decline(fit_for(h->job, d->t.planned, q->kernel), &outcome->result);
        return;
    }
    int place = 0;
    while (place < q->path_count && q->paths[place].digest != outcome->path_digest)
        place++;
    if (place == q->path_count && place < MOST_PATHS) {
        q->paths = array_grow(q->paths, (size_t)place, sizeof *q->paths);
        q->paths[q->path_count++] = (known_path){outcome->path_digest, 0, d->c};
        h->totals->paths += outcome->path_digest != 0;
    }
    if (place < q->path_count)
        q->paths[place].count++;
}

/* On a GPU, a product that is sieved may have 2^33 terms. Few judged cases are as large as they may
 * be. */
static double most_work(const hunt *h, const quarry *q, task_kind kind, uint64_t *dice) {
    if (kind == TASK_SIEVE && h->on_gpu)
        return has_k(&q->all.items[0]->c) ? 0x1.2p30 : 0x1p26;
    return pick(dice, 16) ? 0x1p20 : 0x1p24;
}

/* Some keys, such as many groups of aligned sizes, would make a drawn shape far larger. */
static bool settle_within_work(const case_pins *pins, test_case *c) {
    const double most = 2 * case_work(c) + 0x1p24;
    if (!settle_under(pins, c))
        return false;
    if (has_pinned_shape(pins) || case_work(c) <= most)
        return true;
    case_free(c);
    return false;
}

/* The clock may decide which kind of draw comes next, so each kind is numbered apart. */
static uint64_t dice_for(const quarry *q, task_kind kind, bool near_limit) {
    const int64_t sieved = near_limit ? q->limit_draws : q->sieved - q->limit_draws;
    const int64_t turn[] = {kind, near_limit, kind == TASK_SIEVE ? sieved : q->judged};
    return digest_bytes(q->seed, turn, sizeof turn);
}

static bool make_draw(hunt *h, quarry *q, task_kind kind, bool near_limit, draw *d) {
    uint64_t dice = dice_for(q, kind, near_limit);
    const contract_list *contracts = kind == TASK_SIEVE ? &q->sievable : &q->all;
    const planned_case *contract = contracts->items[pick(&dice, contracts->count)];
    const draw_terms terms = {contract->pins, most_work(h, q, kind, &dice),
                              kind == TASK_SIEVE ? sieve_pattern(&contract->c) : KEY_UNSET,
                              q->variants};
    const known_path *path = !pick(&dice, 4) && q->path_count > 1 ? rare_path(q, &dice) : NULL;
    if (path && case_work(&path->c) <= terms.most_work &&
        (kind == TASK_JUDGE || case_pattern(&path->c) == sieve_pattern(&path->c))) {
        d->c = path->c;
        draw_neighbour(&d->c, &terms, &dice);
    } else {
        d->c = contract->c;
        draw_case(&d->c, &terms, &dice);
    }
    d->of = q;
    d->is_near_limit = near_limit;
    if (near_limit)
        draw_near_limit(&d->c, &dice);
    if (!settle_within_work(contract->pins, &d->c))
        return false;
    test_case fitted = {0};
    if (q->needs_fitting && fit_case(fit_for(h->job, contract, q->kernel), &d->c, 0, &fitted)) {
        case_free(&d->c);
        d->c = fitted;
    }
    d->t = task_for(contract, q->kernel);
    d->t.kind = kind;
    d->t.keeps_stream = q->keeps_stream;
    const bool is_made = task_replace_case(&d->t, &d->c);
    case_free(&d->c);
    return is_made;
}

static const char *cause_of(const case_result *result) {
    return result->findings[0].is_cause ? result->findings[0].text : "";
}

/* Results stand for the rest of their kind. */
static bool is_worth_keeping(const hunt *h, quarry *q, const case_result *result) {
    enum { PASSES = 200 };
    if (result->verdict == VERDICT_UNSUPPORTED) {
        const bool is_first = !q->has_declined_result;
        q->has_declined_result = true;
        return !h->ends_level && is_first;
    }
    if (result->verdict == VERDICT_PASS)
        return !h->ends_level && q->passes_kept++ < PASSES;
    const run_results *results = &h->job->gate.results;
    int alike = 0;
    for (size_t i = h->first_result; i < results->count; i++) {
        const case_result *r = &results->cases[i];
        alike += r->verdict == result->verdict && strcmp(r->kernel, result->kernel) == 0 &&
                 strcmp(r->op, result->op) == 0 &&
                 is_same_but_for_figures(cause_of(r), cause_of(result));
    }
    return alike < FINDS_OF_A_KIND;
}

/* An error if the run has stopped. */
static verdict judge(hunt *h, quarry *q, draw d) {
    task_outcome outcome;
    d.t.kind = TASK_JUDGE;
    if (!run_task(h->job, &d.t, &outcome))
        return VERDICT_ERROR;
    case_result *result = &outcome.result;
    const verdict given = result->verdict;
    note_outcome(h, q, &d, &outcome);
    h->totals->judged += result->verdict != VERDICT_UNSUPPORTED;
    /* A crash or a stray write is its own cause, and is shrunk like any other. */
    if (is_failure(result) && result->reason && !result->finding_count && !h->job->w.worker.hung)
        result->findings[result->finding_count++] =
            (finding){.text = text_copy(result->reason), .is_cause = true};
    complete_result(h->job, &d.t, result);
    h->totals->failed += is_failure(result);
    q->failures += is_failure(result);
    result->level = h->ends_level ? NIGHTLY_LEVEL : NO_LEVEL;
    result->contract_digest = 0; /* no data pattern is owed for it */
    if (is_worth_keeping(h, q, result))
        gate_add(&h->job->gate, result);
    else
        result_free(result);
    return given;
}

/* Its inputs arrive late on the kernel's stream, which shows any work that is on another. */
static draw delayed(draw d) {
    planned_case planned;
    task_case(&d.t, &planned);
    test_case c = case_with(&planned.c, "launch", LAUNCH_DELAYED);
    task_replace_case(&d.t, &c);
    d.t.kind = TASK_JUDGE;
    case_free(&c);
    case_free(&planned.c);
    return d;
}

static void learn_stream(hunt *h, quarry *q, const draw *passed) {
    if (q->knows_stream || !h->on_gpu || q->sievable.count == 0 ||
        case_is_set(&passed->t.planned->pins->c, "launch") || case_is_empty(&passed->c))
        return;
    const draw d = delayed(*passed);
    task_outcome outcome;
    if (!run_task(h->job, &d.t, &outcome))
        return;
    q->knows_stream = true;
    q->keeps_stream = outcome.result.verdict == VERDICT_PASS;
    result_free(&outcome.result);
}

static bool seems_wrong(hunt *h, const draw *d) {
    task_outcome outcome;
    if (!run_task(h->job, &d->t, &outcome))
        return true;
    const bool is_wrong = is_failure(&outcome.result);
    result_free(&outcome.result);
    return is_wrong;
}

/*
 * The judge has the same inputs. If it passes them, and the sieve objects every time, the sums were
 * not exact for this kernel. If the sieve objects only at times, the kernel's results vary.
 */
static void confirm(hunt *h, quarry *q, const draw *d) {
    enum { REPEATS = 8, MOST_FALSE_ALARMS = 8 };
    const verdict given = judge(h, q, *d);
    if (given == VERDICT_UNSUPPORTED)
        h->job->gate.results.trouble = text_intern(
            text_format("%s seems wrong for %s, which could not be judged; run that case alone.",
                        q->kernel->name, d->t.text));
    if (given != VERDICT_PASS || (d->t.keeps_stream && judge(h, q, delayed(*d)) == VERDICT_FAIL))
        return;
    int objections = 0;
    while (objections < REPEATS && seems_wrong(h, d))
        objections++;
    if (objections == REPEATS) {
        q->false_alarms++;
        if (q->false_alarms >= MOST_FALSE_ALARMS && q->false_alarms > q->sieved / 1000)
            q->sievable.count = 0;
        return;
    }
    for (int i = 0; i < REPEATS; i++)
        if (judge(h, q, *d) != VERDICT_PASS)
            return;
    h->job->gate.results.trouble = text_intern(text_format(
        "%s gave a wrong result for %s, but not when that was judged. It may have a race; "
        "run the case with launch=loaded.",
        q->kernel->name, d->t.text));
}

/* The more a kernel has failed, the more of the time goes to the search. No time is added. */
static void follow_up(hunt *h, quarry *q, const draw *d) {
    const double now = seconds_now();
    const double elapsed = now - h->started;
    const double share = q->failures < FINDS_OF_A_KIND ? 1.0 / 2 : 1.0 / 16;
    const bool has_time =
        !h->is_timed || (h->confirming <= share * elapsed && elapsed < h->job->request->seconds);
    if (q->failures && (!has_time || gate_fails_fast(&h->job->gate))) {
        h->totals->set_aside++;
        return;
    }
    confirm(h, q, d);
    h->confirming += seconds_now() - now;
}

static void take_sieved(hunt *h) {
    const draw *d = &h->sent[h->job->crew->taken % MOST_AHEAD];
    quarry *q = d->of;
    const double started = seconds_now();
    task_outcome outcome;
    if (!run_task(h->job, &d->t, &outcome))
        return;
    q->sieving += seconds_now() - started;
    q->near_limit += d->is_near_limit ? seconds_now() - started : 0;
    const bool is_wrong = is_failure(&outcome.result);
    note_outcome(h, q, d, &outcome);
    h->totals->sieved += outcome.result.verdict == VERDICT_PASS;
    /* With the device gone, there will be no other word of it. */
    if (outcome.device_failed) {
        complete_result(h->job, &d->t, &outcome.result);
        gate_add(&h->job->gate, &outcome.result);
        return;
    }
    result_free(&outcome.result);
    if (is_wrong)
        follow_up(h, q, d);
}

/* The sieve gets most of the time. The judge's own draws bring the other data patterns. */
static bool is_sieves_turn(const hunt *h, const quarry *q) {
    enum { SIEVES_SHARE = 9 };
    if (q->sievable.count == 0 || q->judged == 0)
        return false;
    return h->is_timed ? q->sieving < SIEVES_SHARE * q->judging
                       : q->sieved < q->judged * (h->on_gpu ? 128 : 4);
}

/* A shape near 2^31 elements takes as long as some hundred others. */
static bool is_limits_turn(const hunt *h, const quarry *q) {
    enum { LIMITS_SHARE = 32, DRAWS_FOR_A_LIMIT = 1024 };
    if (!h->on_gpu || q->sieved < (q->limit_draws + 1) * DRAWS_FOR_A_LIMIT)
        return false;
    return !h->is_timed || q->near_limit * LIMITS_SHARE < q->sieving;
}

static void take_turn(hunt *h, quarry *q) {
    crew *helpers = h->job->crew;
    const double started = seconds_now();
    if (!is_sieves_turn(h, q)) {
        draw d;
        if (make_draw(h, q, TASK_JUDGE, false, &d) && judge(h, q, d) == VERDICT_PASS)
            learn_stream(h, q, &d);
        q->judged++;
        q->judging += seconds_now() - started;
        return;
    }
    const bool near_limit = is_limits_turn(h, q);
    draw *d = &h->sent[helpers->sent % MOST_AHEAD];
    crew_choose(helpers, 1);
    if (make_draw(h, q, TASK_SIEVE, near_limit, d))
        crew_send(helpers, &d->t);
    q->sieved++;
    q->limit_draws += near_limit;
    q->sieving += seconds_now() - started;
    if (!crew_has_room(helpers))
        take_sieved(h);
}

static bool is_done(const hunt *h, const quarry *q) {
    enum { NIGHTLY_JUDGED = 96, NIGHTLY_FAILURES = 8 };
    if (has_hung_too_often(h->job, q->kernel))
        return true;
    if (h->ends_level)
        return q->failures >= NIGHTLY_FAILURES ||
               q->judged > NIGHTLY_JUDGED / h->job->request->shard.count;
    if (!h->is_timed)
        return (uint64_t)(q->judged + q->sieved) >= h->job->request->draws;
    return q->judged > 0 && seconds_now() - h->started >= h->job->request->seconds;
}

/* The one that has had least time; or NULL. */
static quarry *next_quarry(const hunt *h) {
    quarry *next = NULL;
    for (quarry *q = h->quarries; q != END_OF(h->quarries, h->quarry_count); q++)
        if (!is_done(h, q) &&
            (!next || (h->is_timed && q->sieving + q->judging < next->sieving + next->judging)))
            next = q;
    return next;
}

static bool has_nightly_level(const selection *chosen) {
    if (chosen->suite || chosen->golden)
        return false;
    return chosen->only ? chosen->level == NIGHTLY_LEVEL : chosen->level >= NIGHTLY_LEVEL;
}

void hunt_if_asked(run_state *job) {
    const run_request *request = job->request;
    if (!request->chosen.hunts && !has_nightly_level(&request->chosen))
        return;
    hunt h = {job,
              &job->gate.results.hunt,
              .ends_level = !request->chosen.hunts,
              .is_timed = request->chosen.hunts && !request->draws,
              .on_gpu = job->w.worker.device.kind == MXC_CUDA,
              .first_result = job->gate.results.count,
              .started = seconds_now()};
    uint32_t fresh = 0;
    if (!h.ends_level && !request->is_seeded && getrandom(&fresh, sizeof fresh, 0) < 0)
        internal_error("the system has no random numbers");
    *h.totals = (hunt_totals){.seed = h.ends_level ? 0 : (int64_t)request->seed + fresh};
    for (int kernel = 0; kernel < job->w.kernels.count; kernel++)
        for (int i = 0; i < job->w.plan.pin_count; i++)
            add_quarry(&h, &job->w.kernels.kernels[kernel], &job->w.plan.pins[i]);
    /* A library may take longer to choose an algorithm than the GPU takes to run it. */
    crew_dismiss(job->crew);
    if (h.can_sieve && request->shard.count == 1)
        crew_hire(job->crew, &job->w.worker);
    h.sent = xcalloc(MOST_AHEAD, sizeof *h.sent);
    for (quarry *q; !job->stopped && !gate_fails_fast(&job->gate) && (q = next_quarry(&h));) {
        progress_hunt(h.totals);
        take_turn(&h, q);
    }
    while (!job->stopped && crew_next(job->crew) && !gate_fails_fast(&job->gate))
        take_sieved(&h);
    free(h.sent);
    h.totals->seconds = h.quarry_count ? seconds_now() - h.started : 0;
    for (quarry *q = h.quarries; q != END_OF(h.quarries, h.quarry_count); q++) {
        free((void *)q->all.items);
        free((void *)q->sievable.items);
        free(q->paths);
    }
    free(h.quarries);
}
