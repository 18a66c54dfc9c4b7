#include "reports/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "reports/journal.h"
#include "reports/json.h"

/* Every release has written its `mark` near the top of the file. */
static const struct {
    const char *name;
    void (*write)(FILE *stream, const run_results *results);
    const char *mark;
} reports[] = {{"report.json", write_json, "\"generator\": \"mxcheck "},
               {"junit.xml", write_junit, "<testsuite name=\"mxcheck\""},
               {"summary.md", write_markdown, "### mxcheck: "},
               {"index.html", write_html, "<title>mxcheck: "}};

/* One that is missing or empty has nothing to lose. */
static bool check_is_own(const char *path, const char *mark, error *err) {
    enum { HEAD = 512 };
    struct stat status;
    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size == 0))
        return true;
    char head[HEAD + 1] = "";
    FILE *stream = S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (stream) {
        head[fread(head, 1, HEAD, stream)] = '\0';
        fclose(stream);
    }
    return strstr(head, mark) || refuse_to_replace(path, err);
}

bool refuse_to_replace(const char *path, error *err) {
    return FAIL(
        err,
        "cannot replace %s, which mxcheck did not write; move it, or give --report another folder",
        path);
}

bool remove_reports(const char *folder, error *err) {
    bool removed = true;
    for (int i = 0; i < COUNT_OF(reports); i++) {
        char *path = text_format("%s/%s", folder, reports[i].name);
        if (!check_is_own(path, reports[i].mark, err))
            removed = false;
        else if (unlink(path) != 0 && errno != ENOENT)
            removed = FAIL(err, "cannot replace %s: %s", path, strerror(errno));
        free(path);
    }
    return removed;
}

bool prepare_report_folder(const char *folder, error *err) {
    return make_folder(folder, err) && remove_reports(folder, err);
}

static bool check_all_are_own(const char *folder, error *err) {
    bool own = true;
    for (int i = 0; own && i < COUNT_OF(reports); i++) {
        char *path = text_format("%s/%s", folder, reports[i].name);
        own = check_is_own(path, reports[i].mark, err);
        free(path);
    }
    return own;
}

typedef struct report_job {
    int index;
    const run_results *results;
} report_job;

static void print_report(FILE *stream, const void *contents) {
    const report_job *job = contents;
    reports[job->index].write(stream, job->results);
}

bool write_reports(const char *folder, const run_results *results, error *err) {
    bool written = check_all_are_own(folder, err);
    for (int i = 0; written && i < COUNT_OF(reports); i++) {
        char *path = text_format("%s/%s", folder, reports[i].name);
        written = atomic_file_print(path, print_report, &(report_job){i, results}, err);
        free(path);
    }
    return written;
}

bool has_report(const char *folder) {
    char *path = text_format("%s/%s", folder, reports[0].name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

json_t *load_json(const char *path, error *err) {
    FILE *stream = fopen(path, "rb");
    if (!stream) {
        error_set(err, "%s: %s", path, strerror(errno));
        return NULL;
    }
    fscanf(stream, "\xEF\xBB\xBF"); /* any byte order mark */
    json_error_t syntax;
    json_t *value = json_loadf(stream, JSON_REJECT_DUPLICATES, &syntax);
    fclose(stream);
    if (!value)
        error_set(err, "%s:%d: not JSON in UTF-8: %s", path, syntax.line, syntax.text);
    return value;
}

static bool read_json_file(run_results *results, const char *path, error *err) {
    json_t *report = load_json(path, err);
    if (!report)
        return false;
    const bool sound = run_from_json(results, report, err);
    json_decref(report);
    return sound || FAIL_IN(err, "%s", path);
}

bool read_report(run_results *results, const char *path, error *err) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return read_json_file(results, path, err);
    char *file = text_format("%s/" JOURNAL_NAME, path);
    FILE *stream = fopen(file, "rb");
    free(file);
    const bool sound = !stream || journal_read(stream, results, err) || FAIL_IN(err, "%s", path);
    if (stream)
        fclose(stream);
    if (!sound || results->facts.generator)
        return sound;
    file = text_format("%s/%s", path, reports[0].name);
    const bool read = read_json_file(results, file, err);
    free(file);
    return read;
}
