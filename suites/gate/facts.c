#include "suites/gate/facts.h"

#include <dlfcn.h>
#include <hdf5.h>
#include <link.h>
#include <mpfr.h>
#include <stdlib.h>

#include "common/digest.h"
#include "common/text.h"
#include "suites/gate/dropped_cases.h"
#include "suites/graph/program.h"
#include "suites/ops/catalogue.h"

const char *generator_name(void) {
    static char name[100];
    snprintf(name, sizeof name, "mxcheck %s, MPFR %s", MXCHECK_VERSION, mpfr_get_version());
    return name;
}

uint64_t digest_cases(const plan *p) {
    uint64_t digest = 0;
    for (size_t i = 0; i < p->count; i++)
        digest = digest_text(digest + (uint64_t)p->cases[i].level, p->cases[i].c.text);
    return digest;
}

bool digest_sources(uint64_t *digest, const plan *p, error *err) {
    const definition *last = NULL;
    for (size_t i = 0; i < p->count; i++) {
        const definition *own = p->cases[i].c.op->definition;
        if (own && own != last && !own->is_built_in)
            *digest = digest_text(*digest, own->text);
        last = own;
    }
    for (int i = 0; i < p->path_count; i++)
        if (!digest_file(digest, p->paths[i], err))
            return false;
    return true;
}

/* The program, or the runner library within another. */
static const char *own_file(void) {
    static const char inside = 0;
    Dl_info symbol;
    struct link_map *object = NULL;
    dladdr1(&inside, &symbol, (void **)&object, RTLD_DL_LINKMAP);
    return object && *object->l_name ? object->l_name : "/proc/self/exe";
}

static bool digest_kernels(uint64_t *digest, const run_request *request, const kernel_set *kernels,
                           error *err) {
    *digest = request->exact_buffers;
    for (int i = 0; i < kernels->count; i++)
        *digest =
            digest_text(digest_text(*digest, kernels->kernels[i].name), kernels->kernels[i].op);
    const uint64_t build =
        request->origin ? digest_text(0, request->origin) : kernel_set_digest(kernels);
    *digest = digest_bytes(*digest, &build, sizeof build);
    return digest_file(digest, own_file(), err);
}

static void begin_item(char **text, const char *words) {
    text_append(text, "%s%s", *text ? "; " : "", words);
}

static void list_absent_levels(char **text, const run_request *request, const plan *p) {
    bool present[LEVEL_COUNT] = {false};
    for (size_t i = 0; !request->chosen.suite && i < p->count; i++)
        if (p->cases[i].level != NO_LEVEL)
            present[p->cases[i].level] = true;
    int absent = 0;
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (!present[level])
            text_append(text, "%sL%d", absent++ ? ", " : "the built-in ", level);
    if (request->chosen.cases.count && absent < LEVEL_COUNT)
        begin_item(text, "cases outside --case");
}

static void list_absent_tensors(char **text, const plan *p) {
    enum { NAMES_SHOWN = 1000 };
    char *tensors = left_out_describe(&p->left_out, NAMES_SHOWN, "; ");
    if (tensors)
        begin_item(text, tensors);
    free(tensors);
}

static bool is_planned_in_vain(const operation *op, const plan *p, const kernel_set *kernels) {
    size_t first = 0;
    while (first < p->count && p->cases[first].c.op != op)
        first++;
    for (int i = 0; first < p->count && i < kernels->count; i++)
        if (kernel_takes(&kernels->kernels[i], &p->cases[first]))
            return false;
    return first < p->count;
}

static void list_absent_kernels(char **text, const run_request *request, const run_context *w) {
    int absent = 0;
    for (int i = 0; operation_at(i); i++) {
        if (!is_planned_in_vain(operation_at(i), &w->plan, &w->kernels))
            continue;
        if (!absent)
            begin_item(text, "operations that no chosen kernel has: ");
        text_append(text, "%s%s", absent++ ? ", " : "", operation_at(i)->name);
    }
    if (request->kernel)
        begin_item(text, "kernels other than --kernel");
    if (w->worker.device.kind == MXC_CPU)
        begin_item(text, "anything on a GPU");
    if (request->exact_buffers)
        begin_item(text, "guard bands");
}

/* Takes over `text`. */
static const char *intern(char *text) {
    const char *interned = text ? text_interned(text) : NULL;
    free(text);
    return interned;
}

bool gather_facts(run_facts *facts, const run_request *request, const plan *p, const run_context *w,
                  error *err) {
    unsigned hdf5[3] = {0};
    H5get_libversion(&hdf5[0], &hdf5[1], &hdf5[2]);
    const char *on_device = w ? w->worker.device.libraries : "";
    char *left_out = NULL;
    list_absent_levels(&left_out, request, p);
    list_absent_tensors(&left_out, p);
    if (w)
        list_absent_kernels(&left_out, request, w);
    else
        begin_item(&left_out, "memory and launches, which results from files cannot show");
    *facts = (run_facts){
        .generator = text_interned(generator_name()),
        .command = text_interned(request->command),
        .device = w ? text_interned(w->worker.device.name) : NULL,
        .driver = text_interned(w ? w->worker.device.driver : "none: results from files"),
        .libraries =
            intern(text_format("%s%sMPFR %s, HDF5 %u.%u.%u", on_device, *on_device ? ", " : "",
                               mpfr_get_version(), hdf5[0], hdf5[1], hdf5[2])),
        .left_out = intern(left_out),
        .seed = request->seed,
        .cases_digest = digest_cases(p),
        .shard = request->shard.index,
        .shards = request->shard.count,
        .selection = describe_selection(&request->chosen),
        .kernels_named = request->kernel || request->plugin || request->given_kernels,
        .strict = request->strict};
    /* Only a report has any use for these, and a checkpoint takes a while to read. */
    return !request->report ||
           (digest_sources(&facts->files_digest, p, err) &&
            (!request->known_failures ||
             digest_file(&facts->files_digest, request->known_failures, err)) &&
            (!w || digest_kernels(&facts->kernels_digest, request, &w->kernels, err)));
}
