/* A process for code that may crash, hang or exit, and the socket that leads to it. */
#ifndef SUITES_RUN_CHILD_H
#define SUITES_RUN_CHILD_H

#include <stddef.h>
#include <sys/types.h>

#include "common/error.h"

typedef enum child_phase { CHILD_WORKING, CHILD_LOADING, CHILD_UNLOADING } child_phase;

/* In memory that both processes share. */
typedef struct child_state {
    _Atomic child_phase phase;
    _Atomic double phase_since;
    _Atomic double in_kernel_since; /* 0 outside a kernel's own code */
    _Atomic double share_done;
} child_state;

typedef struct child {
    pid_t pid; /* 0 if there is none */
    int socket;
    child_state *shared;
    double loading_timeout; /* for unloading too */
    double exceeded;        /* the timeout that it has hung for, or 0 */
} child;

/* How a child ended. */
typedef struct child_end {
    bool clean; /* its work returned, and its libraries were unloaded */
    bool in_kernel;
    int signal;      /* that ended it, or 0 */
    char words[200]; /* such as "crashed (Aborted) while it was loaded" */
} child_end;

/* The child does the work and ends. `timeout` is the user's, or 0. */
bool child_start(child *c, void (*work)(int socket, void *context), void *context, double timeout,
                 error *err);

/*
 * Waits for a message, and is false if none will come: the child has ended or hung, or the run is
 * interrupted. A call into a kernel may take `timeout`; with 0, any time.
 */
bool child_await(child *c, double timeout);

/* Waits for a child that has no more work; or with `kills`, ends it at once. */
child_end child_stop(child *c, bool kills);

bool socket_send(int socket, const void *bytes, size_t count);
bool socket_receive(int socket, void *bytes, size_t count);
bool socket_send_text(int socket, const char *text);
/* For the caller to free; NULL if the other side has gone. */
char *socket_receive_text(int socket);

/* What this process shares with its parent; NULL unless it is such a child. */
child_state *child_own_state(void);
/* Does nothing unless this process is such a child. */
void child_enter(child_phase phase);

#endif
