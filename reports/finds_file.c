#include "reports/finds_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/console.h"

bool check_finds_file(const char *path, error *err) {
    if (lstat(path, &(struct stat){0}) == 0)
        return FAIL(err, "--out %s exists, and may hold earlier finds; choose a new name", path);
    atomic_file file;
    if (!atomic_file_begin(&file, path, err))
        return false;
    atomic_file_end(&file, false, err);
    return true;
}

/* A case's text is plain enough for YAML, unless its data is a tensor. */
static void put_sweep(FILE *stream, const char *text, const char *remark) {
    if (strchr(text, '@'))
        return;
    fputs("  - {op: ", stream);
    for (; *text; text++)
        if (*text == ':' || *text == ',')
            fputs(", ", stream);
        else if (*text == '=')
            fputs(": ", stream);
        else
            fputc(*text, stream);
    fprintf(stream, "}%s%s\n", remark ? "  # " : "", remark ? remark : "");
}

static void print_finds(FILE *stream, const void *contents) {
    const run_results *results = contents;
    fprintf(stream, "# Run these with --suite and --seed %" PRIu64 ".\nsweeps:\n",
            results->facts.seed);
    for (const case_result *r = results->cases; r != END_OF(results->cases, results->count); r++) {
        if (!is_failure(r))
            continue;
        for (const finding *f = r->findings; f < r->findings + r->finding_count; f++)
            if (f->small_case && strcmp(f->small_case, r->text) != 0)
                put_sweep(stream, f->small_case, "shrunk from the next");
        put_sweep(stream, r->text, r->findings[0].is_cause ? r->findings[0].text : NULL);
    }
}

bool write_finds_file(const char *path, const run_results *results, error *err) {
    if (failure_count(results) == 0)
        return true;
    if (!atomic_file_print(path, print_finds, results, err))
        return false;
    say("finds: %s\n", text_interned(path));
    return true;
}
