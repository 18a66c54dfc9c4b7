#include "common/interrupt.h"

#include <signal.h>

#include "common/util.h"

static volatile sig_atomic_t requested;

void set_interrupted(bool interrupted) {
    requested = interrupted;
}

bool was_interrupted(void) {
    return requested;
}

static void request(int signal_number) {
    (void)signal_number;
    requested = 1;
}

void catch_interrupts(bool on) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    static struct sigaction before[COUNT_OF(signals)];
    const struct sigaction once = {.sa_handler = request,
                                   .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        if (on)
            sigaction(signals[i], &once, &before[i]);
        if (!on || before[i].sa_handler == SIG_IGN)
            sigaction(signals[i], &before[i], NULL);
    }
}
