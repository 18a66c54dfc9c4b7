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

static const struct {
    const char *name;
    void (*write)(FILE *stream, const run_results *results);
} reports[] = {{"report.json", write_json},
               {"junit.xml", write_junit},
               {"summary.md", write_markdown},
               {"index.html", write_html}};

bool prepare_report_folder(const char *folder, error *err) {
    bool prepared = make_folder(folder, err);
    for (int i = 0; prepared && i < COUNT_OF(reports); i++) {
        char *path = text_format("%s/%s", folder, reports[i].name);
        prepared = unlink(path) == 0 || errno == ENOENT ||
                   FAIL(err, "cannot replace %s: %s", path, strerror(errno));
        free(path);
    }
    return prepared;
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
    bool written = true;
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

static bool read_json_file(run_results *results, const char *path, error *err) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return FAIL(err, "%s: %s", path, strerror(errno));
    fscanf(stream, "\xEF\xBB\xBF"); /* any byte order mark */
    json_error_t syntax;
    json_t *report = json_loadf(stream, JSON_REJECT_DUPLICATES, &syntax);
    fclose(stream);
    if (!report)
        return FAIL(err, "%s:%d: not JSON in UTF-8: %s", path, syntax.line, syntax.text);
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
