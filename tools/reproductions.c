/* Shrinks the first failure of each kind, and saves it beside the reports. */
#include <stdlib.h>
#include <unistd.h>

#include "common/interrupt.h"
#include "common/text.h"
#include "reports/console.h"
#include "suites/run/shrink.h"
#include "tools/commands.h"

enum { MOST_SAVED = 12, LARGEST_SAVED = 1 << 26 };

void remove_reproductions(const char *folder) {
    for (int number = 1; number <= MOST_SAVED; number++) {
        char *path = text_format("%s/failure-%d.h5", folder, number);
        unlink(path);
        free(path);
    }
}

typedef struct saved_kind {
    const case_result *result;
    const finding *cause;
} saved_kind;

static bool is_new(const saved_kind *saved, int count, const case_result *result,
                   const finding *cause) {
    for (int i = 0; i < count; i++)
        if (saved[i].result->op == result->op &&
            strcmp(saved[i].result->kernel, result->kernel) == 0 &&
            saved[i].cause->is_cause == cause->is_cause &&
            (!cause->is_cause || strcmp(saved[i].cause->text, cause->text) == 0))
            return false;
    return true;
}

static bool reproduce(workbench *w, const options *o, const task *failed, finding *cause,
                      int number, error *err) {
    const task small = shrink(&w->worker, failed, cause);
    const double elements = (double)small.shape[0] * (double)small.shape[1];
    if (elements + (double)(small.shape[0] + small.shape[1]) * (double)small.shape[2] >
        LARGEST_SAVED)
        return true;
    char *path = text_format("%s/failure-%d.h5", o->report, number);
    const bool stored = store_task(&small, path, generator_name(), o->seed, err);
    planned_case planned;
    task_case(&small, &planned);
    if (stored) {
        cause->small_case = text_copy(planned.c.text);
        cause->small_file = text_printable(path);
        cause->small_replay = replay_command(w, o, &planned, failed->kernel, path);
        console_reproduction(failed->kernel->name, cause);
    }
    case_free(&planned.c);
    free(path);
    return stored;
}

/* From the result alone, which may be that of an earlier process. */
static bool find_task(const workbench *w, const case_result *result, task *found) {
    const planned_case *planned = &w->plan.cases[result->index];
    const mxc_kernel *kernel = w->kernels.kernels;
    const mxc_kernel *end = kernel + w->kernels.count;
    while (kernel < end && !(kernel_takes(kernel, planned) &&
                             strcmp(text_interned(kernel->name), result->kernel) == 0))
        kernel++;
    test_case ran;
    if (kernel == end || !case_parse(&ran, result->text, &(error){""}))
        return false;
    *found = task_for(planned, kernel);
    found->variant = (int)max64(ran.value[KEY_VARIANT], VARIANT_DEFAULT);
    case_free(&ran);
    return true;
}

bool save_reproductions(workbench *w, const options *o, run_results *results, error *err) {
    saved_kind saved[MOST_SAVED];
    int count = 0;
    for (size_t i = 0; i < results->count && !was_interrupted(); i++) {
        case_result *result = &results->cases[i];
        for (finding *cause = result->findings; cause < result->findings + result->finding_count;
             cause++) {
            task failed;
            if (count == MOST_SAVED || !is_failure(result) ||
                !is_new(saved, count, result, cause) || !find_task(w, result, &failed))
                continue;
            saved[count++] = (saved_kind){result, cause};
            if (!reproduce(w, o, &failed, cause, count, err))
                return false;
        }
    }
    return true;
}
