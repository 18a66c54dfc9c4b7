#include "suites/run/crew.h"

#include <omp.h>

#include "common/util.h"

/* A socket holds that many tasks, so sending never waits for a helper that waits to answer. */
enum { MOST_PENDING = 48, USUAL_PENDING = 24 };

void crew_hire(crew *c, const worker *like) {
    enum { THREADS_EACH = 4 };
    const size_t gpu_bytes_each = (size_t)16 << 30;
    if (c->count || like->in_process || omp_get_max_threads() < 2 * THREADS_EACH)
        return;
    int64_t wanted = min64(omp_get_max_threads() / THREADS_EACH, MOST_HELPERS);
    if (like->device.kind == MXC_CUDA)
        wanted = min64(wanted, (int64_t)(like->device.capacity / gpu_bytes_each));
    for (; wanted > 1 && c->count < wanted; c->count++) {
        helper *own = &c->helpers[c->count];
        *own = (helper){.w = *like};
        own->w.threads = THREADS_EACH;
        own->w.hung = false;
        if (!worker_spawn(&own->w, &(error){""}))
            break;
    }
}

/* They may be in the middle of tasks that nobody wants. */
void crew_dismiss(crew *c) {
    for (int i = 0; i < c->count; i++)
        if (c->helpers[i].w.child.pid)
            child_stop(&c->helpers[i].w.child, true);
    c->count = 0;
    c->chosen = NULL;
    c->taken = c->sent;
}

bool crew_has_room(const crew *c) {
    return c->sent - c->taken < max64((int64_t)c->count * USUAL_PENDING, 1);
}

void crew_choose(crew *c, double cost) {
    c->chosen = NULL;
    for (helper *own = c->helpers; own != c->helpers + c->count; own++)
        if (own->pending < MOST_PENDING && (!c->chosen || own->load < c->chosen->load))
            c->chosen = own;
    if (c->chosen)
        c->chosen->load += cost;
}

void crew_send(crew *c, const task *t) {
    c->sent_to[c->sent % MOST_AHEAD] = c->chosen;
    c->tasks[c->sent++ % MOST_AHEAD] = *t;
    if (!c->chosen)
        return;
    c->chosen->pending++;
    if (c->chosen->w.child.pid)
        worker_send(&c->chosen->w, t);
}

const task *crew_next(const crew *c) {
    return c->taken < c->sent ? &c->tasks[c->taken % MOST_AHEAD] : NULL;
}

/* A helper may fail to start, as on a GPU that one process has to itself. None is started again. */
const worker *crew_take(crew *c, task_outcome *outcome) {
    const task *t = crew_next(c);
    helper *own = c->sent_to[c->taken++ % MOST_AHEAD];
    if (!own)
        return NULL;
    own->pending--;
    if (!own->w.child.pid || (!own->has_greeted && !worker_greet(&own->w, &(error){""})))
        return NULL;
    own->has_greeted = true;
    worker_await(&own->w, t, outcome);
    if (outcome->result.weakness != WEAK_NO_MEMORY)
        return &own->w;
    /* The task may fit when it has the device to itself. */
    result_free(&outcome->result);
    crew_dismiss(c);
    return NULL;
}
