#include "reports/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"

static const struct {
    const char *name;
    void (*write)(FILE *stream, const run_results *results);
} reports[] = {{"report.json", write_json}, {"junit.xml", write_junit}, {"index.html", write_html}};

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

static bool write_report(const char *path, int index, const run_results *results, error *err) {
    atomic_file file;
    if (!atomic_file_begin(&file, path, err))
        return false;
    FILE *stream = fopen(file.draft, "w");
    bool written = stream != NULL;
    if (stream) {
        reports[index].write(stream, results);
        written = !ferror(stream);
        written = fclose(stream) == 0 && written;
    }
    if (!written)
        error_set(err, "cannot write %s: %s", path, strerror(errno));
    return atomic_file_end(&file, written, err);
}

bool write_reports(const char *folder, const run_results *results, error *err) {
    bool written = true;
    for (int i = 0; written && i < COUNT_OF(reports); i++) {
        char *path = text_format("%s/%s", folder, reports[i].name);
        written = write_report(path, i, results, err);
        free(path);
    }
    return written;
}
