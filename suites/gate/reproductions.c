#include "suites/gate/reproductions.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/interrupt.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/failure_groups.h"
#include "suites/gate/facts.h"
#include "suites/gate/replay.h"
#include "suites/ops/catalogue.h"
#include "suites/run/shrink.h"

enum { MOST_SAVED = 12, LARGEST_SAVED = 1 << 26 };

static bool is_read(const plan *p, const char *path) {
    for (int i = 0; i < p->path_count; i++)
        if (is_same_file(p->paths[i], path))
            return true;
    return false;
}

static int is_named_like_one(const struct dirent *entry) {
    return fnmatch("failure-*.h5", entry->d_name, 0) == 0;
}

void remove_reproductions(const char *folder, const plan *p) {
    struct dirent **entries = NULL;
    const int count = (int)max64(scandir(folder, &entries, is_named_like_one, NULL), 0);
    char **paths = xcalloc((size_t)count, sizeof *paths);
    bool replaying = false;
    for (int i = 0; i < count; i++) {
        paths[i] = text_format("%s/%s", folder, entries[i]->d_name);
        replaying |= is_read(p, paths[i]);
        free(entries[i]);
    }
    /* Whoever replays one of them will want the others too. */
    for (int i = 0; i < count; i++) {
        if (!replaying && golden_has_origin(paths[i], SHRUNK_ORIGIN))
            unlink(paths[i]);
        free(paths[i]);
    }
    free((void *)paths);
    free((void *)entries);
}

static char *unused_path(const char *folder) {
    for (int number = 1;; number++) {
        char *path = text_format("%s/failure-%d.h5", folder, number);
        if (lstat(path, &(struct stat){0}) != 0)
            return path;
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
        if (strcmp(saved[i].result->op, result->op) == 0 &&
            strcmp(saved[i].result->kernel, result->kernel) == 0 &&
            failure_grade(saved[i].result) == failure_grade(result) &&
            saved[i].cause->is_cause == cause->is_cause &&
            (!cause->is_cause || is_same_but_for_figures(saved[i].cause->text, cause->text)))
            return false;
    return true;
}

/* The task that gave a result, which may be that of an earlier process. */
static bool task_of_result(const run_context *w, const case_result *result, task *found) {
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
    const bool is_found =
        planned->c.tensor || (case_complete(&ran, &(error){""}) && task_replace_case(found, &ran));
    found->variant = (int)max64(case_variant(&ran), VARIANT_DEFAULT);
    case_free(&ran);
    return is_found;
}

/* A hunt may have no folder, and its cases are then replayed by their texts. */
static bool reproduce(run_context *w, const run_request *request, const task *failed,
                      const case_result *result, finding *cause, error *err) {
    const task small = shrink(&w->worker, failed, result, cause, request->report != NULL);
    const double elements = (double)small.shape[0] * (double)small.shape[1] +
                            (double)(small.shape[0] + small.shape[1]) * (double)small.shape[2];
    if (request->report && elements > LARGEST_SAVED)
        return true;
    char *path = request->report ? unused_path(request->report) : NULL;
    const bool stored = !path || store_task(&small, path, generator_name(), request->seed, err);
    planned_case planned;
    task_case(&small, &planned);
    if (stored) {
        cause->small_case = text_copy(planned.c.text);
        cause->small_file = path ? text_printable(path) : NULL;
        cause->small_replay = replay_line(w, request, &planned, failed->kernel, path);
    }
    case_free(&planned.c);
    free(path);
    return stored;
}

bool save_reproductions(run_context *w, const run_request *request, run_results *results,
                        error *err) {
    saved_kind saved[MOST_SAVED];
    int count = 0;
    group_list groups = group_failures(results);
    bool sound = true;
    for (size_t i = 0; sound && i < groups.count && !was_interrupted(); i++) {
        case_result *result = &results->cases[groups.items[i].members[0] - results->cases];
        for (finding *cause = result->findings;
             sound && cause < result->findings + result->finding_count; cause++) {
            task failed;
            if (count == MOST_SAVED || !is_new(saved, count, result, cause) ||
                !task_of_result(w, result, &failed))
                continue;
            saved[count++] = (saved_kind){result, cause};
            sound = reproduce(w, request, &failed, result, cause, err);
        }
    }
    groups_free(&groups);
    return sound;
}
