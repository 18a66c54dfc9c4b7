/*
 * More workers, to which a run sends tasks ahead of their turn. One task leaves most cores and the
 * GPU idle for most of its time. Their outcomes are taken in the order of sending.
 */
#ifndef SUITES_RUN_CREW_H
#define SUITES_RUN_CREW_H

#include "suites/run/worker.h"

enum { MOST_HELPERS = 4, MOST_AHEAD = 128 };

typedef struct helper {
    worker w;
    bool has_greeted;
    int pending; /* tasks */
    double load; /* the cost of all that it has been given */
} helper;

/* Start it zeroed. With no helpers it holds one task, and runs none. */
typedef struct crew {
    int count;
    helper helpers[MOST_HELPERS], *chosen;
    int64_t sent, taken;
    task tasks[MOST_AHEAD];
    helper *sent_to[MOST_AHEAD];
} crew;

/* Starts as many as the cores and the device have room for, unless it has some. */
void crew_hire(crew *c, const worker *like);
void crew_dismiss(crew *c);

bool crew_has_room(const crew *c);

/* Chooses the helper for the next tasks, which have that cost in all. */
void crew_choose(crew *c, double cost);
void crew_send(crew *c, const task *t);

/* The oldest, or NULL. */
const task *crew_next(const crew *c);

/* Ends the oldest task. Returns the worker that ran it, or NULL if none has. */
const worker *crew_take(crew *c, task_outcome *outcome);

#endif
