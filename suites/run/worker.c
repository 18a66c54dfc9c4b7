#include "suites/run/worker.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/progress.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/json.h"

typedef struct greeting {
    bool opened;
    device device;
    error err;
} greeting;

/* What an outcome has beside the part of its result that a report holds, and all of a bare one. */
typedef struct outcome_header {
    bool data_failed, device_failed, declined_by_run;
    verdict verdict;
    int variant_count;
    uint64_t path_digest;
} outcome_header;

static bool send_outcome(int socket, const task *t, const task_outcome *outcome) {
    const case_result *result = &outcome->result;
    const outcome_header header = {outcome->data_failed,    outcome->device_failed,
                                   result->declined_by_run, result->verdict,
                                   result->variant_count,   outcome->path_digest};
    if (!socket_send(socket, &header, sizeof header))
        return false;
    if (t->kind != TASK_JUDGE)
        return true;
    json_t *object = case_to_json(result);
    char *text = check_alloc(json_dumps(object, JSON_COMPACT));
    const bool sent =
        socket_send(socket, &outcome->err, sizeof outcome->err) && socket_send_text(socket, text);
    free(text);
    json_decref(object);
    return sent;
}

static bool receive_result(int socket, task_outcome *outcome) {
    char *text = socket_receive(socket, &outcome->err, sizeof outcome->err)
                     ? socket_receive_text(socket)
                     : NULL;
    json_t *object = text ? json_loads(text, 0, NULL) : NULL;
    const bool sound = object && case_from_json(&outcome->result, object, &(error){""});
    json_decref(object);
    free(text);
    return sound;
}

static bool receive_outcome(int socket, const task *t, task_outcome *outcome) {
    outcome_header header;
    if (!socket_receive(socket, &header, sizeof header) ||
        (t->kind == TASK_JUDGE && !receive_result(socket, outcome)))
        return false;
    outcome->data_failed = header.data_failed;
    outcome->device_failed = header.device_failed;
    outcome->path_digest = header.path_digest;
    outcome->result.declined_by_run = header.declined_by_run;
    outcome->result.verdict = header.verdict;
    outcome->result.variant_count = header.variant_count;
    return true;
}

static bool open_device(worker *w, error *err) {
    child_state *shared = child_own_state();
    w->settings.in_kernel_since = shared ? &shared->in_kernel_since : NULL;
    w->settings.device = &w->device;
    return w->device.kind == MXC_CUDA ? device_open_cuda(&w->device, err)
                                      : device_open_cpu(&w->device, err);
}

static void share_progress(double share) {
    child_own_state()->share_done = share;
}

static void serve(int socket, void *context) {
    worker *w = context;
    if (w->threads)
        omp_set_num_threads(w->threads);
    greeting hello = {0};
    hello.opened =
        (!w->kernels || kernel_set_bind(w->kernels, &hello.err)) && open_device(w, &hello.err);
    hello.device = w->device;
    progress_listen(share_progress);
    bool serving = socket_send(socket, &hello, sizeof hello) && hello.opened;
    for (task t; serving && socket_receive(socket, &t, sizeof t);) {
        task_outcome outcome = {0};
        task_run(&w->settings, &w->memory, &t, &outcome);
        fflush(stdout);
        serving = send_outcome(socket, &t, &outcome) && !outcome.device_failed;
        result_free(&outcome.result);
    }
    sieve_memory_free(&w->memory, &w->device);
}

bool worker_spawn(worker *w, error *err) {
    return child_start(&w->child, serve, w, w->timeout, err);
}

bool worker_greet(worker *w, error *err) {
    greeting hello;
    const bool greeted =
        child_await(&w->child, 0) && socket_receive(w->child.socket, &hello, sizeof hello);
    if (greeted && hello.opened) {
        w->device = hello.device;
        return true;
    }
    const child_end end = child_stop(&w->child, greeted);
    if (greeted)
        return FAIL(err, "%s", hello.err.text);
    return FAIL(err, "before the device was open, the kernels' library %s", end.words);
}

bool worker_start(worker *w, error *err) {
    return w->in_process ? open_device(w, err) : worker_spawn(w, err) && worker_greet(w, err);
}

/* Generous even to one slow core. */
static double timeout_for(const worker *w, const task *t) {
    const double elements = (double)t->shape[0] * (double)t->shape[1];
    const double work = elements * (10 + (double)t->shape[2]);
    return w->timeout > 0 ? w->timeout : 60 + work / (w->device.kind == MXC_CUDA ? 1e10 : 1e7);
}

/* If the child has gone, the wait for its answer will say how. */
void worker_send(worker *w, const task *t) {
    w->child.shared->share_done = 0;
    socket_send(w->child.socket, t, sizeof *t);
}

void worker_await(worker *w, const task *t, task_outcome *outcome) {
    child *c = &w->child;
    *outcome = (task_outcome){0};
    if (child_await(c, timeout_for(w, t)) && receive_outcome(c->socket, t, outcome)) {
        if (outcome->device_failed)
            child_stop(c, true);
        outcome->device_failed = false;
        return;
    }
    const child_end end = child_stop(c, false);
    w->hung = c->exceeded > 0;
    char *reason = text_format(
        end.in_kernel ? "the kernel %s"
                      : "the check %s outside the kernel, which may have damaged memory",
        end.words);
    task_abandon(t, reason, outcome);
    free(reason);
}

void worker_run(worker *w, const task *t, task_outcome *outcome) {
    *outcome = (task_outcome){0};
    w->hung = false;
    if (w->in_process) {
        task_run(&w->settings, &w->memory, t, outcome);
    } else if (w->child.pid || worker_start(w, &outcome->err)) {
        worker_send(w, t);
        worker_await(w, t, outcome);
    } else {
        outcome->data_failed = true;
    }
}

bool worker_stop(worker *w, error *err) {
    if (w->in_process) {
        sieve_memory_free(&w->memory, &w->device);
        device_close(&w->device);
    }
    if (!w->child.pid)
        return true;
    const child_end end = child_stop(&w->child, false);
    return end.clean || FAIL(err, "after the last case, the kernels' library %s", end.words);
}
