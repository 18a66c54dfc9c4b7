#include "tools/cli/supervisor.h"

#include <signal.h>

#include "suites/run/child.h"
#include "tools/cli/commands.h"

typedef struct supervised {
    command_function *command;
    const options *o;
    /* The child fills in the rest. */
    int status;
    error err;
} supervised;

static void run_command(int socket, void *context) {
    supervised *job = context;
    job->status = job->command(job->o, &job->err);
    job->status = flush_console(job->status, &job->err);
    socket_send(socket, job, sizeof *job);
}

int run_supervised(command_function *command, const options *o, error *err) {
    supervised job = {.command = command, .o = o, .status = EXIT_UNCHECKED};
    child c;
    if (!child_start(&c, run_command, &job, (double)o->run.timeout, err))
        return EXIT_UNCHECKED;
    const bool finished =
        child_await(&c, (double)o->run.timeout) && socket_receive(c.socket, &job, sizeof job);
    const child_end end = child_stop(&c, false);
    *err = job.err;
    if (finished && end.clean)
        return job.status;
    /* The reader of the output has gone, as `head` does, which is no fault of the plug-in. */
    if (end.signal == SIGPIPE && !end.in_kernel)
        raise(SIGPIPE);
    error_set(err, "%s--plugin %s %s", end.in_kernel ? "a kernel of " : "", o->run.plugin,
              end.words);
    return job.status == EXIT_NONCONFORMING ? EXIT_NONCONFORMING : EXIT_UNCHECKED;
}
