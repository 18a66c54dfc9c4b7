#include "suites/run/shrink.h"

#include "common/interrupt.h"
#include "reports/grouping.h"
#include "suites/plan/sizes.h"

typedef struct shrinking {
    worker *w;
    verdict outcome;
    grade least;
    const finding *cause;
    double work_left;
} shrinking;

static bool fails_alike(shrinking *s, const task *t) {
    planned_case planned;
    const bool exists = task_case(t, &planned);
    const double work = case_work(&planned.c);
    case_free(&planned.c);
    if (!exists || work > s->work_left || was_interrupted())
        return false;
    task_outcome outcome;
    worker_run(s->w, t, &outcome);
    s->work_left = s->w->hung ? 0 : s->work_left - work;
    const case_result *result = &outcome.result;
    const finding *cause = s->cause;
    const bool alike =
        !outcome.data_failed && result->verdict == s->outcome && failure_grade(result) >= s->least;
    /* One block is too little to diagnose, but it is the cause's own. */
    bool named = !cause->is_cause || (t->block.count > 0 && result->finding_count > 0) ||
                 (result->reason && is_same_but_for_figures(result->reason, cause->text));
    for (int i = 0; alike && i < result->finding_count; i++)
        named = named || is_same_but_for_figures(result->findings[i].text, cause->text);
    result_free(&outcome.result);
    return alike && named;
}

/* A kernel may decline a lone block, so it is repeated up to the sizes that most will take. */
static bool block_alone_fails(shrinking *s, task *t) {
    static const int64_t sizes[][2] = {{1, 0}, {32, 32}, {128, 128}, {256, 256}};
    t->block = s->cause->block;
    for (int i = 0; t->block.count && i < COUNT_OF(sizes); i++) {
        t->shape[t->block.columnwise] = sizes[i][0];
        t->shape[!t->block.columnwise] = max64(sizes[i][1], t->block.count);
        if (fails_alike(s, t))
            return true;
    }
    return false;
}

/* Down to one element, vector or tile, by half, by a tile, or until the last block has one element.
 */
static bool shorten(shrinking *s, task *t, int dimension) {
    const int64_t size = t->shape[dimension];
    const int64_t sizes[] = {1,
                             8,
                             size % 32,
                             32,
                             size % 128,
                             128,
                             192,
                             size / 2 / 128 * 128 + size % 128,
                             size / 2,
                             size - 128,
                             size - 64,
                             size - 32,
                             (size - 1) / 32 * 32 + 1};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        t->shape[dimension] = sizes[i];
        if (sizes[i] > 0 && sizes[i] < size && fails_alike(s, t))
            return true;
    }
    t->shape[dimension] = size;
    return false;
}

task shrink(worker *w, const task *failed, const case_result *result, const finding *cause,
            bool may_be_stored) {
    enum { MOST_STEPS = 24 };
    /* Of several causes, any may be the one that does the harm. */
    const grade least = result->finding_count == 1 ? failure_grade(result) : GRADE_NONE;
    /* Some seconds' worth. */
    shrinking s = {w, result->verdict, least, cause, w->device.kind == MXC_CUDA ? 0x1p31 : 0x1p28};
    task t = *failed;
    t.reshaped = true;
    if (may_be_stored && block_alone_fails(&s, &t))
        return t;
    t = *failed;
    bool shrank = !case_is_sweep(&failed->planned->c);
    t.reshaped |= shrank;
    for (int step = 0; shrank && step < MOST_STEPS; step++) {
        shrank = false;
        for (int dimension = 0; dimension < COUNT_OF(t.shape); dimension++)
            shrank |= shorten(&s, &t, dimension);
    }
    return t;
}

bool store_task(const task *t, const char *path, const char *program, uint64_t seed, error *err) {
    golden_writer *writer = golden_create(path, program, SHRUNK_ORIGIN, seed, err);
    if (!writer)
        return false;
    planned_case planned;
    case_data p;
    task_case(t, &planned);
    case_data_open(&p, &planned, seed);
    const bool stored = case_data_store(&p, writer, err);
    case_data_close(&p);
    case_free(&planned.c);
    return golden_finish(writer, stored, err);
}
