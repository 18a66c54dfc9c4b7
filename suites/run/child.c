#include "suites/run/child.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/interrupt.h"
#include "common/progress.h"
#include "common/util.h"

/* Not 0, or a library that calls exit(0) while it is unloaded would seem to have ended well. */
enum { CLEAN_EXIT = 113 };

/* Loading from a cold disk and closing a GPU take seconds, however quick the kernels are. */
enum { USUAL_LOADING_SECONDS = 60, FEWEST_LOADING_SECONDS = 5 };

static child_state *own_state;

child_state *child_own_state(void) {
    return own_state;
}

void child_enter(child_phase phase) {
    if (!own_state)
        return;
    own_state->phase_since = seconds_now();
    own_state->phase = phase;
}

bool socket_send(int socket, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t sent = send(socket, (const char *)bytes + done, count - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

bool socket_receive(int socket, void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t received = recv(socket, (char *)bytes + done, count - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR))
            return false;
        done += received > 0 ? (size_t)received : 0;
    }
    return true;
}

bool socket_send_text(int socket, const char *text) {
    const size_t length = strlen(text);
    return socket_send(socket, &length, sizeof length) && socket_send(socket, text, length);
}

char *socket_receive_text(int socket) {
    size_t length = 0;
    if (!socket_receive(socket, &length, sizeof length))
        return NULL;
    char *text = xcalloc(length + 1, 1);
    if (socket_receive(socket, text, length))
        return text;
    free(text);
    return NULL;
}

static bool fail_to_start(error *err) {
    return FAIL(err, "cannot start a process for the kernels: %s", strerror(errno));
}

bool child_start(child *c, void (*work)(int socket, void *context), void *context, double timeout,
                 error *err) {
    *c = (child){.loading_timeout =
                     timeout > 0 ? fmax(timeout, FEWEST_LOADING_SECONDS) : USUAL_LOADING_SECONDS};
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_to_start(err);
    void *shared =
        mmap(NULL, sizeof *c->shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    c->shared = check_alloc(shared == MAP_FAILED ? NULL : shared);
    /* A launcher may pass on an ignored SIGCHLD, under which no child's status can be read. */
    struct sigaction on_end;
    if (sigaction(SIGCHLD, NULL, &on_end) == 0 && on_end.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
    const pid_t parent = getpid();
    fflush(NULL);
    /* A child would wait for OpenMP threads that it does not have. */
    omp_pause_resource_all(omp_pause_hard);
    const pid_t pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        own_state = c->shared;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent)
            work(sockets[1], context);
        fflush(NULL);
        child_enter(CHILD_UNLOADING);
        exit(CLEAN_EXIT);
    }
    const bool started = pid > 0 || fail_to_start(err);
    close(sockets[1]);
    if (!started) {
        close(sockets[0]);
        munmap(c->shared, sizeof *c->shared);
        return false;
    }
    c->pid = pid;
    c->socket = sockets[0];
    return true;
}

static bool has_ended(const child *c) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)c->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static bool has_hung(child *c, double kernel_timeout) {
    const bool works = c->shared->phase == CHILD_WORKING;
    const double since = works ? c->shared->in_kernel_since : c->shared->phase_since;
    const double timeout = works ? kernel_timeout : c->loading_timeout;
    if (since > 0 && timeout > 0 && seconds_now() - since > timeout)
        c->exceeded = timeout;
    return c->exceeded > 0;
}

static bool is_readable(const child *c, int milliseconds) {
    return poll(&(struct pollfd){c->socket, POLLIN, 0}, 1, milliseconds) > 0;
}

bool child_await(child *c, double timeout) {
    enum { GLANCE_MS = 100 };
    while (!is_readable(c, GLANCE_MS)) {
        /* A process that the child has started may keep the socket open. */
        if (has_ended(c))
            return is_readable(c, 0);
        if (was_interrupted() || has_hung(c, timeout))
            return false;
        progress_within_case(c->shared->share_done);
    }
    return true;
}

static child_end describe_end(const child *c, int status) {
    static const char *const during[] = {[CHILD_WORKING] = "",
                                         [CHILD_LOADING] = " while it was loaded",
                                         [CHILD_UNLOADING] = " while it was unloaded"};
    const child_phase phase = c->shared->phase;
    child_end end = {.clean = phase == CHILD_UNLOADING && WIFEXITED(status) &&
                              WEXITSTATUS(status) == CLEAN_EXIT,
                     .in_kernel = c->shared->in_kernel_since > 0,
                     .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    if (c->exceeded > 0)
        snprintf(end.words, sizeof end.words,
                 "hung%s: it was stopped after %.0f s; --timeout sets that", during[phase],
                 c->exceeded);
    else if (was_interrupted())
        snprintf(end.words, sizeof end.words, "was interrupted%s", during[phase]);
    else if (end.signal)
        snprintf(end.words, sizeof end.words, "crashed (%s)%s", strsignal(end.signal),
                 during[phase]);
    else
        snprintf(end.words, sizeof end.words, "ended the process with status %d%s",
                 WEXITSTATUS(status), during[phase]);
    return end;
}

child_end child_stop(child *c, bool kills) {
    shutdown(c->socket, SHUT_RDWR);
    close(c->socket);
    const double deadline = seconds_now() + c->loading_timeout;
    while (!kills && c->exceeded == 0 && !was_interrupted() && !has_ended(c)) {
        if (seconds_now() > deadline)
            c->exceeded = c->loading_timeout;
        usleep(1000);
    }
    if (!has_ended(c))
        kill(c->pid, SIGKILL);
    int status = 0;
    while (waitpid(c->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    const child_end end = describe_end(c, status);
    munmap(c->shared, sizeof *c->shared);
    c->pid = 0;
    return end;
}
