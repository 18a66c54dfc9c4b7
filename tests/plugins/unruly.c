/* The portable cast, except that on cases of 5 rows it takes its process down, or never returns. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/plugins/support/portable.h"

static const char *cast_unless(const mxc_call *call, void (*misbehave)(void)) {
    if (call->shape[0] == 5)
        misbehave();
    return portable_kernel("cast")->run(call);
}

static void crash(void) {
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static void hang(void) {
    pause();
}

static void leave(void) {
    _exit(EXIT_SUCCESS);
}

static const char *crashes(const mxc_call *call) {
    return cast_unless(call, crash);
}

static const char *aborts(const mxc_call *call) {
    return cast_unless(call, abort);
}

static const char *hangs(const mxc_call *call) {
    return cast_unless(call, hang);
}

static const char *exits(const mxc_call *call) {
    return cast_unless(call, leave);
}

const mxc_plugin *mxcheck_plugin(void) {
    static const mxc_kernel kernels[] = {
        {.name = "crashes", .op = "cast", .run = crashes},
        {.name = "aborts", .op = "cast", .run = aborts},
        {.name = "hangs", .op = "cast", .run = hangs},
        {.name = "exits", .op = "cast", .run = exits},
    };
    static const mxc_plugin plugin = {MXC_PLUGIN_ABI, sizeof kernels / sizeof *kernels, kernels};
    return &plugin;
}
