/* mxcheck golden */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/atomic_file.h"
#include "common/digest.h"
#include "common/text.h"
#include "golden/cache.h"
#include "reports/console.h"
#include "suites/gate/facts.h"
#include "tools/cli/commands.h"

static bool check_target(const options *o, const plan *p, error *err) {
    bool is_source = is_same_file(o->out, o->run.chosen.suite);
    for (int i = 0; i < p->path_count; i++)
        is_source = is_source || is_same_file(o->out, p->paths[i]);
    return !is_source || FAIL(err, "--out %s would replace a file that is being read", o->out);
}

/* File names without their folders, so that the contents do not depend on the machine. */
static char *describe_origin(const plan *p) {
    enum { MOST_NAMED = 1000 };
    char *origin = text_copy(p->path_count ? "tensors from" : "generated from the seed");
    for (int i = 0; i < p->path_count && i < MOST_NAMED; i++)
        text_append(&origin, " %s", basename(p->paths[i]));
    if (p->path_count > MOST_NAMED)
        text_append(&origin, " and %d more", p->path_count - MOST_NAMED);
    char *printable = text_printable(origin);
    free(origin);
    return printable;
}

/* Apart from the writing, so that it is said of a file from the cache too. */
static void say_what_is_not_stored(const plan *p) {
    size_t sweeps = 0;
    for (size_t i = 0; i < p->count; i++) {
        const planned_case *planned = &p->cases[i];
        sweeps += case_is_sweep(&planned->c);
        if (!planned->declined)
            continue;
        char *reason = text_printable(planned->declined);
        say("left out %s: %s\n", planned->c.tensor, reason);
        free(reason);
    }
    if (sweeps)
        say("left out %zu exhaustive sweeps, which are too large to store\n", sweeps);
}

static bool store_cases(const plan *p, uint64_t seed, golden_writer *writer, size_t *stored,
                        error *err) {
    bool written = true;
    progress_start(p->count);
    for (size_t i = 0; written && i < p->count; i++) {
        const planned_case *planned = &p->cases[i];
        progress_case(i);
        if (planned->declined || case_is_sweep(&planned->c))
            continue;
        case_data work;
        case_data_open(&work, planned, seed);
        written = case_data_store(&work, writer, err);
        case_data_close(&work);
        ++*stored;
    }
    progress_clear();
    return written && (*stored > 0 || FAIL(err, "there is no case to store"));
}

/* In time to press Ctrl-C. */
static void say_size(const plan *p) {
    double bytes = 0;
    for (const planned_case *planned = p->cases; planned != END_OF(p->cases, p->count); planned++) {
        if (planned->declined || case_is_sweep(&planned->c))
            continue;
        case_data work;
        case_data_open(&work, planned, 0);
        case_data_add_bounds(&work);
        for (const tensor_spec *t = work.tensors.spec; t < work.tensors.spec + work.tensors.count;
             t++)
            bytes += (double)t->window.rows * (double)t->window.cols * mxc_unit_bytes(t->format);
        case_data_close(&work);
    }
    if (bytes >= 1e8)
        say("the file will hold %.1f GB%s\n", bytes / 1e9,
            p->path_count ? "" : ", before compression");
    fflush(console_stream());
}

static bool write_golden(const options *o, const plan *p, const char *origin, error *err) {
    size_t stored = 0;
    say_size(p);
    golden_writer *writer = golden_create(o->out, generator_name(), origin, o->run.seed, err);
    const bool written =
        writer && (golden_finish(writer, store_cases(p, o->run.seed, writer, &stored, err), err) ||
                   FAIL_IN(err, "%s was not written", o->out));
    if (written)
        say("wrote %zu case%s to %s\n", stored, stored == 1 ? "" : "s", o->out);
    return written;
}

/* Of the sources of the reference, the data and the store; made by the build. */
extern const char source_digest[];

static bool write_through_cache(const options *o, const plan *p, const char *origin, error *err) {
    uint64_t key = digest_bytes(digest_cases(p), &o->run.seed, sizeof o->run.seed);
    key = digest_text(digest_text(digest_text(key, source_digest), generator_name()), origin);
    if (!digest_sources(&key, p, err))
        return false;
    cache_entry entry;
    bool found = false;
    cache_open(&entry, o->cache, key);
    const bool written =
        cache_fetch(&entry, o->out, &found, err) && (found || write_golden(o, p, origin, err));
    error not_kept;
    if (written && !found && !cache_keep(&entry, o->out, &not_kept))
        say("the cache has no copy of it: %s\n", text_interned(not_kept.text));
    cache_close(&entry);
    if (written && found)
        say("wrote %s from the cache\n", o->out);
    return written;
}

int command_golden(const options *o, error *err) {
    plan p = {0};
    bool written = (o->out || FAIL(err, "golden needs --out FILE.h5")) &&
                   make_plan(&p, &o->run.chosen, console_stream(), err) && check_target(o, &p, err);
    if (written) {
        char *origin = describe_origin(&p);
        say_what_is_not_stored(&p);
        written = (o->cache ? write_through_cache : write_golden)(o, &p, origin, err);
        free(origin);
    }
    plan_free(&p);
    return written ? EXIT_PASSED : EXIT_UNCHECKED;
}
