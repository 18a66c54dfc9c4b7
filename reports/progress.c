#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/progress.h"
#include "common/util.h"
#include "reports/console.h"

static struct {
    size_t cases, current, failures;
    const hunt_totals *hunt; /* or NULL */
    double started, next_update;
    bool terminal, on_screen;
} progress;

static double interval(void) {
    return progress.terminal ? 0.5 : 10;
}

static void show(double share) {
    const double now = seconds_now();
    if (now < progress.next_update)
        return;
    progress.next_update = now + interval();
    progress_clear();
    fprintf(stderr, "[%.0f s] ", now - progress.started);
    if (progress.hunt)
        fprintf(stderr, "hunting: %" PRId64 " cases, %" PRId64 " failed",
                progress.hunt->sieved + progress.hunt->judged, progress.hunt->failed);
    else
        fprintf(stderr, "case %zu of %zu", progress.current + 1, progress.cases);
    if (share > 0 && !progress.hunt)
        fprintf(stderr, ", which is %.0f%% done", 100 * share);
    if (progress.failures && !progress.hunt)
        fprintf(stderr, "; %zu failed", progress.failures);
    if (!progress.terminal)
        fputc('\n', stderr);
    progress.on_screen = progress.terminal;
}

void progress_start(size_t cases) {
    progress.cases = cases;
    progress.failures = 0;
    progress.hunt = NULL;
    progress.terminal = isatty(STDERR_FILENO);
    progress.started = seconds_now();
    progress.next_update = progress.started + interval();
    progress_listen(show);
}

void progress_case(size_t index) {
    progress.current = index;
    show(0);
}

void progress_failures(size_t count) {
    progress.failures = count;
}

void progress_hunt(const hunt_totals *so_far) {
    progress.hunt = so_far;
    show(0);
}

void progress_clear(void) {
    if (progress.on_screen)
        fputs("\r\033[K", stderr);
    progress.on_screen = false;
}

void progress_stop(void) {
    progress_clear();
    progress_listen(NULL);
}
